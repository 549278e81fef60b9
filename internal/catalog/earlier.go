package catalog

import (
	"bytes"
	"slices"
	"strings"

	"github.com/idmint/idmint/internal/kind"
	"github.com/idmint/idmint/internal/stored/keys"
)

// Earlier is a serial's template that was replaced after it had been used.
type Earlier struct {
	Spec       storedSpec `json:"spec"`
	Key        []byte     `json:"key,omitempty"`
	CounterSet int64      `json:"counter_set,omitempty"`
	Replaced   int64      `json:"replaced"`
}

// CounterName is what stands for the name in the keys of the sequence's counters and
// gapless records.
func (d *Definition) CounterName() string { return keys.CounterSet(d.Name, d.CounterSet) }

// Replaces reports whether d came from an earlier definition by one replacement or more.
func (d *Definition) Replaces(earlier *Definition) bool {
	return d.Created == earlier.Created && d.Replacements > earlier.Replacements
}

// CarriesOn reports whether d counts on in the counters of a definition that it replaces,
// and has that one's template on record, so that no template prints its IDs again.
func (d *Definition) CarriesOn(earlier *Definition) bool {
	return d.CounterSet == earlier.CounterSet && slices.ContainsFunc(d.Earlier, func(e Earlier) bool {
		return e.Spec.Template == earlier.Spec.Template && e.CounterSet == d.CounterSet && bytes.Equal(e.Key, earlier.Key)
	})
}

// earlierShapes returns the shape of each earlier template, the oldest first.
func (d *Definition) earlierShapes() (shapes []*kind.Shape, _ error) {
	for _, e := range d.Earlier {
		earlier := Definition{Spec: e.Spec.Spec, Key: e.Key, unreadable: e.Spec.unreadable}
		if err := earlier.complete(d.Name); err != nil {
			return nil, err
		}
		shapes = append(shapes, earlier.Shape)
	}
	return shapes, nil
}

// had reports whether a shape is that of an earlier template. A program that defines its
// sequences when it starts must still start after a replacement.
func (d *Definition) had(sh *kind.Shape) bool {
	shapes, _ := d.earlierShapes() // one that cannot be read is not sh
	return slices.ContainsFunc(shapes, func(earlier *kind.Shape) bool { return earlier.Differs(sh) == nil })
}

// Decode takes apart an ID of the present shape or of an earlier template, and says which.
func (d *Definition) Decode(id string, now int64) (found kind.Decoded, present bool, err error) {
	// Decoding forgives letter case, so a template that prints the very text comes first.
	if found, err = d.Shape.Decode(id, d.Name, d.Created, now); err == nil && found.ID == strings.TrimSpace(id) {
		return found, true, nil
	}
	shapes, unreadable := d.earlierShapes()
	if unreadable != nil {
		return kind.Decoded{}, false, unreadable
	}
	present = err == nil
	for _, sh := range shapes {
		if other, otherErr := sh.Decode(id, d.Name, d.Created, now); otherErr == nil && (err != nil || other.ID == strings.TrimSpace(id)) {
			found, present, err = other, false, nil
		}
	}
	return found, present, err
}
