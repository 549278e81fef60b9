package template

import "strings"

// Outline is the text that every ID of a template starts and ends with. Comparing two
// rules out most overlaps, at a small part of the cost of a walk.
type Outline struct{ prefix, suffix string }

// Outline returns the template's outline.
func (t *Template) Outline() (o Outline) {
	if first := &t.parts[0]; first.kind == literal {
		o.prefix = first.text
	}
	if last := &t.parts[len(t.parts)-1]; last.kind == literal {
		o.suffix = last.text
	}
	return o
}

// Meets is false only if the two templates print no text in common.
func (o *Outline) Meets(other *Outline) bool {
	return (strings.HasPrefix(o.prefix, other.prefix) || strings.HasPrefix(other.prefix, o.prefix)) &&
		(strings.HasSuffix(o.suffix, other.suffix) || strings.HasSuffix(other.suffix, o.suffix))
}
