package sim

import (
	"hash/fnv"
	"math/rand/v2"
	"sync"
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

// entropy stands in for crypto/rand. What it gives depends on the time, and not on all
// that was read before, so two goroutines cannot change each other's later luck.
type entropy struct {
	seed uint64

	mu   sync.Mutex
	at   int64
	read map[int]uint64 // how many reads of each length there were at that instant
}

func (e *entropy) Read(b []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if now := time.Now().UnixNano(); now != e.at {
		e.at, e.read = now, map[int]uint64{}
	}
	e.read[len(b)]++
	d := diceOf(e.seed<<32^uint64(len(b))<<16^e.read[len(b)], uint64(e.at))
	for i := range b {
		b[i] = byte(d.Uint32())
	}
	return len(b), nil
}

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }
