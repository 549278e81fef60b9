package faulttest

import (
	"testing"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/testing/testserver"
	"github.com/idmint/idmint/store"
)

// durableServer is a server that keeps what it acknowledged.
type durableServer interface {
	Fresh(testing.TB) string
	Kill()
	Start()
}

// crashing is PostgreSQL with kill -9 in place of its immediate shutdown.
type crashing struct{ *testserver.PostgresServer }

func (c crashing) Kill() { c.Crash() }

func TestDurableStores(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) durableServer{
		"MariaDB":    func(tb testing.TB) durableServer { return testserver.MariaDB(tb) },
		"MySQL":      func(tb testing.TB) durableServer { return testserver.MySQL(tb) },
		"PostgreSQL": func(tb testing.TB) durableServer { return crashing{testserver.Postgres(tb)} },
		"ZooKeeper":  func(tb testing.TB) durableServer { return testserver.ZooKeeper(tb) },
		"MongoDB":    func(tb testing.TB) durableServer { return testserver.MongoDB(tb) },
		"etcd":       func(tb testing.TB) durableServer { return testserver.Etcd(tb) },
	} {
		t.Run(name, func(t *testing.T) {
			testserver.LongUnless(t, "PostgreSQL")
			t.Parallel()
			server := start(t)
			t.Run("kinds", func(t *testing.T) { everyKind(t, plain(t, server.Fresh(t))) })
			t.Run("replaced", func(t *testing.T) { replaceAndMove(t, server.Fresh(t)) })
			t.Run("cut", func(t *testing.T) { cutReplies(t, server.Fresh(t)) })
			t.Run("lost answer", func(t *testing.T) { cutAnswers(t, server.Fresh(t)) })
			t.Run("kill", func(t *testing.T) { killAndRestart(t, server) })
		})
	}
}

func TestRedisStore(t *testing.T) {
	t.Parallel()
	g := testserver.Redis(t)
	t.Run("kinds", func(t *testing.T) { everyKind(t, plain(t, g.Fresh(t))) })
	t.Run("replaced", func(t *testing.T) { replaceAndMove(t, g.Fresh(t)) })
	t.Run("cut", func(t *testing.T) { cutReplies(t, g.Fresh(t)) })
	t.Run("lost answer", func(t *testing.T) { cutAnswers(t, g.Fresh(t)) })
}

// plain gives each node its own connection to one store.
func plain(t *testing.T, url string) func() store.Store {
	return func() store.Store { return openStore(t, url) }
}

func killAndRestart(t *testing.T, server durableServer) {
	url := server.Fresh(t)
	f := newFleet(t, strict, daily, trend, hidden, flake)
	f.launch(plain(t, url))
	for range 2 {
		before := len(f.failures(strict))
		server.Kill()
		eventually(t, "calls to fail", func() bool { return len(f.failures(strict)) > before })
		server.Start()
		f.flow()
		// The old nodes remember their highest numbers, which would hide a loss.
		f.start(openStore(t, url))
		f.flow()
	}
	for _, n := range f.nodes {
		if n.mint.Metrics().WentBack != 0 {
			t.Error("the store lost a reservation that it had acknowledged")
		}
	}
	check(t, f.stop())
	f.wantUnique()
	f.wantStrictOn(url, strict, daily)
	f.wantCounted(openStore(t, url))
}

func cutReplies(t *testing.T, url string) {
	proxy := testserver.NewProxy(t, url)
	f := newFleet(t, strict, trend, hidden)
	f.launch(plain(t, proxy.URL))
	cut(t, proxy, trend.name)
	cut(t, proxy, hidden.name)
	// A cut may hit a read. Only a gap proves that a write was applied unheard.
	eventually(t, "a cut to leave a gap", func() bool {
		cut(t, proxy, strict.name)
		f.flow()
		return f.hasGap(strict)
	})
	check(t, f.stop())
	f.wantUnique()
	f.wantStrictOn(url, strict)
	f.wantCounted(openStore(t, url))
}

// cutAnswers loses the replies to the writes of an idempotency record and a tally.
func cutAnswers(t *testing.T, url string) {
	proxy := testserver.NewProxy(t, url)
	seq := define(t, openMint(t, openStore(t, proxy.URL)), strict.name, strict.spec)
	other := define(t, openMint(t, openStore(t, url)), strict.name, strict.spec)

	proxy.Cut("expires")
	var id idmint.ID
	retry(t, "an answer", func() (err error) {
		id, err = seq.Once("cart-17").Next(t.Context())
		return err
	})
	wantNext(t, other.Once("cart-17"), int64(id))
	if id != 1 || proxy.Cuts() != 1 {
		t.Fatalf("got %d after %d cuts, want the first ID after one", id, proxy.Cuts())
	}

	proxy.Cut("issued")
	received := int64(1)
	eventually(t, "a tally's reply to be lost", func() bool {
		if _, err := seq.Next(t.Context()); err == nil {
			received++
		}
		_, _ = seq.Stats(t.Context(), idmint.StatsQuery{}) // which writes the counts
		return proxy.Cuts() == 2
	})
	retry(t, "the store to be back", func() error {
		_, err := seq.Next(t.Context())
		return err
	})
	received++
	if got := issued(t, seq); got != received {
		t.Errorf("the statistics show %d IDs, and callers received %d", got, received)
	}
}

// cut loses the reply to the next request that holds marker.
func cut(t *testing.T, proxy *testserver.Proxy, marker string) {
	t.Helper()
	before := proxy.Cuts()
	proxy.Cut(marker)
	eventually(t, "a reply about "+marker+" to be lost", func() bool { return proxy.Cuts() > before })
}
