package stats

import (
	"context"
	"errors"
	"testing"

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

func TestFlushReportsAnUnansweredWriteThoughAnotherStoreWorks(t *testing.T) {
	first := &deaf{Store: memstore.New(), losing: true}
	st := []store.Store{first, memstore.New()}
	pending := NewPending(func() []store.Store { return st })
	pending.Add("order", "", "2026:12:25", 42)
	if err := pending.Flush(t.Context(), ""); err == nil {
		t.Error("Flush reported success, but the count is not written")
	}
	first.losing = false
	if err := pending.Flush(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	if days, err := readDays(t.Context(), st, "order", "", "", ""); err != nil || days["2026:12:25"] != 42 {
		t.Errorf("got %v, %v, want 42", days, err)
	}
}
