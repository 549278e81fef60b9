package faulttest

import (
	"errors"
	"sync"
	"testing"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/testing/testserver"
	"github.com/idmint/idmint/store"
	"github.com/idmint/idmint/store/stripe"
)

func openStores(t *testing.T, urls []string) (stores []store.Store) {
	t.Helper()
	for _, url := range urls {
		stores = append(stores, openStore(t, url))
	}
	return stores
}

func openGroup(t *testing.T, urls []string) store.Store {
	t.Helper()
	group, err := stripe.Open(t.Context(), openStores(t, urls)...)
	check(t, err)
	t.Cleanup(func() { group.Close() })
	return group
}

// wantClassicSeries forms a group, in which member i of n must give i, i+n, i+2n…
func wantClassicSeries(t *testing.T, urls ...string) {
	check(t, stripe.Form(t.Context(), openStores(t, urls), nil))
	spec := idmint.Spec{Kind: idmint.Counter}
	define(t, openMint(t, openGroup(t, urls)), "order", spec)
	for i, url := range urls {
		seq, err := openMint(t, openStore(t, url)).Sequence(t.Context(), "order")
		check(t, err)
		wantNext(t, seq, series(int64(i+1), int64(len(urls)), 20)...)
	}
}

func TestStripesOnTwoDatabases(t *testing.T) {
	testserver.Long(t)
	t.Parallel()
	db := testserver.MariaDB(t)
	wantClassicSeries(t, db.Fresh(t), db.Fresh(t))
}

func TestStripesOnFiveRedisServers(t *testing.T) {
	t.Parallel()
	var urls []string
	for range 5 {
		urls = append(urls, testserver.Redis(t).URL)
	}
	wantClassicSeries(t, urls...)
}

func TestGroupGrowsUnderFire(t *testing.T) {
	testserver.Long(t)
	t.Parallel()
	// One server is down at a time, and the first two members are on different ones.
	servers := []durableServer{testserver.MariaDB(t), crashing{testserver.Postgres(t)}, testserver.Etcd(t)}
	var urls []string
	for i := range 6 {
		urls = append(urls, servers[i%len(servers)].Fresh(t))
	}
	members := openStores(t, urls)
	check(t, stripe.Form(t.Context(), members[:2], nil))

	paris := hidden
	paris.scope = "paris"
	f := newFleet(t, strict, daily, trend, hidden, paris)
	f.start(openGroup(t, urls[:2])) // and it is never told of the others
	f.flow()

	healthy := func() error {
		for _, n := range f.nodes {
			for _, member := range n.mint.Health(t.Context()).Stores {
				if member.Error != "" && member.Name != "" {
					return errors.New(member.Error)
				}
			}
		}
		return nil
	}
	restart := func(server durableServer) {
		f.flow()
		server.Start()
		retry(t, "the members to be back", healthy)
	}
	var earlier int
	// The victim holds a newcomer, and dies once that is partly filled.
	for _, step := range []struct {
		size   int
		victim durableServer
	}{{3, servers[2]}, {6, servers[0]}} {
		kill := sync.OnceFunc(step.victim.Kill)
		if err := stripe.Form(t.Context(), members[:step.size], func(int64) { kill() }); !errors.Is(err, idmint.ErrUnavailable) {
			t.Fatalf("growing to %d with a member killed: got %v", step.size, err)
		}
		restart(step.victim)
		retry(t, "the group to grow", func() error { return stripe.Form(t.Context(), members[:step.size], nil) })
		earlier = f.callers
		f.start(openGroup(t, urls[:step.size]))
		f.flow()
		for _, server := range servers {
			server.Kill()
			restart(server)
		}
	}
	f.flow()

	check(t, f.stop())
	f.wantUnique()
	f.wantNoFailure()
	f.wantCounted(openGroup(t, urls))
	wantEveryStripeUsed(t, f, earlier, members)
}

// wantEveryStripeUsed leaves out the earlier callers, who met wider stripes.
func wantEveryStripeUsed(t *testing.T, f *fleet, earlier int, stores []store.Store) {
	members, err := stripe.Members(t.Context(), stores...)
	check(t, err)
	if len(members) != len(stores) {
		t.Fatalf("the group has the members %+v", members)
	}
	for _, m := range members {
		check(t, m.Err)
		served := 0
		for _, c := range f.history(strict) {
			if c.caller > earlier && c.err == nil && ordinal(c.ids[0])%m.Step == m.Offset%m.Step {
				served++
			}
		}
		if served == 0 {
			t.Errorf("%s, with step %d and offset %d, gave the newest node nothing", m.Name, m.Step, m.Offset)
		}
	}
}
