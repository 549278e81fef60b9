package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/serve/wire"
)

// Replace gives a sequence another shape, as [idmint.Mint.Replace] does. It needs the role
// admin. If a reply is lost, the next try says that the sequence is unchanged.
func (c *Client) Replace(ctx context.Context, name string, spec idmint.Spec) (idmint.Status, error) {
	defer c.dropBuffersOf(name)
	status, err := c.status(ctx, name, request{method: http.MethodPost, path: "/replace", body: spec})
	if err == nil {
		c.adopt(status)
	}
	return status, err
}

// PreviewReplace returns what [Client.Replace] would, and changes nothing. It needs the
// role admin.
func (c *Client) PreviewReplace(ctx context.Context, name string, spec idmint.Spec) (idmint.Status, error) {
	return c.status(ctx, name, request{method: http.MethodPost, path: "/replace", query: params("dry_run", "true"), body: spec})
}

// Overlaps returns other sequences that can print the same IDs as a serial with this spec,
// as [idmint.Mint.Overlaps] does, among those that the token covers.
func (c *Client) Overlaps(ctx context.Context, name string, spec idmint.Spec) ([]idmint.Overlap, error) {
	if err := idmint.CheckName(name); err != nil {
		return nil, err
	}
	var found wire.Overlaps
	err := c.do(ctx, request{
		method: http.MethodPost, path: sequencePath(name) + "/overlaps", body: spec,
		read: into(&found, func() bool { return found.Overlaps != nil }),
	})
	return found.Overlaps, err
}

// Export yields each definition that the token covers, as [idmint.Mint.Export] does.
func (c *Client) Export(ctx context.Context, after string) iter.Seq2[idmint.Definition, error] {
	return func(yield func(idmint.Definition, error) bool) {
		for after, more := after, true; more; {
			var page wire.Definitions
			err := c.do(ctx, request{
				method: http.MethodGet, path: "/v1/definitions", query: params("after", after),
				read: into(&page, func() bool { return page.Definitions != nil && (page.Next == "" || page.Next > after) }),
			})
			if err != nil {
				yield(idmint.Definition{}, err)
				return
			}
			for _, d := range page.Definitions {
				if !yield(d, nil) {
					return
				}
			}
			after, more = page.Next, page.Next != ""
		}
	}
}
