package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/idmint/idmint"
)

// replace defines a sequence, and has the running nodes use and replace it all at once.
const replace trouble = "replace"

func serial(template string) idmint.Spec { return idmint.Spec{Kind: idmint.Serial, Template: template} }

// alike are specs that start with the same IDs, so only one that was never used may give way
// to another. Some have a counter from the start, and some make one on first use.
var alike = []idmint.Spec{
	serial("2026-{seq}"),
	serial("{yyyy}-{seq}"),
	{Kind: idmint.Serial, Template: "2026-{seq}", Start: new(int64(2)), Order: idmint.Trend},
	{Kind: idmint.Serial, Template: "{yyyy}-{seq:1+}", Order: idmint.Trend},
	{Kind: idmint.Serial, Template: "2026-{seq}", Gapless: true},
	{Kind: idmint.Serial, Template: "{yyyy}-{seq:1+}", Gapless: true},
}

// apart are specs that a used sequence can take, but none twice, and of each pair only one.
var apart = []idmint.Spec{
	serial("A-{seq:5}"), {Kind: idmint.Serial, Template: "A-{seq:5+}", Order: idmint.Trend},
	serial("B{yyyy}-{seq}"), serial("B2026-{seq}"),
	{Kind: idmint.Serial, Template: "C-{seq:2}", Hide: true}, serial("C-{seq:2}"),
	{Kind: idmint.Serial, Template: "D-{seq}", Step: 3}, {Kind: idmint.Serial, Template: "D-{seq}", Gapless: true},
}

// replacing is a sequence whose spec changes, so that only whole IDs can be compared. The
// world's mutex guards it.
type replacing struct {
	w       *world
	name    string
	handles map[*process]*idmint.Sequence
	calls   []*call
	refs    int
}

func (w *world) newReplacing() *replacing {
	r := &replacing{w: w, name: fmt.Sprint("replaced", len(w.races)), handles: map[*process]*idmint.Sequence{}}
	w.races = append(w.races, r)
	return r
}

// fit keeps gapless sequences off a store that is to become a group, which takes none.
func (r *replacing) fit(spec idmint.Spec) idmint.Spec {
	spec.Gapless = spec.Gapless && r.w.setup != striped
	return spec
}

// handle returns the one that a process has had since its first call, or nil.
func (r *replacing) handle(p *process) (s *idmint.Sequence) {
	if r.w.locked(func() { s = r.handles[p] }); s == nil && p != nil {
		s, _ = p.mint.Sequence(local, r.name)
		r.w.locked(func() { r.handles[p] = s })
	}
	return s
}

func (r *replacing) take(p *process, count int) {
	s, w := r.handle(p), r.w
	if s == nil {
		return
	}
	c := &call{process: p, count: count, start: w.now()}
	if s.Spec().Gapless {
		w.locked(func() { r.refs++; s, c.count = s.Ref(fmt.Sprint(r.refs)), 1 })
	}
	c.texts = make([]string, c.count)
	c.err = s.FillStrings(local, c.texts)
	w.locked(func() {
		c.end, r.calls = w.now(), append(r.calls, c)
		w.trace("%s: %s", r.name, c)
	})
}

func (r *replacing) replace(p *process, spec idmint.Spec) {
	if p == nil {
		return
	}
	status, err := p.mint.Replace(local, r.name, r.fit(spec))
	r.w.locked(func() {
		r.w.trace("%s: the replacement of %s by %s ended: %v", p.name, r.name, spec.Template, err)
		if err == nil {
			r.w.tally["replaced: "+string(status.Replacement.Outcome)]++
		} else if strings.Contains(err.Error(), "could both print") {
			r.w.tally[refusedOverlap]++
		}
	})
}

const (
	refusedOverlap = "replacements refused"
	replacedIDs    = "IDs of sequences being replaced"
)

// finish has a new node take IDs, and read all that were issued.
func (r *replacing) finish(p *process) {
	for range 4 {
		r.take(p, 6)
	}
	s := r.handle(p)
	for _, c := range r.calls {
		if c.err != nil {
			continue
		} else if s == nil {
			r.w.violate(progress, "%s is gone after %s", r.name, c)
		} else if _, err := s.Decode(local, c.id(0)); err != nil {
			r.w.violate(wellFormed, "%s cannot decode what went to %s: %v", r.name, c, err)
		}
	}
}

func (r *replacing) check() {
	w, seen := r.w, map[string]*call{}
	for _, c := range r.calls {
		switch {
		case c.err == nil, !w.calm(), w.scene != nil, errors.Is(c.err, idmint.ErrExhausted):
		case errors.Is(c.err, idmint.ErrInvalid) && strings.Contains(c.err.Error(), "gapless"): // It suited the spec before.
		case len(c.process.stores) < len(w.seats) && strings.Contains(c.err.Error(), "needs every member"): // to clear a mark
		default:
			w.violate(progress, "%s: nothing accounts for the error of %s", r.name, c)
		}
		for i := 0; c.err == nil && i < c.count; i++ {
			if other := seen[c.id(i)]; other != nil {
				w.violate(uniqueness, "%s: %s went to %s and to %s", r.name, c.id(i), other, c)
			}
			seen[c.id(i)] = c
			w.tally[replacedIDs]++
		}
	}
}

