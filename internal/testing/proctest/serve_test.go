package proctest

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/client"
	"github.com/idmint/idmint/internal/testing/testserver"
)

// get returns the status and body of a reply, or 0 and the error.
func get(ctx context.Context, url string) (status int, body string) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err.Error()
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, string(text)
}

// serve starts a server, and returns it with its URL.
func serve(u user) (*testserver.Process, string) {
	address, _ := testserver.Address(u.T)
	base := "http://" + address
	command := func() *exec.Cmd { return u.command(context.Background(), "serve --resp off --http", address) }
	return testserver.Run(u.T, command, func(ctx context.Context) error {
		if status, body := get(ctx, base+"/readyz"); status != http.StatusOK {
			return errors.New(body)
		}
		return nil
	}), base
}

// caller draws from one sequence until it is told to stop.
type caller struct {
	ids    []int64
	served atomic.Int64
}

func (c *caller) draw(t *testing.T, seq *client.Sequence, halt *atomic.Bool) {
	for !halt.Load() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		id, err := seq.Next(ctx)
		if cancel(); err != nil {
			t.Errorf("%s: %v", seq.Name(), err)
			return
		}
		c.ids = append(c.ids, int64(id))
		c.served.Add(1)
		time.Sleep(time.Millisecond) // leaves the servers their share of a small machine
	}
}

func TestServersKilledInTurn(t *testing.T) {
	testserver.Long(t)
	t.Parallel()
	u := on(t, testserver.Postgres(t).Fresh(t))
	var servers []*testserver.Process
	var urls []string
	for range 3 {
		server, url := serve(u)
		servers, urls = append(servers, server), append(urls, url)
	}

	var halt atomic.Bool
	var running sync.WaitGroup
	stop := func() {
		halt.Store(true)
		running.Wait()
	}
	defer stop()
	callers := map[string][]*caller{}
	for _, options := range [][]client.Option{nil, nil, {client.WithBuffer(20)}} {
		c, err := client.Open(t.Context(), urls, options...)
		check(t, err)
		t.Cleanup(func() { c.Close() })
		for name, spec := range map[string]idmint.Spec{
			"strict":    {Kind: idmint.Counter},
			"trend":     {Kind: idmint.Stamp, Order: idmint.Trend},
			"snowflake": {Kind: idmint.Snowflake},
		} {
			seq, err := c.Define(t.Context(), name, spec)
			check(t, err)
			for range 2 {
				one := new(caller)
				callers[name] = append(callers[name], one)
				running.Go(func() { one.draw(t, seq, &halt) })
			}
		}
	}
	flow := func() {
		want := map[*caller]int64{}
		for _, group := range callers {
			for _, c := range group {
				want[c] = c.served.Load() + 50 // more than a buffer holds
			}
		}
		for c, served := range want {
			eventually(t, "IDs to flow", func() bool { return c.served.Load() >= served || t.Failed() })
		}
	}

	// Each server dies twice, so whichever a client prefers is taken from it.
	flow()
	for turn := range 2 * len(servers) {
		server := servers[turn%len(servers)]
		server.Kill()
		flow()
		server.Start()
		flow()
	}
	stop()
	for name, group := range callers {
		var ids []int64
		for _, c := range group {
			ids = append(ids, c.ids...)
		}
		t.Logf("%s: %d IDs", name, len(ids))
		wantDistinct(t, ids)
	}
}
