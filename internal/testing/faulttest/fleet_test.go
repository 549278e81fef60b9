package faulttest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/store"
)

// stream is a sequence that a fleet draws from.
type stream struct {
	name, scope string
	spec        idmint.Spec
}

var (
	// strict has a counter that was made with its definition, and daily one that
	// is made at its first use. Both show it in plain.
	strict = stream{name: "strict", spec: idmint.Spec{Kind: idmint.Counter}}
	daily  = stream{name: "daily", spec: idmint.Spec{Kind: idmint.Serial, Template: "{yyyyMMdd}-{seq:9}", Zone: noon}}
	// trend's short runway keeps it going back to the store.
	trend  = stream{name: "trend", spec: idmint.Spec{Kind: idmint.Counter, Order: idmint.Trend, Runway: time.Second}}
	hidden = stream{name: "hidden", scope: "berlin", spec: idmint.Spec{Kind: idmint.Serial, Template: "{scope}-{seq:7}", Hide: true}}
	flake  = stream{name: "flake", spec: idmint.Spec{Kind: idmint.Snowflake}}
)

// call is one request for IDs. It has either ids or err.
type call struct {
	caller     int
	count      int
	begin, end time.Duration
	ids        []string
	err        error
}

// ordinal reads an ID of strict, daily or trend.
func ordinal(id string) int64 {
	n, err := strconv.ParseInt(id[strings.LastIndex(id, "-")+1:], 10, 64)
	if err != nil {
		panic(err)
	}
	return n
}

// fleet is nodes whose callers draw without end, and the record of their calls.
type fleet struct {
	t       *testing.T
	streams []stream
	born    time.Time
	nodes   []*node
	callers int // that were ever started

	mu    sync.Mutex
	calls map[stream][]call
}

type node struct {
	mint    *idmint.Mint
	served  []*atomic.Int64 // for each caller, the calls that gave IDs
	halt    atomic.Bool
	running sync.WaitGroup
}

func newFleet(t *testing.T, streams ...stream) *fleet {
	return &fleet{t: t, streams: streams, born: time.Now(), calls: map[stream][]call{}}
}

func (f *fleet) now() time.Duration { return time.Since(f.born) }

// start adds a node. As an application does, it defines its sequences first.
func (f *fleet) start(st store.Store) *node {
	f.t.Helper()
	n := &node{mint: openMint(f.t, st)}
	f.nodes = append(f.nodes, n)
	f.t.Cleanup(n.rest)
	for _, s := range f.streams {
		seq := define(f.t, n.mint, s.name, s.spec).Scope(s.scope)
		for range 2 { // so that callers share round trips
			f.callers++
			caller, served := f.callers, new(atomic.Int64)
			n.served = append(n.served, served)
			n.running.Go(func() {
				for i := 0; !n.halt.Load(); i++ {
					if f.draw(s, seq, caller, 1+i%3) == nil {
						served.Add(1)
					}
					time.Sleep(10 * time.Millisecond) // leaves the servers their share of a small machine
				}
			})
		}
	}
	return n
}

// launch starts three nodes, each on a store of its own from open.
func (f *fleet) launch(open func() store.Store) {
	f.t.Helper()
	for range 3 {
		f.start(open())
	}
	f.flow()
}

func (f *fleet) draw(s stream, seq *idmint.Sequence, caller, count int) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	c := call{caller: caller, count: count, ids: make([]string, count), begin: f.now()}
	if c.err = seq.FillStrings(ctx, c.ids); c.err != nil {
		c.ids = nil
	}
	c.end = f.now()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls[s] = append(f.calls[s], c)
	return c.err
}

// drawMany makes one large call on the first node.
func (f *fleet) drawMany(s stream, count int) error {
	seq, err := f.nodes[0].mint.Sequence(f.t.Context(), s.name)
	if err != nil {
		return err
	}
	return f.draw(s, seq, 0, count)
}

// flow waits until every caller on every node has been served several times more.
func (f *fleet) flow() {
	f.t.Helper()
	want := map[*atomic.Int64]int64{}
	for _, n := range f.nodes {
		for _, served := range n.served {
			want[served] = served.Load() + 10
		}
	}
	retry(f.t, "IDs to flow", func() error {
		for served, calls := range want {
			if served.Load() < calls {
				failed := f.failures(f.streams...)
				return fmt.Errorf("a caller is stuck; the last failures: %v", failed[max(len(failed)-3, 0):])
			}
		}
		return nil
	})
}

func (n *node) rest() {
	n.halt.Store(true)
	n.running.Wait()
}

