package idmint

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/idmint/idmint/internal/chance"
	"github.com/idmint/idmint/internal/clock"
	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/period"
	"github.com/idmint/idmint/internal/random"
	"github.com/idmint/idmint/internal/ranges"
)

// maxSecondWait bounds how long a caller waits for a second with room in it.
const maxSecondWait = 15 * time.Second

// current is the period that a sequence last issued in.
type current struct {
	span        period.Span
	series      *series // nil if the sequence has scopes
	from, until int64   // the part of span that IDs can show
}

// fill issues len(ids) IDs: into ids for the numeric kinds, and otherwise into
// texts. It returns the day on which they are counted.
func (q *sequence) fill(ctx context.Context, scope string, ids []ID, texts []string) (day string, err error) {
	if !q.spec.Kind.counted() {
		return q.generate(ctx, ids, texts)
	}
	part := int64(len(ids))
	if q.unit == period.Second { // a large batch may take several seconds' numbers
		part = max(q.limit/4, 1)
	}
	for done := 0; done < len(ids); {
		end := done + int(min(part, int64(len(ids)-done)))
		se, now, offset, err := q.take(ctx, scope, ids[done:end])
		if err != nil {
			q.takeBack(scope, day, done)
			return "", err
		}
		for day = se.day.Load().Key; done < end; done++ {
			if q.template != nil {
				texts[done] = se.print(int64(ids[done]), now+offset)
			} else {
				ids[done] = se.number(int64(ids[done]), now)
			}
		}
	}
	return day, nil
}

// takeBack uncounts n IDs that no caller will receive.
func (q *sequence) takeBack(scope, day string, n int) {
	q.mint.book.Add(q.name, scope, day, -int64(n))
}

// take fills ordinals from one counter. The time that it returns, with the zone's
// offset then, is the one reading that chose the counter, so IDs must show it.
func (q *sequence) take(ctx context.Context, scope string, ordinals []ID) (se *series, now, offset int64, err error) {
	for waited := time.Duration(0); ; {
		r, err := q.live(ctx)
		if err != nil {
			return nil, 0, 0, err
		}
		if q.readsClock {
			if now = q.mint.clock.Now(); now < q.from || now >= q.until {
				return nil, 0, 0, q.outOfTime(now)
			}
		}
		cur, se, err := q.seriesAt(scope, now)
		if err != nil {
			return nil, 0, 0, err
		}
		switch err = ranges.Take(ctx, &se.lane, &r.policy, ordinals); {
		case err == nil:
			q.offer(se, r)
			return se, now, cur.span.Offset, nil
		case errors.Is(err, ranges.ErrClosed):
			q.current.CompareAndSwap(cur, nil)
			continue
		case !errors.Is(err, ranges.ErrSpent):
		case q.unit != period.Second || waited > maxSecondWait:
			err = q.spent(se, len(ordinals))
		default:
			pause := time.Duration(min(max(cur.span.To-q.mint.clock.Now(), 1), 1000)) * time.Millisecond
			if waited += pause + time.Millisecond; chance.Sleep(ctx, pause) == nil {
				continue
			}
			err = fault.Unavailable.New("sequence %q has no number left in this second, and the call ended before the next: %w", q.name, ctx.Err())
		}
		return nil, 0, 0, q.mint.storeError(err)
	}
}

// one is take for a single ordinal with no scope, when the rules are fresh and the
// day and the period are those of the last call. In any other case it returns no
// series and no error, and has used nothing.
func (q *sequence) one(ctx context.Context) (se *series, ordinal, now, offset int64, err error) {
	r, cur := q.rules.Load(), q.current.Load()
	if q.due.Load() || r.err != nil || cur == nil || cur.series == nil || r.policy.Limit == 0 {
		return nil, 0, 0, 0, nil //nolint:nilerr // take reports it
	}
	if se = cur.series; q.readsClock {
		if now = q.mint.clock.Now(); now < cur.from || now >= cur.until || !se.day.Load().Contains(now) {
			return nil, 0, 0, 0, nil
		}
	}
	se.touch()
	if b := se.lane.Block(&r.policy); b != nil {
		if ordinal, ok := b.Take(); ok {
			q.offer(se, r)
			return se, ordinal, now, cur.span.Offset, nil
		}
	}
	got, i, err := se.lane.Wait(ctx, &r.policy, 1)
	switch {
	case err == nil:
		q.offer(se, r)
		return se, got.At(i), now, cur.span.Offset, nil
	case errors.Is(err, ranges.ErrSpent), errors.Is(err, ranges.ErrClosed):
		return nil, 0, 0, 0, nil
	}
	return nil, 0, 0, 0, q.mint.storeError(err)
}

