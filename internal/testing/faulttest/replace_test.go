package faulttest

import (
	"strings"
	"testing"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/store/memstore"
)

// replaceAndMove has a store keep, list and hand over the counters of a replaced sequence,
// whose keys are unlike any other's.
func replaceAndMove(t *testing.T, url string) {
	st := openStore(t, url)
	mint := openMint(t, st)
	seq := define(t, mint, "s", idmint.Spec{Kind: idmint.Counter})
	want := func(seq *idmint.Sequence, end string) {
		t.Helper()
		if id, err := seq.NextString(t.Context()); err != nil || !strings.HasSuffix(id, end) {
			t.Fatalf("got %q and %v, want an ID that ends in %s", id, err, end)
		}
	}
	replace := func(spec idmint.Spec) {
		t.Helper()
		_, err := mint.Replace(t.Context(), "s", spec)
		check(t, err)
	}
	replace(idmint.Spec{Kind: idmint.Serial, Template: "A{yyyyMMdd}-{seq:2}"})
	want(seq, "-01")
	replace(idmint.Spec{Template: "B{scope}-{seq:2}"})
	want(seq.Scope("x"), "Bx-01")
	replace(idmint.Spec{Template: "B{scope}-{seq:3}"})
	want(seq.Scope("x"), "Bx-002")

	target := memstore.New()
	check(t, idmint.Move(t.Context(), st, target, nil))
	moved, err := openMint(t, target).Sequence(t.Context(), "s")
	check(t, err)
	want(moved.Scope("x"), "Bx-003")
	_, err = moved.Decode(t.Context(), "A20261225-01")
	check(t, err)
}
