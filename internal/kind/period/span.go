package period

import (
	"math"
	"time"
)

const (
	day = 24 * time.Hour
	// reach exceeds every offset, and the gap between any two, in milliseconds.
	reach = int64(2 * day / time.Millisecond)
)

// Span is a stretch of instants over which a period's key and the zone's offset
// both stay the same. Around a change of offset it is shorter than the period.
type Span struct {
	// Key names the period: see [Unit.Key].
	Key string
	// From is the first instant, and To the one after the last.
	From, To int64
	// Offset, added to an instant, gives its wall time.
	Offset int64
}

// Contains reports whether the instant ms lies in s.
func (s Span) Contains(ms int64) bool { return s.From <= ms && ms < s.To }

// At returns the span that holds the instant ms.
func At(unit Unit, zone *time.Location, ms int64) Span {
	offset, to := offsetAt(zone, ms)
	s := Span{From: math.MinInt64, To: to, Offset: offset}
	if unit != Never {
		start, end := unit.Around(ms + offset)
		s.Key, s.From, s.To = unit.Key(start), start-offset, min(to, end-offset)
	}
	if start, _ := time.UnixMilli(ms).In(zone).ZoneBounds(); !start.IsZero() {
		// ZoneBounds can date a zone's latest rule from before it was adopted,
		// so its start is confirmed by walking forward.
		for at := max(s.From, start.UnixMilli()); at <= ms; _, at = offsetAt(zone, at) {
			s.From = at
		}
	}
	return s
}

// Bounds returns a key's unit, the earliest instant that shows the key, and the
// end of the latest. It reports false if the key is malformed, or if the zone's
// clocks skip the whole period.
func Bounds(key string, zone *time.Location) (unit Unit, from, to int64, ok bool) {
	if key == "" {
		return Never, math.MinInt64, math.MaxInt64, true
	}
	unit, wall, ok := parseKey(key)
	if !ok {
		return Never, 0, 0, false
	}
	start, end := unit.Around(wall)
	from, to = math.MaxInt64, math.MinInt64
	for at := start - reach; at < end+reach; {
		offset, next := offsetAt(zone, at)
		if lo, hi := max(at, start-offset), min(next, end-offset); lo < hi {
			from, to = min(from, lo), hi
		}
		at = next
	}
	if from >= to {
		return Never, 0, 0, false
	}
	return unit, from, to, true
}

// Reaches returns the first instant at which the zone's clocks show a wall time, or skip it.
func Reaches(zone *time.Location, wall int64) int64 {
	for at := wall - reach; ; {
		offset, next := offsetAt(zone, at)
		if wall-offset < next {
			return max(at, wall-offset)
		}
		at = next
	}
}

// Latest returns the greatest key shown at any instant up to ms. It differs
// from At's only after the clocks were turned back.
func Latest(unit Unit, zone *time.Location, ms int64) string {
	wall := int64(math.MinInt64)
	for at := ms - reach; at <= ms; {
		offset, next := offsetAt(zone, at)
		wall = max(wall, min(next-1, ms)+offset)
		at = next
	}
	return unit.Key(wall)
}

// offsetAt returns the zone's offset at ms, and a later instant until which it holds.
func offsetAt(zone *time.Location, ms int64) (offset, until int64) {
	t := time.UnixMilli(ms).In(zone)
	_, seconds := t.Zone()
	_, end := t.ZoneBounds()
	switch {
	case end.IsZero():
		until = math.MaxInt64
	case end.After(t):
		until = end.UnixMilli()
	default:
		// ZoneBounds ends a leap year a day early in zones that follow a rule.
		_, until = Day.Around(ms)
	}
	return int64(seconds) * 1000, until
}
