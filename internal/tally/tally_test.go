package tally

import (
	"context"
	"errors"
	"testing"

	"github.com/idmint/idmint/internal/draw"
	"github.com/idmint/idmint/store"
	"github.com/idmint/idmint/store/memstore"
)

// deaf loses every write while it is set to.
type deaf struct {
	store.Store
	losing bool
}

func (d *deaf) Swap(ctx context.Context, key string, old, value []byte) error {
	if d.losing {
		return errors.New("no answer")
	}
	return d.Store.Swap(ctx, key, old, value)
}

type group struct {
	draw.Composite
	members []store.Store
}

func (g group) Ledgers() []store.Store { return g.members }

func TestFlushReportsAnUnansweredWriteThoughAnotherLedgerWorks(t *testing.T) {
	first := &deaf{Store: memstore.New(), losing: true}
	st := group{members: []store.Store{first, memstore.New()}}
	book := NewBook(st)
	book.Add("order", "", "2026:12:25", 42)
	if err := book.Flush(t.Context(), ""); err == nil {
		t.Error("Flush reported success, but the count is not written")
	}
	first.losing = false
	if err := book.Flush(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	if days, err := Days(t.Context(), st, "order", "", "", ""); err != nil || days["2026:12:25"] != 42 {
		t.Errorf("got %v, %v, want 42", days, err)
	}
}
