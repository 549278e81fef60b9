package idmint

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/idmint/idmint/internal/draw"
	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/ff1"
	"github.com/idmint/idmint/internal/keys"
	"github.com/idmint/idmint/internal/period"
	"github.com/idmint/idmint/internal/ranges"
	"github.com/idmint/idmint/internal/template"
)

// series is one counter on one node: a sequence in one period and scope. A kind
// with no counter has one series, which only counts its IDs.
type series struct {
	q                  *sequence
	key, period, scope string
	lane               ranges.Lane
	hidden             *ff1.Permutation
	frame              atomic.Pointer[frame]
	used               atomic.Bool // since the cache last looked

	counting sync.Mutex
	day      atomic.Pointer[period.Span] // on which IDs are being counted
}

// frame is a serial's text for one second of wall time.
type frame struct {
	from int64
	*template.Frame
}

func newSeries(q *sequence, periodKey, scope string) *series {
	se := &series{q: q, key: keys.Counter(q.name, periodKey, scope)}
	_, se.period, se.scope = keys.SplitCounter(se.key)
	se.lane.Source = se
	se.day.Store(new(period.At(period.Day, q.zone, q.mint.clock.Now())))
	if q.cipher != nil {
		se.hidden = q.cipher.Tweak([]byte(se.key))
	}
	return se
}

// nodeNumber returns what {node} prints in a shape's template.
func (m *Mint) nodeNumber(sh *shape) (int64, error) {
	if sh.template == nil || sh.template.NodeWidth() == 0 {
		return 0, nil
	}
	width := sh.template.NodeWidth()
	if m.node == nil {
		return m.host % pow10(width), nil
	}
	if *m.node >= pow10(width) {
		return 0, fault.Invalid.In("node", "the node's number %d does not fit {node:%d}: use one below %d", *m.node, width, pow10(width))
	}
	return *m.node, nil
}

// Draw implements ranges.Source.
func (se *series) Draw(r draw.Request) (draw.Range, error) {
	q, m := se.q, se.q.mint
	r.Key, r.Lazy, r.Definition = se.key, q.lazy(), keys.Definition(q.name)
	for {
		rules := q.rules.Load()
		if err := se.checkMark(rules.Dropped); err != nil {
			return draw.Range{}, err
		}
		r.Generation, r.Floor = rules.Generation, max(r.Seen, rules.skipped(se.period))
		r.Confirm = func(after draw.Reading) error {
			d, err := q.confirm(after)
			if err == nil && after.Grant.From < d.skipped(se.period) && after.Grant.To > after.Grant.From {
				err = errSkipped
			}
			return cmp.Or(err, se.checkMark(d.Dropped))
		}
		m.reservations.Add(1)
		got, err := draw.From(m.timeLimit(), m.store, r)
		if errors.Is(err, errSkipped) && q.rules.Load() != rules {
			continue
		}
		if err != nil {
			return got, m.storeError(err)
		}
		if got.WentBack {
			m.reportWentBack(q.name)
		}
		if r.Seen == 0 && se.period != "" && rules.Spec.Keep != Forever {
			m.sweeper.periods(q)
		}
		return got, nil
	}
}

var errSkipped = fault.Unavailable.New("the sequence was skipped during the call: try again")

func (se *series) checkMark(mark dropped) error {
	if !mark.has(se.period) {
		return nil
	}
	return fault.Clock.New("sequence %q has dropped its counter for %s and cannot serve that %s again: check the clocks of all nodes, and wait for a later one",
		se.q.name, spellPeriod(se.period), se.q.unit)
}

// shown returns the counter's value in an ID.
func (se *series) shown(ordinal int64) int64 {
	if se.hidden != nil {
		ordinal = se.hidden.Hide(ordinal-1) + 1
	}
	return se.q.value(ordinal)
}

// number returns the ID of a stamp or a counter.
func (se *series) number(ordinal, now int64) ID {
	id := se.shown(ordinal)
	if q := se.q; q.spec.Bits > 0 {
		id |= (now - q.epoch) / 1000 << q.spec.Bits
	}
	return ID(id)
}

// print returns the ID of a serial, at a wall time in milliseconds.
func (se *series) print(ordinal, wall int64) string {
	f := se.frame.Load()
	if f == nil || wall < f.from || wall-f.from >= 1000 {
		from := utc(wall).Unix() * 1000
		f = &frame{from, se.q.template.Frame(from, se.scope, se.q.node)}
		se.frame.Store(f)
	}
	var buf [64]byte
	return string(f.Append(buf[:0], se.shown(ordinal), int(wall-f.from)))
}

// touch tells the cache that the series is in use, mostly without a write.
func (se *series) touch() {
	if !se.used.Load() {
		se.used.Store(true)
	}
}

// count moves the IDs issued so far into the node's book, and counts later ones on
// the day of now.
func (se *series) count(now int64) {
	se.counting.Lock()
	defer se.counting.Unlock()
	q, day := se.q, se.day.Load()
	var issued int64
	switch {
	case q.flakes != nil:
		issued = q.flakes.Drain()
	case q.texts != nil:
		issued = q.texts.Drain()
	default:
		issued = se.lane.Drain()
	}
	q.mint.book.Add(q.name, se.scope, day.Key, issued)
	if !day.Contains(now) {
		se.day.Store(new(period.At(period.Day, q.zone, now)))
	}
}

// settle is count without a change of day.
func (se *series) settle() { se.count(se.day.Load().From) }
