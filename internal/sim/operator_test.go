package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/identity"
	"github.com/idmint/idmint/store/stripe"
)

// maxAttempts is how often a command may fail before the network is mended for it.
const maxAttempts = 6

// operate carries out a command as the manual says, running it until it succeeds.
func (w *world) operate(c command, last bool, d dice) {
	ctx := context.Background()
	all := slices.Clone(w.stores)
	add := func(n int) {
		for range n {
			all = append(all, w.newServer())
		}
	}
	formAll := func(h *host) error { return stripe.Form(ctx, h.links(all...), nil) }
	switch c {
	case move:
		w.stopNodes()
		add(1)
		w.insist(c, last, all, d, func(h *host) error { return idmint.Move(ctx, link{h, all[0]}, link{h, all[1]}, nil) })
		w.visit(all[:1], d)
		w.locked(func() { w.stores = all[1:] })
		w.startNodes()
	case form:
		w.stopNodes()
		add(1 + d.IntN(2))
		if w.used {
			d.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		}
		w.insist(c, last, all, d, formAll)
		w.locked(func() { w.stores, w.machines[0].knows = all, all[:pick(d, 1, len(all))] })
		w.startNodes()
	case split:
		add(pick(d, 1, 1, 2))
		w.insist(c, last, all, d, formAll)
		// A node that has issued would lift a newcomer past any overlap with its parent.
		w.visit(all[len(w.stores):], d)
		w.locked(func() {
			w.stores = all
			told := w.machines[len(w.machines)-1]
			if w.loneNewcomer {
				told.knows = all[len(all)-1:]
			}
			if told.process != nil {
				told.process.stop()
			}
		})
	case drop:
		// Not the first, which is all that the untold node may know.
		i := 1 + d.IntN(len(all)-1)
		lost := all[i]
		id, _ := identity.Peek(local, lost.data)
		all = slices.Delete(all, i, i+1)
		w.locked(func() {
			w.stores, w.countsLost = all, true
			w.answersLost = w.answersLost || slices.ContainsFunc(id.Stripe.Seats, func(s identity.Seat) bool { return s.ID == id.ID && s.Founded })
			lost.downUntil = never
		})
		w.insist(c, last, all, d, func(h *host) error { return stripe.Drop(ctx, h.links(all...), id.ID) })
	}
}

// insist runs a command until it succeeds. After each failure, nodes try the stores.
func (w *world) insist(c command, last bool, on []*server, d dice, run func(*host) error) {
	defer w.locked(func() { w.rush, w.steadyHand = false, false })
	for attempt := 0; ; attempt++ {
		h := w.newHost(fmt.Sprint(c, attempt), nil)
		switch {
		case w.crashAfter > 0 && last && attempt == 0:
			h.writesLeft = w.crashAfter
		case w.has(crash) && attempt < 3:
			h.writesLeft = 1 + d.IntN(pick(d, 4, 20))
		}
		w.locked(func() { w.steadyHand = attempt >= maxAttempts })
		if c == split && attempt < 2 {
			// The rush is short, since it is most of a run's work.
			w.locked(func() { w.rush = true })
			time.Sleep(time.Second + d.upTo(latency))
			time.AfterFunc(time.Second/2, func() { w.locked(func() { w.rush = false }) })
		}
		err := run(h)
		stuck := err != nil && (attempt == maxAttempts || w.calm() && !h.dead)
		w.locked(func() {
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
