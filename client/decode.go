package client

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/serve/wire"
)

// Decode returns the ways to read an ID, as [idmint.Mint.Decode] does, among the
// sequences that the token covers. Undoing any hiding needs the role admin.
func (c *Client) Decode(ctx context.Context, id string) ([]idmint.Parts, error) {
	var found wire.Readings
	err := c.do(ctx, request{
		method: http.MethodGet, path: "/v1" + decodePath(id), read: into(&found, func() bool { return len(found) > 0 && found[0].Kind != "" }),
	})
	return found, err
}

// Decode takes apart one of the sequence's IDs. Undoing its hiding needs the role
// admin.
func (s *Sequence) Decode(ctx context.Context, id string) (idmint.Parts, error) {
	var parts idmint.Parts
	err := s.client.do(ctx, request{
		method: http.MethodGet, path: sequencePath(s.name) + decodePath(id), read: into(&parts, func() bool { return parts.Kind != "" }),
	})
	return parts, err
}

// decodePath also escapes dots, since an ID of dots would be a step in the path.
func decodePath(id string) string {
	return "/decode/" + strings.ReplaceAll(url.PathEscape(id), ".", "%2E")
}
