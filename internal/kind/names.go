package kind

import (
	"unicode"

	"github.com/idmint/idmint/internal/fault"
)

// The limits on input, in bytes.
const (
	MaxName        = 128
	MaxScope       = 64
	maxDescription = 1024
)

// CheckName refuses what cannot name a sequence.
func CheckName(name string) error { return CheckWord("name", name, MaxName) }

// CheckScope refuses a scope that is unwanted or malformed, or missing if needed.
func (sh *Shape) CheckScope(name, scope string, needed bool) error {
	switch scoped := sh.Scoped(); {
	case scope == "" && scoped && needed:
		return fault.Invalid.In("scope", "sequence %q prints {scope}: give a scope, such as a shop's code", name)
	case scope == "":
		return nil
	case !scoped:
		return fault.Invalid.In("scope", "sequence %q has no {scope} in a template: leave the scope out", name)
	}
	return CheckWord("scope", scope, MaxScope)
}

// CheckWord refuses the text of a field unless it is spelled like a name.
func CheckWord(field, word string, limit int) error {
	if word == "" {
		return fault.Invalid.In(field, "the %s is empty: give one, such as \"order\"", field)
	}
	if len(word) > limit {
		return fault.Invalid.In(field, "the %s is %d bytes long: use at most %d", field, len(word), limit)
	}
	for i, r := range word {
		switch {
		case unicode.IsLetter(r), unicode.IsDigit(r):
		case r != '_' && r != '-' && r != '.' && r != ':' && !unicode.IsMark(r):
			return fault.Invalid.In(field, "the %s %q holds %q: use only letters, digits and _ - . :", field, word, r)
		case i == 0:
			return fault.Invalid.In(field, "the %s %q starts with %q: start it with a letter or a digit", field, word, r)
		}
	}
	return nil
}
