package kind

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/idmint/idmint/internal/kind/template"
)

// Overlap reports whether two serials can print the same ID, with one that they can. There
// is no example if the check met the bound on its work.
func (sh *Shape) Overlap(other *Shape, now int64) (example string, overlap bool) {
	if example, overlap = template.Overlap(sh.Template, other.Template); !overlap {
		return "", false
	}
	// People know today's first ID better than an arbitrary one.
	listed, _, _ := strings.Cut(sh.Spec.Scopes, ",")
	first := sh.ExampleAt(1, cmp.Or(listed, "SCOPE"), 0, now)
	if read, err := other.Template.Decode(first); err == nil && read.Text == first {
		return first, true
	}
	return example, true
}

// Overlap is idmint.Overlap, which documents the fields and converts from it.
type Overlap struct {
	Name    string
	Retired bool
	Example string
}

// Warning says the overlap in a sentence.
func (o Overlap) Warning() string {
	other := fmt.Sprintf("The sequence %q", o.Name)
	if o.Retired {
		other = fmt.Sprintf("The retired sequence %q", o.Name)
	}
	same := "may be able to print the same IDs"
	if o.Example != "" {
		same = "can print the same IDs, such as " + o.Example
	}
	return other + " " + same + ", and each counts by itself: unless their IDs never meet, give this one a template of its own."
}

const (
	// maxOverlaps is how many overlaps a search names.
	maxOverlaps = 5
	// A search walks at most maxWalks pairs of templates, and a run of searches
	// walksPerSearch each on average, so that a large file takes linear time.
	maxWalks, walksPerSearch = 2000, 10
)

// Serials finds the sequences that can print the same IDs as another. It serves warnings,
// which is why it may bound its work. It is not safe for concurrent use.
type Serials struct {
	printers []serial
	walked   int
}

// serial is one template that a sequence has or had.
type serial struct {
	name    string
	retired bool
	shape   *Shape
	outline template.Outline
}

// Add notes a spec that a sequence has or had. It passes over any but a serial's.
func (s *Serials) Add(name string, retired bool, spec Spec) {
	if spec.Kind != Serial {
		return
	}
	spec.Scopes, spec.Description = "", ""
	if sh, err := Resolve(spec); err == nil {
		s.printers = append(s.printers, serial{name, retired, sh, sh.Template.Outline()})
	}
}

// Find returns some of the other sequences that can print what a shape can.
func (s *Serials) Find(name string, sh *Shape, now int64) (found []Overlap) {
	if sh.Template == nil {
		return nil
	}
	s.walked = max(s.walked-walksPerSearch, 0)
	outline := sh.Template.Outline()
	for i := 0; i < len(s.printers) && len(found) < maxOverlaps; i++ {
		other := &s.printers[i]
		if !outline.Meets(&other.outline) || other.name == name ||
			slices.ContainsFunc(found, func(o Overlap) bool { return o.Name == other.name }) {
			continue
		}
		if other.shape.Spec.Template != sh.Spec.Template { // a copy, as from a renamed key, is always found
			if s.walked == maxWalks {
				continue
			}
			s.walked++
		}
		if example, overlap := sh.Overlap(other.shape, now); overlap {
			found = append(found, Overlap{other.name, other.retired, example})
		}
	}
	return found
}
