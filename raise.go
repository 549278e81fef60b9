package idmint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/keys"
	"github.com/idmint/idmint/internal/period"
	"github.com/idmint/idmint/store"
)

// maxSkips is how many skips a definition tells apart.
const maxSkips = 8

// skip is a floor for counters that the store lacked when it was skipped.
type skip struct {
	Through string `json:"through"` // the last period that it applies to
	N       int64  `json:"n"`
}

// skipped returns the floor that skips have given to the counters of a period.
func (d *definition) skipped(periodKey string) (floor int64) {
	for _, s := range d.Skips {
		if periodKey <= s.Through {
			floor = plus(floor, s.N)
		}
	}
	return floor
}

// plus adds without overflow.
func plus(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }

// Raise makes later counter values exceed above, in the current period and in the
// sequence's scope, to take over from an existing table. It never lowers a
// counter. Other nodes give up their blocks within ten seconds. A hidden sequence
// is refused, because its values follow no order.
func (s *Sequence) Raise(ctx context.Context, above int64) error {
	q := s.q
	if err := cmp.Or(s.checkScope(true), q.checkCounted()); err != nil {
		return err
	}
	switch last := q.value(q.limit); {
	case q.spec.Hide:
		return fault.Invalid.In("above", "sequence %q is hidden, so its IDs cannot be kept above a value: define one with a higher start", q.name)
	case above < 0 || above >= last:
		return fault.Invalid.In("above", "sequence %q cannot be raised above %d: give a value from 0 to %d", q.name, above, last-1)
	}
	var floor int64
	if above >= q.start {
		floor = (above-q.start)/q.step + 1
	}
	d, err := q.raisable(ctx)
	if err != nil {
		return err
	}
	periodKey := q.periodNow()
	if err := q.mint.lift(ctx, keys.Counter(q.name, periodKey, s.scope), max(floor, d.skipped(periodKey))); err != nil {
		return err
	}
	return q.endBlocks(ctx, nil)
}

// Skip moves every counter of the sequence on by n IDs, after its store was
// restored from a backup; n must exceed all that any one counter has reserved
// since, unused blocks included. It covers every scope and every period up to now,
// also those that the backup lacks. A skip that would spend a counter still in use is
// refused, and changes nothing.
func (s *Sequence) Skip(ctx context.Context, n int64) error { return s.SkipWith(ctx, n, SkipOptions{}) }

// SkipOptions changes what [Sequence.SkipWith] does.
type SkipOptions struct {
	// Force skips even if that spends a period.
	Force bool
	// DryRun only checks the skip.
	DryRun bool
	// Progress, if not nil, hears how many counters have been moved on.
	Progress func(counters int64)
}

// SkipWith is Skip with options.
func (s *Sequence) SkipWith(ctx context.Context, n int64, options SkipOptions) error {
	q, m := s.q, s.q.mint
	switch {
	case s.scope != "":
		return fault.Invalid.In("scope", "a skip covers every scope: leave the scope out")
	case n < 1:
		return fault.Invalid.In("skip", "cannot skip %d IDs: give 1 or more", n)
	}
	if err := q.checkCounted(); err != nil {
		return err
	}
	d, err := q.raisable(ctx)
	if err != nil {
		return err
	}
	if q.unit == period.Never && n >= q.limit {
		return fault.Invalid.In("skip", "skipping %d IDs would spend %q, which has %d in all: skip fewer, or retire it", n, q.name, q.limit)
	}
	now := q.periodNow()
	spends := func(c store.Counter) error {
		_, periodKey, scope := keys.SplitCounter(c.Key)
		left := q.limit - max(c.Value, d.skipped(periodKey))
		if periodKey < now || n < left || left <= 0 {
			return nil
		}
		return fault.Invalid.In("skip", "skipping %d IDs would spend %q%s, which has %d left, so nothing was changed: skip fewer, or add --force",
			n, q.name, spellCounter(periodKey, scope), left)
	}
	if !options.Force {
		if err := cmp.Or(spends(store.Counter{Key: keys.Counter(q.name, now, "")}), q.eachCounter(ctx, spends)); err != nil {
			return m.storeError(err)
		}
	}
	if options.DryRun {
		return nil
	}
	var moved int64
	move := func(c store.Counter) error {
		_, periodKey, _ := keys.SplitCounter(c.Key)
		if moved++; options.Progress != nil {
			options.Progress(moved)
		}
		return m.lift(ctx, c.Key, min(plus(max(c.Value, d.skipped(periodKey)), n), q.limit))
	}
	if err := q.eachCounter(ctx, move); err != nil {
		return m.storeError(err)
	}
	if !q.lazy() {
		return q.endBlocks(ctx, nil)
	}
	return q.endBlocks(ctx, &skip{Through: period.Latest(q.unit, q.zone, m.clock.Now()), N: n})
}

func spellCounter(periodKey, scope string) (text string) {
	if scope != "" {
		text = fmt.Sprintf(" for %q", scope)
	}
	if periodKey != "" {
		text += " in " + spellPeriod(periodKey)
	}
	return text
}

// eachCounter visits the sequence's counters. Its only one is visited even if lost.
func (q *sequence) eachCounter(ctx context.Context, visit func(store.Counter) error) error {
	if !q.lazy() {
		c := store.Counter{Key: keys.Counter(q.name, "", "")}
		err := timed(ctx, func(ctx context.Context) (err error) {
			c.Value, err = q.mint.store.Value(ctx, c.Key)
			return err
		})
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		return visit(c)
	}
	for c, err := range q.mint.store.Counters(ctx, keys.Counters(q.name), "") {
		if err == nil {
			err = visit(c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (q *sequence) checkCounted() error {
	if !q.spec.Kind.counted() {
		return fault.Invalid.New("sequence %q is a %s, which has no counter to raise: only a stamp, counter or serial has", q.name, q.spec.Kind)
	}
	return nil
}

// raisable returns the definition as it is now, unless it is retired.
func (q *sequence) raisable(ctx context.Context) (definition, error) {
	d, err := q.mint.read(ctx, q.name)
	if err == nil && d.Retired {
		err = retired(q.name)
	}
	return d, err
}

// endBlocks starts a new generation, and records a skip if there is one.
func (q *sequence) endBlocks(ctx context.Context, add *skip) error {
	_, err := q.mint.change(ctx, q.name, func(d *definition) error {
		if d.Generation = d.Revision; add == nil {
			return nil
		}
		if d.Skips = append(d.Skips, *add); len(d.Skips) > maxSkips {
			a, b := d.Skips[0], d.Skips[1]
			d.Skips = d.Skips[1:]
			d.Skips[0] = skip{Through: max(a.Through, b.Through), N: plus(a.N, b.N)}
		}
		return nil
	})
	return err
}
