package idmint

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/flake"
	"github.com/idmint/idmint/internal/period"
	"github.com/idmint/idmint/internal/template"
)

const (
	defaultEpoch  = "2022-01-01"
	defaultBits   = 32
	defaultRunway = 10 * time.Minute
	defaultKeep   = 48 * time.Hour // of periods under a day
)

// shape is a checked spec, with its defaults filled in and its text parsed.
type shape struct {
	spec Spec

	zone        *time.Location
	unit        period.Unit
	from, until int64 // the Unix milliseconds that an ID can show

	start, step, limit int64 // ordinals 1 to limit show as start, start+step…
	epoch              int64 // a stamp's, in Unix milliseconds
	template           *template.Template
	layout             flake.Layout
}

// resolve checks a spec. A stamp's shape is complete after fixOffset.
func resolve(given Spec) (*shape, error) {
	sh := &shape{zone: time.UTC, unit: period.Never, from: math.MinInt64, until: math.MaxInt64}
	s := &sh.spec
	if given.Kind == "" {
		return nil, fault.Invalid.In("kind", "the spec has no kind: use %s", either(kinds))
	}
	// Going through text checks a spec made in Go as it checks one that was typed.
	for _, f := range fields {
		text := f.get(&given)
		if text == "" {
			continue
		}
		if err := f.set(s, text); err != nil {
			return nil, err
		}
		if !slices.Contains(f.kinds, s.Kind) {
			return nil, fault.Invalid.In(f.name, "a %s has no %s: leave it out, or use the kind %s", s.Kind, f.name, either(f.kinds))
		}
	}
	s.Description = strings.Join(strings.Fields(s.Description), " ")
	if d := s.Description; len(d) > maxDescription || !utf8.ValidString(d) || strings.ContainsFunc(d, unicode.IsControl) {
		return nil, fault.Invalid.In("description", "the description is too long or is not plain text: use at most %d bytes of UTF-8 without control characters", maxDescription)
	}
	var err error
	switch s.Kind {
	case Stamp:
		err = sh.resolveStamp()
	case Counter:
		if s.Max == math.MaxInt64 {
			s.Max = 0
		}
		s.Step = cmp.Or(s.Step, 1)
		err = sh.resolveCounter(cmp.Or(s.Max, math.MaxInt64))
	case Serial:
		err = sh.resolveSerial()
	case Snowflake:
		err = sh.resolveSnowflake()
	}
	return sh, err
}

func (sh *shape) resolveStamp() (err error) {
	s := &sh.spec
	if s.Bits = cmp.Or(s.Bits, defaultBits); s.Bits > 62 {
		return fault.Invalid.In("bits", "%d bits leave none for the time: use fewer, such as the default of %d", s.Bits, defaultBits)
	}
	if sh.unit, err = period.ParseUnit(string(cmp.Or(s.Reset, Day))); err != nil {
		return err
	}
	if s.Epoch, err = spellEpoch(cmp.Or(s.Epoch, defaultEpoch)); err != nil {
		return err
	}
	if strings.Contains(s.Epoch, ".") {
		return fault.Invalid.In("epoch", "the epoch %s has a fraction of a second: a stamp's epoch is a whole second", s.Epoch)
	}
	return cmp.Or(sh.resolvePeriods(), sh.resolveCounter(1<<s.Bits-1))
}

// fixOffset ties a stamp to an offset from UTC, in seconds.
func (sh *shape) fixOffset(offset int) {
	if sh.spec.Kind != Stamp {
		return
	}
	sh.zone = time.FixedZone(sh.spec.Zone, offset)
	sh.epoch, _ = period.ParseInstant("epoch", sh.spec.Epoch, sh.zone) // spellEpoch wrote it
	lastSecond := time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC).Unix()
	sh.from = sh.epoch
	sh.until = sh.epoch + 1000*min(1<<(63-sh.spec.Bits), lastSecond-sh.epoch/1000)
}

func (sh *shape) resolveSerial() (err error) {
	s := &sh.spec
	if s.Template == "" {
		return fault.Invalid.In("template", "a serial needs a template: give one, such as \"INV-{yyyy}-{seq:6}\"")
	}
	if sh.template, err = template.Parse(s.Template); err != nil {
		return err
	}
	unit, _ := period.ParseUnit(string(s.Reset)) // empty, or checked by its field
	if sh.unit, err = sh.template.Reset(unit, s.Reset != ""); err != nil {
		return err
	}
	highest := int64(math.MaxInt64)
	if width := sh.template.Width(); width > 0 {
		highest = pow10(width) - 1
	} else if s.Hide {
		return fault.Invalid.In("hide", "a hidden counter needs a fixed width: write {seq:8}, say, in place of {seq}")
	}
	s.Step = cmp.Or(s.Step, 1)
	if err = cmp.Or(sh.resolvePeriods(), sh.resolveCounter(highest)); err == nil && sh.template.Dated() {
		first, last := sh.template.Years()
		sh.from = time.Date(first, 1, 1, 0, 0, 0, 0, sh.zone).UnixMilli()
		sh.until = time.Date(last+1, 1, 1, 0, 0, 0, 0, sh.zone).UnixMilli()
	}
	return err
}

// pow10 returns 10 to the power of n, or the largest int64 if that is less.
func pow10(n int) int64 {
	if n > 18 {
		return math.MaxInt64
	}
	return int64(math.Pow10(n))
}

