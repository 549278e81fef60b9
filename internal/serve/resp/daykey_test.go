package resp

import (
	"testing"
	"time"

	"github.com/idmint/idmint"
)

// A program that builds a stamp's IDs from INCR and the stamp itself must never get one count.
func TestIncrOfAStampsDay(t *testing.T) {
	n := start(t)
	zone := time.FixedZone("", (12-time.Now().UTC().Hour())*3600) // where midnight is far
	now := time.Now().In(zone)
	incr, c := encode("INCR", "icr:sale:"+now.Format("2006:01:02")), n.connect()
	c.send(incr)
	c.expect(":1")
	stamp, err := n.cfg.Mint.Define(t.Context(), "sale", idmint.Spec{Kind: idmint.Stamp, Zone: now.Format("-07:00")})
	if err != nil {
		t.Fatal(err)
	}
	next := func(want idmint.ID) {
		t.Helper()
		if id, err := stamp.Next(t.Context()); err != nil || id&(1<<32-1) != want {
			t.Fatalf("got %d, %v, want the count %d", id, err, want)
		}
	}
	next(2)
	c.send(incr) // this connection still has the counter that the stamp took over from
	c.expect("-*")
	c.send(incr)
	c.expect(":3")
	next(4)
}
