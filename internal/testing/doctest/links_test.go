//go:build unix

package doctest

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors returns the fragments that GitHub gives a page's headings.
func (p page) anchors() (anchors []string) {
	for _, line := range p.prose {
		if m := heading.FindStringSubmatch(line); m != nil {
			anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
		}
	}
	return anchors
}

func TestLinksResolve(t *testing.T) {
	for _, p := range manual(t) {
		for _, m := range link.FindAllStringSubmatch(strings.Join(p.prose, "\n"), -1) {
			if strings.Contains(m[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(m[1], "#")
			target := p.path
			if file != "" {
				target = path.Join(path.Dir(p.path), file)
			}
			if _, err := os.Stat(filepath.Join(root, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", p.path, m[1])
			} else if anchor != "" && !slices.Contains(readPage(t, target).anchors(), anchor) {
				t.Errorf("%s links to %s, which has no such heading", p.path, m[1])
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	pages := manual(t)
	for _, p := range pages[2:] {
		if !slices.ContainsFunc(pages[0].prose, func(line string) bool {
			return strings.HasPrefix(line, "| [") && strings.Contains(line, "]("+p.path+")")
		}) {
			t.Errorf("the README's table lacks %s", p.path)
		}
	}
}

var commandLine = regexp.MustCompile(`(?m)^(\$ )?(idmint|curl|redis-cli) `)

// An example escapes the tests only by saying so.
func TestCommandsAreRunOrMarked(t *testing.T) {
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			if commandLine.MatchString(b.text) && !slices.Contains([]string{"sh", "console", "text"}, b.language) {
				t.Errorf("%s:%d: fence commands as sh or console, or as text if they cannot be run", p.path, b.line)
			}
		}
	}
}
