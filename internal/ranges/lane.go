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
	// An ordinal shows as Base + ordinal×Step.
	Base, Step int64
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

	block atomic.Pointer[Block]
	_     [48]byte // every call reads block, and only some write what follows

	mu      sync.Mutex
	policy  *Policy
	stock   Stock // starts with the ordinals of block
	pace    pace
	seen    int64
	queue   []*batch // not sent yet; more than one only near the counter's end
	flying  bool
	shared  bool  // the last reservation met more than one caller
	issued  int64 // since the last Drain, without those in block
	flushes int64 // how often the stock was thrown away
	closed  bool

	// Only the flight uses these.
	quickest time.Duration // of recent round trips
	striped  bool          // whether the last draw came from a group
}

// Take fills dst, which is not empty, with rising ordinals, or uses none of them.
func Take[T ~int64](ctx context.Context, l *Lane, p *Policy, dst []T) error {
	n := int64(len(dst))
	if b := l.Block(p); b != nil {
		if i, ok := b.cursor.claim(n, b.numbers.Count); ok {
			copyOut(dst, Stock{b.numbers}, i)
			return nil
		}
	}
	got, i, err := l.Wait(ctx, p, n)
	if err == nil {
		copyOut(dst, got, i)
	}
	return err
}

// Wait finds n ordinals when the block has too few. They start at index i of got.
func (l *Lane) Wait(ctx context.Context, p *Policy, n int64) (got Stock, i int64, err error) {
	for careful := false; ; {
		b, place, err := l.enter(ctx, p, n, careful)
		if err != nil {
			return nil, 0, err
		}
		if b.done != nil {
			if ctx.Done() == nil {
				<-b.done
			} else if err := l.await(ctx, b, n); err != nil {
				return nil, 0, err
			}
		}
		if i, ok := b.share(place, n); ok {
			return b.got, i, nil
		}
		if careful = careful || b.err != nil; b.err != nil && !errors.Is(b.err, errCrowded) {
			return nil, 0, b.err
		}
	}
}

// enter returns a caller's batch, which has no done if the stock could serve it.
func (l *Lane) enter(ctx context.Context, p *Policy, n int64, careful bool) (b *batch, place int64, err error) {
	if err := ctx.Err(); err != nil {
		return nil, 0, err
	}
	l.mu.Lock()
	l.follow(p)
	if l.closed {
		l.mu.Unlock()
		return nil, 0, ErrClosed
	}
	if l.withdraw(); l.stock.count() < n {
		b, place = l.join(ctx, n, careful)
		return b, place, nil
	}
	defer l.mu.Unlock()
	b = &batch{got: l.cut(n)}
	l.issued += n
	if l.publish(); !l.flying && l.pace.wantsMore(time.Now(), l.stock.count()) {
		l.flying = true
		go l.flyAll()
	}
	return b, 0, nil
}

// follow adopts a newer policy.
func (l *Lane) follow(p *Policy) {
	old := l.policy
	if old != nil && p.Version <= old.Version {
		return
	}
	l.policy = p
	if l.withdraw(); old != nil && (p.Generation != old.Generation || p.strict() != old.strict()) {
		l.stock, l.pace = nil, pace{}
		l.flushes++
	}
}

// cut takes n ordinals off the front of the stock.
func (l *Lane) cut(n int64) (front Stock) {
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
		l.issued += taken
	}
}

// publish offers the front of the stock as a block.
func (l *Lane) publish() {
	if len(l.stock) > 0 {
		front := l.stock[0]
		front.Count = min(front.Count, l.pace.publish(l.stock.count()))
		l.block.Store(newBlock(front, l.policy))
	}
}

// Block returns the block now on offer under policy p, or nil.
func (l *Lane) Block(p *Policy) *Block {
	if b := l.block.Load(); b != nil && b.policy == p {
		return b
	}
	return nil
}

// Seen returns the highest ordinal that the lane has had.
func (l *Lane) Seen() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.seen
}

// Resume has a new lane carry on from what an earlier one had seen.
func (l *Lane) Resume(seen int64) { l.seen = seen }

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
	issued := l.issued
	l.issued = 0
	return issued
}

// Close gives up the stock and refuses later callers. Unless forced, it leaves a
// lane open that is in use, so that a last Drain misses nothing.
func (l *Lane) Close(force bool) (closed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if force || !l.flying {
		l.withdraw()
		l.closed, l.stock = true, nil
	}
	return l.closed
}
