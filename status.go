package idmint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/idmint/idmint/internal/chance"
	"github.com/idmint/idmint/internal/clock"
	"github.com/idmint/idmint/internal/draw"
	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/ff1"
	"github.com/idmint/idmint/internal/keys"
	"github.com/idmint/idmint/internal/period"
	"github.com/idmint/idmint/internal/record"
	"github.com/idmint/idmint/internal/tally"
	"github.com/idmint/idmint/store"
)

const (
	// minHidden is the smallest domain that NIST SP 800-38G allows FF1.
	minHidden = 1_000_000
	// endNotice is how long before a sequence's end its status warns of it.
	endNotice = 365 * 24 * time.Hour
	// rateTimeout bounds the reads behind a status's rate, which is only a guide.
	rateTimeout = 500 * time.Millisecond
)

// Status describes a sequence and how far it has come.
type Status struct {
	Name    string    `json:"name,omitempty"`
	Spec    Spec      `json:"spec"`
	Created time.Time `json:"created,omitzero"`
	Retired bool      `json:"retired,omitempty"`
	// Error is set in a list, for a sequence that this release cannot use. Such a
	// status has little but its name.
	Error string `json:"error,omitempty"`
	// Example shows what an ID looks like. It is not reserved, and must not be used.
	Example string `json:"example"`
	// Capacity is how many IDs a period and scope can have, or a snowflake's
	// worker in one tick. It is 0 for UUIDs and ULIDs.
	Capacity int64 `json:"capacity,omitempty,string"`
	// Offset is the distance from UTC that a stamp keeps, such as "+08:00".
	Offset string `json:"offset,omitempty"`
	// Ends is when the time in the IDs runs out, if it does.
	Ends time.Time `json:"ends,omitzero"`

	// Usage is nil unless there is one counter to speak of: for a stamp, a
	// counter, or a serial with its scope if it has scopes. In JSON its fields stand
	// among the others.
	Usage *Usage `json:"-"`

	// Rate is the IDs issued a second, on average since yesterday began.
	Rate float64 `json:"rate"`
	// RunsOut is the earlier of Ends and the time at which the counter will be
	// spent at that rate, if that is within its period and before the year 10000.
	RunsOut time.Time `json:"runs_out,omitzero"`
	// Warnings say what deserves attention, a sentence each.
	Warnings []string `json:"warnings,omitempty"`
}

// Usage is the state of a sequence's current counter.
type Usage struct {
	Scope string `json:"scope,omitempty"`
	// Period is the current period, such as "2026-12-25", if the sequence resets.
	Period string `json:"period,omitempty"`
	// Position is the last value reserved, before any hiding. Until the first, it
	// is one step before Start. In trend order it includes the nodes' blocks.
	Position int64 `json:"position,string"`
	// Reserved and Left add up to the capacity.
	Reserved int64 `json:"reserved,string"`
	Left     int64 `json:"left,string"`
	// Used is the share of the capacity that is reserved, from 0 to 1.
	Used float64 `json:"used"`
}

// flatStatus is a Status in JSON.
type flatStatus struct {
	plainStatus
	*Usage
}

type plainStatus Status // without its methods

// MarshalJSON implements [json.Marshaler].
func (s Status) MarshalJSON() ([]byte, error) {
	return json.Marshal(flatStatus{plainStatus(s), s.Usage})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Status) UnmarshalJSON(data []byte) error {
	var flat flatStatus
	err := json.Unmarshal(data, &flat)
	*s = Status(flat.plainStatus)
	s.Usage = flat.Usage
	return err
}

// Preview checks a spec as [Mint.Define] does, and describes the sequence that it
// would make. It needs no store and issues nothing.
func Preview(spec Spec) (Status, error) {
	sh, err := resolve(spec)
	if err != nil {
		return Status{}, err
	}
	m := &Mint{clock: clock.New(nil, nil), host: 1}
	d, err := newDefinition(sh, m.clock.Now())
	if err != nil {
		return Status{}, err
	}
	return m.describe(sh, &d, "", m.clock.Now()), nil
}

// Status reads the sequence's state from the store.
func (s *Sequence) Status(ctx context.Context) (Status, error) {
	q := s.q
	if err := s.checkScope(false); err != nil {
		return Status{}, err
	}
	d, err := q.mint.read(ctx, q.name)
	if err != nil {
		return Status{}, err
	}
	q.follow(d, nil)
	return q.mint.status(ctx, q.name, s.scope, d)
}

// Filter narrows a list of sequences.
type Filter struct {
	// After leaves out the names up to and including this one.
	After string
	// Match keeps only sequences whose name or description holds this text, in
	// any letter case.
	Match string
}

// List yields the status of each sequence, retired ones too, in the byte order of
// their names. An error ends the list.
func (m *Mint) List(ctx context.Context, filter Filter) iter.Seq2[Status, error] {
	return func(yield func(Status, error) bool) {
		err := m.refusal(ctx)
		if err == nil && filter.After != "" {
			err = checkWord("after", filter.After, maxName)
		}
		if err != nil {
			yield(Status{}, err)
			return
		}
		match := fold(filter.Match)
		for r, err := range m.store.Records(ctx, keys.Definitions, keys.Definition(filter.After)) {
			var d definition
			if err == nil {
				d, err = record.Parse[definition](r.Key, r.Value)
			}
			var status Status
			if name := strings.TrimPrefix(r.Key, keys.Definitions); err == nil {
				if !strings.Contains(fold(name), match) && !strings.Contains(fold(d.Spec.Description), match) {
					continue
				}
				status, err = m.status(ctx, name, "", d)
			}
			if !yield(status, m.storeError(err)) || err != nil {
				return
			}
		}
	}
}

