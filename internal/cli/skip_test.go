package cli

import (
	"slices"
	"testing"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/store/memstore"
)

func TestASkipOfAllPassesOverTheDaysOfAStamp(t *testing.T) {
	for _, stamp := range []idmint.Spec{{Kind: idmint.Stamp}, {Kind: idmint.Stamp, Bits: 30}} {
		mint, err := idmint.Open(t.Context(), memstore.New())
		if err != nil {
			t.Fatal(err)
		}
		defer mint.Close()
		for _, name := range []string{"icr:other:2026:12:25", "icr:sale:2026:12:25", "sale"} {
			spec := idmint.Spec{Kind: idmint.Counter}
			if name == "sale" {
				spec = stamp
			}
			if _, err := mint.Define(t.Context(), name, spec); err != nil {
				t.Fatal(err)
			}
		}
		a, _, _ := testApp()
		names, err := (&raiseCmd{Skip: new(int64(10))}).checkAll(t.Context(), a, adaptMint(mint))
		if want := []string{"icr:other:2026:12:25", "sale"}; err != nil || !slices.Equal(names, want) {
			t.Errorf("got %q, %v; want %q", names, err, want)
		}
	}
}
