package kind

import (
	"cmp"

	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/period"
)

// Differs returns a conflict, naming the field, unless other is the same shape.
func (sh *Shape) Differs(other *Shape) error {
	for _, f := range fields {
		have, want := f.get(&sh.Spec), f.get(&other.Spec)
		if f.mutable || have == want || f.name == "epoch" && sh.instant(have) == sh.instant(want) ||
			f.name == "layout" && sh.Layout.Fields() == other.Layout.Fields() {
			continue
		}
		return fault.Conflict.In(f.name, "its %s is %s, not %s, and that cannot change: give the same %[1]s, or use another name",
			f.name, cmp.Or(have, "unset"), cmp.Or(want, "unset"))
	}
	return nil
}

func (sh *Shape) instant(epoch string) int64 {
	ms, _ := period.ParseInstant("epoch", epoch, sh.Zone) // a resolved epoch parses
	return ms
}

// Changes returns the names of the fields that an update from s to the spec to would
// change, or a conflict if to is another shape.
func (s Spec) Changes(to Spec) (changed []string, _ error) {
	have, haveErr := Resolve(s)
	want, wantErr := Resolve(to)
	if err := cmp.Or(haveErr, wantErr); err != nil {
		return nil, err
	}
	if err := have.Differs(want); err != nil {
		return nil, err
	}
	for _, f := range fields {
		if f.mutable && f.get(&to) != "" && f.get(&have.Spec) != f.get(&want.Spec) {
			changed = append(changed, f.name)
		}
	}
	return changed, nil
}

// Updated returns the shape's spec with the fields that are set in change. Those that
// cannot be updated must be as they were.
func (sh *Shape) Updated(change Spec) (Spec, error) {
	merged, updated := sh.Spec, sh.Spec
	for name, text := range change.Fields() {
		if err := merged.Set(name, text); err != nil {
			return updated, err
		}
	}
	if merged.Kind != sh.Spec.Kind {
		return updated, fault.Conflict.In("kind", "it is a %s, and its kind cannot change: use another name", sh.Spec.Kind)
	}
	want, err := Resolve(merged)
	if err != nil {
		return updated, err
	}
	s := want.Spec
	updated.Order, updated.Runway, updated.Keep, updated.Description = s.Order, s.Runway, s.Keep, s.Description
	return updated, sh.Differs(want)
}
