package testserver

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

// CopyJava copies Java sources to a temporary folder, so that a build writes nothing in the
// checkout. Reading them also keeps go test from caching a result past an edit.
func CopyJava(tb testing.TB, from string) (dir string) {
	tb.Helper()
	dir = tb.TempDir()
	must(tb, fs.WalkDir(os.DirFS(from), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "target":
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(dir, path), 0o700)
		}
		content, err := os.ReadFile(filepath.Join(from, path))
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, path), content, 0o600)
	}))
	return dir
}

var (
	noRepository = regexp.MustCompile(`(?i)(could not transfer|failed to transfer|in offline mode)[^\n]*`)
	noJDK        = regexp.MustCompile(`No compiler is provided|release version 17 not supported|invalid flag: --release|JAVA_HOME environment variable is not defined`)
)

// Maven runs Maven in a folder, and returns its output. Where it has no JDK 17, or cannot
// get its dependencies, the test is skipped.
func Maven(tb testing.TB, dir string, args ...string) string {
	tb.Helper()
	flags := []string{"--batch-mode", "--no-transfer-progress"}
	if os.Getenv("CI") == "" { // A repository that does not answer must not hold up the other tests.
		flags = append(flags, "-Daether.connector.connectTimeout=5000", "-Daether.connector.requestTimeout=5000", "-Dmaven.wagon.rto=5000",
			"-Dmaven.wagon.http.retryHandler.count=0", "-Daether.connector.http.retryHandler.count=0")
	}
	cmd := exec.CommandContext(tb.Context(), Program(tb, "mvn", "maven and default-jdk-headless"), append(flags, args...)...)
	// A build ends before the optimizing compiler would pay off.
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "MAVEN_OPTS=-XX:TieredStopAtLevel=1 "+os.Getenv("MAVEN_OPTS"))
	output, err := cmd.CombinedOutput()
	switch {
	case err == nil:
	case noJDK.Match(output):
		Missing(tb, "a JDK of version 17 or later", "default-jdk-headless")
	case noRepository.Match(output):
		Missing(tb, "a Java library ("+string(noRepository.Find(output))+")", "it by running this test where Maven can reach its repository")
	default:
		tb.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}
