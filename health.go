package idmint

import (
	"context"
	"errors"
	"time"

	"github.com/idmint/idmint/store"
)

// Health is what a node can tell of its stores.
type Health struct {
	// Ready says that the node can issue: a store takes writes, or it has IDs in hand.
	Ready  bool          `json:"ready"`
	Stores []StoreHealth `json:"stores"`
	// Warnings name the settings that can lose acknowledged writes.
	Warnings []string `json:"warnings,omitempty"`
	// Protected says that a witness keeps IDs unique now, even if the store loses data.
	Protected bool `json:"protected"`
	// Unprotected says why not. It is empty on a node that has no witness.
	Unprotected string `json:"unprotected,omitempty"`
	// Losses are as from [Mint.Losses].
	Losses []Loss `json:"losses,omitempty"`
}

// Loss counts a node's alarms that the store or its witness had lost data of a sequence.
// Further signs within a minute count as the same alarm.
type Loss struct {
	// Side is "store" or "witness".
	Side string `json:"side"`
	// Sequence is empty if what was lost belongs to none, as the pairing of the two does.
	Sequence string `json:"sequence,omitempty"`
	Count    int64  `json:"count"`
	// At is when the last alarm was raised.
	At time.Time `json:"at"`
}

// StoreHealth is the state of one store.
type StoreHealth struct {
	// Name is the store's address, without credentials.
	Name string `json:"name"`
	// Role is "store", "witness", "fence", in a group "founder" or "member", or "beside"
	// for an old generator's database, which has no say in Ready.
	Role string `json:"role"`
	// ID, Step and Offset identify a member of a group and its stripe.
	ID     string `json:"id,omitempty"`
	Step   int64  `json:"step,omitempty"`
	Offset int64  `json:"offset,omitempty"`
	// Error says why the store cannot be used now. It is empty if it can.
	Error string `json:"error,omitempty"`
}

// Health asks the node's stores how they are.
func (m *Mint) Health(ctx context.Context) Health {
	var h Health
	unsafe := false
	beside := m.beside.Probe(ctx)
	for _, p := range m.backend.Parts(ctx) {
		s := StoreHealth{Name: p.Name, Role: p.Role, ID: p.ID, Step: p.Step, Offset: p.Offset}
		if p.Err != nil {
			s.Error = p.Err.Error()
		}
		if p.Role == "witness" {
			h.Protected, h.Unprotected, h.Losses = p.Unprotected == "", p.Unprotected, m.Losses()
		}
		h.Stores, h.Ready, unsafe = append(h.Stores, s), h.Ready || p.Serves, unsafe || errors.Is(p.Err, ErrUnsafeStore)
	}
	for i, err := range beside() {
		s := StoreHealth{Name: m.beside.Databases[i].Name, Role: "beside"}
		if err != nil {
			s.Error = err.Error()
		}
		h.Stores = append(h.Stores, s)
	}
	if h.Ready {
		h.Warnings = m.warnings(ctx)
	}
	h.Ready = !m.closed.Load() && (h.Ready || !unsafe && m.node.InHand())
	return h
}

// Losses returns the alarms that the node has raised since its witness was opened,
// without using the store. No ID repeated through any of those losses.
func (m *Mint) Losses() (losses []Loss) {
	if w := m.backend.Witnessed; w != nil {
		for _, loss := range w.Losses() {
			losses = append(losses, Loss(loss))
		}
	}
	return losses
}

func (m *Mint) warnings(ctx context.Context) []string {
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	return m.backend.Warnings(ctx)
}

// Metrics counts what has happened on a node since it was opened.
type Metrics struct {
	// Reservations is how often it asked its store for IDs or worker time.
	Reservations int64
	// ClockSteps is how often its clock went back.
	ClockSteps int64
	// WentBack is how often it found that a store had lost what it had granted.
	WentBack int64
}

// Metrics returns the node's counts, without using the store.
func (m *Mint) Metrics() Metrics {
	return Metrics{Reservations: m.node.Reservations.Load(), ClockSteps: m.clockSteps.Load(), WentBack: m.node.Losses.Load()}
}
