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
	fast atomic.Pointer[ranges.Block]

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
		if id, ok := b.TakeShown(); ok {
			return ID(id), nil
		}
	}
	if q := s.q; q.flakes != nil && s == &q.handle && q.admitted() {
		if id, ok := q.flakes.InTick(q.mint.clock.Now()); ok {
			return ID(id), nil
		}
	}
	return s.next(ctx)
}

// next is short and shallow for the usual call. A goroutine that waited for the
// store pays a cache miss for each frame that it returns through.
func (s *Sequence) next(ctx context.Context) (ID, error) {
	q := s.q
	if s == &q.handle && q.template == nil {
		if se, ordinal, now, _, err := q.one(ctx); se != nil {
			return se.number(ordinal, now), nil
		} else if err != nil {
			return 0, err
		}
	}
	var one [1]ID
	err := s.Fill(ctx, one[:])
	return one[0], err
}

// NextString returns the next ID of any kind, as text.
func (s *Sequence) NextString(ctx context.Context) (string, error) {
	if q := s.q; s == &q.handle && q.template != nil {
		if se, ordinal, now, offset, err := q.one(ctx); se != nil {
			return se.print(ordinal, now+offset), nil
		} else if err != nil {
			return "", err
		}
	}
	var one [1]string
	err := s.FillStrings(ctx, one[:])
	return one[0], err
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
