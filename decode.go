package idmint

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/ff1"
	"github.com/idmint/idmint/internal/keys"
	"github.com/idmint/idmint/internal/period"
	"github.com/idmint/idmint/internal/random"
)

// Parts is what an ID says. A part that the ID does not have is zero or nil.
// That an ID decodes does not mean that it was issued.
type Parts struct {
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	// Time is in UTC, and as fine as the ID shows it.
	Time time.Time `json:"time,omitzero"`
	// Layout is the fields of a stamp or snowflake, from the high bits down.
	Layout string `json:"layout,omitempty"`

	// Period and Scope name the counter that the ID came from.
	Period string `json:"period,omitempty"`
	Scope  string `json:"scope,omitempty"`
	// Counter is that counter's value, with any hiding undone.
	Counter *int64 `json:"counter,omitempty,string"`
	// Random is a serial's {rand} digits.
	Random string `json:"random,omitempty"`

	// These are a snowflake's fields, by the names in its layout. Node is also a
	// serial's {node}.
	Datacenter *int64 `json:"datacenter,omitempty"`
	Worker     *int64 `json:"worker,omitempty"`
	Process    *int64 `json:"process,omitempty"`
	Shard      *int64 `json:"shard,omitempty"`
	Machine    *int64 `json:"machine,omitempty"`
	Node       *int64 `json:"node,omitempty"`
	Sequence   *int64 `json:"sequence,omitempty"`
}

// Decode takes apart an ID from any system, with no store. A UUID or a ULID is
// known by its shape and needs an empty spec. A snowflake needs at least a Layout,
// and any other ID its whole spec; a hidden one needs [Sequence.Decode].
func Decode(id string, spec Spec) (Parts, error) {
	id = strings.TrimSpace(id)
	switch {
	case spec.Kind == "" && random.Recognised(id):
		return decodeRandom(id)
	case spec == Spec{}:
		return Parts{}, fault.Invalid.In("id", "%.64q is no UUID or ULID, and other IDs do not say how they were made: name its sequence or its layout", id)
	case spec.Hide:
		return Parts{}, fault.Invalid.In("hide", "a hidden ID cannot be decoded without its key: name its sequence")
	}
	spec.Kind = cmp.Or(spec.Kind, Snowflake)
	sh, err := resolve(spec)
	if err != nil {
		return Parts{}, err
	}
	_, offset := time.Now().In(sh.zone).Zone()
	if _, later := time.Now().AddDate(0, 6, 0).In(sh.zone).Zone(); sh.spec.Kind == Stamp && later != offset {
		return Parts{}, fault.Invalid.In("zone", "%s has more than one offset: give the one that the stamp keeps as the zone, or name its sequence", sh.spec.Zone)
	}
	sh.fixOffset(offset)
	return sh.decode(id, "", nil)
}

// Decode takes apart one of the sequence's IDs, and undoes any hiding. It does not
// use the store.
func (s *Sequence) Decode(_ context.Context, id string) (Parts, error) {
	parts, err := s.q.decode(strings.Trim(id, "\r\n"), s.q.name, s.q.cipher)
	if trimmed := strings.TrimSpace(id); err != nil && trimmed != id { // a template may end in spaces
		parts, err = s.q.decode(trimmed, s.q.name, s.q.cipher)
	}
	if err != nil {
		return Parts{}, fmt.Errorf("not an ID of sequence %q: %w", s.q.name, err)
	}
	return parts, nil
}

func (sh *shape) decode(text, name string, cipher *ff1.Cipher) (Parts, error) {
	p := Parts{ID: text, Kind: sh.spec.Kind}
	if p.Kind == Serial {
		return sh.decodeSerial(p, name, cipher)
	}
	if !p.Kind.Numeric() {
		got, err := decodeRandom(text)
		if err == nil && got.Kind != p.Kind {
			return Parts{}, fault.Invalid.In("id", "%s is a %s, not a %s: decode it without a sequence", got.ID, got.Kind, p.Kind)
		}
		return got, err
	}
	var id ID
	if err := id.UnmarshalText([]byte(text)); err != nil {
		return Parts{}, err
	}
	switch p.Kind {
	case Snowflake:
		return sh.decodeSnowflake(p, id)
	case Stamp:
		bits := sh.spec.Bits
		seconds := int64(id) >> bits
		if seconds >= (sh.until-sh.epoch)/1000 {
			return Parts{}, fault.Invalid.In("id", "the time in %s is after the year 9999: check the ID and the sequence", id)
		}
		ms := sh.epoch + seconds*1000
		p.Time, p.Layout = utc(ms), fmt.Sprintf("time:%d,counter:%d", 63-bits, bits)
		return sh.decodeCounter(p, int64(id)&(1<<bits-1), name, period.At(sh.unit, sh.zone, ms).Key, cipher)
	}
	return sh.decodeCounter(p, int64(id), name, "", cipher)
}

func (sh *shape) decodeSerial(p Parts, name string, cipher *ff1.Cipher) (Parts, error) {
	f, err := sh.template.Decode(p.ID)
	if err != nil {
		return Parts{}, err
	}
	p.Scope, p.Random = f.Scope, f.Rand
	if sh.scoped() && checkWord("scope", p.Scope, maxScope) != nil {
		return Parts{}, fault.Invalid.In("id", "%.80q cannot be a scope: check the ID and the sequence", p.Scope)
	}
	if sh.template.NodeWidth() > 0 {
		p.Node = &f.Node
	}
	if w := f.Wall; !w.IsZero() {
		p.Time = time.Date(w.Year(), w.Month(), w.Day(), w.Hour(), w.Minute(), w.Second(), w.Nanosecond(), sh.zone).UTC()
	}
	return sh.decodeCounter(p, f.Seq, name, period.At(sh.unit, time.UTC, f.Wall.UnixMilli()).Key, cipher)
}

// decodeCounter completes p with the counter that shows as the given value.
func (sh *shape) decodeCounter(p Parts, shown int64, name, periodKey string, cipher *ff1.Cipher) (Parts, error) {
	if last := sh.value(sh.limit); shown < sh.start || shown > last || (shown-sh.start)%sh.step != 0 {
		return Parts{}, fault.Invalid.In("id", "its counter is %d, but values run from %d to %d in steps of %d: check the ID and the sequence", shown, sh.start, last, sh.step)
	}
	if cipher != nil {
		index := cipher.Tweak([]byte(keys.Counter(name, periodKey, p.Scope))).Reveal((shown - sh.start) / sh.step)
		shown = sh.value(index + 1)
	}
	p.Period, p.Counter = spellPeriod(periodKey), &shown
	return p, nil
}

func (sh *shape) decodeSnowflake(p Parts, id ID) (Parts, error) {
	f, err := sh.layout.Decode(int64(id))
	if err != nil {
		return Parts{}, err
	}
	field := func(name string) *int64 {
		if value, ok := f.Machine[name]; ok {
			return &value
		}
		return nil
	}
	p.Time, p.Layout, p.Sequence = utc(f.Time), sh.layout.Fields(), &f.Sequence
	p.Datacenter, p.Worker, p.Process = field("datacenter"), field("worker"), field("process")
	p.Shard, p.Machine, p.Node = field("shard"), field("machine"), field("node")
	return p, nil
}

func decodeRandom(text string) (Parts, error) {
	p, err := random.Decode(text)
	return Parts{ID: p.Text, Kind: Kind(p.Kind), Time: p.Time.UTC()}, err
}
