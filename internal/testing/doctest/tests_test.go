package doctest

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The guarantees and their proof name the test behind each line.
func TestNamedTestsExist(t *testing.T) {
	defined, named := map[string]bool{}, map[string]string{}
	definition, mention := regexp.MustCompile(`(?m)^func (Test\w+)\(`), regexp.MustCompile("`(Test[A-Z]\\w+)`")
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "node_modules" {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, "_test.go") && !strings.HasSuffix(path, ".md") {
			return err
		}
		text, err := os.ReadFile(path)
		for _, m := range definition.FindAllSubmatch(text, -1) {
			defined[string(m[1])] = true
		}
		for _, m := range mention.FindAllSubmatch(text, -1) {
			named[string(m[1])] = path
		}
		return err
	})
	if err != nil || len(named) == 0 {
		t.Fatalf("found %d names: %v", len(named), err)
	}
	for name, path := range named {
		if !defined[name] {
			t.Errorf("%s names %s, which does not exist", path, name)
		}
	}
}
