package faulttest

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/cli/storeurl"
	"github.com/idmint/idmint/store"
)

// patience bounds every wait. Only a broken product uses it up.
const patience = 90 * time.Second

func TestMain(m *testing.M) {
	logging.Disable()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// retry polls until step succeeds.
func retry(t *testing.T, what string, step func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := step(); err != nil; err = step() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s: %v", what, err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	retry(t, what, func() error {
		if !done() {
			return os.ErrDeadlineExceeded
		}
		return nil
	})
}

func sqliteURL(t *testing.T) string { return "sqlite:" + filepath.Join(t.TempDir(), "idmint.db") }

func openStore(t *testing.T, url string) store.Store {
	t.Helper()
	st, err := storeurl.Open(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { st.Close() })
	return st
}

func openMint(t *testing.T, st store.Store, opts ...idmint.Option) *idmint.Mint {
	t.Helper()
	mint, err := idmint.Open(t.Context(), st, opts...)
	check(t, err)
	t.Cleanup(func() { mint.Close() })
	return mint
}

func define(t *testing.T, mint *idmint.Mint, name string, spec idmint.Spec) *idmint.Sequence {
	t.Helper()
	seq, err := mint.Define(t.Context(), name, spec)
	check(t, err)
	return seq
}

// noon is an offset in which it is now about noon, so that no day ends in a test.
var (
	noonHours = 12 - time.Now().UTC().Hour()
	noon      = fmt.Sprintf("%+03d:00", noonHours)
)
