package pair

import (
	"bytes"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/idmint/idmint/internal/stored/identity"
	"github.com/idmint/idmint/internal/stored/keys"
	"github.com/idmint/idmint/internal/stored/record"
	"github.com/idmint/idmint/store"
)

const (
	// width is how many repairs are under way at once.
	width = 32
	// claimLife is how long other nodes leave the levelling to one that has gone silent.
	claimLife = 15 * time.Second
	// compareEvery is how often some node compares the two, though nothing seems wrong.
	compareEvery = 5 * time.Minute
)

// progress is the mirrored record at keys.Levelling, through which all nodes know
// whether the two sides are level. Its times are Unix milliseconds, and only spare work.
type progress struct {
	Revision int64 `json:"revision"`
	// Asked counts the reasons to level, and Done those that a whole pass came after.
	Asked int64 `json:"asked,omitempty"`
	Done  int64 `json:"done,omitempty"`
	// Pairing is the number of the pairing under which the last whole pass began.
	Pairing int64 `json:"pairing,omitempty"`
	// These say what the reasons were, until Done has caught up. Alone is for a
	// node's writes without its witness.
	StoreLost   bool `json:"store_lost,omitempty"`
	WitnessLost bool `json:"witness_lost,omitempty"`
	Alone       bool `json:"alone,omitempty"`
	// Claimant is the node that is making a pass, and Claimed when it last said so.
	Claimant string `json:"claimant,omitempty"`
	Claimed  int64  `json:"claimed,omitempty"`
	// Levelled is when the last whole pass ended.
	Levelled int64 `json:"levelled,omitempty"`
}

func (r progress) level(pairing *identity.Pairing) bool {
	return r.Done >= r.Asked && r.Pairing == pairing.Number
}

// add asks for levelling if a node has heard more than it has written.
func (r *progress) add(heard, written news) {
	if heard != written {
		r.Asked++
	}
	r.StoreLost = r.StoreLost || heard.storeLost != written.storeLost
	r.WitnessLost = r.WitnessLost || heard.witnessLost != written.witnessLost
	r.Alone = r.Alone || heard.wroteAlone != written.wroteAlone
}

// within measures both ways, so that a clock that was far ahead holds nothing up.
func within(d time.Duration, at int64) bool { return time.Since(time.UnixMilli(at)).Abs() < d }

// update adds the node's news to the record, and lets edit change it and say whether it did.
func (p *Pair) update(ctx context.Context, edit func(*progress) bool) (progress, error) {
	var heard news
	r, err := record.Change(ctx, p, keys.Levelling, func(r *progress, _ bool) error {
		var written news
		heard, written = p.alarms.unwritten()
		r.add(heard, written)
		if !edit(r) && heard == written {
			return record.Keep
		}
		r.Revision++
		return nil
	})
	if err == nil {
		p.alarms.setWritten(heard)
	}
	return r, err
}

func (p *Pair) claim(r *progress) bool {
	r.Claimant, r.Claimed = p.node, time.Now().UnixMilli()
	return true
}

func (p *Pair) unclaim(r *progress) bool {
	ours := r.Claimant == p.node
	if ours {
		r.Claimant, r.Claimed = "", 0
	}
	return ours
}

// levelIf makes one pass over everything if due says so, and returns the record after it.
func (p *Pair) levelIf(ctx context.Context, pairing *identity.Pairing, due func(progress) bool) (_ progress, passed bool, _ error) {
	began, err := p.update(ctx, func(r *progress) bool {
		if passed = due(*r); passed {
			p.claim(r)
		}
		return passed
	})
	if err != nil || !passed {
		return began, false, err
	}
	p.watcher.compareSoon.Store(false)
	if err = p.pass(ctx, began.WitnessLost); err == nil {
		// A side that went back during the pass has lost some of its repairs.
		err = p.lookForLosses(ctx)
	}
	if err != nil {
		// Other nodes need not wait for the claim to lapse.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_, _ = p.update(ctx, p.unclaim)
		return began, true, err
	}
	ended, err := p.update(ctx, func(r *progress) bool {
		p.unclaim(r)
		r.Levelled = time.Now().UnixMilli()
		r.Done, r.Pairing = max(r.Done, min(began.Asked, r.Asked)), max(r.Pairing, pairing.Number)
		if r.Done == r.Asked {
			r.StoreLost, r.WitnessLost, r.Alone = false, false, false
		}
		return true
	})
	if err == nil && ended.level(pairing) && !began.level(pairing) {
		p.Log.Info("the store and its witness are level", "store", p.store.String(), "witness", p.witness.String())
	}
	return ended, true, err
}

// pass repairs every difference. A witness that is behind has not always lost data, so
// it is blamed only if it is known to have.
func (p *Pair) pass(ctx context.Context, witnessLost bool) error {
	repairs, ctx := errgroup.WithContext(ctx)
	repairs.SetLimit(width)
	claimed := time.Now()
	err := p.differences(ctx, func() (err error) {
		if time.Since(claimed) > claimLife/3 {
			claimed = time.Now()
			_, err = p.update(ctx, p.claim)
		}
		return err
	}, func(d difference) error {
		repairs.Go(func() error {
			behind, err := p.repair(ctx, d)
			if behind && witnessLost {
				p.alarm(WitnessSide, d.item)
			}
			return err
		})
		return nil
	})
	if failed := repairs.Wait(); failed != nil {
		return failed
	}
	return err
}

// difference is an item on which the lists of the two sides disagree, with its values or
// versions. Lists are no snapshots, so it may be over already.
type difference struct {
	item
	store, witness int64
}

// differences calls step for each entry of the lists, and found for each that differs.
func (p *Pair) differences(ctx context.Context, step func() error, found func(difference) error) error {
	for _, prefix := range mirroredPrefixes {
		for r, err := range p.recordRows(ctx, prefix, "") {
			if err == nil && !bytes.Equal(r.store, r.witness) {
				err = found(difference{mirror(r.key), version(r.key, r.store), version(r.key, r.witness)})
			}
			if err != nil {
				return err
			}
			if err := step(); err != nil {
				return err
			}
		}
	}
	for r, err := range p.counterRows(ctx, "", "") {
		if err == nil && r.store != r.witness {
			err = found(difference{counter(r.key), r.store, r.witness})
		}
		if err != nil {
			return err
		}
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// repair reports whether the witness was behind. It also restores the counter of a
// dropped period that one side still has, which is harmless until the next sweep.
func (p *Pair) repair(ctx context.Context, d difference) (witnessBehind bool, err error) {
	if d.isRecord {
		_, err = p.settle(ctx, d.key)
		return d.witness < d.store, err
	}
	if d.witness > d.store {
		err = p.liftStore(ctx, d.key, d.witness)
	} else {
		witnessBehind, err = liftIn(ctx, p.witness, d.key, d.store)
	}
	if err == nil {
		p.wrote(d.item, max(d.store, d.witness))
	}
	return witnessBehind, err
}

// readProgress returns the zero record if there is none.
func readProgress(ctx context.Context, st store.Store) (progress, error) {
	r, err := record.Get[progress](ctx, st, keys.Levelling)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return r, err
}
