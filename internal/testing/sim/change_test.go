package sim

import (
	"time"

	"github.com/idmint/idmint"
)

// These troubles change a sequence, through a running node.
const (
	reorder trouble = "reorder"
	newKeep trouble = "new keep"
	raise   trouble = "raise"
	skip    trouble = "skip"
	retire  trouble = "retire"
)

// change is one attempt to change a sequence.
type change struct {
	process    *process
	start, end time.Duration
	err        error

	order idmint.Order // of an update
	scope string       // of a raise
	n     int64        // what a raise goes above, or a skip skips
}

func init() {
	add := func(t trouble, gap time.Duration, share float64, cause func(incident, *sequence, *process)) {
		troubleKinds[t] = troubleKind{gap: gap, share: always(share), routine: true, cause: func(i incident) {
			if q, p := pick(i.dice, i.w.sequences...), i.node.process; p != nil && p.handles[q] != nil {
				cause(i, q, p)
			}
		}}
	}
	add(reorder, time.Minute, 0.5, func(i incident, q *sequence, p *process) {
		if c := (&change{order: pick(i.dice, idmint.Strict, idmint.Trend)}); q.counted() {
			i.attempt(reorder, p, &q.updates, c, func() error { return p.update(q, idmint.Spec{Order: c.order}) })
		}
	})
	add(newKeep, 15*time.Second, 0.4, func(i incident, q *sequence, p *process) {
		if keep := pick(i.dice, 2*time.Second, 2*time.Second, 10*time.Second, time.Hour, idmint.Forever); q.counted() && !q.timeless() {
			i.attempt(newKeep, p, &q.keeps, &change{}, func() error { return p.update(q, idmint.Spec{Keep: keep}) })
		}
	})
	add(raise, 30*time.Second, 0.5, func(i incident, q *sequence, p *process) {
		if c := (&change{scope: pick(i.dice, q.scopes()...), n: i.Int64N(300_000)}); q.counted() && !q.spec.Hide && q.last == 0 {
			i.raise(p, q, c)
		}
	})
	add(skip, 30*time.Second, 0.3, func(i incident, q *sequence, p *process) {
		if q.counted() && q.last == 0 {
			i.skip(p, q, 1+i.Int64N(50_000))
		}
	})
	add(retire, 40*time.Second, 0.25, func(i incident, q *sequence, p *process) {
		if q == i.w.sequences[1] { // the others keep the run busy
			i.retire(p, q)
		}
	})
}

func (i incident) raise(p *process, q *sequence, c *change) {
	s := p.handles[q].Scope(c.scope)
	i.attempt(raise, p, &q.lifts, c, func() error { return s.Raise(local, c.n) })
}

func (i incident) skip(p *process, q *sequence, n int64) {
	s := p.handles[q]
	i.attempt(skip, p, &q.skips, &change{n: n}, func() error { return s.Skip(local, n) })
}

func (i incident) retire(p *process, q *sequence) {
	i.attempt(retire, p, &q.retirements, &change{}, func() error { return p.mint.Retire(local, q.name) })
}

func (p *process) update(q *sequence, spec idmint.Spec) error {
	_, err := p.mint.Update(local, q.name, spec)
	return err
}

// attempt makes a change, and adds it to a list.
func (i incident) attempt(t trouble, p *process, list *[]*change, c *change, do func() error) {
	w := i.w
	p.busy.Add(1)
	defer p.busy.Done()
	c.process, c.start, c.end = p, w.now(), never
	*list = append(*list, c)
	var err error
	i.meanwhile(func() { err = do() })
	c.end, c.err = w.now(), err
	if w.trace("%s: %s ended: %v", p.name, t, err); err == nil {
		w.tally[string(t)+" done"]++
	}
}

// binds reports whether a call had to follow a change: at once on the node that made
// it and on new ones, and on the others after their notice if they can reach the store.
func (w *world) binds(change *change, c *call) bool {
	return w.setup != bare && change.err == nil && c.start > change.end &&
		(c.process == change.process || c.process.born > change.end || w.calm() && c.start > change.end+notice)
}

func (w *world) checkLifts(q *sequence, pieces []piece) {
	for _, r := range q.lifts {
		for _, p := range pieces {
			if !q.timeless() || p.scope != r.scope || !w.binds(r, p.call) {
				continue
			}
			if w.checked(changesSeen, 1); p.values[0] <= r.n {
				w.violate(changesSeen, "%s was raised above %d by %s at %v, but %s", q.name, r.n, r.process.name, r.end, p.call)
			}
		}
	}
}

// checkSkips holds what a counter gives after a skip that far above all it gave before.
func (w *world) checkSkips(q *sequence, pieces []piece) {
	for _, s := range q.skips {
		var before int64
		for _, p := range pieces {
			if p.end < s.start {
				before = max(before, p.high)
			}
		}
		for _, p := range pieces {
			// A member that is dropped takes with it how far it had come.
			if !q.timeless() || !w.binds(s, p.call) || w.runs(drop) {
				continue
			}
			if w.checked(changesSeen, 1); p.low <= before+s.n {
				w.violate(changesSeen, "%s skipped %d from ordinal %d, by %s from %v to %v, but %s", q.name, s.n, before, s.process.name, s.start, s.end, p.call)
			}
		}
	}
}

func (w *world) checkRetirements(q *sequence) {
	for _, r := range q.retirements {
		for _, c := range q.calls {
			if c.key != "" || !w.binds(r, c) { // a key still gets the IDs that it had
				continue
			}
			if w.checked(changesSeen, 1); c.err == nil {
				w.violate(changesSeen, "%s was retired by %s at %v, but %s", q.name, r.process.name, r.end, c)
			}
		}
	}
}

func (w *world) checkUpdates(q *sequence) {
	for i, u := range q.updates {
		until := never
		if i+1 < len(q.updates) {
			until = q.updates[i+1].start
		}
		for _, c := range q.calls {
			if !w.calm() || u.err != nil || c.key != "" || c.start <= u.end+notice || c.end >= until {
				continue
			}
			if w.checked(changesSeen, 1); c.order != u.order {
				w.violate(changesSeen, "%s became %s at %v, but not for %s", q.name, u.order, u.end, c)
			}
		}
	}
}
