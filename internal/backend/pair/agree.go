package pair

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/idmint/idmint/internal/backend/transfer"
	"github.com/idmint/idmint/internal/base/chance"
	"github.com/idmint/idmint/internal/base/fault"
	"github.com/idmint/idmint/internal/stored/identity"
	"github.com/idmint/idmint/internal/stored/keys"
	"github.com/idmint/idmint/store"
)

// agreement is the two identities, as they were when they last fitted together. A value
// is never modified.
type agreement struct {
	store, witness []byte
	// shown is the store's identity as the pair's users see it.
	shown []byte
	// pairing is nil for a node that has yet to reach its witness.
	pairing *identity.Pairing
	// released says that the witness was dropped, so that the node goes on as one that
	// never had it.
	released bool
}

func (a *agreement) matches(inStore, inWitness []byte) bool {
	return a != nil && a.pairing != nil && bytes.Equal(a.store, inStore) && bytes.Equal(a.witness, inWitness)
}

// resolveDoubt checks the pairing if it or the witness has failed since the last check.
func (p *Pair) resolveDoubt(ctx context.Context) error {
	if !p.inDoubt.Load() {
		return nil
	}
	_, err := p.agree(ctx, running)
	return err
}

// agree checks that the two are paired, and repairs or changes the pairing as far as
// the intent allows.
func (p *Pair) agree(ctx context.Context, in intent) (*agreement, error) {
	for lost := range maxRaces {
		last := p.agreed.Load()
		a, err := p.tryToAgree(ctx, last, in)
		switch {
		case errors.Is(err, store.ErrChanged):
			err = chance.Backoff(ctx, lost)
		case a != nil && (a == last || p.agreed.CompareAndSwap(last, a)):
			p.inDoubt.Store(a.pairing == nil)
			if a.released && last != nil && !last.released {
				p.Log.Warn("the witness was dropped, so this node goes on without it", "witness", p.witness.String())
			}
			return a, nil
		}
		if err != nil {
			p.inDoubt.Store(true)
			return nil, err
		}
	}
	return nil, contended(keys.Identity)
}

// tryToAgree returns neither an agreement nor an error if it wrote, and must look again.
func (p *Pair) tryToAgree(ctx context.Context, last *agreement, in intent) (*agreement, error) {
	// Pairings are written to the witness first, so reading it last shows none half made.
	inStore, err := recordIn(ctx, p.store, keys.Identity)
	if err != nil {
		return nil, transfer.Blame(p.store, err)
	}
	inWitness, away := recordIn(ctx, p.witness, keys.Identity)
	if away == nil && in == running && last.matches(inStore, inWitness) {
		return last, nil
	}
	f, err := p.factsOf(inStore, inWitness, last)
	if err != nil {
		return nil, err
	}
	if away != nil {
		return p.agreeWithoutWitness(f, inStore, in, away)
	}
	if f.store.ID == "" && !f.witness.IsWitness() && in >= starting {
		_, err := identity.Load(ctx, p.store)
		return nil, transfer.Blame(p.store, err)
	}
	pairing, err := f.decide(in)
	if err != nil {
		if now, _ := recordIn(ctx, p.store, keys.Identity); now != nil && !bytes.Equal(now, inStore) {
			err = store.ErrChanged // another node paired the two between the reads
		}
		return nil, err
	}
	if s, w := f.identities(pairing); !s.Equal(f.store) || !w.Equal(f.witness) {
		return nil, p.writePairing(ctx, f, s, w)
	}
	if pairing == nil {
		return &agreement{store: inStore, witness: inWitness, shown: inStore, pairing: last.pairing, released: true}, nil
	}
	return &agreement{store: inStore, witness: inWitness, shown: show(f.store), pairing: pairing, released: pairing.Dropped}, nil
}

func (p *Pair) factsOf(inStore, inWitness []byte, last *agreement) (f facts, err error) {
	f = facts{storeName: p.store, witnessName: p.witness, address: p.witness.address(), newID: identity.New().ID}
	if last != nil {
		f.known, f.released = last.pairing, last.released
	}
	if f.store, err = new(identity.Reader).Parse(p.store, inStore); err == nil {
		f.witness, err = new(identity.Reader).Parse(p.witness, inWitness)
	}
	return f, err
}

