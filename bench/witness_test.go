package bench

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/testing/testserver"
	"github.com/idmint/idmint/store"
	"github.com/idmint/idmint/store/fence"
	"github.com/idmint/idmint/store/witness"
)

func witnessed(b *testing.B, storeURL, witnessURL string) store.Store {
	st := must(witness.Open(ctx, openStore(b, storeURL), openStore(b, witnessURL)))
	b.Cleanup(func() { _ = st.Close() })
	return st
}

func BenchmarkWitness(b *testing.B) {
	database, cache, other := testserver.Postgres(b), testserver.Redis(b), testserver.Redis(b)
	onRedis := func(server *testserver.RedisGroup, n int) string { return server.URL + "/" + strconv.Itoa(n) }
	plain := func(st store.Store) store.Store { return st }
	behindFence := func(st store.Store) store.Store {
		st = must(fence.Open(ctx, st, cache.URL))
		b.Cleanup(func() { _ = st.Close() })
		return st
	}
	for i, c := range []struct {
		title, with, without string
		spec                 idmint.Spec
		callers              int
		front                func(store.Store) store.Store
	}{
		{"Trend order on PostgreSQL", database.Fresh(b), database.Fresh(b), trend, 1, plain},
		{"Strict order on PostgreSQL behind a fence", database.Fresh(b), database.Fresh(b), strict, 300, behindFence},
		{"Strict order on PostgreSQL", database.Fresh(b), database.Fresh(b), strict, 300, plain},
		{"Strict order on PostgreSQL", database.Fresh(b), database.Fresh(b), strict, 1, plain},
		{"Strict order on Redis", onRedis(other, 1), onRedis(other, 2), strict, 300, plain},
		{"Strict order on Redis", onRedis(other, 3), onRedis(other, 4), strict, 1, plain},
	} {
		on := func(name string, st store.Store) contender {
			return drawing(name, c.callers, define(b, c.front(st), "order", c.spec))
		}
		compare(fmt.Sprintf("%s, %d callers", c.title, c.callers),
			one(on("with a Redis witness", witnessed(b, c.with, onRedis(cache, i)))), on("without", openStore(b, c.without)))
	}
}

// BenchmarkLevelling repairs each side from the other, while a node issues.
func BenchmarkLevelling(b *testing.B) {
	const counters = 100_000
	database, cache := testserver.Postgres(b), testserver.Redis(b)
	address := database.Fresh(b)
	st, w := openStore(b, address), openStore(b, cache.URL)
	busy := define(b, witnessed(b, address, cache.URL), "busy", strict)
	var stop atomic.Bool
	var issued atomic.Int64
	var node sync.WaitGroup
	node.Go(func() {
		for !stop.Load() {
			must(busy.Next(ctx))
			issued.Add(1)
		}
	})
	defer node.Wait()
	defer stop.Store(true)

	db := database.DB(b, address)
	fmt.Printf("\nLevelling %d counters between PostgreSQL and Redis\n", counters)
	for _, c := range []struct{ what, statement string }{
		{"into the witness", "INSERT INTO idmint_counters SELECT ('order//' || n)::bytea, 1000 FROM generate_series(1, " + strconv.Itoa(counters) + ") n"},
		{"into the store", "UPDATE idmint_counters SET value = 1 WHERE name LIKE 'order/%'"},
		{"with nothing to repair", "SELECT 1"},
	} {
		must(db.Exec(c.statement))
		before := issued.Load()
		measure(c.what, counters, func() {
			if state := must(witness.Level(ctx, st, w)); !state.Protected {
				b.Errorf("not level: %s", state.Reason)
			}
		})
		fmt.Printf("    meanwhile the node issued %d IDs\n", issued.Load()-before)
	}
	if value := must(st.Value(ctx, "order//"+strconv.Itoa(counters))); value != 1000 {
		b.Errorf("the last counter is %d", value)
	}
}
