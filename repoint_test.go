package idmint_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/store"
	"github.com/idmint/idmint/store/memstore"
)

// repointed is an address that can be pointed at another server, as by DNS or a proxy.
// Reservations keep a connection to the first.
type repointed struct {
	store.Store
	now atomic.Pointer[store.Store]
}

func (r *repointed) current() store.Store {
	if st := r.now.Load(); st != nil {
		return *st
	}
	return r.Store
}

func (r *repointed) Get(ctx context.Context, key string) ([]byte, error) {
	return r.current().Get(ctx, key)
}

func (r *repointed) Swap(ctx context.Context, key string, old, value []byte) error {
	return r.current().Swap(ctx, key, old, value)
}

func TestAnAddressThatLeadsToTheNewStoreAfterAMove(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, to := memstore.New(), memstore.New()
		address := &repointed{Store: from}
		mint := open(t, address)
		s := define(t, mint, strict)
		issues(t, s, "1")
		ok(t, idmint.Move(t.Context(), from, to, nil))
		issues(t, define(t, open(t, to), strict), "2")

		address.now.Store(&to)
		fails(t, s, idmint.ErrUnsafeStore, "restart the node")
		_, err := s.Status(t.Context())
		refused(t, err, idmint.ErrUnsafeStore, "restart the node")
		if h := mint.Health(t.Context()); h.Ready || !strings.Contains(h.Stores[0].Error, "restart the node") {
			t.Errorf("the health is %+v", h)
		}
	})
}
