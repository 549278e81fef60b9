package draw

import (
	"context"
	"sync/atomic"
)

// Traits is what a store can say of itself beyond the store contract.
type Traits struct {
	// Composite is set by a store that has its own way to draw.
	Composite Composite
	// Forgets says that the store can lose acknowledged writes in normal use.
	Forgets bool
}

type questionKey struct{}

// Ask returns a context to read a store's identity with, and a function that then gives
// the store's traits. The question travels in the context because that, unlike a method,
// passes through a wrapper that a user has put round the store.
func Ask(ctx context.Context) (asking context.Context, answer func() Traits) {
	said := new(atomic.Pointer[Traits])
	return context.WithValue(ctx, questionKey{}, said), func() Traits {
		said.CompareAndSwap(nil, &Traits{})
		return *said.Load()
	}
}

// Answer gives a store's traits, if the context of its Get asks for them. The first
// answer counts, so a store made of stores answers before it calls them.
func Answer(ctx context.Context, traits Traits) {
	if said, ok := ctx.Value(questionKey{}).(*atomic.Pointer[Traits]); ok {
		said.CompareAndSwap(nil, new(traits))
	}
}
