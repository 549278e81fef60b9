package catalog

import (
	"cmp"
	"slices"
	"time"

	"github.com/idmint/idmint/internal/kind/period"
)

// maxStretches is how many stretches of dropped periods a definition tells apart.
const maxStretches = 8

// Dropped is the periods that are never served again, as stretches from a first
// period to a last, in order. It is more than one newest period so that a node
// whose clock was far ahead does not close all the time in between.
type Dropped [][2]string

func (d Dropped) has(periodKey string) bool {
	return slices.ContainsFunc(d, func(s [2]string) bool { return s[0] <= periodKey && periodKey <= s[1] })
}

// with adds one more period. To stay small it joins the two
// stretches that are closest.
func (d Dropped) with(periodKey string) Dropped {
	if d.has(periodKey) {
		return d
	}
	d = append(slices.Clone(d), [2]string{periodKey, periodKey})
	slices.SortFunc(d, func(a, b [2]string) int { return cmp.Compare(a[0], b[0]) })
	closest, least := 0, int64(-1)
	for i := range len(d) - 1 {
		_, _, end, _ := period.Bounds(d[i][1], time.UTC)
		_, start, _, _ := period.Bounds(d[i+1][0], time.UTC)
		if gap := start - end; least < 0 || gap < least {
			closest, least = i, gap
		}
	}
	if least == 0 || len(d) > maxStretches {
		d[closest][1] = d[closest+1][1]
		d = slices.Delete(d, closest+1, closest+2)
	}
	return d
}
