package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/idmint/idmint"
)

// maxAttempts is how often a command may fail before the network is repaired for it.
const maxAttempts = 6

// command is something that happens once, at its place in a plan.
type command string

// commands says how each is carried out. Each is added by its own file.
var commands = map[command]func(operation){move: moveStore}

const move command = "move"

// operation is one command being carried out.
type operation struct {
	dice
	w    *world
	name command
	last bool // of the plan
}

func (w *world) operate(c command, last bool, d dice) { commands[c](operation{d, w, c, last}) }

func (o operation) withNewStores(n int) []*server {
	all := slices.Clone(o.w.stores)
	for range n {
		all = append(all, o.w.newServer())
	}
	return all
}

func sometimesMove(p *plan, d dice) {
	if d.chance(0.4) {
		p.commands, p.underNodes = []command{move}, p.rough && d.chance(0.75)
	}
}

func moveStore(o operation) {
	w, all := o.w, o.withNewStores(1)
	o.switchStores(func() {
		o.insist(all, func(h *host) error { return idmint.Move(local, h.link(all[0]), h.link(all[1]), nil) })
		w.visit(all[:1], o.dice)
		w.locked(func() { w.stores = all[1:] })
	})
}

// switchStores runs a command after which every node must start again. Nodes that were
// left running are restarted one by one, and the last may be paused until then.
func (o operation) switchStores(run func()) {
	w := o.w
	if !w.underNodes {
		w.stopNodes()
		run()
		w.startNodes()
		return
	}
	w.locked(func() {
		w.switchedAt, w.countsLost = never, true // counts still go to the old store
		w.tally[string(o.name)+" under running nodes"]++
		if w.setup == fenced || w.fenceToo {
			w.disagree() // the old store's windows are still in use
		}
	})
	sleeper := w.machines[len(w.machines)-1]
	paused := w.scene == nil && o.chance(0.6)
	if paused {
		w.pauseSoon(local, sleeper, o.dice)
	}
	run()
	w.locked(func() { w.switchedAt = w.now() })
	if w.scene != nil {
		return
	}
	for _, n := range w.machines {
		if n == sleeper && paused {
			w.resume(n)
			time.Sleep(o.upTo(3 * time.Second))
		}
		w.locked(func() {
			if n.process != nil {
				n.process.stop()
			}
		})
		time.Sleep(o.upTo(3 * time.Second))
	}
}

// insist runs a command until it succeeds. After each failure, nodes try the stores.
func (o operation) insist(on []*server, run func(*host) error) {
	w, c, d := o.w, o.name, o.dice
	defer w.locked(func() { w.steadyHand = false })
	for attempt := 0; ; attempt++ {
		h := w.newHost(fmt.Sprint(c, attempt), nil)
		switch {
		case w.crashAfter > 0 && o.last && attempt == 0:
			h.writesLeft = w.crashAfter
		case w.has(crash) && attempt < 3:
			h.writesLeft = 1 + d.IntN(pick(d, 4, 20))
		}
		w.locked(func() { w.steadyHand = attempt >= maxAttempts })
		err := run(h)
		stuck := err != nil && (attempt == maxAttempts || w.calm() && !h.dead)
		w.locked(func() {
			h.ended = c
			w.trace("%s ended: %v", h.name, err)
			if w.crashed = w.crashed || h.dead; h.dead {
				w.tally[string(c)+" crashed"]++
			} else if err == nil {
				w.tally[string(c)]++
			} else if stuck {
				w.violate(progress, "%s fails though none of its requests does: %v", c, err)
			}
		})
		if err == nil && !h.dead || stuck {
			return
		}
		time.Sleep(d.upTo(time.Second))
		w.visit(on, d)
	}
}

// visit points a node at each store alone. It may be refused, but whatever it
// issues is checked like the rest.
func (w *world) visit(stores []*server, d dice) {
	for _, s := range stores {
		p, err := w.open(w.visitor(), s)
		if err != nil {
			continue
		}
		for _, q := range w.sequences {
			if handle := p.handle(q, false); handle != nil {
				for range 3 {
					time.Sleep(d.upTo(latency))
					p.ask(q, handle, d)
				}
			}
		}
		p.close()
	}
}
