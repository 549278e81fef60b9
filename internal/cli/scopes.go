package cli

import (
	"cmp"
	"context"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/serve/wire"
)

type scopesCmd struct {
	Name string  `arg:"" help:"The sequence."`
	Date *string `placeholder:"DATE" help:"Show the period of this day in place of today's."`
}

func (scopesCmd) Help() string {
	return `It lists the scopes that the spec allows and those that have been used, and warns of any that differ only in letter case.

Examples:

  idmint scopes invoice
  idmint scopes invoice --date 2026-03-31 --json`
}

func (c *scopesCmd) Run(ctx context.Context, a *app) error {
	terms, err := wire.ParseTerms(c.Date, nil)
	if err != nil {
		return err
	}
	_, seq, err := a.find(ctx, c.Name)
	if err != nil {
		return err
	}
	rows, before, found := [][]string{{"SCOPE", "POSITION", "LEFT", "USED"}}, `{"scopes":[`, false
	for s, err := range wire.With(seq, terms).Scopes(ctx, "") {
		if err = cmp.Or(err, a.out.err()); err != nil {
			return err
		}
		if found = true; s.Scope < s.Twin {
			a.warnf("the scopes %q and %q differ only in letter case, so their IDs collide in a column that ignores it, as MySQL's do by default: "+
				"list one of them with idmint update --scopes", s.Scope, s.Twin)
		}
		if a.JSON {
			text, _ := toJSON(s) // text and numbers always encode
			_, _ = a.out.WriteString(before + text)
			before = ","
			continue
		}
		if len(rows) == listPage {
			a.out.table(rows)
			rows = rows[:0]
		}
		status := idmint.Status{Usage: &s.Usage}
		rows = append(rows, []string{s.Scope, position(status), grouped(s.Left), used(status)})
	}
	switch {
	case a.JSON && found:
		a.out.linef("]}")
	case a.JSON:
		a.out.linef("%s]}", before)
	case found:
		a.out.table(rows)
	default:
		a.notef("no scope of %q has been used", c.Name)
	}
	return nil
}
