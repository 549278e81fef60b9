package httpapi

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/idmint/idmint/internal/serve/metrics"
	"github.com/idmint/idmint/internal/serve/server/servertest"
	"github.com/idmint/idmint/store/memstore"
)

type discard http.Header

func (d discard) Header() http.Header       { return http.Header(d) }
func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) WriteHeader(int)             {}

// BenchmarkNext measures what the API adds to the cost of net/http.
func BenchmarkNext(b *testing.B) {
	mint := servertest.Mint(b, memstore.New())
	servertest.Define(b, mint, "one", `{"kind":"counter","order":"trend"}`)
	servertest.Define(b, mint, "hundred", `{"kind":"serial","template":"{yyyyMMddHHmmss}-{seq:12}"}`)
	api := New(Config{Mint: mint, Metrics: metrics.New(mint), Loopback: true})
	for _, c := range []struct{ name, query string }{{"one", ""}, {"hundred", "?count=100"}} {
		b.Run(c.name, func(b *testing.B) {
			w, r := discard{}, httptest.NewRequestWithContext(b.Context(), http.MethodPost, "http://127.0.0.1:8470"+seqs+c.name+"/next"+c.query, nil)
			b.ReportAllocs()
			for b.Loop() {
				api.ServeHTTP(w, r)
			}
			if got := w.Header().Get("Content-Type"); got != "application/json" {
				b.Fatalf("the reply is %s", got)
			}
		})
	}
}

func TestOneIDAllocatesAlmostNothing(t *testing.T) {
	s := newSite(t, true)
	s.define("order", `{"kind":"counter","order":"trend"}`)
	w, r := discard{}, httptest.NewRequestWithContext(t.Context(), http.MethodPost, seqs+"order/next", nil)
	r.Header.Set("Authorization", "Bearer ISSUE")
	allocs := testing.AllocsPerRun(10_000, func() { s.ServeHTTP(w, r) })
	if got := w.Header().Get("Content-Type"); allocs > 2 || got != "application/json" {
		t.Errorf("%v allocations for a reply in %s", allocs, got)
	}
	t.Log(allocs, "allocations")
}
