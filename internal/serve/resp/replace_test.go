package resp

import (
	"testing"

	"github.com/idmint/idmint"
)

func TestAConnectionFollowsAReplacement(t *testing.T) {
	n := start(t)
	c := n.connect()
	replace := func(name string, spec idmint.Spec) {
		t.Helper()
		_, err := n.cfg.Mint.Replace(t.Context(), name, spec)
		must(t, err)
	}
	expect := func(reply string, command ...string) {
		t.Helper()
		c.send(encode(command...))
		c.expect(reply)
	}
	n.define("a", idmint.Spec{Kind: idmint.Serial, Template: "A{seq}"})
	expect("-WRONGTYPE*", "INCR", "a")
	replace("a", idmint.Spec{Kind: idmint.Counter})
	expect(":1", "INCR", "a")

	n.define("b", idmint.Spec{Kind: idmint.Counter})
	expect(":0", "INCRBY", "b", "0")
	replace("b", idmint.Spec{Kind: idmint.Serial, Template: "B{seq:1}"})
	expect("-*", "INCR", "b")
	expect("*B1*", "NEXT", "b")
	replace("b", idmint.Spec{Template: "B{seq:2}"})
	expect("*B02*", "NEXT", "b")
}
