package testserver

import (
	"os"
	"path"
	"slices"
	"testing"
)

// long says that the slow tests are wanted, as they are in CI.
var long = os.Getenv("IDMINT_LONG") != ""

// Long skips a slow test unless IDMINT_LONG is set.
func Long(tb testing.TB) {
	tb.Helper()
	if !long {
		tb.Skip("it is slow: set IDMINT_LONG=1")
	}
}

// LongUnless is Long for every subtest but those with the names given.
func LongUnless(tb testing.TB, quick ...string) {
	tb.Helper()
	if !slices.Contains(quick, path.Base(tb.Name())) {
		Long(tb)
	}
}

// Size returns how much work a test does: little, unless IDMINT_LONG is set.
func Size[T ~int | ~int64 | ~uint64](little, much T) T {
	if long {
		return much
	}
	return little
}
