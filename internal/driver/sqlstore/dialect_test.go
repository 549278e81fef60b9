package sqlstore

import (
	"math"
	"testing"

	"github.com/idmint/idmint/store"
)

func TestBoundsAgreeWithApply(t *testing.T) {
	edges := []int64{0, 1, 2, 3, 5, math.MaxInt64 - 2, math.MaxInt64 - 1, math.MaxInt64}
	for i := range 2 * 8 * 8 * 8 * 8 * 8 {
		edge := func(digit int) int64 { return edges[i>>(1+3*digit)&7] }
		value := edge(0)
		r := store.Request{N: edge(1), Min: edge(2), Floor: edge(3), Limit: edge(4), Exact: i&1 == 1}
		last, full := Bounds(r)
		to := max(value, r.Floor)
		if to <= last {
			to = min(to, full) + r.N
		}
		if want := r.Apply(value).To; to != want {
			t.Fatalf("%+v takes %d to %d, want %d", r, value, to, want)
		}
	}
}
