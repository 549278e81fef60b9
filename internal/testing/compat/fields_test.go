package compat

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// recordSources are the folders that declare what is stored.
var recordSources = []string{
	"internal/stored", "internal/catalog", "internal/backend", "internal/gapless/records.go", "internal/once", "internal/stats/pending.go", "store/stripe",
}

var (
	jsonTag   = regexp.MustCompile("`json:\"(\\w+)")
	specField = regexp.MustCompile(`^http schema Spec\.(\w+) `)
)

// A field that no kept store has could be renamed, and no test would notice.
func TestKeptStoresHaveEveryField(t *testing.T) {
	var kept strings.Builder
	for _, mark := range marks {
		kept.WriteString(mark.fields)
	}
	// Format 2 spells the marks of a move and of a new keep as format 1 does.
	for _, text := range readFiles(t, "testdata", func(name string) bool { return strings.HasSuffix(name, ".db") }) {
		kept.WriteString(text)
	}
	var fields []string
	for _, line := range readLines(t, filepath.Join(root, "api.txt")) {
		if m := specField.FindStringSubmatch(line); m != nil {
			fields = append(fields, m[1])
		}
	}
	for _, source := range recordSources {
		for _, text := range readFiles(t, source, func(name string) bool { return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") }) {
			for _, m := range jsonTag.FindAllStringSubmatch(text, -1) {
				fields = append(fields, m[1])
			}
		}
	}
	for _, field := range fields {
		if !strings.Contains(kept.String(), `"`+field+`":`) {
			t.Errorf("no store under testdata has the field %q: write one that does", field)
		}
	}
}

func readFiles(t *testing.T, top string, wanted func(name string) bool) (texts []string) {
	must(t, filepath.WalkDir(filepath.Join(root, top), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !wanted(path) {
			return err
		}
		data, err := os.ReadFile(path)
		texts = append(texts, string(data))
		return err
	}))
	return texts
}
