package compat

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/serve/server/servertest"
	"github.com/idmint/idmint/internal/testing/testserver"
)

func TestMoveUnderRunningServers(t *testing.T) {
	t.Parallel()
	t.Run("format 2", func(t *testing.T) { testMove(t, present(t), false) })
	t.Run("format 1, with a released server", func(t *testing.T) { testMove(t, released(t), true) })
}

// testMove moves a store that founder has made. Callers draw all the while from a
// server of that release and from two of this one, of which one is frozen.
func testMove(t *testing.T, founder program, waits bool) {
	t.Parallel()
	// A process that is frozen while it holds SQLite's lock would stop the move.
	now, source := present(t), site{urls: []string{testserver.Redis(t).Fresh(t)}}
	target := site{urls: []string{sqliteBackend(t).fresh(t)}}
	strict, trend := series{Name: "strict"}, series{Name: "trend"}
	founder.run(t, source, "define strict --kind counter")
	founder.run(t, source, "define trend --kind counter --order trend")
	frozen := now.serve(t, source)

	all := newIssuedIDs(t)
	var callers sync.WaitGroup
	t.Cleanup(callers.Wait)
	for _, server := range []running{founder.serve(t, source), now.serve(t, source), frozen} {
		for _, s := range []series{strict, trend} {
			var served atomic.Bool
			callers.Go(func() { drawUntilRefused(t, server, s, all, &served) })
			servertest.Eventually(t, "IDs to flow", served.Load)
		}
	}
	frozen.Pause()
	_, said, err := now.try(source, "move --to", target.urls[0])
	if err != nil || strings.Contains(said, "waiting 10 seconds") != waits {
		t.Errorf("the move ends with %v: %s", err, said)
	}
	frozen.Resume()
	for _, s := range []series{strict, trend} {
		founder.refuses(t, source, "next "+s.Name, "was moved")
		all.add(s, now.run(t, target, "next -n 5000", s.Name)...)
		all.add(s, founder.run(t, target, "next -n 5000", s.Name)...)
	}
	callers.Wait()
}

func drawUntilRefused(t *testing.T, server running, s series, all *issuedIDs, served *atomic.Bool) {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline) && t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
		// Any other error is that of a call whose time ran out while its server was frozen.
		if ids, err := server.draw(t.Context(), s, 3); errors.Is(err, idmint.ErrUnsafeStore) {
			return
		} else if err == nil {
			all.add(s, ids...)
			served.Store(true)
		}
	}
	if t.Context().Err() == nil {
		t.Errorf("a server still gives %v from the old store", s)
	}
}
