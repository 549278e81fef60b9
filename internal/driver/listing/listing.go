// Package listing makes the lists of the store contract from a driver's reads.
package listing

import (
	"context"
	"errors"
	"iter"

	"github.com/idmint/idmint/store"
)

// Entry is what a store lists.
type Entry interface{ store.Counter | store.Record }

var errLeft = errors.New("the caller left the loop")

// Of lists the entries that walk emits, and then its error, if any. When emit
// fails, walk must return that error.
func Of[E Entry](walk func(emit func(...E) error) error) iter.Seq2[E, error] {
	return func(yield func(E, error) bool) {
		err := walk(func(entries ...E) error {
			for _, entry := range entries {
				if !yield(entry, nil) {
					return errLeft
				}
			}
			return nil
		})
		if err != nil && !errors.Is(err, errLeft) {
			yield(*new(E), err)
		}
	}
}

// Pages lists from a server that keeps its keys in order. read returns the first
// entries after a key, and the key to go on after, which is empty at the end.
//
// Each page has its own time limit. It is read whole before it is yielded, so that
// the loop's body can use a pool of one connection.
func Pages[E Entry](ctx context.Context, after string, read func(ctx context.Context, after string) (page []E, last string, err error)) iter.Seq2[E, error] {
	return Of(func(emit func(...E) error) error {
		for after := after; ; {
			ctx, cancel := context.WithTimeout(ctx, store.Timeout)
			page, last, err := read(ctx, after)
			cancel()
			if err == nil {
				err = emit(page...)
			}
			if after = last; err != nil || last == "" {
				return err
			}
		}
	})
}
