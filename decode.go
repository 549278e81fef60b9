package idmint

import (
	"context"
	"time"

	"github.com/idmint/idmint/internal/kind"
)

// Parts is what an ID says. A part that the ID does not have is zero or nil.
// That an ID decodes does not mean that it was issued.
type Parts struct {
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	// Time is in UTC, and as fine as the ID shows it.
	Time time.Time `json:"time,omitzero"`
	// Layout is the fields of a stamp or snowflake, from the high bits down.
	Layout string `json:"layout,omitempty"`

	// Period and Scope name the counter that the ID came from.
	Period string `json:"period,omitempty"`
	Scope  string `json:"scope,omitempty"`
	// Counter is that counter's value, with any hiding undone.
	Counter *int64 `json:"counter,omitempty,string"`
	// Random is a serial's {rand} digits.
	Random string `json:"random,omitempty"`

	// These are a snowflake's fields, by the names in its layout. Node is also a
	// serial's {node}.
	Datacenter *int64 `json:"datacenter,omitempty"`
	Worker     *int64 `json:"worker,omitempty"`
	Process    *int64 `json:"process,omitempty"`
	Shard      *int64 `json:"shard,omitempty"`
	Machine    *int64 `json:"machine,omitempty"`
	Node       *int64 `json:"node,omitempty"`
	Sequence   *int64 `json:"sequence,omitempty"`
}

// Decode takes apart an ID from any system, with no store. A UUID or a ULID is
// known by its shape and needs an empty spec. A snowflake needs at least a Layout,
// and any other ID its whole spec; a hidden one needs [Sequence.Decode].
func Decode(id string, spec Spec) (Parts, error) {
	parts, err := kind.Decode(id, kind.Spec(spec), time.Now())
	return Parts(parts), err
}

// Decode takes apart one of the sequence's IDs, and undoes any hiding. It does not
// use the store.
func (s *Sequence) Decode(_ context.Context, id string) (Parts, error) {
	parts, err := s.definition().Shape.Decode(id, s.definition().Name)
	return Parts(parts), err
}
