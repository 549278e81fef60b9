package compat

import (
	"context"
	"errors"
	"net"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/client"
	"github.com/idmint/idmint/internal/serve/server/servertest"
	"github.com/idmint/idmint/internal/testing/testserver"
)

// running is a server's process, and a client of it.
type running struct {
	*testserver.Process
	*client.Client
}

func (p program) serve(t *testing.T, s site) running {
	address, _ := testserver.Address(t)
	process := testserver.Run(t, func() *exec.Cmd { return p.command(s, "serve --resp off --http", address) }, func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err == nil {
			conn.Close()
		}
		return err
	})
	c, err := client.Open(t.Context(), []string{address})
	must(t, err)
	t.Cleanup(func() { c.Close() })
	return running{process, c}
}

func (r running) draw(ctx context.Context, s series, count int) ([]string, error) {
	seq, err := r.Sequence(ctx, s.Name)
	if err != nil {
		return nil, err
	}
	ids := make([]string, count)
	return ids, seq.Scope(s.Scope).FillStrings(ctx, ids)
}

// issuedIDs fails the test when it is given an ID twice. It is safe for concurrent use.
type issuedIDs struct {
	t    *testing.T
	mu   sync.Mutex
	seen map[series]map[string]bool
}

func newIssuedIDs(t *testing.T) *issuedIDs {
	return &issuedIDs{t: t, seen: map[series]map[string]bool{}}
}

func (all *issuedIDs) add(s series, ids ...string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.seen[s] == nil {
		all.seen[s] = map[string]bool{}
	}
	for _, id := range ids {
		if all.seen[s][id] {
			all.t.Errorf("%v gave %s twice", s, id)
			return
		}
		all.seen[s][id] = true
	}
}

// drawAll has the servers draw from each series at the same time.
func (all *issuedIDs) drawAll(from []series, servers ...running) {
	for _, s := range from {
		var drawing sync.WaitGroup
		for _, server := range servers {
			drawing.Go(func() {
				for range 3 {
					ids, err := server.draw(all.t.Context(), s, 4)
					if err != nil {
						all.t.Errorf("%v: %v", s, err)
						return
					}
					all.add(s, ids...)
				}
			})
		}
		drawing.Wait()
	}
}

// testUpgrade takes the store in dir through a rolling upgrade.
func (s setup) testUpgrade(t *testing.T, dir string) {
	old, now, at := released(t), present(t), s.load(t, dir)
	all, facts := newIssuedIDs(t), readHistory(t, dir)
	var live []series
	for _, f := range facts {
		if f.Issued == nil {
			continue
		}
		if all.add(f.series, parse[idmint.Parts](t, f.Issued).ID); f.series != retired && !slices.Contains(live, f.series) {
			live = append(live, f.series)
		}
	}

	oldServer, newServer := old.serve(t, at), now.serve(t, at)
	all.drawAll(live, oldServer, newServer)
	// What this release writes in format 1, the released one still reads.
	now.run(t, at, "update user --description Changed")
	now.run(t, at, "raise invoice --skip 5")
	all.add(series{Name: "added"}, now.run(t, at, "next added --kind counter -n 3")...)
	live = append(live, series{Name: "added"})
	all.drawAll(live, oldServer, newServer)
	all.add(raised, old.run(t, at, "next "+raised.Name)...)
	if before, after := old.run(t, at, "list"), now.run(t, at, "list"); len(before) != len(after) || strings.Contains(strings.Join(after, ""), "unusable") {
		t.Errorf("the released command lists %q, and this one %q", before, after)
	}

	if s.members > 1 {
		now.refuses(t, at.only(0, s.members-1), "upgrade", "every member")
		old.run(t, at.only(0, 1), "show "+raised.Name)
	}
	for _, want := range []string{`"changed":true`, `"changed":false`} {
		if said := strings.Join(now.run(t, at, "upgrade --json"), ""); !strings.Contains(said, want) {
			t.Errorf("upgrade says %s, want %s", said, want)
		}
	}
	for member := range s.members {
		old.refuses(t, at.only(member, member+1), "next "+raised.Name, "upgrade idmint")
	}
	servertest.Eventually(t, "the released server to stop", func() bool {
		_, err := oldServer.Define(t.Context(), "added", idmint.Spec{Kind: idmint.Counter})
		return errors.Is(err, idmint.ErrUnsafeStore)
	})
	oldServer.Kill()
	all.drawAll(live, newServer)
	newServer.Kill()
	newServer.Start()
	all.drawAll(live, newServer)
	newServer.Kill()

	// The upgrade itself changes nothing that the history knows of.
	at = s.load(t, dir)
	now.run(t, at, "upgrade")
	if surprises := carryOn(t, at, facts); s.fence == nil { // a fence's windows are of another primary
		report(t, surprises)
	}
}
