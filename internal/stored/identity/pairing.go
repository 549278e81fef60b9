package identity

import (
	"fmt"

	"github.com/idmint/idmint/internal/base/fault"
)

// Pairing says which witness a store has. The identities of both hold it.
type Pairing struct {
	// Number rises with each change, so that the later one wins after a restore.
	Number int64 `json:"number"`
	// Store and Witness are IDs. A store that a move filled has the ID of the old
	// store here, until it first meets the witness.
	Store   string `json:"store"`
	Witness string `json:"witness"`
	// Address names the witness for people, as the node that paired it did.
	Address string `json:"address,omitempty"`
	// Required refuses the nodes that lack the witness.
	Required bool `json:"required,omitempty"`
	// Dropped says that the store has given up this witness.
	Dropped bool `json:"dropped,omitempty"`
}

// IsWitness reports whether the store is, or ever was, another's witness.
func (id Identity) IsWitness() bool { return id.Pairing != nil && id.Pairing.Witness == id.ID }

// HasWitness reports whether the store is paired with a witness now.
func (id Identity) HasWitness() bool {
	return id.Pairing != nil && !id.IsWitness() && !id.Pairing.Dropped
}

// NotWitness refuses a witness that was given in the place of a store.
func (id Identity) NotWitness(st fmt.Stringer) error {
	if id.IsWitness() {
		return fault.Unsafe.New("%s is the witness of the store with ID %s, and never serves as a store: give that store, and this as its --witness", st, id.Pairing.Store)
	}
	return nil
}

// Unrequired returns the identity as it is for those who have the witness, or need none.
func (id Identity) Unrequired() Identity {
	if id.Pairing != nil {
		id.Pairing = new(*id.Pairing)
		id.Pairing.Required = false
	}
	return id
}

// pairingUsable is Usable's view of the pairing. A node that has the witness reads
// the identity through it, and so never sees Required.
func (id Identity) pairingUsable(st fmt.Stringer) error {
	switch {
	case id.HasWitness() && id.Filling == id.Pairing.Witness:
		return fault.Unsafe.New("%s is still being filled from its witness: finish that by running idmint witness --refill again", st)
	case id.HasWitness() && id.Pairing.Required && id.MovedTo == "":
		return fault.Unsafe.New("%s requires its witness, %s: give it with --witness or IDMINT_WITNESS, or in Go with witness.Open", st, id.Pairing.Address)
	}
	return id.NotWitness(st)
}
