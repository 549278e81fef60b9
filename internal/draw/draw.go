// Package draw gets the ordinals behind IDs from a store, whether that is one
// server or a store made of stores.
package draw

import (
	"context"
	"errors"

	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/store"
)

// Request asks for ordinals. Key, N, Min and Limit are as in store.Request.
type Request struct {
	Key           string
	N, Min, Limit int64
	// Floor is an ordinal that all those drawn must exceed. It is at least Seen.
	Floor int64
	// Seen is the highest ordinal that this node has had from the counter, or 0.
	// A counter below it went back.
	Seen int64
	// Lazy says that the counter comes into being at its first use, because it
	// belongs to a period or a scope. Any other was created with its definition.
	Lazy bool
	// Strict says that the ordinals are for callers who are waiting, in strict
	// order. Only these may come from a fence's window.
	Strict bool
	// Generation counts the sequence's raises. A window from an earlier
	// generation must not serve the request.
	Generation int64
	// Confirm, if set, is called after each reservation with the store that made
	// it, and before any of it is used or shared; its error voids the grant. odd
	// says that the counter was new, missing or below Seen.
	Confirm func(ctx context.Context, st store.Store, odd bool) error
}

// Range is Count ordinals: First, First+Step and so on. Count is less than the
// request's N only if no more can be had now, and 0 if not even Min are left.
type Range struct {
	First, Step, Count int64
	// WentBack says that a store had lost numbers that it had granted.
	WentBack bool
}

// At returns the ordinal at index i.
func (r Range) At(i int64) int64 { return r.First + i*r.Step }

// Composite is a store made of stores. Its Store methods act on the durable
// truth, and Draw is the way that IDs take.
type Composite interface {
	store.Store
	Draw(ctx context.Context, r Request) (Range, error)
	// Position returns the highest ordinal handed out for r.Key, changing
	// nothing, or store.ErrNotFound. It reads Key, Strict and Generation.
	Position(ctx context.Context, r Request) (int64, error)
	// Parts probes the stores that it is made of, each for a bounded time.
	Parts(ctx context.Context) []Part
	// Ledgers returns the stores that can hold tallies, those thought healthy
	// first. A tally is the sum over all of them.
	Ledgers() []store.Store
}

// Part is one store inside a Composite.
type Part struct {
	// Name is the store's String, and ID its identity's, if known.
	Name, ID string
	// Role is "store", "fence", "founder" or "member".
	Role string
	// Step and Offset are a member's stripe.
	Step, Offset int64
	// Err says why the store cannot be used now.
	Err error
}

// From draws ordinals from any store.
func From(ctx context.Context, st store.Store, r Request) (Range, error) {
	if c, ok := st.(Composite); ok {
		return c.Draw(ctx, r)
	}
	g, err := Reserve(ctx, st, r)
	return Range{First: g.From + 1, Step: 1, Count: g.To - g.From, WentBack: g.Was < r.Seen}, err
}

// Reserve makes and confirms one reservation on a store that is not composite.
func Reserve(ctx context.Context, st store.Store, r Request) (store.Grant, error) {
	g, err := st.Reserve(ctx, store.Request{
		Key: r.Key, N: r.N, Min: r.Min, Floor: r.Floor, Limit: r.Limit, Create: r.Lazy && r.Seen == 0,
	})
	missing := errors.Is(err, store.ErrNotFound)
	if err != nil && !missing {
		return store.Grant{}, err
	}
	if r.Confirm != nil {
		if err := r.Confirm(ctx, st, missing || g.Was == 0 || g.Was < r.Seen); err != nil {
			return store.Grant{}, err
		}
	}
	if missing {
		return store.Grant{}, fault.Unsafe.New("%s has lost the counter %q, and starting it again would repeat IDs: "+
			"restore the store, or raise the sequence past all that it has issued", st, r.Key)
	}
	return g, nil
}
