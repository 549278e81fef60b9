package faulttest

import (
	"errors"
	"slices"
	"testing"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/testing/testserver"
	"github.com/idmint/idmint/store"
	"github.com/idmint/idmint/store/stripe"
)

// An operator's changes reach nodes that hold blocks and windows, and repeat nothing.
func TestChangesUnderLoad(t *testing.T) {
	testserver.Long(t)
	t.Parallel()
	for name, setUp := range map[string]func(*testing.T) func() store.Store{
		"fence": func(t *testing.T) func() store.Store { return newFenced(t, sqliteURL(t), testserver.Redis(t).URL).open },
		"group": func(t *testing.T) func() store.Store {
			urls := []string{sqliteURL(t), testserver.Redis(t).URL}
			check(t, stripe.Form(t.Context(), openStores(t, urls), nil))
			return func() store.Store { return openGroup(t, urls) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const above = 500_000_000
			open := setUp(t)
			f := newFleet(t, strict, daily, trend)
			f.launch(open)
			operator := openMint(t, open())
			for s, order := range map[stream]idmint.Order{strict: idmint.Trend, daily: idmint.Strict, trend: idmint.Strict} {
				seq, err := operator.Update(t.Context(), s.name, idmint.Spec{Order: order})
				check(t, err)
				f.flow()
				check(t, seq.Raise(t.Context(), above))
			}
			for _, s := range f.streams {
				eventually(t, "every caller of "+s.name+" to be above the raise", func() bool {
					return !slices.ContainsFunc(f.latest(s), func(c call) bool { return c.err != nil || ordinal(c.ids[0]) <= above })
				})
			}
			f.flow()
			f.wantUnique()
			f.wantNoFailure()

			check(t, operator.Retire(t.Context(), strict.name))
			eventually(t, "every caller to be refused", func() bool {
				return !slices.ContainsFunc(f.latest(strict), func(c call) bool { return !errors.Is(c.err, idmint.ErrRetired) })
			})
			check(t, f.stop())
			f.wantCounted(open())
		})
	}
}

// Windows shrink toward the end, so this takes hundreds of refills.
func TestFenceGivesEveryNumberToTheLast(t *testing.T) {
	t.Parallel()
	small := stream{name: "small", spec: idmint.Spec{Kind: idmint.Counter, Max: 1500}}
	site, f := newFenced(t, sqliteURL(t), testserver.Redis(t).URL), newFleet(t, small)
	for range 3 {
		f.start(site.open())
	}
	eventually(t, "the last ID", func() bool { return f.highest(small) >= small.spec.Max })
	eventually(t, "a refusal", func() bool { return errors.Is(f.drawMany(small, 1), idmint.ErrExhausted) })
	check(t, f.stop())
	if ids := f.ids(small); len(ids) != int(small.spec.Max) || f.highest(small) != small.spec.Max || len(repeats(ids)) > 0 {
		t.Errorf("got %d IDs up to %d, and %q twice", len(ids), f.highest(small), repeats(ids))
	}
	for _, err := range f.failures(small) {
		if !errors.Is(err, idmint.ErrExhausted) {
			t.Fatal(err)
		}
	}
}
