package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

// Command returns the path of the idmint command, which it builds once for each
// test binary. The file lies beside that binary, so go test removes it.
//
// go test cannot see what the build reads. A test that calls Command imports
// internal/cli, or a cached result would outlive a change to the command.
func Command(tb testing.TB) string {
	tb.Helper()
	path, err := buildCommand()
	must(tb, err)
	return path
}

var buildCommand = sync.OnceValues(func() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	path := filepath.Join(self+".command", "idmint")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "github.com/idmint/idmint/cmd/idmint")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", build, err, output)
	}
	return path, nil
})
