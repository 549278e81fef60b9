// Package template parses, renders and decodes the text of serial IDs.
//
// A template has at most one field of varying width, so every field has one
// possible place in an ID, and IDs that differ in a field differ as text.
package template

import (
	"slices"

	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/period"
)

// kind says what a part prints. The kinds from year to second have the values
// of their period units.
type kind int

const (
	literal kind = iota
	year
	month
	day
	hour
	minute
	second
	milli
	seq
	node
	random
	check
	scope
	kinds // how many there are
)

func (k kind) dated() bool { return year <= k && k <= milli }

// letters are the patterns that print each date kind.
var letters = [...]string{year: "yyyy", month: "MM", day: "dd", hour: "HH", minute: "mm", second: "ss", milli: "SSS"}

// part is a run of literal text, or one field.
type part struct {
	kind  kind
	text  string // the literal, or the field's name for messages
	width int    // in bytes; 0 if it varies
	at    int    // where it starts if the varying field is empty
	moves bool   // whether it follows the varying field
}

// Template is a parsed template. It is immutable.
type Template struct {
	parts []part
	holes []part // the fields besides {seq} that change within a second
	fixed int    // an ID's length without its varying field
	seq   part
}

func (t *Template) find(k kind) (part, bool) {
	if i := slices.IndexFunc(t.parts, func(p part) bool { return p.kind == k }); i >= 0 {
		return t.parts[i], true
	}
	return part{}, false
}

func (t *Template) has(k kind) bool {
	_, ok := t.find(k)
	return ok
}

// finest returns the finest unit that is printed along with all coarser ones.
func (t *Template) finest() period.Unit {
	unit := period.Never
	for unit < period.Second && t.has(kind(unit+1)) {
		unit++
	}
	return unit
}

// Reset returns unit if it was given, and otherwise the finest of year, month
// and day that is printed. It refuses a reset under which IDs could repeat.
func (t *Template) Reset(unit period.Unit, given bool) (period.Unit, error) {
	field := "reset"
	if !given {
		field, unit = "template", period.Day
		for unit > period.Never && !t.has(kind(unit)) {
			unit--
		}
	}
	if finest := t.finest(); finest < unit {
		return period.Never, fault.Invalid.In(field,
			"the counter restarts every %s but the template prints no %s, so IDs would repeat: add {%s}, or set reset to %s",
			unit, finest+1, letters[finest+1], finest)
	}
	return unit, nil
}

// Width returns the width of {seq}, or 0 if it is unpadded.
func (t *Template) Width() int { return t.seq.width }

// Scoped reports whether the template prints {scope}.
func (t *Template) Scoped() bool { return t.has(scope) }

// NodeWidth returns the width of {node}, or 0 if there is none.
func (t *Template) NodeWidth() int {
	p, _ := t.find(node)
	return p.width
}

// Dated reports whether the template prints any part of the date or time.
func (t *Template) Dated() bool {
	return slices.ContainsFunc(t.parts, func(p part) bool { return p.kind.dated() })
}

// Years returns the first and last year that the template can print.
func (t *Template) Years() (first, last int) {
	if slices.ContainsFunc(t.parts, func(p part) bool { return p.kind == year && p.width == 2 }) {
		return 2000, 2099
	}
	return 1, 9999
}
