package issue

import (
	"cmp"
	"fmt"

	"github.com/idmint/idmint/internal/base/fault"
	"github.com/idmint/idmint/internal/catalog"
	"github.com/idmint/idmint/internal/stored/identity"
	"github.com/idmint/idmint/store"
)

// evidence is all that decides whether a grant may be used. It holds no time.
type evidence struct {
	// These are what the node asked with.
	before  *catalog.Definition
	period  string
	striped bool

	// These are the answer, and what the same store held afterwards.
	store    fmt.Stringer
	grant    store.Grant
	identity identity.Identity
	after    *catalog.Definition // nil if it was missing
}

var errSkipped = fault.Unavailable.New("the sequence was skipped during the call: try again")

// usable says why a grant must become a gap, or returns nil if IDs may be made from it.
//
// A counter grants no number twice. So an ID can repeat only if there are two counters
// for it, and whatever makes a second one writes a record first: a move or a new group
// marks the identity before it copies, and a sweep records the period as dropped before it deletes. If
// the records that were read after a grant show none of that, the grant came first.
func usable(e evidence) error {
	if err := e.identity.Admits(e.store, e.striped); err != nil {
		return err
	}
	switch {
	case e.after == nil && e.striped: // a define reaches the members one by one
		return fault.Unavailable.New("the member %s does not hold the definition of %q: "+
			"try again, and if this lasts, run the stripe command with every member", e.store, e.before.Name)
	case e.after == nil:
		return lost(e.store, e.before)
	case !e.after.Continues(e.before):
		return redefined(e.store, e.before)
	}
	if err := cmp.Or(e.after.Live(), e.after.Serves(e.period)); err != nil {
		return err
	}
	if e.grant.From < e.grant.To && e.grant.From < e.after.Skipped(e.period) {
		return errSkipped // after a restore, these may have been issued
	}
	return nil
}

func lost(st fmt.Stringer, d *catalog.Definition) error {
	fix := "define it again in the same shape and raise it past all that it has issued"
	if d.Spec.Hide {
		fix = "use another name, as the hiding key is gone too"
	}
	return fault.Unsafe.New("%s has lost the definition of %q: %s, or %s", st, d.Name, fault.Restore, fix)
}

func redefined(st fmt.Stringer, d *catalog.Definition) error {
	return fault.Unsafe.New("%s lost the definition of %q, which was then defined anew in a way that can repeat IDs: %s, or use another name",
		st, d.Name, fault.Restore)
}
