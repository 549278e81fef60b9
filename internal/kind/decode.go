package kind

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/period"
	"github.com/idmint/idmint/internal/random"
)

// Parts is idmint.Parts, which documents the fields and converts from it.
type Parts struct {
	ID                                                          string
	Kind                                                        Kind
	Time                                                        time.Time
	Layout, Period, Scope                                       string
	Counter                                                     *int64
	Random                                                      string
	Datacenter, Worker, Process, Shard, Machine, Node, Sequence *int64
}

// ParseNumber reads a numeric ID.
func ParseNumber(text string) (int64, error) {
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, fault.Invalid.In("id", "%.40q is not a numeric ID: give a whole number from 0 to 2^63-1, in decimal", text)
	}
	return int64(n), nil
}

// Decode takes apart an ID by a spec that may be empty. now gives a stamp its offset.
func Decode(id string, spec Spec, now time.Time) (Parts, error) {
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
	sh, err := Resolve(spec)
	if err != nil {
		return Parts{}, err
	}
	_, offset := now.In(sh.Zone).Zone()
	if _, later := now.AddDate(0, 6, 0).In(sh.Zone).Zone(); sh.Spec.Kind == Stamp && later != offset {
		return Parts{}, fault.Invalid.In("zone", "%s has more than one offset: give the one that the stamp keeps as the zone, or name its sequence", sh.Spec.Zone)
	}
	sh.fixOffset(offset)
	return sh.decode(id, "")
}

// Decode takes apart an ID of the sequence with a name, and undoes any hiding.
func (sh *Shape) Decode(id, name string) (Parts, error) {
	parts, err := sh.decode(strings.Trim(id, "\r\n"), name)
	if trimmed := strings.TrimSpace(id); err != nil && trimmed != id { // a template may end in spaces
		parts, err = sh.decode(trimmed, name)
	}
	if err != nil {
		return Parts{}, fmt.Errorf("not an ID of sequence %q: %w", name, err)
	}
	return parts, nil
}

func (sh *Shape) decode(text, name string) (Parts, error) {
	p := Parts{ID: text, Kind: sh.Spec.Kind}
	if p.Kind == Serial {
		return sh.decodeSerial(p, name)
	}
	if !p.Kind.Numeric() {
		got, err := decodeRandom(text)
		if err == nil && got.Kind != p.Kind {
			return Parts{}, fault.Invalid.In("id", "%s is a %s, not a %s: decode it without a sequence", got.ID, got.Kind, p.Kind)
		}
		return got, err
	}
	id, err := ParseNumber(text)
	if err != nil {
		return Parts{}, err
	}
	switch p.Kind {
	case Snowflake:
		return sh.decodeSnowflake(p, id)
	case Stamp:
		bits := sh.Spec.Bits
		seconds := id >> bits
		if seconds >= (sh.Until-sh.epoch)/1000 {
			return Parts{}, fault.Invalid.In("id", "the time in %d is after the year 9999: check the ID and the sequence", id)
		}
		ms := sh.epoch + seconds*1000
		p.Time, p.Layout = UTC(ms), fmt.Sprintf("time:%d,counter:%d", 63-bits, bits)
		return sh.decodeCounter(p, id&(1<<bits-1), name, sh.Period(ms).Key)
	}
	return sh.decodeCounter(p, id, name, "")
}

func (sh *Shape) decodeSerial(p Parts, name string) (Parts, error) {
	f, err := sh.Template.Decode(p.ID)
	if err != nil {
		return Parts{}, err
	}
	p.Scope, p.Random = f.Scope, f.Rand
	if sh.Scoped() && CheckWord("scope", p.Scope, MaxScope) != nil {
		return Parts{}, fault.Invalid.In("id", "%.80q cannot be a scope: check the ID and the sequence", p.Scope)
	}
	if sh.Template.NodeWidth() > 0 {
		p.Node = &f.Node
	}
	if w := f.Wall; !w.IsZero() {
		p.Time = time.Date(w.Year(), w.Month(), w.Day(), w.Hour(), w.Minute(), w.Second(), w.Nanosecond(), sh.Zone).UTC()
	}
	return sh.decodeCounter(p, f.Seq, name, period.At(sh.Unit, time.UTC, f.Wall.UnixMilli()).Key)
}

// decodeCounter completes p with the counter that shows as the given value.
func (sh *Shape) decodeCounter(p Parts, shown int64, name, periodKey string) (Parts, error) {
	if last := sh.Value(sh.Limit); shown < sh.Start || shown > last || (shown-sh.Start)%sh.Step != 0 {
		return Parts{}, fault.Invalid.In("id", "its counter is %d, but values run from %d to %d in steps of %d: check the ID and the sequence", shown, sh.Start, last, sh.Step)
	}
	if hidden := sh.permutation(name, periodKey, p.Scope); hidden != nil {
		shown = sh.Value(hidden.Reveal((shown-sh.Start)/sh.Step) + 1)
	}
	p.Period, p.Counter = SpellPeriod(periodKey), &shown
	return p, nil
}

func (sh *Shape) decodeSnowflake(p Parts, id int64) (Parts, error) {
	f, err := sh.Layout.Decode(id)
	if err != nil {
		return Parts{}, err
	}
	field := func(name string) *int64 {
		if value, ok := f.Machine[name]; ok {
			return &value
		}
		return nil
	}
	p.Time, p.Layout, p.Sequence = UTC(f.Time), sh.Layout.Fields(), &f.Sequence
	p.Datacenter, p.Worker, p.Process = field("datacenter"), field("worker"), field("process")
	p.Shard, p.Machine, p.Node = field("shard"), field("machine"), field("node")
	return p, nil
}

func decodeRandom(text string) (Parts, error) {
	p, err := random.Decode(text)
	return Parts{ID: p.Text, Kind: Kind(p.Kind), Time: p.Time.UTC()}, err
}
