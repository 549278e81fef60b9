package storeurl

import (
	"context"

	"github.com/idmint/idmint/internal/backend/draw"
	"github.com/idmint/idmint/store"
)

// ReserveThenGet implements [draw.Rereader], so that connecting late costs no round trips.
func (l *Lazy) ReserveThenGet(ctx context.Context, r store.Request, keys ...string) (store.Grant, [][]byte, error) {
	st, err := l.connect(ctx)
	if err != nil {
		return store.Grant{}, nil, err
	}
	return draw.ReserveThenGet(ctx, st, r, keys...)
}
