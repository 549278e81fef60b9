// Package ranges shares one counter's ordinals among the callers on a node.
//
// A Lane has at most one reservation under way. Callers who need the store
// meanwhile join a batch, and the next reservation serves all of them. In strict
// order it asks for just their sum, so every ordinal was reserved during the call
// that gets it. In trend order it asks for a block more, which later callers take
// from memory while the next block is fetched.
package ranges

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/idmint/idmint/internal/draw"
)

var (
	// ErrSpent says that the counter has too few ordinals left.
	ErrSpent = errors.New("the counter is spent")
	// ErrClosed says that the lane was closed; its owner may open another.
	ErrClosed = errors.New("the lane is closed")
)

// Policy is how a lane works. A lane follows the latest that a caller brings.
type Policy struct {
	// Version rises with each change of policy.
	Version int64
	// Generation changes when the stock in hand must not be used any more.
	Generation int64
	// Runway is how long a block should last. Zero means strict order.
	Runway time.Duration
	// Limit is the counter's last ordinal.
	Limit int64
}

func (p *Policy) strict() bool { return p.Runway == 0 }

// Source reserves ordinals for a lane, within a time limit of its own. The lane
// sets N, Min, Limit, Seen and Strict.
type Source interface {
	Draw(r draw.Request) (draw.Range, error)
}

// Lane is safe for concurrent use once its Source is set.
type Lane struct {
	Source Source

	block  atomic.Pointer[Block]
	issued atomic.Int64 // since the last Drain, without those in block
	left   atomic.Int64 // callers who have left a batch

	mu      sync.Mutex
	policy  *Policy
	stock   stock // starts with the ordinals of block
	pace    pace
	seen    int64
	queue   []*batch // not sent yet; more than one only near the counter's end
	joined  int64    // callers who have joined a batch
	flying  bool
	flushes int64 // how often the stock was thrown away
	closed  bool
}

// batch is callers who share one reservation.
type batch struct {
	callers, total int64
	// A careful batch is one caller, or callers who each want one ordinal, so it
	// wastes nothing if it gets only what is left.
	careful bool
	done    chan struct{}

	got    stock
	count  int64
	cursor cursor
	err    error
}

// least returns the fewest ordinals that are of use to the batch.
func (b *batch) least() int64 {
	if b.total == b.callers {
		return 1
	}
	return b.total
}

// errCrowded tells a caller that its batch asked for more than is left.
var errCrowded = errors.New("ask again in a careful batch")

// Take fills dst, which is not empty, with rising ordinals, or uses none of them.
func Take[T ~int64](ctx context.Context, l *Lane, p *Policy, dst []T) error {
	n := int64(len(dst))
	if b := l.block.Load(); b != nil && b.policy == p {
		if n == 1 {
			if ordinal, ok := b.Take(); ok {
				dst[0] = T(ordinal)
				return nil
			}
		} else if i, ok := b.cursor.claim(n, b.numbers.Count); ok {
			copyOut(dst, stock{b.numbers}, i)
			return nil
		}
	}
	for careful := false; ; {
		switch got, i, err := l.take(ctx, p, n, careful); {
		case got != nil:
			copyOut(dst, got, i)
			return nil
		case errors.Is(err, errCrowded):
			careful = true
		case err != nil:
			return err
		}
	}
}

// take finds n ordinals, at index i of got. It returns none and no error if its
// batch got too few for everyone.
func (l *Lane) take(ctx context.Context, p *Policy, n int64, careful bool) (got stock, i int64, err error) {
	if err := ctx.Err(); err != nil {
		return nil, 0, err
	}
	l.mu.Lock()
	if l.closed {
		l.mu.Unlock()
		return nil, 0, ErrClosed
	}
	l.withdraw()
	l.follow(p)
	if l.stock.count() >= n {
		got = l.cut(n)
		l.issued.Add(n)
		if l.publish(); !l.flying && l.pace.wantsMore(time.Now(), l.stock.count()) {
			l.flying = true
			go l.flyAll()
		}
		l.mu.Unlock()
		return got, 0, nil
	}
	b, leads := l.join(n, careful)
	l.mu.Unlock()

	defer l.left.Add(1)
	if err := l.wait(ctx, b, n, leads); err != nil {
		return nil, 0, err
	}
	if i, ok := b.cursor.claim(n, b.count); ok {
		l.issued.Add(n)
		return b.got, i, nil
	}
	return nil, 0, b.err
}

// join adds a caller to a batch, and reports whether it is that caller's job to
// start the reservation.
func (l *Lane) join(n int64, careful bool) (b *batch, leads bool) {
	for _, queued := range l.queue {
		if queued.careful == careful && (!careful || n == 1 && queued.least() == 1) {
			b = queued
			break
		}
	}
	if b == nil {
		b = &batch{careful: careful, done: make(chan struct{})}
		l.queue = append(l.queue, b)
	}
	b.callers++
	b.total += n
	l.joined++
	leads, l.flying = !l.flying, true
	return b, leads
}

