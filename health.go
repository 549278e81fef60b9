package idmint

import (
	"context"
	"errors"

	"github.com/idmint/idmint/store"
)

// Health is what a node can tell of its stores.
type Health struct {
	// Ready says that the node can issue: a store takes writes, or it has IDs in hand.
	Ready  bool          `json:"ready"`
	Stores []StoreHealth `json:"stores"`
	// Warnings name the settings that can lose acknowledged writes.
	Warnings []string `json:"warnings,omitempty"`
}

// StoreHealth is the state of one store.
type StoreHealth struct {
	// Name is the store's address, without credentials.
	Name string `json:"name"`
	// Role is "store", "fence", or in a group "founder" or "member".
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
	for _, p := range m.backend.Parts(ctx) {
		s := StoreHealth{Name: p.Name, Role: p.Role, ID: p.ID, Step: p.Step, Offset: p.Offset}
		if p.Err != nil {
			s.Error = p.Err.Error()
		}
		h.Stores, h.Ready, unsafe = append(h.Stores, s), h.Ready || p.Serves, unsafe || errors.Is(p.Err, ErrUnsafeStore)
	}
	if h.Ready {
		h.Warnings = m.warnings(ctx)
	}
	h.Ready = !m.closed.Load() && (h.Ready || !unsafe && m.node.InHand())
	return h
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
