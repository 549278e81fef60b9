package idmint

import (
	"context"
	"errors"
	"slices"

	"github.com/idmint/idmint/internal/draw"
	"github.com/idmint/idmint/internal/identity"
	"github.com/idmint/idmint/internal/keys"
	"github.com/idmint/idmint/store"
)

// Health is what a node can tell of its stores.
type Health struct {
	// Ready says that the node can issue: a store answers, or it has IDs in hand.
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
	var parts []draw.Part
	if c, ok := m.store.(draw.Composite); ok {
		parts = c.Parts(ctx)
	} else {
		parts = []draw.Part{{Name: m.store.String(), Role: "store", Err: m.probe(ctx)}}
		if parts[0].Err == nil {
			parts[0].Err = identity.Probe(ctx, m.store)
		}
	}
	var h Health
	for _, p := range parts {
		s := StoreHealth{Name: p.Name, Role: p.Role, ID: p.ID, Step: p.Step, Offset: p.Offset}
		if p.Err != nil {
			s.Error = p.Err.Error()
		}
		h.Stores, h.Ready = append(h.Stores, s), h.Ready || p.Err == nil
	}
	if h.Ready {
		h.Warnings = m.warnings(ctx)
	} else {
		h.Ready = slices.ContainsFunc(m.series.all(), (*series).inHand)
	}
	h.Ready = h.Ready && !m.closed.Load() && !errors.Is(m.verdict.Load().err, ErrUnsafeStore)
	return h
}

// inHand reports whether the series can issue without the store.
func (se *series) inHand() bool {
	q := se.q
	switch {
	case q.rules.Load().err != nil:
		return false
	case q.flakes != nil:
		return q.flakes.Ready()
	case q.texts != nil:
		return true
	}
	return se.period == q.periodNow() && se.lane.Stocked()
}

func (m *Mint) warnings(ctx context.Context) []string {
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	return m.store.Warnings(ctx)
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
	return Metrics{Reservations: m.reservations.Load(), ClockSteps: m.clockSteps.Load(), WentBack: m.wentBack.Load()}
}

func (m *Mint) reportWentBack(name string) {
	m.wentBack.Add(1)
	if _, composite := m.store.(draw.Composite); composite && !m.striped {
		m.log.Warn("a store went back: behind a fence that costs only a gap, if it was Redis", "sequence", name, "store", m.store.String())
		return
	}
	m.log.Error("the store went back: this node does not repeat itself, but other nodes may repeat IDs", "sequence", name, "store", m.store.String())
}

// workerStore counts and confirms a snowflake's reservations.
type workerStore struct {
	store.Store
	q *sequence
}

func (w workerStore) Reserve(ctx context.Context, r store.Request) (store.Grant, error) {
	w.q.mint.reservations.Add(1)
	return draw.Confirmed(ctx, w.Store, r, keys.Definition(w.q.name), func(after draw.Reading) error {
		_, err := w.q.confirm(after)
		return err
	})
}
