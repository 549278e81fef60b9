package bench

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/testing/testserver"
	"github.com/idmint/idmint/store/fence"
)

// incr is the usual recipe: a timestamp over one INCR of the day's key.
func incr(name string, goroutines int, increment func(key string) (int64, error)) contender {
	return loop(name, goroutines, func(int) int {
		now := time.Now()
		if id := (now.Unix()-1640995200)<<32 | must(increment("icr:peer:"+now.Format("2006:01:02"))); id < 0 {
			panic("the stamp is negative")
		}
		return 1
	})
}

func goRedis(b *testing.B, server *testserver.RedisGroup, goroutines int) contender {
	client := redis.NewClient(&redis.Options{Addr: server.Nodes[0].Address})
	b.Cleanup(func() { _ = client.Close() })
	return incr("go-redis", goroutines, func(key string) (int64, error) { return client.Incr(ctx, key).Result() })
}

// groupCommit is the barest way to share round trips: one INCRBY for all who wait. It has
// no time limit, no limit to the count, and no check of the store.
type groupCommit struct {
	client  *redis.Client
	mu      sync.Mutex
	waiting *waiters
	sending bool
}

type waiters struct {
	count, before int64
	done          chan struct{}
}

func (g *groupCommit) next() int64 {
	g.mu.Lock()
	if g.waiting == nil {
		g.waiting = &waiters{done: make(chan struct{})}
	}
	w := g.waiting
	w.count++
	place := w.count
	if !g.sending {
		g.sending = true
		go g.send()
	}
	g.mu.Unlock()
	<-w.done
	return w.before + place
}

func (g *groupCommit) send() {
	for {
		g.mu.Lock()
		w := g.waiting
		g.waiting, g.sending = nil, w != nil
		g.mu.Unlock()
		if w == nil {
			return
		}
		w.before = must(g.client.IncrBy(ctx, "icr:group:"+time.Now().Format("2006:01:02"), w.count).Result()) - w.count
		close(w.done)
	}
}

func barestGroupCommit(b *testing.B, server *testserver.RedisGroup, goroutines int) contender {
	g := &groupCommit{client: redis.NewClient(&redis.Options{Addr: server.Nodes[0].Address})}
	b.Cleanup(func() { _ = g.client.Close() })
	return loop("the barest group commit", goroutines, func(int) int {
		if id := (time.Now().Unix()-1640995200)<<32 | g.next(); id < 0 {
			panic("the stamp is negative")
		}
		return 1
	})
}

// cancellable draws with a context for each caller that can end, as a request's can.
func cancellable(b *testing.B, goroutines int, s *idmint.Sequence) contender {
	contexts := make([]context.Context, goroutines)
	for i := range contexts {
		var cancel context.CancelFunc
		contexts[i], cancel = context.WithCancel(ctx)
		b.Cleanup(cancel)
	}
	return loop("idmint, cancellable contexts", goroutines, func(g int) int { must(s.Next(contexts[g])); return 1 })
}

func fenced(b *testing.B, server *testserver.RedisGroup) *idmint.Sequence {
	st := must(fence.Open(ctx, openStore(b, sqliteURL(b)), server.URL))
	b.Cleanup(func() { _ = st.Close() })
	return define(b, st, "order", stamp)
}

func BenchmarkStrictOnRedis(b *testing.B) {
	server := testserver.Redis(b)
	s := define(b, openStore(b, server.URL), "order", stamp)
	pipelining := must(rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{server.Nodes[0].Address}, DisableCache: true}))
	defer pipelining.Close()
	compare("Strict stamps on Redis, 300 callers",
		[]contender{drawing("idmint", 300, s), cancellable(b, 300, s), drawing("idmint, fence over SQLite", 300, fenced(b, server))},
		barestGroupCommit(b, server, 300),
		goRedis(b, server, 300),
		incr("rueidis", 300, func(key string) (int64, error) {
			return pipelining.Do(ctx, pipelining.B().Incr().Key(key).Build()).AsInt64()
		}))
}

func BenchmarkOneCaller(b *testing.B) {
	server := testserver.Redis(b)
	s := define(b, openStore(b, server.URL), "order", stamp)
	compare("Strict stamps on Redis, one caller", []contender{drawing("idmint", 1, s), cancellable(b, 1, s)}, goRedis(b, server, 1))
	compare("Strict stamps behind the fence, one caller",
		one(drawing("fence over SQLite", 1, fenced(b, server))),
		drawing("SQLite alone", 1, define(b, openStore(b, sqliteURL(b)), "order", stamp)))
}
