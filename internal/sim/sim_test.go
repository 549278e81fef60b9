package sim

import (
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint"
)

var (
	long     = flag.Bool("sim.long", false, "go on until 100 million IDs and 1,000 seeds are checked")
	onlySeed = flag.Uint64("sim.seed", 0, "run only this seed")
	first    = flag.Uint64("sim.from", 1, "the first seed")
	seeds    = flag.Int("sim.seeds", 0, "how many seeds to run")
	tracing  = flag.Bool("sim.trace", false, "print each run's history")
)

func TestMain(m *testing.M) {
	// Goroutines that wake together then run in a fixed order. play collects between runs.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(-1)
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(m.Run())
}

// play runs a plan and checks it.
func play(t *testing.T, p plan, trace bool) *world {
	runtime.GC()
	w := newWorld(p, trace || *tracing)
	cryptotest.SetGlobalRandom(t, p.seed)
	defer func() {
		if cause := recover(); cause != nil { // such as the bubble's, for a goroutine that never ends
			t.Fatalf("%v\nseed %d: %s", cause, p.seed, replay(t, p))
		}
	}()
	synctest.Test(t, func(*testing.T) { w.run() })
	w.check()
	slices.Sort(w.history)
	if *tracing {
		t.Logf("seed %d: %s\n%s", p.seed, &p, strings.Join(w.history, "\n"))
	}
	return w
}

func replay(t *testing.T, p plan) string {
	return fmt.Sprintf("go test ./internal/sim -run '^%s$' -sim.seed %d -v -sim.trace", strings.ReplaceAll(t.Name(), "/", "$/^"), p.seed)
}

// judge fails the test for each promise that a run broke.
func judge(t *testing.T, w *world) {
	t.Helper()
	for _, v := range w.violations {
		if v.promise != uniqueness || w.setup != bare {
			t.Errorf("seed %d broke %q: %s\nplan: %s\nreplay: %s", w.seed, v.promise, v.text, &w.plan, replay(t, w.plan))
		}
	}
}

// quick is how many runs a test makes by default. The race detector is far slower.
func quick(runs int) int {
	if race || testing.Short() {
		return max(runs/8, 1)
	}
	return runs
}

const quickRuns = 120

// These seeds, beyond the quick run, were chosen for a late write of a move or a
// draw from a group whose define was interrupted.
func TestRareSeeds(t *testing.T) {
	for _, seed := range []uint64{357, 941, 1391, 2426, 6298} {
		judge(t, play(t, newPlan(seed), false))
	}
}

func TestSimulation(t *testing.T) {
	if *onlySeed != 0 {
		judge(t, play(t, newPlan(*onlySeed), false))
		return
	}
	const idsChecked = "checks of " + string(uniqueness)
	wantRuns, wantIDs := quick(quickRuns), int64(0)
	if *long {
		wantRuns, wantIDs = 1000, 100_000_000
	}
	if *seeds > 0 {
		wantRuns = *seeds
	}
	total, began, runs := map[string]int64{}, time.Now(), 0
	for ; runs < wantRuns || total[idsChecked] < wantIDs; runs++ {
		w := play(t, newPlan(*first+uint64(runs)), false)
		if judge(t, w); t.Failed() {
			return
		}
		for what, n := range w.tally {
			total[what] += n
		}
		total["runs: "+string(w.setup)]++
		// A Mint has a clean-up on each sequence, which through its store would keep
		// this world's handles, and so all its IDs, for ever.
		w.sequences = nil
	}
	t.Logf("%d seeds and %d IDs in %v", runs, total[idsChecked], time.Since(began).Round(time.Second))
	for _, what := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%12d %s", total[what], what)
	}
	if served, failed := total["calls served"], total["calls failed"]; served < 5*failed {
		t.Errorf("%d calls failed and only %d were served, which proves too little", failed, served)
	}
	if runs < quickRuns {
		return
	}
	covered := []string{string(drop), "counters swept", "draws from a window", "calls refused: exhausted", "calls refused: clock", "calls refused: no_worker"}
	for _, p := range []promise{uniqueness, strictOrder, noGaps, rising, sameAnswer, statistics, changesSeen, deadlines} {
		covered = append(covered, "checks of "+string(p))
	}
	for _, c := range []command{move, form, split} {
		covered = append(covered, string(c), string(c)+" crashed")
	}
	for _, what := range covered {
		if total[what] == 0 {
			t.Errorf("%d runs had no case of %q", runs, what)
		}
	}
}

