// Package period maps instants to the calendar periods that have counters of
// their own, and reads the zones, dates and durations that people type.
//
// An instant is a count of Unix milliseconds. A wall time is an instant plus
// its zone's offset: what a clock on the wall shows, counted as if it were UTC.
// A period's key depends on the wall time alone, so an hour that daylight
// saving repeats keeps its counter.
package period

import (
	"strings"
	"time"

	"github.com/idmint/idmint/internal/fault"
)

// Unit is the length of a period. A greater Unit is a shorter period.
type Unit int

// The units. Never is one period that holds all time.
const (
	Never Unit = iota
	Year
	Month
	Day
	Hour
	Minute
	Second
)

var units = [...]struct{ name, adverb, keyLayout string }{
	Never:  {"never", "none", ""},
	Year:   {"year", "yearly", "2006"},
	Month:  {"month", "monthly", "2006:01"},
	Day:    {"day", "daily", "2006:01:02"},
	Hour:   {"hour", "hourly", "2006:01:02:15"},
	Minute: {"minute", "minutely", "2006:01:02:15:04"},
	Second: {"second", "secondly", "2006:01:02:15:04:05"},
}

// ParseUnit reads a unit's name, such as "day" or "Daily".
func ParseUnit(text string) (Unit, error) {
	word := strings.ToLower(strings.TrimSpace(text))
	for u, names := range units {
		if word == names.name || word == names.adverb {
			return Unit(u), nil
		}
	}
	return Never, fault.Invalid.In("reset", "reset %.40q is not a period: use never, year, month, day, hour, minute or second", text)
}

func (u Unit) String() string { return units[u].name }

// key names the period that holds a wall time.
func (u Unit) key(wall int64) string {
	return time.UnixMilli(wall).UTC().Format(units[u].keyLayout)
}

// around returns the wall times at which the period that holds wall starts and
// ends. Never has none.
func (u Unit) around(wall int64) (start, end int64) {
	t := time.UnixMilli(wall).UTC()
	switch u {
	case Year:
		t = time.Date(t.Year(), 1, 1, 0, 0, 0, 0, time.UTC)
		return t.UnixMilli(), t.AddDate(1, 0, 0).UnixMilli()
	case Month:
		t = time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC)
		return t.UnixMilli(), t.AddDate(0, 1, 0).UnixMilli()
	}
	length := [...]time.Duration{Day: day, Hour: time.Hour, Minute: time.Minute, Second: time.Second}[u]
	start = t.Truncate(length).UnixMilli()
	return start, start + length.Milliseconds()
}
