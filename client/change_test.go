package client_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/serve/server/servertest"
	"github.com/idmint/idmint/store"
)

func TestCreateSaysWhoMadeTheSequence(t *testing.T) {
	c := open(t, serve(t, nil))
	for _, want := range []bool{true, false} {
		if _, created, err := c.Create(t.Context(), "n", idmint.Spec{Kind: idmint.Counter}); created != want || err != nil {
			t.Errorf("got %t and %v, want %t", created, err, want)
		}
	}
}

func TestSkipWith(t *testing.T) {
	n, _, seq := simulate(t, `{"kind":"serial","template":"{yyyy}-{seq:2}"}`)
	wantError(t, seq.Skip(t.Context(), 99), idmint.ErrInvalid)
	// A dry run changes nothing, so it may be sent to the next server.
	n.faults["a"] = func(*http.Request) (*http.Response, error) { return nil, http.ErrAbortHandler }
	_, previewed := seq.PreviewSkip(t.Context(), 99, idmint.SkipOptions{Force: true})
	must(t, previewed)
	if at := position(t, seq); at != 0 {
		t.Errorf("a dry run moved the counter to %d", at)
	}
	must(t, seq.SkipWith(t.Context(), 99, idmint.SkipOptions{Force: true}))
	if at := position(t, seq); at != 99 {
		t.Errorf("the counter is at %d", at)
	}
}

// slowLifts takes longer to raise a counter than a server leaves between two reports.
type slowLifts struct{ store.Store }

func (s slowLifts) Reserve(ctx context.Context, r store.Request) (store.Grant, error) {
	if r.Floor >= 100 {
		time.Sleep(260 * time.Millisecond)
	}
	return s.Store.Reserve(ctx, r)
}

func TestSkipReportsProgressThroughAServer(t *testing.T) {
	mint := servertest.Mint(t, slowLifts{servertest.NewStore()})
	shops := servertest.Define(t, mint, "n", `{"kind":"serial","template":"{scope}-{seq:6}"}`)
	for _, scope := range []string{"a", "b", "c"} {
		must(t, errorOf(shops.Scope(scope).NextString(t.Context())))
	}
	s := httptest.NewServer(newAPI(mint, nil))
	defer s.Close()
	seq, err := open(t, []string{s.URL}).Sequence(t.Context(), "n")
	must(t, err)
	var heard []int64
	must(t, seq.SkipWith(t.Context(), 100, idmint.SkipOptions{Progress: func(counters int64) { heard = append(heard, counters) }}))
	if len(heard) < 2 || !slices.IsSorted(heard) || heard[len(heard)-1] != 3 {
		t.Errorf("it reported %v", heard)
	}
}