// stop closes every node, and returns what that cost the statistics.
func (f *fleet) stop() (err error) {
	for _, n := range f.nodes {
		n.halt.Store(true)
	}
	for _, n := range f.nodes {
		n.rest()
		err = errors.Join(err, n.mint.Close())
	}
	f.nodes = nil
	return err
}

// history returns a stream's calls so far. Each caller's are in order.
func (f *fleet) history(s stream) []call {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clip(f.calls[s])
}

// latest returns each caller's last call.
func (f *fleet) latest(s stream) []call {
	last := map[int]call{}
	for _, c := range f.history(s) {
		last[c.caller] = c
	}
	return slices.Collect(maps.Values(last))
}

func (f *fleet) ids(s stream) (ids []string) {
	for _, c := range f.history(s) {
		ids = append(ids, c.ids...)
	}
	return ids
}

func (f *fleet) failures(streams ...stream) (errs []error) {
	for _, s := range streams {
		for _, c := range f.history(s) {
			if c.err != nil {
				errs = append(errs, c.err)
			}
		}
	}
	return errs
}

func (f *fleet) highest(s stream) (high int64) {
	for _, id := range f.ids(s) {
		high = max(high, ordinal(id))
	}
	return high
}

// hasGap lets the calls under way end, and reports whether a number below them
// went to nobody.
func (f *fleet) hasGap(s stream) bool {
	f.t.Helper()
	high := f.highest(s)
	f.flow()
	below := slices.DeleteFunc(f.ids(s), func(id string) bool { return ordinal(id) > high })
	return int64(len(below)) < high
}

// repeats returns the IDs that were given again.
func repeats(ids []string) (again []string) {
	seen := make(map[string]bool, len(ids))
	for _, id := range ids {
		if seen[id] {
			again = append(again, id)
		}
		seen[id] = true
	}
	return again
}

// wantUnique checks what holds through every fault: no ID repeats, each caller's
// IDs rise, and a call fails only in the way that says "try again".
func (f *fleet) wantUnique() {
	f.t.Helper()
	for _, s := range f.streams {
		ids, failures := f.ids(s), f.failures(s)
		f.t.Logf("%s: %d IDs, %d failed calls", s.name, len(ids), len(failures))
		if again := repeats(ids); len(again) > 0 {
			f.t.Errorf("%s gave %d IDs twice, first %s", s.name, len(again), again[0])
		}
		if i := slices.IndexFunc(failures, func(err error) bool { return !errors.Is(err, idmint.ErrUnavailable) }); i >= 0 {
			f.t.Errorf("%s failed with another error than ErrUnavailable: %v", s.name, failures[i])
		}
		if !s.spec.Hide {
			f.wantRising(s)
		}
	}
}

func (f *fleet) wantRising(s stream) {
	f.t.Helper()
	last := map[int]int64{}
	for _, c := range f.history(s) {
		for _, id := range c.ids {
			if ordinal(id) <= last[c.caller] {
				f.t.Errorf("%s gave one caller %s after %d", s.name, id, last[c.caller])
				return
			}
			last[c.caller] = ordinal(id)
		}
	}
}

func (f *fleet) wantNoFailure() {
	f.t.Helper()
	if failures := f.failures(f.streams...); len(failures) > 0 {
		f.t.Errorf("%d calls failed, first: %v", len(failures), failures[0])
	}
}

// wantCounted compares the statistics with what callers received. The fleet has stopped.
func (f *fleet) wantCounted(st store.Store) {
	f.t.Helper()
	mint := openMint(f.t, st)
	received := map[string]int64{}
	for _, s := range f.streams {
		received[s.name] += int64(len(f.ids(s)))
	}
	for _, s := range f.streams {
		seq, err := mint.Sequence(f.t.Context(), s.name)
		check(f.t, err)
		if got, want := issued(f.t, seq.Scope(s.scope)), int64(len(f.ids(s))); got != want {
			f.t.Errorf("the statistics of %s in scope %q show %d IDs, and callers received %d", s.name, s.scope, got, want)
		}
		if got := issued(f.t, seq); got != received[s.name] {
			f.t.Errorf("the statistics of %s show %d IDs, and callers received %d", s.name, got, received[s.name])
		}
	}
}

func issued(t *testing.T, seq *idmint.Sequence) (total int64) {
	t.Helper()
	days, err := seq.Stats(t.Context(), idmint.StatsQuery{})
	check(t, err)
	for _, day := range days {
		total += day.Issued
	}
	return total
}
