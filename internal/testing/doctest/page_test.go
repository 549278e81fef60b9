//go:build unix

package doctest

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// root is the checkout, seen from this package.
const root = "../../.."

// page is one Markdown file.
type page struct {
	path   string   // from the root
	prose  []string // the lines outside blocks
	blocks []block
}

// block is a fenced block, or one line of an indented one, which has no language.
type block struct {
	language string
	line     int
	text     string
	intro    string // the last line of prose before it
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// manual returns the README, its translation, and then every page under docs.
func manual(t *testing.T) []page {
	t.Helper()
	pages := []page{readPage(t, "README.md"), readPage(t, "README.zh-CN.md")}
	must(t, fs.WalkDir(os.DirFS(root), "docs", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") {
			pages = append(pages, readPage(t, path))
		}
		return err
	}))
	return pages
}

var fence = regexp.MustCompile("^( *)```(.*)$")

func readPage(t *testing.T, path string) page {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, path))
	must(t, err)
	p := page{path: path}
	var open *block
	var indent, intro string
	for i, line := range strings.Split(string(data), "\n") {
		switch m := fence.FindStringSubmatch(line); {
		case m != nil && open == nil:
			indent, open = m[1], &block{language: m[2], line: i + 1, intro: intro}
		case m != nil:
			p.blocks, open, intro = append(p.blocks, *open), nil, ""
		case open != nil:
			open.text += strings.TrimPrefix(line, indent) + "\n"
		case strings.HasPrefix(line, "    "):
			p.blocks = append(p.blocks, block{line: i + 1, text: strings.TrimSpace(line)})
		case line != "":
			p.prose, intro = append(p.prose, line), line
		}
	}
	if open != nil {
		t.Fatalf("%s:%d: the block is never closed", path, open.line)
	}
	return p
}