// wait returns once the batch is served, or ctx's error if that ends first.
func (l *Lane) wait(ctx context.Context, b *batch, n int64, leads bool) error {
	if ctx.Done() == nil {
		// A caller who cannot give up spares the hand-over to another goroutine.
		if leads {
			l.fly()
			if l.again() {
				go l.flyAll()
			}
		}
		<-b.done
		return nil
	}
	if leads {
		go l.flyAll()
	}
	select {
	case <-b.done:
		return nil
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.queue, b); i >= 0 { // not sent yet, so giving up leaves no gap
		if b.callers, b.total = b.callers-1, b.total-n; b.callers == 0 {
			l.queue = slices.Delete(l.queue, i, i+1)
		}
	}
	return ctx.Err()
}

// follow adopts a newer policy.
func (l *Lane) follow(p *Policy) {
	old := l.policy
	if old != nil && p.Version <= old.Version {
		return
	}
	l.policy = p
	if old != nil && (p.Generation != old.Generation || p.strict() != old.strict()) {
		l.stock, l.pace = nil, pace{}
		l.flushes++
	}
}

// cut takes n ordinals off the front of the stock.
func (l *Lane) cut(n int64) (front stock) {
	front, l.stock = l.stock.cut(n)
	l.pace.used += n
	return front
}

// withdraw takes the block back, so that the stock is all that is left.
func (l *Lane) withdraw() {
	if b := l.block.Load(); b != nil {
		l.block.Store(nil)
		taken := b.seal()
		l.cut(taken)
		l.issued.Add(taken)
	}
}

// publish offers the front of the stock as a block.
func (l *Lane) publish() {
	if len(l.stock) > 0 {
		b := &Block{numbers: l.stock[0], policy: l.policy}
		b.numbers.Count = min(b.numbers.Count, l.pace.publish(l.stock.count()))
		l.block.Store(b)
	}
}

// Block returns the block now on offer under policy p, or nil.
func (l *Lane) Block(p *Policy) *Block {
	if b := l.block.Load(); b != nil && b.policy == p {
		return b
	}
	return nil
}

// Stocked reports whether the lane can serve a caller without its source.
func (l *Lane) Stocked() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.withdraw()
	return len(l.stock) > 0
}

// Drain returns how many ordinals callers have received since the last Drain.
func (l *Lane) Drain() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.withdraw()
	return l.issued.Swap(0)
}

// Close gives up the stock and refuses later callers. Unless forced, it leaves a
// lane open that is in use, so that a last Drain misses nothing.
func (l *Lane) Close(force bool) (closed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if force || !l.flying && l.joined == l.left.Load() {
		l.withdraw()
		l.closed, l.stock = true, nil
	}
	return l.closed
}

// maxYields bounds how long flyAll lets served callers come back for more.
const maxYields = 16

// flyAll makes reservations until nobody waits.
func (l *Lane) flyAll() {
	for {
		// Callers in a loop are back in a moment. Without this pause they would
		// split into two batches that take turns, each half the size.
		if b := l.fly(); b != nil {
			for i := 0; i < maxYields && b.cursor.Load() < b.count; i++ {
				runtime.Gosched()
			}
		}
		if !l.again() {
			return
		}
	}
}

// again reports whether callers wait, and otherwise ends the flight.
func (l *Lane) again() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flying = len(l.queue) > 0
	return l.flying
}

// fly serves the first batch, or prefetches if there is none.
func (l *Lane) fly() *batch {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.withdraw()
	flushes := l.flushes
	var b *batch
	if len(l.queue) == 0 {
		_ = l.fetch(0, 1) // callers meet the error if the stock runs out
	} else {
		b = l.queue[0]
		l.queue = slices.Delete(l.queue, 0, 1)
		l.serve(b)
	}
	if l.policy.strict() || l.flushes != flushes || l.closed {
		l.stock = nil
	}
	if b != nil {
		l.mu.Unlock() // the callers' next step is to lock
		close(b.done)
		l.mu.Lock()
	}
	return b
}

func (l *Lane) serve(b *batch) {
	if have := l.stock.count(); have < b.total {
		b.err = l.fetch(b.total, max(b.least()-have, 1))
	}
	if have := l.stock.count(); have >= b.least() {
		b.count = min(b.total, have)
		b.got = l.cut(b.count)
	} else if b.callers > 1 && b.least() > 1 && errors.Is(b.err, ErrSpent) {
		b.err = errCrowded
	}
}

// fetch adds n ordinals to the stock, and a block more in trend order. It
// releases the lock while it waits for the source.
func (l *Lane) fetch(n, least int64) error {
	r := draw.Request{N: n, Min: least, Limit: l.policy.Limit, Seen: l.seen, Strict: l.policy.strict()}
	var asked time.Time
	used, flushes := l.pace.used, l.flushes
	if !r.Strict {
		asked = time.Now()
		r.N += l.pace.next(asked, l.policy.Runway, max(r.Limit-r.Seen, 0))
	}
	if r.N == 0 {
		return nil
	}
	l.mu.Unlock()
	got, err := l.Source.Draw(r)
	l.mu.Lock()
	l.withdraw()
	if err == nil && got.Count == 0 {
		err = ErrSpent
	}
	if err != nil {
		l.pace.failed = time.Now()
		return err
	}
	l.seen = got.At(got.Count - 1)
	l.stock = append(l.stock, got)
	if l.flushes == flushes { // or else the pace has started afresh, without used
		l.pace.granted(asked, r.N-n, used)
	}
	return nil
}
