package sim

import (
	"hash/fnv"
	"math/rand/v2"
	"time"
)

// dice belong to one actor, so that no actor's choices depend on when another's
// goroutine runs.
type dice struct{ *rand.Rand }

func newDice(seed uint64, names ...string) dice { return diceOf(seed, hash(names...)) }

func diceOf(a, b uint64) dice { return dice{rand.New(rand.NewPCG(a, b))} }

func hash(names ...string) uint64 {
	h := fnv.New64a()
	for _, name := range names {
		h.Write([]byte(name))
		h.Write([]byte{0})
	}
	return h.Sum64()
}

func (d dice) chance(p float64) bool { return d.Float64() < p }

// upTo is never zero, and so fine that two actors all but never wake together.
func (d dice) upTo(most time.Duration) time.Duration { return 1 + time.Duration(d.Int64N(int64(most))) }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }
