package sim

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/idmint/idmint/internal/keys"
	"github.com/idmint/idmint/store"
	"github.com/idmint/idmint/store/memstore"
)

// pageSize is small, so that things happen in the middle of a list.
const pageSize = 8

// server is the far end of a request. The world's mutex guards it.
type server struct {
	name      string
	loss      float64
	downUntil time.Duration
	data      store.Store // nil for Redis, whose primaries hold its data
}

func (w *world) newServer() *server {
	w.servers++
	return &server{name: fmt.Sprint("store", w.servers), loss: w.loss, data: memstore.New()}
}

// link is a store as one host reaches it.
type link struct {
	host *host
	to   *server
}

func (h *host) links(to ...*server) (stores []store.Store) {
	for _, s := range to {
		stores = append(stores, link{h, s})
	}
	return stores
}

func (l link) data() store.Store {
	if l.to.data == nil {
		return l.host.primary().data
	}
	return l.to.data
}

// local is the context of work on a server, which no client can cancel.
var local = context.Background()

func (l link) Reserve(ctx context.Context, r store.Request) (store.Grant, error) {
	return send(ctx, l.host, request{to: l.to, op: "reserve", key: r.Key, writes: true}, func() (store.Grant, error) {
		return l.data().Reserve(local, r)
	})
}

func (l link) Value(ctx context.Context, key string) (int64, error) {
	return send(ctx, l.host, request{to: l.to, op: "value", key: key}, func() (int64, error) { return l.data().Value(local, key) })
}

func (l link) Get(ctx context.Context, key string) ([]byte, error) {
	return send(ctx, l.host, request{to: l.to, op: "get", key: key}, func() ([]byte, error) {
		value, err := l.data().Get(local, key)
		l.host.sawMove = l.host.sawMove || key == keys.Identity && bytes.Contains(value, []byte(`"moved_to"`))
		return value, err
	})
}

func (l link) Drop(ctx context.Context, key string) error {
	return l.write(ctx, "drop", key, func() error {
		l.host.w.tally["counters swept"]++
		return l.data().Drop(local, key)
	})
}

func (l link) Swap(ctx context.Context, key string, old, value []byte) error {
	return l.write(ctx, "swap", key, func() error { return l.data().Swap(local, key, old, value) })
}

func (l link) write(ctx context.Context, op, key string, apply func() error) error {
	_, err := send(ctx, l.host, request{to: l.to, op: op, key: key, writes: true}, func() (struct{}, error) { return struct{}{}, apply() })
	return err
}

func (l link) Counters(ctx context.Context, prefix, after string) iter.Seq2[store.Counter, error] {
	return pages(ctx, l, "counters", prefix, after, store.Store.Counters, func(c store.Counter) string { return c.Key })
}

func (l link) Records(ctx context.Context, prefix, after string) iter.Seq2[store.Record, error] {
	return pages(ctx, l, "records", prefix, after, store.Store.Records, func(r store.Record) string { return r.Key })
}

func pages[E store.Counter | store.Record](
	ctx context.Context, l link, op, prefix, after string,
	list func(store.Store, context.Context, string, string) iter.Seq2[E, error], keyOf func(E) string,
) iter.Seq2[E, error] {
	read := func(after string) ([]E, error) {
		ctx, cancel := context.WithTimeout(ctx, store.Timeout)
		defer cancel()
		return send(ctx, l.host, request{to: l.to, op: op, key: prefix}, func() (page []E, _ error) {
			for entry := range list(l.data(), local, prefix, after) {
				if page = append(page, entry); len(page) == pageSize {
					break
				}
			}
			return page, nil
		})
	}
	return func(yield func(E, error) bool) {
		for after := after; ; {
			page, err := read(after)
			if err != nil {
				var none E
				yield(none, err)
				return
			}
			for _, entry := range page {
				if after = keyOf(entry); !yield(entry, nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}

func (link) Warnings(context.Context) []string { return nil }
func (l link) String() string                  { return l.to.name }
func (link) Close() error                      { return nil }

// spell writes a reply for the history.
func spell[T any](value T, err error) string {
	if err != nil {
		return err.Error()
	}
	switch v := any(value).(type) {
	case []byte:
		// Nodes that write their tallies at one instant, as at midnight, draw their
		// tokens in any order. A token steers nothing.
		v, _, _ = bytes.Cut(v, []byte(`"writes"`))
		return fmt.Sprintf("%.300s", v)
	case []store.Record:
		return fmt.Sprint(len(v), " records")
	}
	return fmt.Sprintf("%+v", value)
}
