package idmint

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/keys"
	"github.com/idmint/idmint/internal/record"
	"github.com/idmint/idmint/store"
)

const (
	// answerLife is how long an idempotency key holds.
	answerLife = 24 * time.Hour
	// maxAnswer is how many IDs a call with an idempotency key may ask for.
	maxAnswer = 1000
)

// answer is the record at keys.Answer.
type answer struct {
	IDs     []string `json:"ids"`
	Expires int64    `json:"expires"` // in Unix milliseconds
}

// once fills ids with the answer to the sequence's idempotency key.
func (s *Sequence) once(ctx context.Context, ids []string) error {
	q, m := s.q, s.q.mint
	if err := s.checkKey(len(ids)); err != nil || len(ids) == 0 {
		return err
	}
	key, now := keys.Answer(q.name, s.scope, s.key), m.clock.Now()
	a, err := record.Settle[answer](ctx, m.store, key)
	if errors.Is(err, store.ErrNotFound) || err == nil && a.Expires <= now {
		a, err = s.firstAnswer(ctx, key, len(ids), now)
	}
	if err == nil {
		err = m.probe(ctx) // a move may have copied the store before the record was written
	}
	if err != nil {
		return m.storeError(err)
	}
	if len(a.IDs) != len(ids) {
		return fault.Conflict.In("count", "this idempotency key was used with a count of %d, not %d: ask for the same count, or use another key", len(a.IDs), len(ids))
	}
	copy(ids, a.IDs)
	return nil
}

func (s *Sequence) checkKey(count int) error {
	switch {
	case s.q.mint.closed.Load():
		return errClosed
	case s.key == "" || len(s.key) > maxKey:
		return fault.Invalid.In("key", "the idempotency key is %d bytes long: use 1 to %d", len(s.key), maxKey)
	case count > maxAnswer:
		return fault.Invalid.In("count", "%d IDs are too many for an idempotency key: ask for at most %d", count, maxAnswer)
	}
	return nil
}

// firstAnswer draws IDs and races to record them. The loser's become a gap.
func (s *Sequence) firstAnswer(ctx context.Context, key string, count int, now int64) (answer, error) {
	q, m := s.q, s.q.mint
	mine := answer{IDs: make([]string, count), Expires: now + answerLife.Milliseconds()}
	day, err := q.fillStrings(ctx, s.scope, mine.IDs)
	if err != nil {
		return answer{}, err
	}
	claim := func(ctx context.Context) (answer, error) {
		return record.Change(ctx, m.store, key, func(a *answer, found bool) error {
			if !found || a.Expires <= now {
				*a = mine
			}
			return nil // a rival's answer is written again, as by record.Settle
		})
	}
	settle := func(a answer, err error) {
		if err != nil || !slices.Equal(a.IDs, mine.IDs) {
			q.takeBack(s.scope, day, count)
		}
	}
	a, err := claim(ctx)
	// After an error the write may have landed. A retry then gets these IDs, so
	// whether they count is settled in the background.
	if err == nil || !m.sweeper.queue(func() error { settle(claim(m.life)); return nil }) {
		settle(a, err)
	}
	m.sweeper.answers(now)
	return a, err
}

// fillOnce is once for the numeric kinds.
func (s *Sequence) fillOnce(ctx context.Context, ids []ID) error {
	if err := s.checkKey(len(ids)); err != nil {
		return err
	}
	texts := make([]string, len(ids))
	err := s.once(ctx, texts)
	for i := 0; err == nil && i < len(ids); i++ {
		err = ids[i].UnmarshalText([]byte(texts[i]))
	}
	return err
}
