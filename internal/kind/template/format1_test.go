package template

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/idmint/idmint/internal/kind/period"
)

// testdata/format1.tsv was written by the first release, and never changes. Each line
// has a template, its default reset or - if it needs one, its shortest reset, and a
// wall time and count with the ID that they gave in the scope b-1 on node 7.
func TestTemplatesOfFormat1PrintTheSame(t *testing.T) {
	data, err := os.ReadFile("testdata/format1.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		cols := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		var wall, n int64
		if _, err := fmt.Sscan(cols[3]+" "+cols[4], &wall, &n); err != nil {
			t.Fatal(err)
		}
		tpl := mustParse(t, cols[0])
		if id := render(tpl, time.UnixMilli(wall), "b-1", n); id != cols[5] || tpl.Extended() {
			t.Errorf("%s: got %s, extended %t", line, id, tpl.Extended())
		}
		if f, err := tpl.Decode(cols[5]); err != nil || f.Seq != n || f.Finest.String() != cols[2] {
			t.Errorf("%s: decodes to %+v, %v", line, f, err)
		}
		if unit, err := tpl.Reset(period.Never, false); (err != nil) != (cols[1] == "-") || err == nil && unit.String() != cols[1] {
			t.Errorf("%s: the default reset is %s, %v", line, unit, err)
		}
		shortest, _ := period.ParseUnit(cols[2])
		for _, unit := range period.Units {
			if _, err := tpl.Reset(unit, true); (err == nil) != (unit <= shortest) {
				t.Errorf("%s: a reset each %s gives %v", line, unit, err)
			}
		}
	}
}
