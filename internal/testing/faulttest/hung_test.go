package faulttest

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/idmint/idmint/internal/testing/testserver"
	"github.com/idmint/idmint/store"
)

// recovery is how soon IDs come again once the servers that are left can give them.
const recovery = 10 * time.Second

// A paused server stands for a hung one of any kind: it accepts connections and
// says nothing. Clients pick among their hosts at random, so several try.
func TestHungFirstHost(t *testing.T) {
	testserver.Long(t)
	t.Parallel()
	hung := testserver.Redis(t).Nodes[0]
	hung.Pause()
	for name, start := range map[string]func(testing.TB) string{
		"etcd":      func(tb testing.TB) string { return testserver.Etcd(tb).Fresh(tb) },
		"ZooKeeper": func(tb testing.TB) string { return testserver.ZooKeeper(tb).Fresh(tb) },
		"MongoDB":   func(tb testing.TB) string { return testserver.MongoDBReplicaSet(tb, 1).Fresh(tb) },
		"Sentinel":  func(tb testing.TB) string { return testserver.RedisSentinel(tb).URL },
		"Cluster":   func(tb testing.TB) string { return "redis+cluster://" + testserver.LoneClusterNode(tb).Address },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := start(t)
			define(t, openMint(t, openStore(t, url)), strict.name, strict.spec)
			url = strings.Replace(url, "://", "://"+hung.Address+",", 1)
			var nodes sync.WaitGroup
			for range 8 {
				nodes.Go(func() {
					t.Run("node", func(t *testing.T) {
						_, err := define(t, openMint(t, openStore(t, url)), strict.name, strict.spec).Next(t.Context())
						check(t, err)
					})
				})
			}
			nodes.Wait()
		})
	}
}

func reserveOnce(t *testing.T, st store.Store) error {
	ctx, cancel := context.WithTimeout(t.Context(), store.Timeout)
	defer cancel()
	_, err := st.Reserve(ctx, store.Request{Key: "k", N: 1, Limit: 1 << 40, Create: true})
	return err
}

// An election is shorter than a call's time limit, so no call need fail.
func TestEtcdLeaderHangs(t *testing.T) {
	testserver.Long(t)
	t.Parallel()
	e := testserver.EtcdEnsemble(t)
	st := openStore(t, e.Fresh(t))
	for range 10 {
		check(t, reserveOnce(t, st))
	}
	e.Leader(t).Pause()
	paused := time.Now()
	// A split vote can outlast one call. Without a remedy every third call fails.
	var failures []error
	for range 30 {
		if err := reserveOnce(t, st); err != nil {
			failures = append(failures, err)
		}
	}
	t.Log("30 calls took", time.Since(paused))
	if len(failures) > 1 {
		t.Errorf("calls failed: %v", failures)
	}
}

func TestRedisHostHangs(t *testing.T) {
	testserver.Long(t)
	t.Parallel()
	t.Run("Sentinel", func(t *testing.T) {
		t.Parallel()
		g := testserver.RedisSentinel(t)
		g.AddSentinel(t)
		g.AddSentinel(t)
		// The sentinel in use shares its machine with the primary.
		hangPrimary(t, g, g.Sentinels[0])
	})
	t.Run("Cluster", func(t *testing.T) {
		t.Parallel()
		hangPrimary(t, testserver.RedisCluster(t, 1))
	})
}

func hangPrimary(t *testing.T, g *testserver.RedisGroup, others ...*testserver.RedisNode) {
	st := openStore(t, g.URL)
	// A busy moment leaves idle connections, each of which could use up a call.
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			for range 50 {
				if err := reserveOnce(t, st); err != nil {
					t.Error(err)
				}
			}
		})
	}
	callers.Wait()
	primaries := len(g.Nodes) / 2
	for i, primary := range g.Nodes[:primaries] {
		if primary.Client.DBSize(t.Context()).Val() == 0 {
			continue
		}
		for _, node := range append(others, primary) {
			node.Pause()
		}
		paused, served := time.Now(), make(chan struct{})
		callers.Go(func() {
			defer close(served)
			for reserveOnce(t, st) != nil && t.Context().Err() == nil {
				time.Sleep(10 * time.Millisecond)
			}
		})
		t.Cleanup(callers.Wait)
		eventually(t, "a failover", func() bool { return g.Nodes[primaries+i].Info("role") == "master" })
		t.Log("the replica took over after", time.Since(paused))
		select {
		case <-served:
			t.Log("IDs came again after", time.Since(paused))
		case <-time.After(recovery):
			t.Errorf("no ID %s after the failover", recovery)
		}
		return
	}
	t.Fatal("no primary holds the counter")
}
