// Package castest holds the checks that the drivers built on package cas share,
// beyond those of storetest.
package castest

import (
	"context"
	"errors"
	"math"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/idmint/idmint/internal/testing/testserver"
	"github.com/idmint/idmint/store"
	"github.com/idmint/idmint/store/storetest"
)

// Driver is a driver's Open.
type Driver func(ctx context.Context, url string) (store.Store, error)

// Open returns a store that is closed when the test ends.
func (d Driver) Open(t *testing.T, url string) store.Store {
	t.Helper()
	st, err := d(t.Context(), url)
	Must(t, err)
	t.Cleanup(func() { _ = st.Close() })
	return st
}

// Refuses checks that Open fails, in the given words.
func (d Driver) Refuses(t *testing.T, url, words string) {
	t.Helper()
	_, err := d(t.Context(), url)
	Says(t, err, words)
}

// Run runs storetest and the shared checks. It freezes and restarts the server.
func (d Driver) Run(t *testing.T, server *testserver.Process, fresh func(testing.TB) string) {
	storetest.Run(t, func(t *testing.T) func() store.Store {
		url := fresh(t)
		return func() store.Store {
			st, err := d(t.Context(), url)
			Must(t, err)
			return st
		}
	})
	t.Run("Crowd", func(t *testing.T) { d.crowd(t, fresh(t)) })
	t.Run("BusyRival", func(t *testing.T) { d.busyRival(t, fresh(t)) })
	t.Run("Neighbours", func(t *testing.T) { d.neighbours(t, fresh(t)) })
	t.Run("Recreated", func(t *testing.T) { d.recreated(t, fresh(t)) })
	t.Run("Frozen", func(t *testing.T) { d.frozen(t, server, fresh(t)) })
	t.Run("Restart", func(t *testing.T) { Restart(t, server, d.Open(t, fresh(t))) })
}

// TLSNames runs testserver.CheckTLSNames, with cert as the client's certificate too.
func (d Driver) TLSNames(t *testing.T, storeURL, cert, key string) {
	testserver.CheckTLSNames(t, cert, func(t *testing.T, query string) error {
		st, err := d(t.Context(), storeURL+"?"+query+"&"+url.Values{"tls_cert": {cert}, "tls_key": {key}}.Encode())
		if err != nil {
			return err
		}
		defer st.Close()
		_, err = st.Reserve(t.Context(), Take)
		return err
	})
}

// Take asks for the next number of the counter "n".
var Take = store.Request{Key: "n", N: 1, Limit: math.MaxInt64, Create: true}

// Next checks the next number of the counter "n".
func Next(t *testing.T, st store.Store, want int64) {
	t.Helper()
	if g, err := st.Reserve(t.Context(), Take); err != nil || g.To != want {
		t.Fatalf("Reserve gave %+v, %v; want the number %d", g, err, want)
	}
}

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Says checks that err has the words, and not "secret", which is in every test's passwords.
func Says(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "secret") {
		t.Errorf("got the error %v, want one that says %q and holds no password", err, words)
	}
}

// Restart checks that st carries on after kill -9.
func Restart(t *testing.T, server *testserver.Process, st store.Store) {
	Next(t, st, 1)
	server.Kill()
	server.Start()
	AwaitRecovery(t, st)
	Next(t, st, 2)
}

// AwaitRecovery waits until st can read the counter "n".
func AwaitRecovery(t *testing.T, st store.Store) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for {
		if _, err := st.Value(ctx, Take.Key); err == nil {
			return
		} else if ctx.Err() != nil {
			t.Fatal(err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (d Driver) crowd(t *testing.T, url string) {
	const nodes, each = 30, 30
	stores := make([]store.Store, nodes)
	for i := range stores {
		stores[i] = d.Open(t, url)
	}
	got, waits := make([]int64, nodes*each), make([]time.Duration, nodes*each)
	var wg sync.WaitGroup
	for node, st := range stores {
		wg.Go(func() {
			for i := node * each; i < (node+1)*each; i++ {
				start := time.Now()
				g, err := st.Reserve(t.Context(), Take)
				if err != nil {
					t.Error(err)
				}
				got[i], waits[i] = g.To, time.Since(start)
			}
		})
	}
	wg.Wait()
	t.Log("the longest wait was", slices.Max(waits))
	slices.Sort(got)
	for i, n := range got {
		if n != int64(i+1) {
			t.Fatalf("number %d is %d", i+1, n)
		}
	}
}

// busyRival checks that nodes which never stop writing starve nobody.
func (d Driver) busyRival(t *testing.T, url string) {
	ctx, stop := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop()
	busy, quiet := d.Open(t, url), d.Open(t, url)
	wg.Go(func() {
		for ctx.Err() == nil {
			if _, err := busy.Reserve(ctx, Take); err != nil && ctx.Err() == nil {
				t.Error(err)
			}
		}
	})
	var longest time.Duration
	for range 50 {
		start := time.Now()
		_, err := quiet.Reserve(ctx, Take)
		Must(t, err)
		longest = max(longest, time.Since(start))
	}
	t.Log("the longest wait was", longest)
}

func (d Driver) neighbours(t *testing.T, url string) {
	var stores []store.Store
	for _, suffix := range []string{"", "b", "/b", "/counters", "/counters/n"} {
		stores = append(stores, d.Open(t, url+suffix))
		Next(t, stores[len(stores)-1], 1)
	}
	for _, st := range stores {
		var got []store.Counter
		for c, err := range st.Counters(t.Context(), "", "") {
			Must(t, err)
			got = append(got, c)
		}
		if !slices.Equal(got, []store.Counter{{Key: "n", Value: 1}}) {
			t.Errorf("%s lists %v", st, got)
		}
	}
	Next(t, d.Open(t, url+"/"), 2)
}

// recreated has a node write from memory to a counter that was since dropped,
// made again, and written as many times.
func (d Driver) recreated(t *testing.T, url string) {
	stale, other := d.Open(t, url), d.Open(t, url)
	Next(t, stale, 1)
	Must(t, other.Drop(t.Context(), Take.Key))
	raised := Take
	raised.Floor = 100
	_, err := other.Reserve(t.Context(), raised)
	Must(t, err)
	Next(t, stale, 102)
}

func (d Driver) frozen(t *testing.T, server *testserver.Process, url string) {
	st := d.Open(t, url)
	Next(t, st, 1)
	server.Pause()
	defer server.Resume()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := st.Reserve(ctx, Take); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Reserve gave %v, want the deadline", err)
	}
	ctx, cancel = context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := d(ctx, url); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Open gave %v, want the deadline", err)
	}
	server.Resume()
	AwaitRecovery(t, st)
}
