package compat

import (
	"flag"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add the unlisted features to api.txt; no line is ever removed")

func TestAPI(t *testing.T) {
	found := slices.Concat(goFeatures(t), commandFeatures(t), httpFeatures(t), errorFeatures(), respFeatures(t), metricFeatures(t))
	gone, unlisted := compare(t, filepath.Join(root, "api.txt"), found, *update)
	if len(gone) > 0 {
		t.Errorf("a breaking change: bring back these features, which api.txt lists:\n%s", strings.Join(gone, "\n"))
	}
	if len(unlisted) > 0 {
		t.Errorf("api.txt lacks these features: to keep them for good, run go test ./internal/testing/compat -run TestAPI -update\n%s", strings.Join(unlisted, "\n"))
	}
}

// compare holds the features found to the listing at path. With add, it first
// lists those that are new.
func compare(t *testing.T, path string, found []string, add bool) (gone, unlisted []string) {
	t.Helper()
	listed := readLines(t, path)
	if add {
		listed = sorted(slices.Concat(listed, found))
		writeLines(t, path, listed)
	}
	return without(listed, found), without(found, listed)
}

func sorted(lines []string) []string { return slices.Compact(slices.Sorted(slices.Values(lines))) }

func without(lines, others []string) []string {
	return slices.DeleteFunc(sorted(lines), func(line string) bool { return slices.Contains(others, line) })
}

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		name, found           string
		add                   bool
		gone, unlisted, after string
	}{
		{name: "the same", found: "c a a", after: "a c"},
		{name: "one gone", found: "a", gone: "c", after: "a c"},
		{name: "one new", found: "a b c", unlisted: "b", after: "a c"},
		{name: "one changed", found: "a b", gone: "c", unlisted: "b", after: "a c"},
		{name: "an update adds", found: "c b a", add: true, after: "a b c"},
		{name: "an update never removes", found: "a b", add: true, gone: "c", after: "a b c"},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "api.txt")
			writeLines(t, path, []string{"a", "c"})
			gone, unlisted := compare(t, path, strings.Fields(c.found), c.add)
			got := [3]string{strings.Join(gone, " "), strings.Join(unlisted, " "), strings.Join(readLines(t, path), " ")}
			if want := [3]string{c.gone, c.unlisted, c.after}; got != want {
				t.Errorf("gone, unlisted and the listing are %q, want %q", got, want)
			}
		})
	}
}
