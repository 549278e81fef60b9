package cli

import (
	"context"

	"github.com/alecthomas/kong"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/base/fault"
)

type decodeCmd struct {
	ID          string `arg:"" help:"The ID."`
	Sequence    string `placeholder:"NAME" help:"The sequence that the ID came from."`
	layoutFlags `embed:""`
}

func (decodeCmd) Help() string {
	return `A UUID or a ULID is known by its shape. Any other ID needs its sequence, or for a snowflake its layout. Only --sequence uses a store.

Examples:

  idmint decode INV-2026-000042 --sequence invoice
  idmint decode 175928847299117063 --layout discord
  idmint decode 1169786042799259000 --layout time:41,worker:10,sequence:12 --epoch 1288834974657
  idmint decode 017F22E2-79B0-7CC3-98C4-DC0C0C07398F`
}

func (c *decodeCmd) Run(ctx context.Context, a *app, call *kong.Context) error {
	p, err := c.decode(ctx, a, call)
	if err != nil {
		return err
	}
	if a.JSON {
		return a.out.json(p)
	}
	var f fields
	number := func(name string, n *int64) {
		if n != nil {
			f.add(name, digits(*n))
		}
	}
	f.add("id", p.ID)
	f.add("kind", string(p.Kind))
	f.add("layout", p.Layout)
	f.add("time", instant(p.Time))
	f.add("period", p.Period)
	f.add("scope", p.Scope)
	number("counter", p.Counter)
	f.add("random", p.Random)
	number("datacenter", p.Datacenter)
	number("worker", p.Worker)
	number("process", p.Process)
	number("shard", p.Shard)
	number("machine", p.Machine)
	number("node", p.Node)
	number("sequence", p.Sequence)
	a.out.table(f)
	return nil
}

func (c *decodeCmd) decode(ctx context.Context, a *app, call *kong.Context) (idmint.Parts, error) {
	spec, flags, err := typedSpec(call)
	switch {
	case err != nil:
		return idmint.Parts{}, err
	case !a.typed["sequence"]:
		return idmint.Decode(c.ID, spec)
	case flags != nil:
		return idmint.Parts{}, fault.Invalid.New("a sequence knows its own layout, epoch and tick: give --sequence or %s, not both", flags[0])
	}
	_, seq, err := a.find(ctx, c.Sequence)
	if err != nil {
		return idmint.Parts{}, err
	}
	return seq.Decode(ctx, c.ID)
}
