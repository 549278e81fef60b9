package sim

import (
	"testing"
	"time"

	"github.com/idmint/idmint"
)

// Events that the quick run may miss.
const (
	lateMoveWrite   = "writes of a move that arrived after it had ended"
	halfDefinedDraw = "draws from a member that lacks the definition"
	eviction        = "counters that a node evicted and used again"
	dayLongPause    = "pauses of over a day"
)

// Each event is searched for among short runs that favour it. A fixed seed would lose
// its meaning with the next store call that the product adds.
func TestRareSeeds(t *testing.T) {
	const maxSeeds = 300
	for _, rare := range []struct {
		name, event string
		times       int
		plan        plan
	}{
		{"late-move-write", lateMoveWrite, 3, plan{setup: single, commands: []command{move}, used: true, loss: 0.08, keyed: 1}},
		{"half-defined-draw", halfDefinedDraw, 3, plan{setup: striped, commands: []command{form}, loss: 0.15, troubles: []trouble{crash}}},
		{"eviction", eviction, 2, plan{setup: single, used: true, counters: 2, troubles: []trouble{reorder, raise}}},
		{"day-long-pause", dayLongPause, 1, plan{setup: single, commands: []command{longPause}, used: true, keyed: 1}},
	} {
		t.Run(rare.name, func(t *testing.T) {
			p, found := rare.plan, 0
			p.start, p.length, p.nodes, p.callers, p.rereaders, p.takeTurns = starts[0], 20*time.Second, 3, 2, 0.5, true
			p.models = append(models(idmint.Strict, "hidden", "serial-daily"), models(idmint.Trend, "serial-scoped")...)
			for p.seed = range seedsToRun(maxSeeds) {
				w := play(t, p, false)
				if !judge(t, w) {
					return
				}
				if w.tally[rare.event] == 0 {
					continue
				}
				t.Logf("seed %d has %s", p.seed, rare.event)
				if found++; found == rare.times || *onlySeed != 0 {
					return
				}
			}
			t.Errorf("only %d seeds have %s, and %d are wanted", found, rare.event, rare.times)
		})
	}
}
