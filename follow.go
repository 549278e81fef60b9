package idmint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/idmint/idmint/internal/chance"
	"github.com/idmint/idmint/internal/draw"
	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/ff1"
	"github.com/idmint/idmint/internal/flake"
	"github.com/idmint/idmint/internal/keys"
	"github.com/idmint/idmint/internal/random"
	"github.com/idmint/idmint/internal/ranges"
	"github.com/idmint/idmint/internal/record"
)

// A definition is read again by the first call after dueAfter, in the background.
// After staleAfter the call waits for that, but no longer than staleWait. So an
// idle sequence costs the store nothing, and a change is seen within ten seconds.
const (
	dueAfter   = 3 * time.Second
	staleAfter = 8 * time.Second
	staleWait  = time.Second
)

// sequence is what a node keeps of one named sequence.
type sequence struct {
	handle Sequence // without a scope or an idempotency key
	*shape          // of its spec, only the shape is current
	mint   *Mint
	name   string
	cipher *ff1.Cipher
	flakes *flake.Generator
	texts  *random.Generator
	// readsClock says that each call needs the time: for its IDs, or to count them
	// on the right day when no timer can tell that the day has ended.
	readsClock bool
	node       int64 // what {node} prints
	unfit      error // why this node's own options keep it from issuing

	rules   atomic.Pointer[rules]
	current atomic.Pointer[current]
	due     atomic.Bool
	sweptAt atomic.Int64
	parsed  atomic.Pointer[parsedDefinition]

	mu      sync.Mutex
	readAt  time.Time     // when the last attempt to read the definition ended
	reading chan struct{} // closed when the attempt under way ends
	timer   *time.Timer
}

// rules is the part of a sequence that can change. A value is never modified.
type rules struct {
	definition
	policy ranges.Policy
	err    error // why nothing may be issued
	bare   bool  // an ID is its ordinal from a block, with no clock or cipher
	// keptSince is when the node learned of the definition's NewKeep.
	keptSince time.Time
}

func (m *Mint) cached(name string) *sequence {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.sequences[name].Value()
}

// known returns the sequences in memory.
func (m *Mint) known() (all []*sequence) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, name := range slices.Sorted(maps.Keys(m.sequences)) {
		if q := m.sequences[name].Value(); q != nil {
			all = append(all, q)
		}
	}
	return all
}

// adopt returns the node's one sequence for a definition that was just read.
func (m *Mint) adopt(name string, d definition) (*Sequence, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed.Load() {
		return nil, errClosed
	}
	q := m.sequences[name].Value()
	if q == nil {
		var err error
		if q, err = m.newSequence(name, d); err != nil {
			return nil, err
		}
		m.sequences[q.name] = weak.Make(q)
		runtime.AddCleanup(q, m.forget, q.name)
	}
	q.follow(d, nil)
	return &q.handle, nil
}

func (m *Mint) forget(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sequences[name].Value() == nil {
		delete(m.sequences, name)
	}
}

// newSequence does no I/O and starts nothing.
func (m *Mint) newSequence(name string, d definition) (*sequence, error) {
	sh, err := d.shape(name)
	if err != nil {
		return nil, err
	}
	q := &sequence{shape: sh, mint: m, name: strings.Clone(name)} // the caller's may be part of a large buffer
	q.handle.q = q
	q.rules.Store(&rules{definition: d})
	q.readsClock = sh.dated() || !m.clock.System()
	q.node, q.unfit = m.nodeNumber(sh)
	switch kind := sh.spec.Kind; {
	case kind == Snowflake && m.striped:
		q.unfit = fault.Invalid.In("kind", "a group of stores cannot keep a snowflake's workers apart: use a stamp, or a single store")
	case kind == Snowflake:
		q.flakes, q.unfit = flake.New(flake.Config{
			Layout: sh.layout, Clock: m.clock, Store: workerStore{m.store, q}, Name: q.name,
			Datacenter: m.datacenter, Worker: m.worker, WentBack: func() { m.reportWentBack(name) },
		})
	case !kind.counted():
		q.texts, err = random.New(string(kind), m.clock)
	case sh.spec.Hide:
		q.cipher, err = ff1.New(d.Key, sh.limit)
		err = fault.Unsafe.Or(err)
	}
	return q, err
}

// live returns the rules to issue by.
func (q *sequence) live(ctx context.Context) (*rules, error) {
	if q.due.Load() {
		q.refresh(ctx)
	}
	r := q.rules.Load()
	return r, r.err
}

func (q *sequence) refresh(ctx context.Context) {
	q.mu.Lock()
	if q.reading == nil && q.due.Load() {
		q.reading = make(chan struct{})
		go q.reread(q.reading)
	}
	reading, stale := q.reading, time.Since(q.readAt) > staleAfter
	q.due.Store(stale && reading != nil)
	q.mu.Unlock()
	if !stale || reading == nil {
		return
	}
	wait := staleWait
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)/2)
	}
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-reading:
	case <-ctx.Done():
	case <-timer.C: // the node is cut off, and may finish its block
		if wait == staleWait {
			q.due.Store(false)
		}
	}
}

