package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/serve/wire"
)

// Ref returns a gapless sequence with a reference, as [idmint.Sequence.Ref] does. Its calls
// bypass any buffer, and one whose reply is lost is sent again at no cost.
func (s *Sequence) Ref(ref string) *Sequence {
	return s.with(func(c *call) { c.ref = &ref })
}

// FindRef returns the entry of a reference, as [idmint.Sequence.FindRef] does.
func (s *Sequence) FindRef(ctx context.Context, ref string) (idmint.Entry, error) {
	return s.entry(ctx, request{method: http.MethodGet, path: "/entry", query: url.Values{"ref": {ref}}})
}

// FindID returns the entry of an ID, as [idmint.Sequence.FindID] does.
func (s *Sequence) FindID(ctx context.Context, id string) (idmint.Entry, error) {
	return s.entry(ctx, request{method: http.MethodGet, path: "/entry", query: url.Values{"id": {id}}})
}

// Void marks an ID as void, as [idmint.Sequence.Void] does. It needs the role admin.
func (s *Sequence) Void(ctx context.Context, id, reason string) (idmint.Entry, error) {
	return s.entry(ctx, request{method: http.MethodPost, path: "/void", body: wire.Void{ID: wire.Text(id), Reason: reason}})
}

func (s *Sequence) entry(ctx context.Context, r request) (e idmint.Entry, _ error) {
	r.path, r.read = sequencePath(s.name)+r.path, into(&e, func() bool { return e.Status != "" })
	err := s.client.do(ctx, r)
	return e, err
}

// Audit yields every number of a gapless sequence, as [idmint.Sequence.Audit] does. Bytes
// of a reference that are not UTF-8 come as U+FFFD.
func (s *Sequence) Audit(ctx context.Context, query idmint.AuditQuery) iter.Seq2[idmint.Entry, error] {
	return func(yield func(idmint.Entry, error) bool) {
		for after, size, more := query.After, firstPage, true; more; {
			var page wire.Audit
			began := time.Now()
			err := s.client.do(ctx, request{
				method: http.MethodGet, path: sequencePath(s.name) + "/audit",
				query: params("scope", s.scope, "date", s.date, "period", query.Period, "after", after, "limit", strconv.Itoa(size)),
				read:  into(&page, func() bool { return page.Entries != nil && (page.Next == "" || page.Next != after) }),
			})
			if err != nil {
				yield(idmint.Entry{}, err)
				return
			}
			size = nextPageSize(size, time.Since(began))
			for _, e := range page.Entries {
				if !yield(e, nil) {
					return
				}
			}
			after, more = page.Next, page.Next != ""
		}
	}
}
