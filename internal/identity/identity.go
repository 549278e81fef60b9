// Package identity is the record in which a store says what it is: its format,
// its random ID, and any mark that keeps nodes off it.
package identity

import (
	"context"

	"github.com/idmint/idmint/internal/chance"
	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/keys"
	"github.com/idmint/idmint/internal/record"
	"github.com/idmint/idmint/store"
)

// Format is the version of the stored format that this release writes.
const Format = 1

// Identity is the record at keys.Identity.
type Identity struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	// Filling marks a store that a move or a stripe command has not finished
	// with. It holds the ID of the store that it is filled from.
	Filling string `json:"filling,omitempty"`
	// MovedTo marks a store that was moved, with the ID of its successor.
	MovedTo string `json:"moved_to,omitempty"`
	// Stripe is set on a member of a group.
	Stripe *Stripe `json:"stripe,omitempty"`
}

// Stripe is a member's share of its group's number line: the ordinals Offset,
// Offset+Step, Offset+2×Step and so on.
type Stripe struct {
	Group  string `json:"group"`
	Step   int64  `json:"step"`
	Offset int64  `json:"offset"`
}

// New returns the identity of a store that had none.
func New() Identity { return Identity{Format: Format, ID: chance.Token(8)} }

// Load returns a store's identity, and gives it one if it has none. It refuses
// a newer format, and leaves marks to Usable.
func Load(ctx context.Context, st store.Store) (Identity, error) {
	id, err := record.Change(ctx, st, keys.Identity, func(id *Identity, found bool) error {
		if found {
			return record.Keep
		}
		*id = New()
		return nil
	})
	if err != nil {
		return id, err
	}
	return id, id.Readable(st)
}

// Readable refuses a store that a later release wrote.
func (id Identity) Readable(st store.Store) error {
	if id.Format > Format {
		return fault.Unsafe.New("%s is in format %d, newer than format %d which this idmint reads: upgrade idmint", st, id.Format, Format)
	}
	return nil
}

// Usable refuses a store that no node may issue from.
func (id Identity) Usable(st store.Store) error {
	switch {
	case id.MovedTo != "":
		return fault.Unsafe.New("%s was moved to the store with ID %s: use that store, or finish the move by running it again", st, id.MovedTo)
	case id.Filling != "":
		return fault.Unsafe.New("%s is still being filled from the store with ID %s: finish the move or stripe command by running it again", st, id.Filling)
	}
	return id.Readable(st)
}