func (m *Mint) status(ctx context.Context, name, scope string, d definition) (Status, error) {
	sh, err := d.shape(name)
	if err != nil {
		return Status{Name: name, Spec: d.Spec, Created: utc(d.Created), Retired: d.Retired, Error: err.Error()}, nil //nolint:nilerr // the list goes on
	}
	now := m.clock.Now()
	s := m.describe(sh, &d, scope, now)
	s.Name, s.Created, s.Rate = name, utc(d.Created), m.rate(ctx, name, scope, sh, d.Created, now)
	if !sh.spec.Kind.counted() || sh.scoped() && scope == "" {
		return s, nil
	}
	periodKey := period.At(sh.unit, sh.zone, now).Key
	reserved, err := m.position(ctx, keys.Counter(name, periodKey, scope), &d)
	if missing := errors.Is(err, store.ErrNotFound); missing && !sh.lazy() {
		s.Warnings = append(s.Warnings, "The store has lost this counter: raise the sequence past all that it has issued, or "+fault.Restore+".")
		return s, nil
	} else if err != nil && !missing {
		return Status{}, m.storeError(err)
	}
	reserved = min(max(reserved, d.skipped(periodKey)), sh.limit)
	s.Usage = &Usage{
		Scope: scope, Period: spellPeriod(periodKey), Position: sh.value(reserved),
		Reserved: reserved, Left: sh.limit - reserved, Used: float64(reserved) / float64(sh.limit),
	}
	horizon := min(sh.until, time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
	if _, _, end, ok := period.Bounds(periodKey, sh.zone); ok && periodKey != "" {
		horizon = min(horizon, end)
	}
	if s.Usage.Left == 0 {
		s.RunsOut = utc(now)
	} else if lasts := float64(s.Usage.Left) / s.Rate * 1000; lasts < float64(horizon-now) {
		s.RunsOut = utc(now + int64(lasts)).Truncate(time.Second)
	}
	return s, nil
}

// position returns the last ordinal that a counter has handed out.
func (m *Mint) position(ctx context.Context, key string, d *definition) (ordinal int64, err error) {
	err = timed(ctx, func(ctx context.Context) (err error) {
		if c, ok := m.store.(draw.Composite); ok {
			ordinal, err = c.Position(ctx, draw.Request{Key: key, Strict: d.Spec.Order == Strict, Generation: d.Generation})
		} else {
			ordinal, err = m.store.Value(ctx, key)
		}
		return err
	})
	return ordinal, err
}

func (m *Mint) rate(ctx context.Context, name, scope string, sh *shape, created, now int64) float64 {
	ctx, cancel := context.WithTimeout(ctx, rateTimeout)
	defer cancel()
	today := period.At(period.Day, sh.zone, now)
	_, midnight, _, _ := period.Bounds(today.Key, sh.zone)
	days, since := []string{today.Key}, created
	if created < midnight {
		yesterday := period.At(period.Day, sh.zone, midnight-1)
		days, since = append(days, yesterday.Key), max(created, yesterday.From)
	}
	// A new sequence's first IDs are no rate, so they are spread over a minute.
	seconds := max(float64(now-since)/1000, 60)
	return float64(max(tally.Estimate(ctx, m.store, name, scope, days...), 0)) / seconds
}

// describe fills in what a status says without the store.
func (m *Mint) describe(sh *shape, d *definition, scope string, now int64) Status {
	s := Status{Spec: d.spec(), Retired: d.Retired, Capacity: sh.limit, Example: m.example(sh, scope, now)}
	switch sh.spec.Kind {
	case Snowflake:
		s.Capacity = sh.layout.PerTick()
	case Stamp:
		s.Offset = utc(now).In(sh.zone).Format("-07:00")
	}
	if utc(sh.until).Year() < 9999 && sh.until < 1<<50 {
		s.Ends, s.RunsOut = utc(sh.until), utc(sh.until)
		if date := s.Ends.Format(time.DateOnly); now >= sh.until {
			s.Warnings = append(s.Warnings, "The time in these IDs ran out on "+date+".")
		} else if sh.until-now < endNotice.Milliseconds() {
			s.Warnings = append(s.Warnings, "The time in these IDs runs out within a year, on "+date+".")
		}
	}
	if sh.spec.Hide && sh.limit < minHidden {
		s.Warnings = append(s.Warnings, fmt.Sprintf("Hiding among %d values is below NIST's minimum of a million: IDs stay unique, but are easier to guess.", sh.limit))
	}
	return s
}

// example returns the first ID of the current period. A hidden one uses a key of
// its own, so that it gives nothing away.
func (m *Mint) example(sh *shape, scope string, now int64) string {
	now = min(max(now, sh.from), sh.until-1)
	if sh.spec.Kind == Snowflake {
		return ID(sh.layout.Example(now)).String()
	}
	if !sh.spec.Kind.counted() {
		text, _ := Generate(sh.spec.Kind) // the kind was checked
		return text
	}
	se := &series{q: &sequence{shape: sh}, scope: scope}
	if scope == "" {
		se.scope = "SCOPE"
	}
	se.q.node, _ = m.nodeNumber(sh) // 0 if it does not fit
	if sh.spec.Hide {
		cipher, _ := ff1.New(chance.Bytes(32), sh.limit) // the key and the size are valid
		se.hidden = cipher.Tweak(nil)
	}
	if sh.template == nil {
		return se.number(1, now).String()
	}
	return se.print(1, now+period.At(sh.unit, sh.zone, now).Offset)
}

// spellPeriod turns a period's key into ISO 8601: 2026, 2026-12-25, 2026-12-25T17:08.
func spellPeriod(key string) string {
	return strings.Replace(strings.Replace(key, ":", "-", 2), ":", "T", 1)
}
