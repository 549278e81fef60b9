package idmint_test

import (
	"math"
	"slices"
	"testing"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/store"
	"github.com/idmint/idmint/store/memstore"
	"github.com/idmint/idmint/store/stripe"
)

func listed(ranges []idmint.Range) (ids []idmint.ID) {
	for _, r := range ranges {
		for i := range r.Count {
			ids = append(ids, r.First+idmint.ID(i*r.Step))
		}
	}
	return ids
}

func TestRangesHoldTheIDsThatFillGives(t *testing.T) {
	for _, spec := range []idmint.Spec{
		strict, trend,
		{Kind: idmint.Counter, Start: new(int64(0)), Step: 7},
		{Kind: idmint.Counter, Shards: 8},
		{Kind: idmint.Counter, Start: new(int64(math.MaxInt64 - 1003))}, // ends on a lone ID
	} {
		ours, theirs := define(t, open(t, memstore.New()), spec), define(t, open(t, memstore.New()), spec)
		if spec.Shards > 0 {
			ours, theirs = ours.Shard(13), theirs.Shard(13)
		}
		for _, n := range []int{1, 2, 1000, 1} {
			want := make([]idmint.ID, n)
			ok(t, theirs.Fill(t.Context(), want))
			if got := must(ours.Ranges(t.Context(), n)); !slices.Equal(listed(got), want) {
				t.Errorf("%+v gave %v, want %d IDs from %d", spec, got, n, want[0])
			}
		}
	}
}

func TestRangesAndSingleIDsNeverMeet(t *testing.T) {
	members := []store.Store{memstore.New(), memstore.New()}
	ok(t, stripe.Form(t.Context(), members, nil))
	group := must(stripe.Open(t.Context(), members...))
	defer group.Close()
	for _, st := range []func() store.Store{func() store.Store { return memstore.New() }, func() store.Store { return group }} {
		for i, spec := range []idmint.Spec{strict, trend} {
			seq := must(open(t, st()).Define(t.Context(), string(rune('a'+i)), spec))
			distinct(t, together(8, func(caller int) (ids []idmint.ID) {
				for range 50 {
					ids = append(append(ids, listed(must(seq.Ranges(t.Context(), 1+caller*10)))...), must(seq.Next(t.Context())))
				}
				return ids
			}), 50*(8*2+280))
		}
	}
}

func TestRangesAreRefused(t *testing.T) {
	try := func(s *idmint.Sequence, n int, kind error, words string) {
		t.Helper()
		_, err := s.Ranges(t.Context(), n)
		refused(t, err, kind, words)
	}
	fresh := func(spec idmint.Spec) *idmint.Sequence { return define(t, open(t, memstore.New()), spec) }
	for _, spec := range []idmint.Spec{{Kind: idmint.Counter, Hide: true}, {Kind: idmint.Stamp}, {Kind: idmint.UUID7}, serial("{seq}")} {
		try(fresh(spec), 2, idmint.ErrInvalid, "has no ranges")
	}
	try(fresh(idmint.Spec{Kind: idmint.Counter, Gapless: true}), 2, idmint.ErrInvalid, "reference")
	seq := fresh(idmint.Spec{Kind: idmint.Counter, Max: 5})
	try(seq, 0, idmint.ErrInvalid, "1 to 10000000")
	try(seq, 10_000_001, idmint.ErrInvalid, "1 to 10000000")
	try(seq.Once("k"), 2, idmint.ErrInvalid, "no idempotency key")
	try(seq, 6, idmint.ErrExhausted, "fewer IDs left")
	issues(t, seq, "1")
}

func TestRangesFollowAReplacement(t *testing.T) {
	mint := open(t, memstore.New())
	seq := define(t, mint, trend)
	must(mint.Replace(t.Context(), seq.Name(), idmint.Spec{Kind: idmint.Counter, Step: 5}))
	equal(t, must(seq.Ranges(t.Context(), 3))[0], idmint.Range{First: 1, Step: 5, Count: 3})
	_, err := mint.Replace(t.Context(), seq.Name(), strict) // the range has used it
	refused(t, err, idmint.ErrConflict)
}
