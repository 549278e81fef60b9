package idmint

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/ranges"
)

// Sequence issues the IDs of one name. It is safe for concurrent use.
type Sequence struct {
	// fast is the block that Next may take from with no other check: that of a
	// plain trend counter whose rules are fresh. It is nil in every other case.
	fast       atomic.Pointer[ranges.Block]
	base, step int64 // an ordinal from fast shows as base + ordinal×step

	q     *sequence
	scope string
	key   string
	keyed bool
}

// Name returns the sequence's name.
func (s *Sequence) Name() string { return s.q.name }

// Kind returns the sequence's kind.
func (s *Sequence) Kind() Kind { return s.q.spec.Kind }

// Created returns when the sequence was defined. A move or a group keeps that, so
// it tells the sequence from one of the same name in an unrelated store.
func (s *Sequence) Created() time.Time { return utc(s.q.rules.Load().Created) }

// Spec returns the sequence's spec as the node last read it, with its defaults
// filled in.
func (s *Sequence) Spec() Spec { return s.q.rules.Load().spec() }

// spec returns a copy that a caller may change.
func (d *definition) spec() Spec {
	spec := d.Spec
	if spec.Start != nil {
		spec.Start = new(*spec.Start)
	}
	return spec
}

// Scope returns the sequence as one shop or tenant sees it, with counters of its
// own. A serial whose template prints {scope} needs one, and no other sequence
// takes one. A scope is spelled like a name, in at most 64 bytes; the empty
// string is no scope.
func (s *Sequence) Scope(scope string) *Sequence {
	return &Sequence{q: s.q, scope: scope, key: s.key, keyed: s.keyed}
}

// Once returns the sequence with an idempotency key of 1 to 255 bytes. For 24
// hours, every call with that key and scope gets the IDs that the first got, on
// any node. Such a call asks for at most 1,000 IDs, and for the same count each
// time. The hours are those of the nodes' clocks, so one that is far ahead can end
// a key early.
func (s *Sequence) Once(key string) *Sequence {
	return &Sequence{q: s.q, scope: s.scope, key: key, keyed: true}
}

// Next returns the next ID of a numeric kind.
func (s *Sequence) Next(ctx context.Context) (ID, error) {
	if b := s.fast.Load(); b != nil {
		base, step := s.base, s.step
		if ordinal, ok := b.Take(); ok {
			return ID(base + ordinal*step), nil
		}
	}
	return s.next(ctx)
}

func (s *Sequence) next(ctx context.Context) (ID, error) {
	if q := s.q; q.flakes != nil && !s.keyed && s.scope == "" {
		if err := q.admit(ctx); err != nil {
			return 0, err
		}
		id, err := q.flakes.Next(ctx)
		return ID(id), fault.Unavailable.Or(err)
	}
	var one [1]ID
	if err := s.Fill(ctx, one[:]); err != nil {
		return 0, err
	}
	return one[0], nil
}

// NextString returns the next ID of any kind, as text.
func (s *Sequence) NextString(ctx context.Context) (string, error) {
	var one [1]string
	if err := s.FillStrings(ctx, one[:]); err != nil {
		return "", err
	}
	return one[0], nil
}

// Fill fills ids with the next IDs of a numeric kind. After an error none of
// them may be used.
func (s *Sequence) Fill(ctx context.Context, ids []ID) error {
	if kind := s.q.spec.Kind; !kind.Numeric() {
		return fault.Invalid.New("sequence %q is a %s, whose IDs are text: ask for a string", s.q.name, kind)
	}
	err := s.checkScope(true)
	switch {
	case err != nil:
	case s.keyed:
		err = s.fillOnce(ctx, ids)
	default:
		_, err = s.q.fill(ctx, "", ids, nil)
	}
	if err != nil {
		clear(ids)
	}
	return err
}

// FillStrings fills ids with the next IDs of any kind, as text. After an error
// none of them may be used.
func (s *Sequence) FillStrings(ctx context.Context, ids []string) error {
	err := s.checkScope(true)
	switch {
	case err != nil:
	case s.keyed:
		err = s.once(ctx, ids)
	default:
		_, err = s.q.fillStrings(ctx, s.scope, ids)
	}
	if err != nil {
		clear(ids)
	}
	return err
}

// fillStrings is fill for text.
func (q *sequence) fillStrings(ctx context.Context, scope string, texts []string) (day string, err error) {
	var one [1]ID
	ids := one[:]
	if len(texts) != 1 {
		ids = make([]ID, len(texts))
	}
	day, err = q.fill(ctx, scope, ids, texts)
	if err == nil && q.spec.Kind.Numeric() {
		for i, id := range ids {
			texts[i] = strconv.FormatInt(int64(id), 10)
		}
	}
	return day, err
}

// checkScope refuses a scope that is unwanted or malformed, or missing if needed.
func (s *Sequence) checkScope(needed bool) error {
	switch scoped := s.q.scoped(); {
	case s.scope == "" && scoped && needed:
		return fault.Invalid.In("scope", "sequence %q prints {scope}: give a scope, such as a shop's code", s.q.name)
	case s.scope == "":
		return nil
	case !scoped:
		return fault.Invalid.In("scope", "sequence %q has no {scope} in a template: leave the scope out", s.q.name)
	}
	return checkWord("scope", s.scope, maxScope)
}
