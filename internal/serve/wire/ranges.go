package wire

import (
	"math"

	"github.com/idmint/idmint"
)

// MaxInRanges is how many IDs one request for ranges may ask for.
const MaxInRanges = 10_000_000

// Ranges is the reply to ranges.
type Ranges struct {
	Ranges []idmint.Range `json:"ranges"`
}

// Hold reports whether the ranges are exactly n IDs, which fit in 63 bits.
func (r Ranges) Hold(n int64) bool {
	for _, part := range r.Ranges {
		if part.First < 0 || part.Step < 1 || part.Count < 1 || part.Count > n || part.Count-1 > (math.MaxInt64-int64(part.First))/part.Step {
			return false
		}
		n -= part.Count
	}
	return n == 0
}
