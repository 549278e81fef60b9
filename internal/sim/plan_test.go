package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/idmint/idmint"
)

// setup is where the counters live.
type setup string

const (
	single  setup = "single"
	fenced  setup = "fenced"
	striped setup = "striped"
	// bare keeps everything in a Redis that loses data, so nodes may repeat each other.
	bare setup = "bare"
)

// trouble is something that happens from time to time in a run.
type trouble string

const (
	restart   trouble = "restart"
	reorder   trouble = "reorder"
	raise     trouble = "raise"
	crash     trouble = "crash"
	pause     trouble = "pause"
	cutOff    trouble = "cut-off"
	outage    trouble = "outage"
	smallStep trouble = "small-step"
	largeStep trouble = "large-step"
	haste     trouble = "haste" // callers give up

	goBack       trouble = "go-back"
	flush        trouble = "flush"
	evict        trouble = "evict"
	twoPrimaries trouble = "two-primaries"
	redisOutage  trouble = "redis-outage"
)

var (
	routine     = []trouble{restart, reorder, raise}
	faults      = []trouble{crash, pause, cutOff, outage, smallStep, largeStep, haste}
	redisLosses = []trouble{goBack, flush, evict, twoPrimaries}
)

// command is a change to the stores.
type command string

const (
	move  command = "move"
	form  command = "form"
	split command = "split"
	drop  command = "drop"
)

// plan is all that is decided before a run starts.
type plan struct {
	seed           uint64
	setup          setup
	start          time.Time
	length         time.Duration
	nodes, callers int
	models         []model
	keyed          int // how many of the models get calls with idempotency keys
	troubles       []trouble
	// loss and redisLoss are the shares of requests that meet a fault.
	loss, redisLoss float64
	// commands run in turn. A striped run is on a single store until its form.
	commands []command
	used     bool // whether nodes run before the first command
	// crashAfter, if set, is the write after which the last command first crashes.
	crashAfter int
	// loneNewcomer gives a node nothing but the newest member after each split.
	loneNewcomer bool
}

// starts are shortly before a new year, and before an hour that Berlin repeats.
var starts = []time.Time{
	time.Date(2026, 12, 31, 23, 59, 20, 0, time.UTC),
	time.Date(2026, 10, 25, 0, 59, 20, 0, time.UTC),
}

func newPlan(seed uint64) plan {
	return planFor(seed, pick(newDice(seed, "setup"), single, single, single, fenced, fenced, fenced, striped, striped, striped, bare))
}

func planFor(seed uint64, s setup) plan {
	d := newDice(seed, "plan")
	p := plan{
		seed: seed, setup: s, start: pick(d, starts...), length: 90 * time.Second,
		nodes: 2 + d.IntN(3), callers: 2 + d.IntN(3), keyed: d.IntN(3), used: true,
	}
	count := 2 + d.IntN(3)
	for _, i := range d.Perm(len(catalog)) {
		m := catalog[i]
		// Every run has a counter for the stores' troubles to bear on.
		if len(p.models) == count || len(p.models) == 0 && !m.counted() || s == striped && m.spec.Kind == idmint.Snowflake {
			continue
		}
		if m.counted() {
			m.spec.Order = pick(d, idmint.Strict, idmint.Strict, idmint.Trend)
			m.spec.Runway = pick(d, time.Second, 10*time.Second, 10*time.Minute)
		}
		p.models = append(p.models, m)
	}
	d.Shuffle(count, func(i, j int) { p.models[i], p.models[j] = p.models[j], p.models[i] })
	// Each run has only some troubles, since each voids some promise.
	some := func(share float64, of ...trouble) {
		for _, t := range of {
			if d.chance(share) {
				p.troubles = append(p.troubles, t)
			}
		}
	}
	some(0.5, routine...)
	rough := s == bare || d.chance(0.8)
	if rough {
		some(0.4, faults...)
		p.loss = pick(d, 0, 0.01, 0.03, 0.08)
	}
	if rough && (s == fenced || s == bare) {
		some(0.5, redisLosses...)
	}
	if rough && s == fenced {
		some(0.25, redisOutage)
		p.redisLoss = pick(d, 0, 0, 0.02, 0.08)
	}
	switch {
	case s == striped:
		p.used = d.chance(0.5)
		p.commands = append([]command{form}, slices.Repeat([]command{split}, d.IntN(4))...)
		if rough && d.chance(0.3) {
			p.commands = slices.Insert(p.commands, 1+d.IntN(len(p.commands)), drop)
		}
	case s != bare && d.chance(0.25):
		p.commands = []command{move}
	}
	return p
}

func (p *plan) has(t trouble) bool { return slices.Contains(p.troubles, t) }

// calm reports whether nothing fails in the run.
func (p *plan) calm() bool {
	return p.loss == 0 && p.redisLoss == 0 && !slices.Contains(p.commands, drop) &&
		!slices.ContainsFunc(p.troubles, func(t trouble) bool { return !slices.Contains(routine, t) })
}

func (p *plan) String() string {
	var names []string
	for _, m := range p.models {
		names = append(names, m.name+"/"+string(m.spec.Order))
	}
	return fmt.Sprintf("%s, %d nodes of %d callers, sequences %v, troubles %v, commands %v, faults in %g of requests and %g of those to Redis",
		p.setup, p.nodes, p.callers, names, p.troubles, p.commands, p.loss, p.redisLoss)
}
