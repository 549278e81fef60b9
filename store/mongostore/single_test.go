package mongostore_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/idmint/idmint/internal/driver/cas/castest"
	"github.com/idmint/idmint/internal/serve/server/servertest"
	"github.com/idmint/idmint/internal/testing/testserver"
)

func TestASingleServerKeepsWhatItAcknowledged(t *testing.T) {
	testserver.Long(t)
	t.Parallel()
	server := testserver.MongoDB(t)
	url := server.Fresh(t)
	for range 10 {
		st := driver.Open(t, url)
		ctx, cancel := context.WithCancel(t.Context())
		var callers sync.WaitGroup
		var calls atomic.Int64
		highest := make([]int64, 16)
		for i := range highest {
			callers.Go(func() {
				for ctx.Err() == nil {
					if grant, err := st.Reserve(ctx, castest.Take); err == nil {
						highest[i] = grant.To
						if calls.Add(1) == 100 {
							server.Kill()
							cancel()
						}
					}
				}
			})
		}
		callers.Wait()
		cancel()
		server.Start()
		value, err := driver.Open(t, url).Value(t.Context(), castest.Take.Key)
		if must(t, err); value < slices.Max(highest) {
			t.Fatalf("the counter is %d after a crash, and had granted %d", value, slices.Max(highest))
		}
	}
}

func TestAServerThatJoinsAReplicaSet(t *testing.T) {
	testserver.Long(t)
	t.Parallel()
	server := testserver.MongoDB(t)
	st := driver.Open(t, server.Fresh(t))
	next(t, st, 1)
	server.Kill()
	server.Flags = []string{"--replSet", "ids"}
	server.Start()
	server.Initiate(t)
	servertest.Eventually(t, "the write for a single server to be given up", func() bool {
		_, err := st.Reserve(t.Context(), castest.Take)
		if err == nil {
			t.Fatal("a write that asked for one server was believed")
		}
		return strings.Contains(err.Error(), "has joined")
	})
	_, err := st.Reserve(t.Context(), castest.Take)
	must(t, err)
}
