package idmint

import (
	"unicode"

	"github.com/idmint/idmint/internal/fault"
)

// The limits on input, in bytes.
const (
	maxName        = 128
	maxScope       = 64
	maxKey         = 255
	maxDescription = 1024
)

// CheckName returns ErrInvalid unless name can name a sequence: at most 128
// bytes of letters in any script, digits and _ - . : that start with a letter or
// a digit. Letter case matters.
func CheckName(name string) error { return checkWord("name", name, maxName) }

func checkWord(field, word string, limit int) error {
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
