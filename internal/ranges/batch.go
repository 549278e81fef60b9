package ranges

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/idmint/idmint/internal/draw"
)

// batch is callers who share one reservation. The lane's lock guards it until done
// is closed.
type batch struct {
	callers, total int64
	// A careful batch is one caller, or callers who each want one ordinal, so it
	// wastes nothing if it gets only what is left.
	careful   bool
	abandoned int64 // wanted by callers who gave up after it was sent
	served    bool
	done      chan struct{}

	got   Stock
	count int64
	err   error
	// While every caller is served in the place where it joined, none needs the
	// cursor, and waking callers write to nothing that they share.
	displaced bool
	cursor    cursor
}

// errCrowded tells a caller that its batch asked for more than is left.
var errCrowded = errors.New("ask again in a careful batch")

// least returns the fewest ordinals that are of use to the batch.
func (b *batch) least() int64 {
	if b.total == b.callers {
		return 1
	}
	return b.total
}

// share returns the index in got of a caller's n ordinals, if it has them.
func (b *batch) share(place, n int64) (i int64, ok bool) {
	if b.displaced {
		return b.cursor.claim(n, b.count)
	}
	return place, true
}

// join adds a caller to a batch and releases the lock. If no reservation is under
// way it starts one.
func (l *Lane) join(ctx context.Context, n int64, careful bool) (b *batch, place int64) {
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
	place, leads, alone := b.total, !l.flying, !l.shared
	b.callers++
	b.total += n
	l.flying = true
	l.mu.Unlock()
	if !leads {
		return b, place
	}
	// A lone caller who cannot give up spares the hand-over to another goroutine.
	if alone && ctx.Done() == nil {
		if l.fly(); !l.again() {
			return b, place
		}
	}
	go l.flyAll()
	return b, place
}

// await waits for a batch on behalf of a caller whose context can end.
func (l *Lane) await(ctx context.Context, b *batch, n int64) error {
	select {
	case <-b.done:
		return nil
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if b.served {
		return nil
	}
	b.displaced = true
	if i := slices.Index(l.queue, b); i < 0 {
		b.abandoned += n
	} else if b.callers, b.total = b.callers-1, b.total-n; b.callers == 0 { // not sent yet, so there is no gap
		l.queue = slices.Delete(l.queue, i, i+1)
	}
	return ctx.Err()
}

const (
	// gatherAbove is the round trip that is worth a short wait for more callers.
	// A quicker one is better spent while they wake, except on a group, whose draws
	// take two round trips.
	gatherAbove = 250 * time.Microsecond
	// maxYields is how often in a row that wait may find that nobody has come.
	maxYields = 32
)

// flyAll makes reservations until nobody waits.
func (l *Lane) flyAll() {
	for more := true; more; more = l.again() {
		start := time.Now()
		expected := l.fly()
		// The quickest of the latest, as most of a slow one is waiting for a thread.
		l.quickest = min(time.Since(start), l.quickest+l.quickest/8+gatherAbove/8)
		if expected > 1 && (l.quickest >= gatherAbove || l.striped) {
			l.gather(expected)
		}
	}
}

// gather lets callers in a loop come back. Without it they split into batches that
// take turns, which halves the rate on a slow store.
func (l *Lane) gather(expected int64) {
	for most, idle := int64(0), 0; most < expected && idle < maxYields; idle++ {
		runtime.Gosched()
		if waiting := l.waiting(); waiting > most {
			most, idle = waiting, 0
		}
	}
}

func (l *Lane) waiting() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.queued()
}

func (l *Lane) queued() (callers int64) {
	for _, b := range l.queue {
		callers += b.callers
	}
	return callers
}

// again reports whether callers wait, and otherwise ends the flight.
func (l *Lane) again() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flying = len(l.queue) > 0
	return l.flying
}

// fly serves the first batch, or prefetches if there is none. It returns how many
// callers there were, served or not.
func (l *Lane) fly() (callers int64) {
	l.mu.Lock()
	l.withdraw()
	flushes := l.flushes
	var b *batch
	if len(l.queue) == 0 {
		_ = l.fetch(0, 1) // callers meet the error if the stock runs out
	} else {
		b = l.queue[0]
		l.queue = slices.Delete(l.queue, 0, 1)
		l.serve(b)
		callers = b.callers + l.queued()
		l.shared = callers > 1
	}
	if l.policy.strict() || l.flushes != flushes || l.closed {
		l.stock = nil
	}
	l.mu.Unlock()
	if b != nil {
		close(b.done)
	}
	return callers
}

func (l *Lane) serve(b *batch) {
	if have := l.stock.count(); have < b.total {
		b.err = l.fetch(b.total, max(b.least()-have, 1))
	}
	if have := l.stock.count(); have >= b.least() {
		b.count = min(b.total, have)
		b.got = l.cut(b.count)
		l.issued += min(b.count, b.total-b.abandoned)
	} else if b.callers > 1 && b.least() > 1 && errors.Is(b.err, ErrSpent) {
		b.err = errCrowded
	}
	b.served, b.displaced = true, b.displaced || b.count < b.total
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
	l.seen, l.striped = got.At(got.Count-1), got.Step > 1
	l.stock = append(l.stock, got)
	if l.flushes == flushes { // or else the pace has started afresh, without used
		l.pace.granted(asked, r.N-n, used)
	}
	return nil
}
