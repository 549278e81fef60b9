package testserver

import (
	"os"
	"testing"
)

// Long skips a slow test unless IDMINT_LONG is set, as it is in CI.
func Long(tb testing.TB) {
	tb.Helper()
	if os.Getenv("IDMINT_LONG") == "" {
		tb.Skip("it is slow: set IDMINT_LONG=1")
	}
}
