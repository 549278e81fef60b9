package client

import (
	"context"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/serve/wire"
)

// firstPage is how many sequences a list asks for at first, and at the least.
const firstPage = 100

// List yields the status of each sequence that the token covers, as
// [idmint.Mint.List] does.
func (c *Client) List(ctx context.Context, filter idmint.Filter) iter.Seq2[idmint.Status, error] {
	return func(yield func(idmint.Status, error) bool) {
		for after, size, more := filter.After, firstPage, true; more; {
			var page wire.List
			began := time.Now()
			err := c.do(ctx, request{
				method: http.MethodGet, path: "/v1/sequences", query: params("after", after, "match", filter.Match, "limit", strconv.Itoa(size)),
				read: into(&page, func() bool { return page.Sequences != nil && (page.Next == "" || page.Next > after) }),
			})
			if err != nil {
				yield(idmint.Status{}, err)
				return
			}
			size = nextPageSize(size, time.Since(began))
			for _, status := range page.Sequences {
				if !yield(status, nil) {
					return
				}
			}
			after, more = page.Next, page.Next != ""
		}
	}
}

// nextPageSize aims at the largest page that comes well within firstTimeout. A
// store reads a long stretch of definitions for each page, however small, so small
// pages are slow. But a large one from a distant store would look like a hung server.
func nextPageSize(size int, took time.Duration) int {
	fits := time.Duration(size) * (firstTimeout / 4) / max(took, 1)
	return int(min(max(fits, firstPage), wire.MaxPage))
}
