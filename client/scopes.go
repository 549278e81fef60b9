package client

import (
	"context"
	"iter"
	"net/http"
	"strconv"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/serve/wire"
)

// Scopes yields the sequence's scopes, as [idmint.Sequence.Scopes] does.
func (s *Sequence) Scopes(ctx context.Context, after string) iter.Seq2[idmint.ScopeStatus, error] {
	return func(yield func(idmint.ScopeStatus, error) bool) {
		for after, more := after, true; more; {
			var page wire.Scopes
			if err := s.client.do(ctx, request{
				method: http.MethodGet, path: sequencePath(s.name) + "/scopes",
				query: params("after", after, "date", s.date, "limit", strconv.Itoa(wire.MaxScopes)),
				read:  into(&page, func() bool { return page.Scopes != nil && (page.Next == "" || page.Next != after) }),
			}); err != nil {
				yield(idmint.ScopeStatus{}, err)
				return
			}
			for _, scope := range page.Scopes {
				if !yield(scope, nil) {
					return
				}
			}
			after, more = page.Next, page.Next != ""
		}
	}
}