func init() {
	troubleKinds[replace] = troubleKind{gap: 2 * time.Second, share: always(0), routine: true, cause: func(i incident) {
		var running []*process
		for _, n := range i.w.machines {
			if p := n.process; p != nil {
				running = append(running, p)
				p.busy.Add(1)
				defer p.busy.Done()
			}
		}
		if len(running) > 0 {
			r := i.w.newReplacing()
			i.meanwhile(func() { r.race(i, running) })
		}
	}}
}

func (r *replacing) race(i incident, running []*process) {
	w := r.w
	if _, err := pick(i.dice, running...).mint.Define(local, r.name, r.fit(pick(i.dice, alike...))); err != nil {
		return
	}
	for round := range 3 {
		specs := slices.Concat(alike, apart)
		if round == 0 {
			specs = alike
		}
		var work sync.WaitGroup
		// A replacement takes a dozen round trips, and a first use may fall between any two.
		span := i.upTo(pick[time.Duration](i.dice, 30, 60, 120) * latency)
		for k, p := range running {
			d := newDice(w.seed, r.name, p.name, fmt.Sprint(round))
			work.Go(func() {
				if r.handle(p); k == 0 || d.chance(0.3) {
					time.Sleep(d.upTo(5 * latency))
					r.replace(p, pick(d, specs...))
				} else {
					time.Sleep(span + d.upTo(10*latency))
				}
				r.take(p, 1+d.IntN(3))
			})
		}
		for range 2 {
			if d, n := diceOf(i.Uint64(), 0), pick(i.dice, running...).node; w.has(pause) && d.chance(0.7) {
				work.Go(func() { r.pause(n, d) })
			}
		}
		work.Wait()
	}
}

// pause stops a node at one of its next store calls for this sequence.
func (r *replacing) pause(n *node, d dice) {
	soon, cancel := context.WithTimeout(local, 60*latency)
	defer cancel()
	if r.w.pauseAt(n, d.IntN(pick(d, 4, 20)), func(p point) bool { return strings.Contains(p.key, r.name) })(soon) {
		time.Sleep(d.upTo(pick(d, 20*latency, 100*latency, 100*latency, 12*time.Second)))
		r.w.resume(n)
	}
}

// TestReplacementSimulation adds replacements to the runs of TestSimulation, with all their
// other troubles and commands.
func TestReplacementSimulation(t *testing.T) {
	runs, broken := quick(32), 0
	if *long {
		runs = 2000
	}
	setups, total := []setup{single, witnessed, fenced, striped}, map[string]int64{}
	for seed := range seedsToRun(runs) {
		p := planFor(seed, setups[seed%4])
		p.start, p.length, p.callers, p.troubles = starts[1], 45*time.Second, 2, append(p.troubles, replace)
		if p.rough && !p.has(pause) {
			p.troubles = append(p.troubles, pause)
		}
		for i := range p.models {
			p.models[i].batch = 3
		}
		w := play(t, p, false)
		if !judge(t, w) {
			if broken++; broken == maxBroken {
				return
			}
		}
		for what, n := range w.tally {
			if strings.Contains(what, "replace") {
				total[string(p.setup)+": "+what] += n
			}
		}
		w.sequences, w.races = nil, nil // as in TestSimulation
	}
	for _, what := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%12d %s", total[what], what)
	}
	for _, s := range setups {
		for _, what := range []string{"replaced: never_used", "replaced: carried_on", "replaced: started_afresh", refusedOverlap, replacedIDs} {
			if total[string(s)+": "+what] == 0 && runs >= 16 && *onlySeed == 0 {
				t.Errorf("%s had no case of %q", s, what)
			}
		}
	}
}

// In these scenes either a caller or a replacement is paused, at each store call in turn,
// while another node does the other. The last two have the store lose what that node did.
func init() {
	type move func(*stage, *process)
	take := func(s *stage, p *process) { s.w.races[0].take(p, 3) }
	replaceTwice := func(s *stage, p *process) {
		d := newDice(s.w.seed, "specs")
		s.w.races[0].replace(p, alike[d.IntN(2)*2+1]) // refused once it has been used
		take(s, p)
		s.w.races[0].replace(p, apart[d.IntN(2)*2])
		take(s, p)
	}
	add := func(name string, setups []setup, paused move, during func(*stage)) {
		scenes["replace-"+name] = scene{setups: setups, models: []string{"counter"}, work: []step{{0, paused}}, during: during, shows: replacedIDs, before: func(s *stage) {
			formIfStriped(s)
			p, r := s.start(3), s.w.newReplacing()
			if _, err := p.mint.Define(local, r.name, r.fit(pick(s.dice, alike[0], alike[2], alike[4]))); err != nil {
				s.w.violate(progress, "%s cannot be defined: %v", r.name, err)
			}
			s.stop(p)
		}}
	}
	byRival := func(do move) func(*stage) {
		return func(s *stage) {
			do(s, s.rival)
			s.passTime()
		}
	}
	all := []setup{single, fenced, striped, witnessed}
	add("paused-caller", all, take, byRival(replaceTwice))
	add("paused-replacement", all, replaceTwice, byRival(take))
	add("lost-replacement", []setup{witnessed}, take, losing(replaceTwice))
	add("lost-use", []setup{witnessed}, replaceTwice, losing(take))
}
