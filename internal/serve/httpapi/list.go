package httpapi

import (
	"context"
	"iter"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/serve/auth"
	"github.com/idmint/idmint/internal/serve/wire"
)

const defaultPage = 100

func (a *API) list(c call) error {
	limit, err := c.number("limit", defaultPage, wire.MaxPage)
	if err != nil {
		return err
	}
	return a.reports.With(c.ctx, reportBytes, func() error {
		if c.query.Has("sort") || c.query.Has("attention") {
			return a.listSorted(c, limit)
		}
		page := wire.List{Sequences: []idmint.Status{}}
		for status, err := range a.visible(c.ctx, c.grant, idmint.Filter{After: c.query.Get("after"), Match: c.query.Get("match")}) {
			if err != nil {
				return err
			}
			if len(page.Sequences) == limit {
				page.Next = page.Sequences[limit-1].Name
				break
			}
			page.Sequences = append(page.Sequences, status)
		}
		return c.reply(http.StatusOK, page)
	})
}

// visible lists the sequences that a token covers. Each status costs the store
// several reads, so it leaps over the stretches of names that no pattern reaches.
func (a *API) visible(ctx context.Context, grant *auth.Grant, filter idmint.Filter) iter.Seq2[idmint.Status, error] {
	return func(yield func(idmint.Status, error) bool) {
		for leapt := true; leapt; {
			leapt = false
			for status, err := range a.Mint.List(ctx, filter) {
				if err != nil || grant.Covers(status.Name) {
					if !yield(status, err) {
						return
					}
				} else if filter.After, leapt = resume(grant.Patterns, status.Name); !leapt {
					return
				} else if leapt = filter.After != status.Name; leapt {
					break
				}
			}
		}
	}
}

// resume returns where to list on after name without missing a match, or false if
// no later name can match.
func resume(patterns []string, name string) (after string, ok bool) {
	for _, pattern := range patterns {
		prefix, _, _ := strings.Cut(pattern, "*")
		if prefix < name && !strings.HasPrefix(name, prefix) {
			continue
		}
		if before := max(shortlyBefore(prefix), name); !ok || before < after {
			after, ok = before, true
		}
	}
	return after, ok
}

// shortlyBefore returns a name that sorts before prefix, or "".
func shortlyBefore(prefix string) string {
	last, size := utf8.DecodeLastRuneInString(prefix)
	stem := prefix[:len(prefix)-size]
	for r := min(last, 'z'+1) - 1; r >= '-' && size > 0; r-- {
		if before := stem + string(r); idmint.CheckName(before) == nil {
			return before
		}
	}
	return stem
}
