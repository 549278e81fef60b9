package idmint

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/idmint/idmint/internal/chance"
	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/keys"
	"github.com/idmint/idmint/internal/record"
	"github.com/idmint/idmint/store"
)

// definition is the record at keys.Definition. Its times are Unix milliseconds.
type definition struct {
	Spec Spec `json:"spec"`
	// Requires names the features without which a node must not use the sequence.
	Requires []string `json:"requires,omitempty"`
	unknown  error    // why this release cannot read the spec

	Created int64 `json:"created"`
	// Revision rises with each change. It follows the clock where it can, so that
	// it still rises after the store has gone back.
	Revision int64 `json:"revision"`
	// Offset is a stamp's distance from UTC, in seconds.
	Offset int `json:"offset,omitempty"`
	// Key is the AES key of a hidden sequence.
	Key     []byte `json:"key,omitempty"`
	Retired bool   `json:"retired,omitempty"`
	// Generation is the revision of the last raise, which ended older blocks.
	Generation int64   `json:"generation,omitempty"`
	Dropped    dropped `json:"dropped,omitempty"`
	// NewKeep is the revision that gave a keep to a sequence that had none, until
	// the first sweep after it.
	NewKeep int64  `json:"new_keep,omitempty"`
	Skips   []skip `json:"skips,omitempty"`
}

// UnmarshalJSON passes over the fields of the spec that this release does not know.
// Any that a node must not ignore is named in Requires.
func (d *definition) UnmarshalJSON(data []byte) error {
	type plain definition
	stored := struct {
		*plain
		Spec map[string]json.RawMessage `json:"spec"`
	}{plain: (*plain)(d)}
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	maps.DeleteFunc(stored.Spec, func(name string, _ json.RawMessage) bool {
		return !slices.ContainsFunc(fields, func(f field) bool { return f.name == name })
	})
	known, err := json.Marshal(stored.Spec)
	d.unknown = json.Unmarshal(known, &d.Spec)
	return err
}

// readable refuses a definition that needs a later release.
func (d *definition) readable(name string) error {
	_, err := d.shape(name)
	return err
}

func (d *definition) shape(name string) (*shape, error) {
	if len(d.Requires) > 0 {
		return nil, fault.Unsafe.New("sequence %q requires the feature %.40q, which this idmint lacks: upgrade idmint", name, d.Requires[0])
	}
	sh, err := resolve(d.Spec)
	if err = cmp.Or(d.unknown, err); err != nil {
		return nil, fault.Unsafe.New("this idmint cannot read the definition of %q (%s): upgrade idmint", name, err.Error())
	}
	sh.fixOffset(d.Offset)
	return sh, nil
}

// newDefinition returns the record of a sequence that is defined at the time now.
func newDefinition(sh *shape, now int64) (definition, error) {
	d := definition{Spec: sh.spec, Created: now, Revision: max(now, 1)}
	if sh.spec.Kind == Stamp {
		_, d.Offset = time.UnixMilli(now).In(sh.zone).Zone()
		sh.fixOffset(d.Offset)
	}
	if sh.spec.Hide {
		d.Key = chance.Bytes(32)
	}
	return d, sh.checkNew(now)
}

// Define creates a sequence, or checks that the one with this name has the same
// shape, and issues nothing. Any number of nodes may call it at once. It never
// changes a sequence, even if spec has another Order: [Mint.Update] does.
func (m *Mint) Define(ctx context.Context, name string, spec Spec) (*Sequence, error) {
	s, _, err := m.Create(ctx, name, spec)
	return s, err
}

// Create is Define that also reports whether this call made the sequence. Of several
// calls at once, at most one did.
func (m *Mint) Create(ctx context.Context, name string, spec Spec) (s *Sequence, created bool, err error) {
	want, err := resolve(spec)
	if err = cmp.Or(CheckName(name), err); err != nil {
		return nil, false, err
	}
	d, err := m.read(ctx, name)
	if errors.Is(err, ErrNotFound) {
		d, err = m.create(ctx, name, want, &created)
	}
	if err != nil {
		return nil, false, err
	}
	if d.Retired {
		return nil, false, retired(name)
	}
	if _, err := d.Spec.Changes(spec); err != nil {
		return nil, false, fmt.Errorf("sequence %q is already defined: %w", name, err)
	}
	s, err = m.adopt(name, d)
	return s, created && err == nil, err
}