// periodNow returns the key of the period that the clock is in.
func (q *sequence) periodNow() string { return period.At(q.unit, q.zone, q.mint.clock.Now()).Key }

// seriesAt returns the series of a scope at the time now.
func (q *sequence) seriesAt(scope string, now int64) (cur *current, se *series, err error) {
	if cur = q.current.Load(); cur == nil || !cur.span.Contains(now) {
		cur = &current{span: period.At(q.unit, q.zone, now)}
		cur.from, cur.until = max(cur.span.From, q.from), min(cur.span.To, q.until)
		if !q.scoped() {
			if cur.series, err = q.mint.series.get(q, cur.span.Key, ""); err != nil {
				return nil, nil, err
			}
		}
		q.current.Store(cur)
	}
	if se = cur.series; se == nil {
		if se, err = q.mint.series.get(q, cur.span.Key, scope); err != nil {
			return nil, nil, err
		}
	}
	se.touch()
	if q.readsClock && !se.day.Load().Contains(now) {
		se.count(now)
	}
	return cur, se, nil
}

// offer lets Next take from the block of a plain trend counter directly.
func (q *sequence) offer(se *series, r *rules) {
	if r.bare {
		q.offerBlock(se, r)
	}
}

func (q *sequence) offerBlock(se *series, r *rules) {
	if b := se.lane.Block(&r.policy); b != q.handle.fast.Load() {
		// Whoever changes the rules clears fast afterwards, so one of us does.
		if q.handle.fast.Store(b); q.due.Load() || q.rules.Load() != r {
			q.handle.fast.Store(nil)
		}
	}
}

func (q *sequence) outOfTime(now int64) error {
	if now < q.from {
		return fault.Clock.New("the clock shows %s, before sequence %q begins at %s: set the clock", spellTime(now), q.name, spellTime(q.from))
	}
	return fault.Exhausted.New("sequence %q ran out of time at %s: check the clock, or define a sequence with a later end", q.name, spellTime(q.until))
}

func (q *sequence) spent(se *series, wanted int) error {
	what, mend := "has run out", "define a sequence with room for more"
	if wanted > 1 {
		what, mend = "has fewer IDs left than the call wants", "ask for fewer, or "+mend
	}
	if se.period != "" {
		what, mend = what+" in "+spellPeriod(se.period), "wait for the next "+q.unit.String()+", or "+mend
	}
	return fault.Exhausted.New("sequence %q %s (its last value is %d): %s", q.name, what, q.value(q.limit), mend)
}

// admitted reports whether admit has nothing to do.
func (q *sequence) admitted() bool {
	return !q.due.Load() && !q.readsClock && q.rules.Load().err == nil && q.current.Load() != nil
}

// admit checks the rules of a kind that has no counter, and has its IDs counted.
func (q *sequence) admit(ctx context.Context) error {
	if _, err := q.live(ctx); err != nil {
		return err
	}
	var now int64
	if q.readsClock {
		now = q.mint.clock.Now()
	}
	_, _, err := q.seriesAt("", now)
	return err
}

// generate is fill for the kinds that have no counter.
func (q *sequence) generate(ctx context.Context, ids []ID, texts []string) (day string, err error) {
	if err := q.admit(ctx); err != nil {
		return "", err
	}
	day = q.current.Load().series.day.Load().Key
	for i := range ids {
		if q.flakes != nil {
			var id int64
			id, err = q.flakes.Next(ctx)
			ids[i] = ID(id)
		} else {
			texts[i], err = q.texts.Next()
		}
		if err != nil {
			q.takeBack("", day, i)
			return "", fault.Unavailable.Or(err)
		}
	}
	return day, nil
}

// unnamed holds the process's generators for [Generate].
var unnamed = sync.OnceValue(func() map[Kind]*random.Generator {
	generators, clk := map[Kind]*random.Generator{}, clock.New(nil, nil)
	for _, kind := range []Kind{UUID1, UUID4, UUID7, ULID} {
		generators[kind], _ = random.New(string(kind), clk) // fails only for other kinds
	}
	return generators
})

// Generate returns a UUID or a ULID, with no store and no name. UUIDv7s and ULIDs
// rise within the process. For snowflakes without a store, see package snowflake.
func Generate(kind Kind) (string, error) {
	generator, ok := unnamed()[kind]
	if !ok {
		return "", fault.Invalid.In("kind", "the kind %.40q needs a name and a store: define a sequence, or use uuid1, uuid4, uuid7 or ulid", kind)
	}
	return generator.Next()
}