func (q *sequence) reread(done chan struct{}) {
	d, err := q.mint.read(q.mint.life, q.name)
	if errors.Is(err, ErrNotFound) {
		err = q.lost()
	}
	q.follow(d, err)
	q.mu.Lock()
	q.reading = nil
	q.mu.Unlock()
	close(done)
}

type parsedDefinition struct {
	raw []byte
	definition
}

// confirm judges a grant by what the store held after it, and returns the definition then.
func (q *sequence) confirm(after draw.Reading) (*definition, error) {
	m, none := q.mint, new(definition)
	id, err := m.identity.Parse(after.Store, after.Identity)
	if err = cmp.Or(err, m.usable(id, after.Store)); err != nil {
		return none, err
	}
	if after.Definition == nil && m.striped {
		// A define reaches the members one by one.
		return none, fault.Unavailable.New("the member %s does not hold the definition of %q: try again, and if this lasts, run the stripe command with every member", after.Store, q.name)
	} else if after.Definition == nil {
		return none, q.lost()
	}
	p := q.parsed.Load()
	if p == nil || !bytes.Equal(p.raw, after.Definition) {
		d, err := record.Parse[definition](keys.Definition(q.name), after.Definition)
		if err = cmp.Or(err, d.readable(q.name)); err != nil {
			return none, err
		}
		p = &parsedDefinition{after.Definition, d}
		q.follow(d, nil)
		q.parsed.Store(p)
	}
	if r := q.rules.Load(); r.err != nil {
		return none, r.err
	}
	return &p.definition, nil
}

func (q *sequence) lost() error {
	mend := "define it again in the same shape and raise it past all that it has issued"
	if q.spec.Hide {
		mend = "use another name, as the hiding key is gone too"
	}
	return fault.Unsafe.New("%s has lost the definition of %q: %s, or %s", q.mint.store, q.name, fault.Restore, mend)
}

// follow takes the outcome of an attempt to read or change the definition.
func (q *sequence) follow(d definition, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	old := q.rules.Load()
	if errors.Is(old.err, errClosed) {
		return
	}
	q.readAt = time.Now()
	q.due.Store(false)
	q.schedule()
	switch {
	case errors.Is(err, ErrUnavailable):
	case err != nil:
		q.setRules(old.definition, err)
	case d.Created != old.Created && !q.sameShape(d, old):
		q.setRules(old.definition, fault.Unsafe.New("%s lost the definition of %q, which was then defined anew in a way that can repeat IDs: %s, or use another name", q.mint.store, q.name, fault.Restore))
	case d.Revision > old.Revision || d.Created != old.Created:
		q.setRules(d, nil)
	case old.err != nil && !old.Retired || old.policy.Version == 0:
		q.setRules(old.definition, nil)
	}
}

func (q *sequence) sameShape(d definition, old *rules) bool {
	_, err := old.Spec.Changes(d.Spec)
	return err == nil && d.Offset == old.Offset && bytes.Equal(d.Key, old.Key)
}

// schedule has the definition fall due. The jitter keeps sequences that were
// loaded together from being read together for ever.
func (q *sequence) schedule() {
	after := dueAfter - chance.Below(dueAfter/4)
	if q.timer != nil {
		q.timer.Reset(after)
		return
	}
	q.timer = time.AfterFunc(after, func() {
		q.due.Store(true)
		q.handle.fast.Store(nil)
	})
}

// setRules is called with q.mu held.
func (q *sequence) setRules(d definition, err error) {
	old := q.rules.Load()
	if err == nil && d.Retired {
		err = retired(q.name)
	}
	r := &rules{definition: d, err: cmp.Or(err, q.unfit), keptSince: old.keptSince}
	if d.NewKeep != old.NewKeep || r.keptSince.IsZero() {
		r.keptSince = time.Now()
	}
	r.policy = ranges.Policy{Version: old.policy.Version + 1, Generation: d.Generation, Limit: q.limit, Base: q.start - q.step, Step: q.step}
	if d.Spec.Order == Trend {
		r.policy.Runway = d.Spec.Runway
		r.bare = q.spec.Kind == Counter && !q.spec.Hide && !q.readsClock
	}
	q.rules.Store(r)
	q.handle.fast.Store(nil)
}

func (q *sequence) close() {
	q.mu.Lock()
	q.timer.Stop()
	q.due.Store(false)
	q.setRules(q.rules.Load().definition, errClosed)
	q.mu.Unlock()
	if q.flakes != nil {
		q.flakes.Close()
	}
}