// create stores a definition, or returns the one that another node stored first.
func (m *Mint) create(ctx context.Context, name string, sh *shape, created *bool) (definition, error) {
	fresh, err := newDefinition(sh, m.clock.Now())
	if err != nil {
		return fresh, err
	}
	// What this node cannot issue from, it does not define.
	q, err := m.newSequence(name, fresh)
	if err != nil {
		return fresh, err
	}
	if q.unfit != nil {
		return fresh, q.unfit
	}
	// The counter comes first, so that a definition without one is always a loss.
	if sh.spec.Kind.counted() && !sh.lazy() {
		if err := m.lift(ctx, keys.Counter(name, "", ""), 0); err != nil {
			return fresh, err
		}
	}
	used := false
	if sh.spec.Hide {
		if err := q.eachCounter(ctx, func(c store.Counter) error { used = used || c.Value > 0; return nil }); err != nil {
			return fresh, m.storeError(err)
		}
	}
	d, err := record.Change(ctx, m.store, keys.Definition(name), func(d *definition, found bool) error {
		if *created = !found; found {
			return record.Keep
		}
		if used {
			return fault.Unsafe.New("%s has a counter for %q but has lost its definition, and a new hiding key would repeat IDs: %s, or use another name", m.store, name, fault.Restore)
		}
		*d = fresh
		return nil
	})
	if err == nil {
		err = cmp.Or(m.probe(ctx), d.readable(name))
	}
	return d, m.storeError(err)
}

// lift raises a counter to floor, and creates it if it is missing.
func (m *Mint) lift(ctx context.Context, key string, floor int64) error {
	return m.storeError(timed(ctx, func(ctx context.Context) error {
		_, err := m.store.Reserve(ctx, store.Request{Key: key, Floor: floor, Create: true})
		return err
	}))
}

// Sequence returns a sequence that was defined, here or by another node. After
// the first call for a name it usually answers from memory.
func (m *Mint) Sequence(ctx context.Context, name string) (*Sequence, error) {
	if q := m.cached(name); q != nil {
		return &q.handle, nil
	}
	if err := CheckName(name); err != nil {
		return nil, err
	}
	d, err := m.read(ctx, name)
	if err != nil {
		return nil, err
	}
	return m.adopt(name, d)
}

// Update changes the Order, Runway, Keep and Description of a sequence to those
// that are set in spec. Any other field that is set must be as it was. Nodes that
// can reach the store follow within ten seconds.
func (m *Mint) Update(ctx context.Context, name string, spec Spec) (*Sequence, error) {
	return m.change(ctx, name, func(d *definition) error {
		if d.Retired {
			return retired(name)
		}
		merged := d.Spec
		for field, text := range spec.Fields() {
			if err := merged.Set(field, text); err != nil {
				return err
			}
		}
		if merged.Kind != d.Spec.Kind {
			return fault.Conflict.In("kind", "sequence %q is a %s, and its kind cannot change: use another name", name, d.Spec.Kind)
		}
		want, err := resolve(merged)
		if err != nil {
			return err
		}
		if _, err := d.Spec.Changes(merged); err != nil {
			return fmt.Errorf("sequence %q: %w", name, err)
		}
		if d.Spec.Keep == Forever && want.spec.Keep != Forever {
			d.NewKeep = d.Revision
		}
		s := want.spec
		d.Spec.Order, d.Spec.Runway, d.Spec.Keep, d.Spec.Description = s.Order, s.Runway, s.Keep, s.Description
		return nil
	})
}

// Retire ends a sequence for good. Its name is never used again, and its status,
// statistics and decoding remain. Nodes that can reach the store stop issuing
// within ten seconds.
func (m *Mint) Retire(ctx context.Context, name string) error {
	_, err := m.change(ctx, name, func(d *definition) error {
		d.Retired = true
		return nil
	})
	return err
}

// change edits a definition in the store, and has this node follow at once.
func (m *Mint) change(ctx context.Context, name string, edit func(*definition) error) (*Sequence, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	if err := m.refusal(ctx); err != nil {
		return nil, err
	}
	d, err := m.edit(ctx, name, edit)
	if err != nil {
		return nil, m.storeError(err)
	}
	return m.adopt(name, d)
}

// edit writes a new revision of a definition.
func (m *Mint) edit(ctx context.Context, name string, edit func(*definition) error) (definition, error) {
	now := m.clock.Now()
	d, err := record.Change(ctx, m.store, keys.Definition(name), func(d *definition, found bool) error {
		if !found {
			return m.notFound(name)
		}
		if err := d.readable(name); err != nil {
			return err
		}
		d.Revision = max(d.Revision+1, now)
		return edit(d)
	})
	if err == nil {
		err = m.probe(ctx) // a move may have copied the definition before it was written
	}
	return d, err
}

// read returns the definition that the store holds now.
func (m *Mint) read(ctx context.Context, name string) (definition, error) {
	if err := m.refusal(ctx); err != nil {
		return definition{}, err
	}
	d, err := record.Get[definition](ctx, m.store, keys.Definition(name))
	if errors.Is(err, store.ErrNotFound) {
		return d, m.notFound(name)
	} else if err == nil {
		err = d.readable(name)
	}
	return d, m.storeError(err)
}

func (m *Mint) notFound(name string) error {
	return fault.NotFound.In("name", "there is no sequence %q in %s: check the name and the store, or define it with a kind", name, m.store)
}

func retired(name string) error {
	return fault.Retired.New("sequence %q is retired, and its name is never used again: define a sequence with another name", name)
}
