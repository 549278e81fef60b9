package idmint

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/idmint/idmint/internal/draw"
	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/keys"
	"github.com/idmint/idmint/internal/period"
	"github.com/idmint/idmint/internal/tally"
	"github.com/idmint/idmint/store"
)

// StatsQuery chooses the periods of [Sequence.Stats].
type StatsQuery struct {
	// By is Day, which is the default, Month or Year.
	By Period
	// From and To are the first and last dates counted, in the sequence's zone: a
	// day in any usual spelling that can be read only one way, a month, a year,
	// "today" or "yesterday". An empty one sets no bound.
	From, To string
}

// Stat is what a sequence did in one period.
type Stat struct {
	// Period is like "2026-12-25", "2026-12" or "2026".
	Period string `json:"period"`
	// Issued is how many IDs callers received. Other nodes report theirs every few
	// seconds and when they close, so it lacks only those of a node that crashed.
	Issued int64 `json:"issued"`
	// Reserved is the period's own counter, if it has one. That includes gaps and
	// what other programs took.
	Reserved *int64 `json:"reserved,omitempty"`
}

// keyLength is the length of a period's key.
var keyLength = map[period.Unit]int{period.Year: len("2026"), period.Month: len("2026:12"), period.Day: len("2026:12:25")}

// Stats returns the periods in which the sequence was used, oldest first. Without
// a scope it counts all scopes together.
func (s *Sequence) Stats(ctx context.Context, query StatsQuery) ([]Stat, error) {
	q, m := s.q, s.q.mint
	by, err := period.ParseUnit(string(cmp.Or(query.By, Day)))
	if err != nil || keyLength[by] == 0 {
		return nil, fault.Invalid.In("by", "statistics cannot be by %.40q: use day, month or year", query.By)
	}
	first, _, fromErr := q.dates("from", query.From)
	_, last, toErr := q.dates("to", query.To)
	if err := cmp.Or(s.checkScope(false), fromErr, toErr); err != nil {
		return nil, err
	}
	if last != "" && first > last {
		return nil, fault.Invalid.In("from", "the range is reversed, from %s to %s: swap the two dates", spellPeriod(first), spellPeriod(last))
	}
	if err := m.refusal(ctx); err != nil {
		return nil, err
	}
	m.series.collect(m)
	_ = m.book.Flush(ctx, keys.Tally(q.name, s.scope, "")) // a store that cannot be written can still be read
	days, err := tally.Days(ctx, m.store, q.name, s.scope, first, last)
	if err != nil {
		return nil, m.storeError(err)
	}
	rows, width := map[string]Stat{}, keyLength[by]
	for day, issued := range days {
		key := day[:min(width, len(day))]
		rows[key] = Stat{Issued: rows[key].Issued + issued}
	}
	if by == q.unit && q.scoped() == (s.scope != "") {
		inRange := func(key string) bool {
			return key >= first[:min(width, len(first))] && (last == "" || key <= last[:width])
		}
		if err := s.addReserved(ctx, rows, inRange); err != nil {
			return nil, m.storeError(err)
		}
	}
	stats := make([]Stat, 0, len(rows))
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		row := rows[key]
		row.Period = spellPeriod(key)
		stats = append(stats, row)
	}
	return stats, nil
}

// dates returns the first and the last day that a typed date covers.
func (q *sequence) dates(field, text string) (first, last string, err error) {
	today := period.At(period.Day, q.zone, q.mint.clock.Now())
	switch fold(text) {
	case "":
		return "", "", nil
	case "today":
		return today.Key, today.Key, nil
	case "yesterday":
		_, midnight, _, _ := period.Bounds(today.Key, q.zone)
		key := period.At(period.Day, q.zone, midnight-1).Key
		return key, key, nil
	}
	return period.ParseDates(field, text)
}

// addReserved adds each period's counter to rows.
func (s *Sequence) addReserved(ctx context.Context, rows map[string]Stat, inRange func(key string) bool) error {
	q, m := s.q, s.q.mint
	// A list finds the periods that only other programs wrote to, but under scopes
	// it would read every scope.
	if s.scope == "" {
		err := q.eachCounter(ctx, func(c store.Counter) error {
			if _, key, _ := keys.SplitCounter(c.Key); key != "" && inRange(key) {
				rows[key] = Stat{Issued: rows[key].Issued, Reserved: &c.Value}
			}
			return nil
		})
		if _, composite := m.store.(draw.Composite); err != nil || !composite {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		reserved, err := m.position(ctx, keys.Counter(q.name, key, s.scope), &q.rules.Load().definition)
		if err == nil {
			rows[key] = Stat{Issued: rows[key].Issued, Reserved: &reserved}
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}
