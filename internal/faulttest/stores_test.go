package faulttest

import (
	"testing"

	"github.com/idmint/idmint/internal/testserver"
	"github.com/idmint/idmint/store"
)

// durableServer is a server that keeps what it acknowledged.
type durableServer interface {
	Fresh(testing.TB) string
	Kill()
	Start()
}

func TestDurableStores(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) durableServer{
		"MariaDB":    func(tb testing.TB) durableServer { return testserver.MariaDB(tb) },
		"MySQL":      func(tb testing.TB) durableServer { return testserver.MySQL(tb) },
		"PostgreSQL": func(tb testing.TB) durableServer { return testserver.Postgres(tb) },
		"ZooKeeper":  func(tb testing.TB) durableServer { return testserver.ZooKeeper(tb) },
		"etcd":       func(tb testing.TB) durableServer { return testserver.Etcd(tb) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			t.Run("kinds", func(t *testing.T) { everyKind(t, plain(t, server.Fresh(t))) })
			t.Run("cut", func(t *testing.T) { cutReplies(t, server.Fresh(t)) })
			t.Run("kill", func(t *testing.T) { killAndRestart(t, server) })
		})
	}
}

func TestRedisStore(t *testing.T) {
	t.Parallel()
	g := testserver.Redis(t)
	t.Run("kinds", func(t *testing.T) { everyKind(t, plain(t, g.Fresh(t))) })
	t.Run("cut", func(t *testing.T) { cutReplies(t, g.Fresh(t)) })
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
	wantStrict(t, "strict", f.history(strict), noGaps)
	wantStrict(t, "daily", f.history(daily), noGaps)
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
	wantStrict(t, "strict", f.history(strict), noGaps)
	f.wantCounted(openStore(t, url))
}

// cut loses the reply to the next request that holds marker.
func cut(t *testing.T, proxy *testserver.Proxy, marker string) {
	t.Helper()
	before := proxy.Cuts()
	proxy.Cut(marker)
	eventually(t, "a reply about "+marker+" to be lost", func() bool { return proxy.Cuts() > before })
}
