package cli

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/idmint/idmint"
)

// listPage is how many rows are held in memory, and aligned with one another.
const listPage = 1000

type listCmd struct {
	Match string `placeholder:"TEXT" help:"Only sequences whose name or description holds this text."`
	All   bool   `help:"Include the scratch sequences that bench has left."`
}

func (listCmd) Help() string {
	return `Examples:

  idmint list
  idmint list --match invoice --json`
}

func (c *listCmd) Run(ctx context.Context, a *app) error {
	b, err := a.backend(ctx)
	if err != nil {
		return err
	}
	return a.printList(func(yield func(idmint.Status, error) bool) {
		for s, err := range b.List(ctx, idmint.Filter{Match: c.Match}) {
			if (c.All || !isTwin(s.Name)) && !yield(s, err) {
				return
			}
		}
	})
}

// printList prints any number of statuses in bounded memory.
func (a *app) printList(statuses iter.Seq2[idmint.Status, error]) error {
	if a.JSON {
		return a.printJSONList(statuses)
	}
	rows, found := [][]string{{"NAME", "KIND", "ORDER", "POSITION", "USED", "RUNS OUT", "EXAMPLE", "DESCRIPTION"}}, false
	defer func() {
		if found {
			a.out.table(rows)
		}
	}()
	for s, err := range statuses {
		if err = cmp.Or(err, a.out.err()); err != nil {
			return err
		}
		end := "-"
		if s.Retired {
			end = "retired"
		} else if s.Error != "" {
			end = "unusable"
			a.log.Warn(s.Error)
		} else if s.Outlook == idmint.Spent {
			end = spent(s)
		} else if !s.RunsOut.IsZero() {
			end = s.RunsOut.Format(time.DateOnly)
		}
		if len(rows) == listPage {
			a.out.table(rows)
			rows = rows[:0]
		}
		found, rows = true, append(rows, []string{
			s.Name, cmp.Or(string(s.Spec.Kind), "-"), cmp.Or(string(s.Spec.Order), "-"), position(s), used(s), end, cmp.Or(s.Example, "-"), s.Spec.Description,
		})
	}
	switch {
	case found:
	case a.node != nil:
		a.notef("found no sequences in %s", a.node.store)
	default:
		a.notef("found no sequences")
	}
	return nil
}

// printJSONList leaves a list that fails unclosed, so that none takes it for whole.
func (a *app) printJSONList(statuses iter.Seq2[idmint.Status, error]) error {
	const opening = `{"sequences":[`
	before := opening
	for s, err := range statuses {
		if err = cmp.Or(err, a.out.err()); err != nil {
			return err
		}
		text, err := toJSON(s)
		if err != nil {
			return err
		}
		fmt.Fprint(a.out, before, text)
		before = ","
	}
	if before == opening {
		fmt.Fprint(a.out, opening)
	}
	fmt.Fprintln(a.out, "]}")
	return nil
}
