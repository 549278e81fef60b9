package batch

import (
	"math"
	"sync/atomic"

	"github.com/idmint/idmint/internal/draw"
)

// sealed is a cursor beyond the end of any block, with room for late additions.
const sealed = math.MaxInt64 / 2

// Block is the front of a batcher's numbers in hand, from which callers take ordinals with
// one atomic add. A block that its batcher has withdrawn is simply empty, so it is
// safe to hold on to one.
//
// Every add to the cursor returns a different index, so no two callers get the same
// ordinal. To withdraw the block, the batcher swaps the cursor for a value far past the
// end. An add before that swap is counted in the old value, so its ordinal is never
// offered again; an add after it is past the end, and gets nothing.
type Block struct {
	numbers draw.Range
	policy  *Policy
	// An index from 1 to the count shows as base + index×step.
	base, step int64
	_          [80]byte // keeps the fields above off the cache line that callers fight for
	cursor     cursor
	_          [120]byte
}

func newBlock(numbers draw.Range, p *Policy) *Block {
	return &Block{numbers: numbers, policy: p, base: p.Base + numbers.At(-1)*p.Step, step: numbers.Step * p.Step}
}

// Take returns the block's next ordinal, if it has one.
func (b *Block) Take() (ordinal int64, ok bool) {
	i := b.cursor.Add(1) - 1
	return b.numbers.At(i), i < b.numbers.Count
}

// TakeShown is Take for the value that the policy shows the ordinal as.
func (b *Block) TakeShown() (value int64, ok bool) {
	base, step, count := b.base, b.step, b.numbers.Count
	i := b.cursor.Add(1)
	return base + i*step, i <= count
}

// seal empties the block and returns how many ordinals were taken from it.
func (b *Block) seal() int64 { return min(b.cursor.Swap(sealed), b.numbers.Count) }

// cursor shares out the indexes below some count.
type cursor struct{ atomic.Int64 }

// claim takes the next n indexes, or none.
func (c *cursor) claim(n, count int64) (first int64, ok bool) {
	for {
		if first = c.Load(); n > count-first {
			return 0, false
		}
		if c.CompareAndSwap(first, first+n) {
			return first, true
		}
	}
}
