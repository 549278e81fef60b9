package client

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/idmint/idmint"
)

const (
	// maxAge is how long a block may be used after it arrived.
	maxAge = 5 * time.Second
	// growth is how much larger than the last a block may be.
	growth = 8
	// capacityShare is the part of a counter that one block may take, so that a few
	// unused ones cannot spend it.
	capacityShare = 64
	// sealed is a cursor beyond the end of any block, with room for late additions.
	sealed = math.MaxInt64 / 2
)

// block is the IDs of one fetch: ids for the numeric kinds, and otherwise texts.
type block struct {
	ids    []idmint.ID
	texts  []string
	count  int64
	half   int64 // the index whose taker starts the next fetch
	expiry *time.Timer
	_      [64]byte // keeps the fields above off the cache line that callers fight for
	cursor atomic.Int64
	_      [56]byte
}

func (b *block) text(i int64) string {
	if b.ids != nil {
		return b.ids[i].String()
	}
	return b.texts[i]
}

// buffer holds the IDs of one sequence and scope. Callers take from the front
// block with one atomic add, while the spare one is fetched.
type buffer struct {
	front  atomic.Pointer[block]
	source *Sequence

	mu     sync.Mutex
	spare  *block
	flight *flight
	closed bool

	size    int64     // of the last fetch
	asked   time.Time // when that began
	taken   int64     // from the blocks that are gone
	counted int64     // how many had been taken when it began
}

// flight is a fetch under way.
type flight struct {
	done chan struct{}
	err  error
}

func (b *buffer) take(front *block) (i int64, ok bool) {
	if i = front.cursor.Add(1) - 1; i == front.half {
		b.prefetch()
	}
	return i, i < front.count
}

func (b *buffer) prefetch() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.closed && b.spare == nil && b.flight == nil {
		b.fetch()
	}
}

// refill replaces a front block that is spent, or nil. It returns the fetch to wait
// for, if there is no other block.
func (b *buffer) refill(spent *block) (wait *flight, open bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed || b.front.Load() != spent {
		return nil, !b.closed
	}
	if b.discard(spent); b.front.Load() != nil {
		return nil, true
	}
	if b.flight == nil {
		b.fetch()
	}
	return b.flight, true
}

// discard ends a block if the buffer still has it, and moves the spare one up.
func (b *buffer) discard(old *block) {
	switch old {
	case nil:
		return
	case b.front.Load():
		b.front.Store(b.spare)
	case b.spare:
	default:
		return
	}
	b.spare = nil
	old.expiry.Stop()
	b.taken += min(old.cursor.Swap(sealed), old.count)
}

// resize chooses the size of the next block: what callers would use in half its
// life, at their rate since the last fetch. There may be many scopes, so each
// starts with a single ID.
func (b *buffer) resize() int64 {
	taken, now := b.taken, time.Now()
	if front := b.front.Load(); front != nil {
		taken += min(front.cursor.Load(), front.count)
	}
	size := int64(b.source.bufferLimit())
	if b.size > 0 {
		demand := float64(taken-b.counted) * float64(maxAge/2) / float64(max(now.Sub(b.asked), 1))
		size = min(size, int64(min(demand, float64(growth*b.size))))
	} else if b.source.scope != "" {
		size = 1
	}
	b.size, b.asked, b.counted = max(size, 1), now, taken
	return b.size
}

func (b *buffer) fetch() {
	f, fresh := &flight{done: make(chan struct{})}, &block{count: b.resize(), half: -1}
	if b.flight = f; fresh.count > 1 {
		fresh.half = fresh.count / 2
	}
	go func() {
		defer close(f.done)
		if s := b.source; s.kind.Numeric() {
			fresh.ids = make([]idmint.ID, fresh.count)
			f.err = fetch(s.client.life, s, fresh.ids, parseID)
		} else {
			fresh.texts = make([]string, fresh.count)
			f.err = fetch(s.client.life, s, fresh.texts, parseText)
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.flight = nil; f.err == nil && !b.closed {
			b.add(fresh)
		}
	}()
}

func (b *buffer) add(fresh *block) {
	fresh.expiry = time.AfterFunc(maxAge, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.discard(fresh)
	})
	if !b.front.CompareAndSwap(nil, fresh) {
		b.spare = fresh
	}
}

func (b *buffer) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.discard(b.spare)
	b.discard(b.front.Load())
}

func (b *buffer) isClosed() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.closed
}