func models(order idmint.Order, names ...string) (some []model) {
	for _, m := range catalog {
		if slices.Contains(names, m.name) {
			m.spec.Order = order
			some = append(some, m)
		}
	}
	return some
}

// The control: what the fence survives does give duplicates without it.
func TestRedisLossesRepeatIDsWithoutTheFence(t *testing.T) {
	for _, loss := range redisLosses {
		t.Run(string(loss), func(t *testing.T) {
			p := plan{
				seed: max(*onlySeed, 1), setup: fenced, start: starts[0], length: time.Minute, nodes: 3, callers: 2, used: true,
				models: models(idmint.Strict, "counter", "serial-scoped"), troubles: []trouble{restart, loss},
			}
			judge(t, play(t, p, false))
			p.setup = bare
			w := play(t, p, false)
			if judge(t, w); !w.repeatedAnID() {
				t.Errorf("no ID came twice without the fence\nreplay: %s", replay(t, p))
			}
		})
	}
}

// repeatedAnID compares whole IDs, where the checks compare counter values.
func (w *world) repeatedAnID() bool {
	seen := map[string]bool{}
	for _, q := range w.sequences {
		for _, c := range q.calls {
			for i := 0; c.err == nil && i < c.count; i++ {
				if seen[q.name+c.id(i)] {
					return slices.ContainsFunc(w.violations, func(v violation) bool { return v.promise == uniqueness })
				}
				seen[q.name+c.id(i)] = true
			}
		}
	}
	return false
}

func TestCrashAfterEveryStep(t *testing.T) {
	for name, p := range map[string]plan{
		"move":       {setup: single, commands: []command{move}, used: true},
		"form-empty": {setup: striped, commands: []command{form}},
		"form-used":  {setup: striped, commands: []command{form}, used: true},
		"split":      {setup: striped, commands: []command{form, split}, used: true},
		"drop":       {setup: striped, commands: []command{form, split, drop}, used: true},
	} {
		t.Run(name, func(t *testing.T) {
			p.seed, p.start, p.length, p.nodes, p.callers, p.keyed = max(*onlySeed, 1), starts[0], 15*time.Second, 3, 2, 1
			p.models = append(models(idmint.Strict, "small", "stamp"), models(idmint.Trend, "hidden")...)
			for p.crashAfter = 1; ; p.crashAfter++ {
				w := play(t, p, false)
				if judge(t, w); t.Failed() {
					t.Fatalf("the crash came after write %d", p.crashAfter)
				}
				if !w.crashed {
					break
				}
			}
			if t.Logf("%d steps", p.crashAfter-1); p.crashAfter == 1 {
				t.Error("the command never crashed")
			}
		})
	}
}

// Reservations are held up across a split, and a node then uses up the newcomer's
// stripe from its start, so that any number kept from the old stripe comes twice.
func TestSplitOvertakesReservations(t *testing.T) {
	from, runs := *first, quick(8)
	if *onlySeed != 0 {
		from, runs = *onlySeed, 1
	}
	for i := range uint64(runs) {
		p := plan{
			seed: from + i, setup: striped, start: starts[0], length: 20 * time.Second, nodes: 4, callers: 4, loss: 0.001,
			models: models(idmint.Strict, "counter", "stepped", "serial"), commands: []command{form, split}, loneNewcomer: true,
		}
		for i := range p.models {
			p.models[i].batch = 3
		}
		judge(t, play(t, p, false))
	}
}

func TestOneSeedGivesOneHistory(t *testing.T) {
	if race {
		t.Skip("the race detector shuffles goroutines")
	}
	stalls := 0
	for i := range uint64(max(quick(8), *seeds)) {
		p := newPlan(*first + i)
		a, b := play(t, p, true).history, play(t, p, true).history
		if slices.Equal(a, b) && len(a) > 0 {
			continue
		}
		// The system may have stalled one run while two goroutines were awake.
		c, report := play(t, p, true).history, t.Errorf
		if len(c) > 0 && (slices.Equal(c, a) || slices.Equal(c, b)) {
			stalls, report = stalls+1, t.Logf
		}
		for len(a) > 1 && len(b) > 1 && a[0] == b[0] {
			a, b = a[1:], b[1:]
		}
		report("seed %d gave histories that part at\n%s\n%s", p.seed, a[0], b[0])
	}
	if t.Logf("%d runs were disturbed", stalls); stalls > 1 {
		t.Error("that is more than stalls account for")
	}
}