// agreeWithoutWitness covers the two cases in which a witness that is away is no error.
func (p *Pair) agreeWithoutWitness(f facts, inStore []byte, in intent, away error) (*agreement, error) {
	ours := f.ours()
	switch {
	case f.store.ID == "" || ours == nil:
	case in == running && ours.Dropped:
		return &agreement{store: inStore, shown: inStore, pairing: ours, released: true}, nil
	case in == running && f.released:
		return &agreement{store: inStore, shown: inStore, pairing: f.known, released: true}, nil
	case in == starting && p.Grace > 0 && f.store.HasWitness() && errors.Is(away, fault.Unavailable):
		if err := f.refusal(); err != nil {
			return nil, err
		}
		return &agreement{store: inStore, shown: show(f.store)}, nil
	}
	if failed := (unusable{}); in >= starting && !f.store.HasWitness() && errors.As(away, &failed) {
		return nil, fault.KindOf(away).New("%s has no witness now, and cannot be paired with %s: "+
			"check that address, or leave out --witness and IDMINT_WITNESS (%w)", p.store, p.witness, failed.error)
	}
	return nil, away
}

// writePairing gives the two sides the identities s and w.
func (p *Pair) writePairing(ctx context.Context, f facts, s, w identity.Identity) error {
	if w.IsWitness() && !f.witness.IsWitness() {
		if defined, err := hasDefinitions(ctx, p.witness.Store); err != nil {
			return p.witness.blame(err)
		} else if defined {
			return inUse(p.witness)
		}
	}
	if f.storeLost() {
		p.lost(StoreSide, item{})
	}
	if f.witnessLost() {
		p.lost(WitnessSide, item{})
	}
	if !w.Equal(f.witness) {
		if err := identity.Replace(ctx, p.witness, f.witness, w); err != nil {
			return err
		}
	}
	p.watcher.wakeUp() // a new pairing needs levelling
	return identity.Replace(ctx, p.store, f.store, s)
}

func hasDefinitions(ctx context.Context, st store.Store) (bool, error) {
	for _, err := range st.Records(ctx, keys.Definitions, "") {
		return err == nil, err
	}
	return false, nil
}

func show(id identity.Identity) []byte {
	raw, _ := json.Marshal(id.Unrequired()) // it has only strings and numbers
	return raw
}

// shownIdentity is Get for the identity. While that stays the same it needs no witness.
func (p *Pair) shownIdentity(ctx context.Context) ([]byte, error) {
	a := p.agreed.Load()
	raw, err := recordIn(ctx, p.store, keys.Identity)
	switch {
	case err != nil:
		return nil, err
	case p.alone():
		return p.shownAlone(raw)
	case !bytes.Equal(raw, a.store):
		if a, err = p.agree(ctx, running); err != nil {
			return nil, err
		}
	}
	return bytes.Clone(a.shown), nil
}

// shownAlone is the store's identity for a node that goes without its witness. One that
// does so by its grace still counts as having it.
func (p *Pair) shownAlone(raw []byte) ([]byte, error) {
	a := p.agreed.Load()
	switch {
	case bytes.Equal(raw, a.store):
		return bytes.Clone(a.shown), nil
	case raw == nil:
		return nil, fault.Unsafe.New("%s has lost its contents: fill it with idmint witness --refill, or %s", p.store, fault.Restore)
	case a.released:
		return raw, nil
	}
	id, err := new(identity.Reader).Parse(p.store, raw)
	return show(id), err
}

// rewriteIdentities is Swap for the identity, which through a pair can only be made
// durable: a move or a group that was made through one would lose the pairing.
func (p *Pair) rewriteIdentities(ctx context.Context, old, value []byte) error {
	if !bytes.Equal(old, value) {
		return fault.Invalid.In("witness", "the identity of %s cannot be changed through its witness: give the store alone", p.store)
	}
	if shown, err := p.shownIdentity(ctx); err != nil {
		return err
	} else if !bytes.Equal(shown, old) {
		return store.ErrChanged
	}
	if err := rewriteIdentity(ctx, p.store); err != nil || p.alone() {
		return err
	}
	if _, err := p.agree(ctx, running); err != nil {
		return err
	}
	return rewriteIdentity(ctx, p.witness)
}

func rewriteIdentity(ctx context.Context, st store.Store) error {
	raw, err := recordIn(ctx, st, keys.Identity)
	if err != nil || raw == nil {
		return err
	}
	if err = swapIn(ctx, st, keys.Identity, raw, raw); errors.Is(err, store.ErrChanged) {
		return nil // another's write shows as much
	}
	return err
}
