package witness

import (
	"context"
	"time"

	"github.com/idmint/idmint/internal/backend/pair"
	"github.com/idmint/idmint/store"
)

// State is what was found of a store and its witness.
type State struct {
	// Protected says that either side could lose data now, and no ID would repeat. That
	// holds for the nodes that have the witness.
	Protected bool `json:"protected"`
	// Reason says why IDs are not protected.
	Reason string `json:"reason,omitempty"`
	// Required says that nodes without the witness are refused.
	Required bool `json:"required"`
	// Levelled is when the two were last brought level.
	Levelled time.Time `json:"levelled,omitzero"`
	// Lost names the sequences of which the store was found to have lost data.
	Lost []string `json:"lost,omitempty"`
}

// Status compares a store with its witness, and changes nothing.
func Status(ctx context.Context, st, w store.Store) (State, error) {
	return run(ctx, st, w, func() (pair.Report, error) { return pair.Status(ctx, st, w) })
}

// Level pairs the two if they are not yet, and brings every counter and definition level.
// Nodes may be running. They do the same by themselves, so it is seldom needed.
func Level(ctx context.Context, st, w store.Store) (State, error) {
	return run(ctx, st, w, func() (pair.Report, error) { return pair.Level(ctx, st, w, false) })
}

// Require is [Level], and from then on nodes without the witness are refused, running
// ones too.
func Require(ctx context.Context, st, w store.Store) (State, error) {
	return run(ctx, st, w, func() (pair.Report, error) { return pair.Level(ctx, st, w, true) })
}

// Refill fills an empty store from its witness. If it is interrupted, the store serves no
// node until it has been run again. It refuses a witness that was not level, unless force
// is set: then skip past all that may have been issued, before any node starts.
func Refill(ctx context.Context, st, w store.Store, force bool) (State, error) {
	return run(ctx, st, w, func() (pair.Report, error) { return pair.Refill(ctx, st, w, force) })
}

// Drop gives up a store's witness, and running nodes go on without it. w is nil if the
// witness is gone. Drop refuses a store that is known to lack what only the witness has,
// unless force is set: then skip past all that may have been issued.
func Drop(ctx context.Context, st, w store.Store, force bool) error {
	if err := checkSingle(ctx, st, w); err != nil {
		return err
	}
	return pair.Drop(ctx, st, w, force)
}

func run(ctx context.Context, st, w store.Store, command func() (pair.Report, error)) (State, error) {
	if err := checkSingle(ctx, st, w); err != nil {
		return State{}, err
	}
	r, err := command()
	if err != nil {
		return State{}, err
	}
	s := State{Protected: r.Unprotected == "", Reason: r.Unprotected, Required: r.Required, Levelled: r.Levelled}
	for _, loss := range r.Losses {
		if loss.Side == string(pair.StoreSide) && loss.Sequence != "" {
			s.Lost = append(s.Lost, loss.Sequence)
		}
	}
	return s, nil
}
