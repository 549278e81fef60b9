//go:build unix

package doctest

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/idmint/idmint/internal/testing/testserver"
)

// The two build in turn and with the same flags, so they share compiled packages.
func TestInstall(t *testing.T) {
	testserver.Long(t)
	t.Parallel()
	t.Run("archive", installFromArchive)
	t.Run("clone", installFromClone)
}

func installFromArchive(t *testing.T) {
	testserver.Program(t, "shasum", "perl")
	script := filepath.Join(checkout(t), "scripts/release")
	_, err := os.Stat(script) // so that go test does not cache a result past an edit
	must(t, err)
	const version = "v1.2.3-test"
	dist, name := t.TempDir(), "idmint_"+version+"_"+runtime.GOOS+"_"+runtime.GOARCH
	execute(t, dist, []string{"DIST=."}, script, version, runtime.GOOS+"/"+runtime.GOARCH)
	execute(t, dist, nil, "shasum", "-c", "SHA256SUMS")
	execute(t, dist, nil, "tar", "-xzf", name+".tar.gz")
	for _, file := range []string{"LICENSE", "licenses/go/LICENSE", "licenses/uplot/LICENSE", "licenses/modernc.org/sqlite/LICENSE"} {
		if _, err := os.Stat(filepath.Join(dist, name, file)); err != nil {
			t.Error(err)
		}
	}
	tryInstalled(t, filepath.Join(dist, name, "idmint"), version)
}

// The clone holds the last commit, so this fails for a file that was never added.
func installFromClone(t *testing.T) {
	testserver.Program(t, "git", "git")
	if _, err := os.Stat(filepath.Join(root, ".git")); err != nil {
		t.Skip("this copy of the source is not a git checkout")
	}
	const version = "v1.99.0"
	clone, bin := t.TempDir(), t.TempDir()
	execute(t, clone, nil, "git", "clone", "--quiet", "--depth=1", "--no-tags", "file://"+checkout(t), ".")
	execute(t, clone, nil, "git", "tag", "--no-sign", version)
	execute(t, clone, []string{"GOBIN=" + bin, "CGO_ENABLED=0"}, "go", "install", "-trimpath", "-buildvcs=true", "./cmd/idmint")
	tryInstalled(t, filepath.Join(bin, "idmint"), version)
}

// tryInstalled checks a command's version, and follows the README with it.
func tryInstalled(t *testing.T, idmint, version string) {
	s := newShell(t, idmint)
	must(t, s.run(example{command: "idmint --version", transcript: true, shown: "idmint " + version}))
	s.runPage(readPage(t, "README.md"))
	must(t, s.run(example{command: "curl -fs http://127.0.0.1:8470/console/vendor/uplot/uPlot.esm.js"}))
}
