package kind

import "github.com/idmint/idmint/internal/kind/period"

// features are what a spec can use that the release of format 1 would misread. Their
// names are stored, in a definition's requires.
var features = []struct {
	name, what string
	usedBy     func(*Shape) bool
}{
	{"templates", "this template", func(sh *Shape) bool { return sh.Template != nil && sh.Template.Extended() }},
	{"periods", "a week, a quarter or a fiscal year", func(sh *Shape) bool {
		return sh.Spec.YearStarts != "" || sh.Unit == period.Week || sh.Unit == period.Quarter
	}},
	{"serial-max", "a serial's max", func(sh *Shape) bool { return sh.Template != nil && sh.Spec.Max != 0 }},
	{"scopes", "a list of scopes", func(sh *Shape) bool { return sh.Spec.Scopes != "" }},
	{"shards", "shards", (*Shape).Sharded},
	{"gapless", "a gapless sequence", func(sh *Shape) bool { return sh.Spec.Gapless }},
	{"typeid", "the kind typeid", func(sh *Shape) bool { return sh.Spec.Kind == TypeID }},
}

// Features returns the name of every feature that a shape can require.
func Features() (names []string) {
	for _, f := range features {
		names = append(names, f.name)
	}
	return names
}

// Requires returns the names of the features that the shape uses, and the first in words.
func (sh *Shape) Requires() (names []string, what string) {
	for _, f := range features {
		if !f.usedBy(sh) {
			continue
		}
		if names = append(names, f.name); what == "" {
			what = f.what
		}
	}
	return names, what
}
