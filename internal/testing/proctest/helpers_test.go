package proctest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/idmint/idmint/internal/cli" // so that a change to the command ends a cached result
	"github.com/idmint/idmint/internal/testing/testserver"
)

// patience bounds every wait. Only a broken product uses it up.
const patience = 2 * time.Minute

// noon is a zone in which it is now about noon, so that no day ends in a test.
var noon = func() *time.Location {
	hours := 12 - time.Now().UTC().Hour()
	return time.FixedZone(fmt.Sprintf("%+03d:00", hours), hours*3600)
}()

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// user runs the command with a home folder of its own.
type user struct {
	*testing.T
	program string
	env     []string
}

func newUser(t *testing.T, env ...string) user {
	home := t.TempDir()
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "IDMINT_") })
	own := []string{"HOME=" + home, "XDG_CONFIG_HOME=" + filepath.Join(home, "config"), "AppData=" + home}
	return user{t, testserver.Command(t), slices.Concat(inherited, own, env)}
}

// on returns a user of one store.
func on(t *testing.T, url string) user { return newUser(t, "IDMINT_STORE="+url) }

func sqliteURL(t *testing.T) string { return "sqlite:" + filepath.Join(t.TempDir(), "idmint.db") }

// command splits line at its spaces, and adds more as they are.
func (u user) command(ctx context.Context, line string, more ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, u.program, append(strings.Fields(line), more...)...)
	cmd.Env = u.env
	return cmd
}

type result struct {
	stdout, stderr string
	status         int
}

func (u user) try(line string, more ...string) result {
	ctx, cancel := context.WithTimeout(u.Context(), patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := u.command(ctx, line, more...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(&stderr, err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// run returns the words that a command prints. It may be called from any goroutine.
func (u user) run(line string, more ...string) []string {
	u.Helper()
	r := u.try(line, more...)
	if r.status != 0 {
		u.Errorf("idmint %s: %s", line, r.stderr)
	}
	return strings.Fields(r.stdout)
}

// together starts processes at once, repeats the command in each for some rounds,
// and returns all that they printed.
func (u user) together(processes, rounds int, line string, more ...string) []string {
	printed := make([][]string, processes)
	var running sync.WaitGroup
	for i := range printed {
		running.Go(func() {
			for round := 0; round < rounds && !u.Failed(); round++ {
				printed[i] = append(printed[i], u.run(line, more...)...)
			}
		})
	}
	running.Wait()
	return slices.Concat(printed...)
}

// numbers reads IDs that are a prefix and a number.
func numbers(t *testing.T, prefix string, ids []string) []int64 {
	t.Helper()
	all := make([]int64, len(ids))
	for i, id := range ids {
		digits, found := strings.CutPrefix(id, prefix)
		n, err := strconv.ParseInt(digits, 10, 64)
		if !found || err != nil {
			t.Fatalf("got %q, want %q and a number", id, prefix)
		}
		all[i] = n
	}
	return all
}

// wantOneTo wants each number from 1 to n once.
func wantOneTo(t *testing.T, n int, got []int64) {
	t.Helper()
	if len(got) != n {
		t.Fatalf("got %d IDs, want %d", len(got), n)
	}
	slices.Sort(got)
	for i, number := range got {
		if number != int64(i+1) {
			t.Fatalf("got %d in place of %d", number, i+1)
		}
	}
}

func wantDistinct(t *testing.T, ids []int64) {
	t.Helper()
	slices.Sort(ids)
	for i := 1; i < len(ids); i++ {
		if ids[i] == ids[i-1] {
			t.Fatalf("%d was given twice", ids[i])
		}
	}
}
