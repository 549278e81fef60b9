package stripe

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/idmint/idmint/internal/chance"
	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/transfer"
	"github.com/idmint/idmint/store"
)

const (
	// stamp opens a record that a group has changed. It is one more field of the
	// JSON object, so the record still reads the same straight from a member.
	stamp    = `{"edition":[%d,%d]`
	maxStamp = 64
	// maxRaces bounds how often a write starts again after another node's.
	maxRaces = 100
)

// edition is one state of a record that every member holds. Editions are ordered
// by the term of the founder that decided them, and then by number. A record
// without a stamp is the oldest, and one with no value is missing.
type edition struct {
	term, number int64
	value        []byte
}

func parseEdition(raw []byte) edition {
	var e edition
	end := bytes.IndexByte(raw, ']') + 1
	if _, err := fmt.Sscanf(string(raw[:end]), stamp, &e.term, &e.number); err != nil {
		return edition{value: raw}
	}
	e.value = append([]byte("{"), bytes.TrimPrefix(raw[end:], []byte(","))...)
	return e
}

func (e edition) raw() []byte {
	if e.number == 0 {
		return e.value
	}
	raw := fmt.Appendf(nil, stamp, e.term, e.number)
	if !bytes.HasPrefix(bytes.TrimSpace(e.value[1:]), []byte("}")) {
		raw = append(raw, ',')
	}
	return append(raw, e.value[1:]...)
}

func (e edition) compare(o edition) int {
	return cmp.Or(cmp.Compare(e.term, o.term), cmp.Compare(e.number, o.number), cmp.Compare(min(len(e.value), 1), min(len(o.value), 1)))
}

// offer writes e to a store unless that holds e or a later edition, so a copy
// that arrives late does no harm. held is what the store is thought to hold.
func (e edition) offer(ctx context.Context, st store.Store, key string, held edition) error {
	for lost := 0; held.compare(e) < 0; lost++ {
		if lost == maxRaces {
			return crowded(key)
		}
		if err := st.Swap(ctx, key, held.raw(), e.raw()); !errors.Is(err, store.ErrChanged) {
			return transfer.Blame(st, err)
		}
		raw, err := read(ctx, st, key)
		if err != nil {
			return err
		}
		held = parseEdition(raw)
	}
	return nil
}

func crowded(key string) error {
	return fault.Unavailable.New("too many nodes are changing the record %q at once: try again", key)
}

// editions reads a record from every member, the founder's first.
func (w whole) editions(ctx context.Context, key string) ([]edition, error) {
	held := make([]edition, len(w.stores))
	return held, onEach(ctx, w.stores, func(ctx context.Context, i int, st store.Store) error {
		raw, err := read(ctx, st, key)
		held[i] = parseEdition(raw)
		return err
	})
}

// agree lets edit change a record, and returns once every member holds the result.
//
// It starts from the latest edition on any member, since a dropped founder may
// have left one on only some. A swap on the founder then decides the next.
func (w whole) agree(ctx context.Context, key string, edit func(current []byte) []byte) ([]byte, error) {
	for lost := range maxRaces {
		held, err := w.editions(ctx, key)
		if err != nil {
			return nil, err
		}
		latest := slices.MaxFunc(held, edition.compare)
		if latest.term > w.term {
			return nil, regrouped()
		}
		value := edit(latest.value)
		if value == nil {
			return nil, nil
		}
		if !bytes.Equal(value, latest.value) || latest.compare(held[0]) != 0 || latest.term != w.term {
			latest = edition{w.term, latest.number + 1, value}
			err := onEach(ctx, w.stores[:1], func(ctx context.Context, _ int, st store.Store) error {
				return transfer.Blame(st, st.Swap(ctx, key, held[0].raw(), latest.raw()))
			})
			if errors.Is(err, store.ErrChanged) {
				if err = chance.Backoff(ctx, lost); err == nil {
					continue
				}
			}
			if err != nil {
				return nil, err
			}
		}
		if err := onEach(ctx, w.stores[1:], func(ctx context.Context, i int, st store.Store) error {
			return latest.offer(ctx, st, key, held[i+1])
		}); err != nil {
			return nil, err
		}
		return value, w.still(ctx)
	}
	return nil, crowded(key)
}
