package sim

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/clock"
	"github.com/idmint/idmint/store/memstore"
)

// gap is the longest time between two troubles of a kind.
func (t trouble) gap() time.Duration {
	switch t {
	case reorder, outage, redisOutage:
		return time.Minute
	case flush, evict, goBack, restart, crash, smallStep:
		return 15 * time.Second
	}
	return 30 * time.Second
}

// cause makes one trouble happen. ctx ends when the run's troubles do.
func (w *world) cause(ctx context.Context, t trouble, d dice) {
	n := pick(d, w.machines...)
	w.mu.Lock()
	defer w.mu.Unlock()
	meanwhile := func(f func()) {
		w.mu.Unlock()
		defer w.mu.Lock()
		f()
	}
	wait := func(most time.Duration) { meanwhile(func() { sleep(ctx, d.upTo(most)) }) }
	w.trace("trouble: %s (node%d)", t, n.index)
	w.tally[string(t)]++
	switch p, now := n.process, w.now(); t {
	case restart, crash:
		if p != nil {
			if p.stop(); t == crash {
				p.crash()
			}
		}
	case pause:
		n.pausedUntil = max(n.pausedUntil, now+d.upTo(12*time.Second))
	case cutOff:
		n.cutUntil = now + d.upTo(15*time.Second)
	case outage:
		s := pick(d, w.stores...)
		s.downUntil = max(s.downUntil, now+d.upTo(8*time.Second))
	case redisOutage:
		w.redis.downUntil = now + d.upTo(8*time.Second)
	case smallStep:
		w.step(n, d.upTo(pick(d, 10*time.Millisecond, clock.MaxAbsorbed*9/10))*pick[time.Duration](d, -1, -1, 1))
	case largeStep:
		by := pick(d, 20*time.Second, time.Minute, time.Minute, 8*time.Hour, 400*24*time.Hour)
		by = (clock.MaxAbsorbed + d.upTo(by)) * pick[time.Duration](d, -1, -1, 1)
		w.step(n, by)
		wait(10 * time.Second)
		w.step(n, -by)
	case goBack:
		snapshot := w.copyOf(w.primary)
		wait(5 * time.Second)
		w.primary = snapshot
	case flush:
		clear(w.primary.slots)
		w.primary.data = memstore.New()
	case evict:
		for _, key := range slices.Sorted(maps.Keys(w.primary.slots)) {
			if d.chance(0.5) {
				delete(w.primary.slots, key)
			}
		}
		for c := range w.primary.data.Counters(local, "", "") {
			if d.chance(0.5) {
				_ = w.primary.data.Drop(local, c.Key)
			}
		}
	case twoPrimaries:
		replica := w.copyOf(w.primary)
		wait(time.Second)
		w.disagree()
		w.primary, w.deposed = replica, w.primary
		if wait(10 * time.Second); d.chance(0.3) {
			w.primary = w.deposed
		}
		w.deposed = nil
	case reorder, raise:
		if q := pick(d, w.sequences...); p != nil && p.handles[q] != nil && q.counted() {
			s := p.handles[q]
			p.busy.Add(1)
			defer p.busy.Done()
			if t == reorder {
				u := &update{start: now, end: never, order: pick(d, idmint.Strict, idmint.Trend)}
				q.updates = append(q.updates, u)
				meanwhile(func() { _, u.err = p.mint.Update(local, q.name, idmint.Spec{Order: u.order}) })
				u.end = w.now()
			} else if !q.spec.Hide && q.last == 0 {
				r := &lift{process: p, scope: pick(d, q.scopes()...), above: d.Int64N(300_000)}
				q.lifts = append(q.lifts, r)
				meanwhile(func() { r.err = s.Scope(r.scope).Raise(local, r.above) })
				r.end = w.now()
			}
		}
	}
}

// step moves a node's clock, if it has its own.
func (w *world) step(n *node, by time.Duration) {
	if !n.ownClock {
		return
	}
	n.offset += by
	w.slowest, w.latest = min(w.slowest, n.offset), max(w.latest, n.offset)
	w.trace("node%d: the clock steps by %v", n.index, by)
	if by < 0 {
		// A step during another may add up to more than is absorbed.
		if -by > clock.MaxAbsorbed || w.now() < n.absorbing {
			n.era++
		}
		n.absorbing = w.now() + 3*clock.MaxAbsorbed
	}
}
