package proctest

import (
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/idmint/idmint/internal/testing/testserver"
	"github.com/idmint/idmint/store"
)

// serveHere starts a server that the test signals and waits for itself.
func serveHere(u user, flags string) (cmd *exec.Cmd, base string) {
	address, _ := testserver.Address(u.T)
	cmd, base = u.command(u.Context(), "serve --resp off "+flags+" --http", address), "http://"+address
	cmd.Stderr = new(strings.Builder)
	check(u.T, cmd.Start())
	eventually(u.T, "the server", func() bool {
		status, _ := get(u.Context(), base+"/healthz")
		return status == http.StatusOK
	})
	return cmd, base
}

func TestServerStopsWithinItsDrain(t *testing.T) {
	t.Parallel()
	const drain = 2 * time.Second
	redis := testserver.Redis(t)
	u := on(t, redis.Fresh(t))
	u.run("define n --kind counter")

	t.Run("and writes its counts", func(t *testing.T) {
		cmd, base := serveHere(u, "--drain 10s")
		get(t.Context(), base+"/v1/sequences/n/next?count=7")
		check(t, cmd.Process.Signal(syscall.SIGTERM))
		check(t, cmd.Wait())
		if stats := u.run("stats n --json"); !strings.Contains(stats[0], `"issued":7`) {
			t.Errorf("got %s", stats)
		}
	})
	t.Run("though the store hangs", func(t *testing.T) {
		cmd, base := serveHere(u, "--drain "+drain.String())
		get(t.Context(), base+"/v1/sequences/n/next")
		redis.Nodes[0].Pause()
		defer redis.Nodes[0].Resume()
		began := time.Now()
		check(t, cmd.Process.Signal(syscall.SIGTERM))
		check(t, cmd.Wait())
		// Waiting for one call to the store is the fault. The rest is for a busy machine.
		log := cmd.Stderr.(*strings.Builder).String()
		if took := time.Since(began); took >= store.Timeout || !strings.Contains(log, "the drain has ended") {
			t.Errorf("it took %v:\n%s", took, log)
		}
	})
}

// No code of ours can choose the status of a panic in any goroutine, or of a fatal
// error: the runtime does, as it does after SIGQUIT.
func TestSystemdRestartsACrashedServer(t *testing.T) {
	t.Parallel()
	cmd, _ := serveHere(newUser(t, "IDMINT_STORE="+sqliteURL(t), "GOTRACEBACK=single"), "")
	check(t, cmd.Process.Signal(syscall.SIGQUIT))
	if cmd.Wait() == nil {
		t.Fatal("a crash counts as a success")
	}
	unit, err := os.ReadFile("../../../deploy/idmint.service")
	check(t, err)
	setting := func(name string) (words []string) {
		for _, m := range regexp.MustCompile(`(?m)^`+name+`=(.*)$`).FindAllStringSubmatch(string(unit), -1) {
			words = append(words, strings.Fields(m[1])...)
		}
		return words
	}
	status := strconv.Itoa(cmd.ProcessState.ExitCode())
	if !slices.Equal(setting("Restart"), []string{"on-failure"}) ||
		slices.Contains(setting("(?:RestartPrevent|Success)ExitStatus"), status) {
		t.Errorf("the unit does not restart a server that ends with status %s", status)
	}
}
