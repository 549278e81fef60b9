package idmint

import (
	"context"
	"iter"
)

// ScopeStatus is the state of one scope's current counter.
type ScopeStatus struct {
	Usage
	// Twin is another scope that differs only in letter case, if there is one. The IDs
	// of the two collide in a column that ignores case.
	Twin string `json:"twin,omitempty"`
}

// Scopes yields each scope that the spec lists or that has had a counter, in the order
// of their lower case, starting with the one that follows after. An error ends the list.
func (s *Sequence) Scopes(ctx context.Context, after string) iter.Seq2[ScopeStatus, error] {
	return func(yield func(ScopeStatus, error) bool) {
		d, call, err := s.read(ctx)
		if err != nil {
			yield(ScopeStatus{}, err)
			return
		}
		for scope, err := range s.mint.stats.Scopes(ctx, d, s.mint.period(d, call), after) {
			if !yield(ScopeStatus{Usage(scope.Usage), scope.Twin}, err) {
				return
			}
		}
	}
}