func (sh *shape) resolvePeriods() error {
	s := &sh.spec
	zone, err := period.LoadZone(s.Zone)
	if err != nil {
		return err
	}
	sh.zone, s.Zone, s.Reset = zone, zone.String(), Period(sh.unit.String())
	if sh.unit > period.Day {
		s.Keep = cmp.Or(s.Keep, defaultKeep)
	}
	if s.Keep = cmp.Or(s.Keep, Forever); sh.unit == period.Never && s.Keep != Forever {
		return fault.Invalid.In("keep", "a sequence that never resets has no old counters to drop: leave keep out")
	}
	return nil
}

// resolveCounter settles a counter whose values may reach highest.
func (sh *shape) resolveCounter(highest int64) error {
	s := &sh.spec
	s.Start = cmp.Or(s.Start, new(int64(1)))
	s.Order, s.Runway = cmp.Or(s.Order, Strict), cmp.Or(s.Runway, defaultRunway)
	sh.start, sh.step = *s.Start, cmp.Or(s.Step, 1)
	if sh.start > highest {
		return fault.Invalid.In("start", "start is %d, but the highest value is %d: start lower, or allow more values", sh.start, highest)
	}
	sh.limit = min((highest-sh.start)/sh.step, math.MaxInt64-1) + 1
	return nil
}

func (sh *shape) resolveSnowflake() (err error) {
	s := &sh.spec
	var epoch *int64
	if s.Epoch != "" {
		ms, err := period.ParseInstant("epoch", s.Epoch, time.UTC)
		if err != nil {
			return err
		}
		epoch = &ms
	}
	if sh.layout, err = flake.NewLayout(s.Layout, epoch, s.Tick); err != nil {
		return err
	}
	sh.from, sh.until = sh.layout.Epoch(), sh.layout.End()
	s.Layout, s.Tick = sh.layout.String(), sh.layout.Tick()
	s.Epoch = strings.TrimSuffix(spellTime(sh.from), "T00:00:00Z")
	return nil
}

// spellEpoch gives an epoch one spelling. One that named no offset stays without.
func spellEpoch(text string) (string, error) {
	ms, err := period.ParseInstant("epoch", text, time.UTC)
	if err != nil {
		return "", err
	}
	if elsewhere, _ := period.ParseInstant("epoch", text, time.FixedZone("", 3600)); elsewhere == ms {
		return spellTime(ms), nil
	}
	return strings.TrimSuffix(strings.TrimSuffix(spellTime(ms), "Z"), "T00:00:00"), nil
}

func utc(ms int64) time.Time    { return time.UnixMilli(ms).UTC() }
func spellTime(ms int64) string { return utc(ms).Format(time.RFC3339Nano) }

// value returns what an ordinal shows as, before any hiding.
func (sh *shape) value(ordinal int64) int64 { return sh.start + (ordinal-1)*sh.step }

func (sh *shape) scoped() bool { return sh.template != nil && sh.template.Scoped() }

// lazy reports whether counters come into being at their first use.
func (sh *shape) lazy() bool { return sh.unit != period.Never || sh.scoped() }

// dated reports whether a counted ID shows the time.
func (sh *shape) dated() bool {
	return sh.spec.Kind == Stamp || sh.template != nil && sh.template.Dated()
}

// checkNew refuses a new sequence that could not issue now.
func (sh *shape) checkNew(now int64) error {
	switch {
	case now < sh.from && sh.spec.Epoch != "":
		return fault.Invalid.In("epoch", "the epoch %s is in the future: choose a date that has passed", sh.spec.Epoch)
	case now >= sh.until:
		return fault.Invalid.New("such IDs ran out on %s: choose a later epoch, or give the time more room", utc(sh.until).Format(time.DateOnly))
	}
	return nil
}

// differs returns ErrConflict, naming the field, unless other is the same shape.
func (sh *shape) differs(other *shape) error {
	for _, f := range fields {
		have, want := f.get(&sh.spec), f.get(&other.spec)
		if f.mutable || have == want || f.name == "epoch" && sh.instant(have) == sh.instant(want) ||
			f.name == "layout" && sh.layout.Fields() == other.layout.Fields() {
			continue
		}
		return fault.Conflict.In(f.name, "its %s is %s, not %s, and that cannot change: give the same %[1]s, or use another name",
			f.name, cmp.Or(have, "unset"), cmp.Or(want, "unset"))
	}
	return nil
}

func (sh *shape) instant(epoch string) int64 {
	ms, _ := period.ParseInstant("epoch", epoch, sh.zone) // a resolved epoch parses
	return ms
}

// Changes returns the names of the fields that updating a sequence with spec s to
// the spec to would change. If to describes another shape, the error is
// ErrConflict and names the field.
func (s Spec) Changes(to Spec) ([]string, error) {
	have, err := resolve(s)
	if err != nil {
		return nil, err
	}
	want, err := resolve(to)
	if err != nil {
		return nil, err
	}
	if err := have.differs(want); err != nil {
		return nil, err
	}
	var changed []string
	for _, f := range fields {
		if f.mutable && f.get(&to) != "" && f.get(&have.spec) != f.get(&want.spec) {
			changed = append(changed, f.name)
		}
	}
	return changed, nil
}
