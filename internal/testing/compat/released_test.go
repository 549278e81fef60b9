package compat

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/idmint/idmint/internal/testing/testserver"
)

// releasedCommit is the last release that wrote format 1.
const releasedCommit = "b06642665d668e0f8d627fe95eccf007612f820c"

var errNoHistory = errors.New("the git history with the commit " + releasedCommit[:7])

// releasedSource unpacks that commit beside the test binary, where go test removes it.
var releasedSource = sync.OnceValues(func() (string, error) {
	data, err := exec.Command("git", "-C", root, "archive", "--format=zip", "-0", releasedCommit).Output()
	if err != nil {
		return "", fmt.Errorf("%w (%w)", errNoHistory, err)
	}
	files, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return "", err
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	dir := self + ".released"
	return dir, errors.Join(os.RemoveAll(dir), os.CopyFS(dir, files))
})

// buildReleased builds a main package, or one file, against the released source.
func buildReleased(name, source string) (string, error) {
	dir, err := releasedSource()
	if err != nil {
		return "", err
	}
	program := filepath.Join(dir, name+".exe") // which Windows needs, and others do not mind
	build := exec.Command("go", "build", "-buildvcs=false", "-o", program, source)
	build.Dir = dir
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", build, err, output)
	}
	return program, nil
}

var releasedCommand = sync.OnceValues(func() (string, error) { return buildReleased("idmint", "./cmd/idmint") })

// program is the path of an idmint command.
type program string

func released(t *testing.T) program {
	t.Helper()
	testserver.Long(t)
	path, err := releasedCommand()
	if errors.Is(err, errNoHistory) {
		testserver.Missing(t, err.Error(), "git, and use a full clone")
	}
	must(t, err)
	return program(path)
}

func present(t *testing.T) program { return program(testserver.Command(t)) }

// command runs the program on a site, with the words of line.
func (p program) command(s site, line string, more ...string) *exec.Cmd {
	cmd := exec.Command(string(p), append(strings.Fields(line), more...)...)
	for _, url := range s.urls {
		cmd.Args = append(cmd.Args, "--store", url)
	}
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "IDMINT_") })
	cmd.Env = append(cmd.Env, "IDMINT_FENCE="+s.fence)
	return cmd
}

// try returns the lines that the program prints, and what it says besides.
func (p program) try(s site, line string, more ...string) (lines []string, said string, err error) {
	var stderr strings.Builder
	cmd := p.command(s, line, more...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' }), stderr.String(), err
}

// run is try for a command that must succeed. Any goroutine may call it.
func (p program) run(t *testing.T, s site, line string, more ...string) []string {
	t.Helper()
	lines, said, err := p.try(s, line, more...)
	if err != nil {
		t.Errorf("%s %s: %v: %s", p, line, err, said)
	}
	return lines
}

// refuses checks that a command prints nothing, and fails for a reason.
func (p program) refuses(t *testing.T, s site, line, reason string) {
	t.Helper()
	if lines, said, err := p.try(s, line); err == nil || len(lines) > 0 || !strings.Contains(said, reason) {
		t.Errorf("%s %s gave %q and %q, want a refusal with %q", p, line, lines, said, reason)
	}
}
