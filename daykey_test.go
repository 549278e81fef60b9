package idmint_test

import (
	"testing"
	"testing/synctest"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/store"
	"github.com/idmint/idmint/store/memstore"
)

const dayName = "icr:s:2026:12:25"

// count returns the counter in a stamp's next ID.
func count(t *testing.T, stamp *idmint.Sequence) int64 {
	t.Helper()
	id, err := stamp.Next(t.Context())
	ok(t, err)
	return int64(id) & (1<<32 - 1)
}

func TestADaysNameIsTheStampsOwnCounter(t *testing.T) {
	for _, st := range []store.Store{memstore.New(), format1(t)} {
		mint := open(t, st, newDial("2026-12-25T10:00:00Z").option())
		stamp := define(t, mint, idmint.Spec{Kind: idmint.Stamp})
		day := must(mint.Sequence(t.Context(), dayName))
		equal(t, day.Name()+" "+string(day.Kind()), dayName+" counter")
		issues(t, day, "1")
		equal(t, count(t, stamp), 2)
		issues(t, must(mint.Define(t.Context(), dayName, strict)), "3")
		ok(t, day.Raise(t.Context(), 50))
		equal(t, count(t, stamp), 51)
		equal(t, must(day.Status(t.Context())).Usage.Position, 51)
		issues(t, must(mint.Sequence(t.Context(), "icr:s:2026:12:26")), "1")
	}
}

func TestAStampTakesOverFromADaysName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st, clock := memstore.New(), newDial("2026-12-25T10:00:00Z")
		server := open(t, st, clock.option())
		own := must(server.Define(t.Context(), dayName, idmint.Spec{Kind: idmint.Counter, Start: new(int64(41))}))
		issues(t, own, "41", "42")
		equal(t, count(t, define(t, open(t, st, clock.option()), idmint.Spec{Kind: idmint.Stamp})), 43)
		fails(t, own, idmint.ErrRetired)
		if id := must(must(server.Sequence(t.Context(), dayName)).Next(t.Context())); id <= 43 {
			t.Errorf("got %d", id)
		}
	})
}

func TestADaysNameIsRefusedBesideAStampThatCannotShare(t *testing.T) {
	for _, spec := range []idmint.Spec{{Hide: true}, {Reset: idmint.Hour}, {Bits: 30}, {Epoch: "2021-12-31"}} {
		mint := open(t, memstore.New())
		spec.Kind = idmint.Stamp
		define(t, mint, spec)
		_, err := mint.Sequence(t.Context(), dayName)
		refused(t, err, idmint.ErrConflict, "could repeat")
	}
	mint := open(t, memstore.New(), newDial("2026-12-25T10:00:00Z").option())
	issues(t, define(t, mint, serial("{yyyyMMdd}{seq:1}")), "202612251")
	issues(t, must(mint.Define(t.Context(), dayName, strict)), "1") // a serial's IDs are no stamp's
}
