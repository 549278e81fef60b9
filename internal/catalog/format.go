package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/idmint/idmint/internal/base/fault"
	"github.com/idmint/idmint/internal/kind"
	"github.com/idmint/idmint/internal/stored/identity"
)

// NeedFormat2 refuses a feature, which what names, on a store that nodes of format 1 may share.
func (c *Catalog) NeedFormat2(ctx context.Context, what string) error {
	id, err := identity.Peek(ctx, c.Backend)
	if err != nil || id.Format != 1 {
		return c.Backend.Blame(err)
	}
	return InFormat1(c.Backend, what)
}

// InFormat1 is the error of NeedFormat2.
func InFormat1(st fmt.Stringer, what string) error {
	return fault.Conflict.New("%s is in format 1, whose older nodes would misread %s: once they are gone, run idmint upgrade", st, what)
}

// require adds the features of a shape to those that d requires, if the store allows them.
func (c *Catalog) require(ctx context.Context, d *Definition, sh *kind.Shape) error {
	names, what := sh.Requires()
	if len(names) == 0 {
		return nil
	}
	d.addRequirements(names...)
	return c.NeedFormat2(ctx, what)
}

func (d *Definition) addRequirements(names ...string) {
	d.Requires = slices.Compact(slices.Sorted(slices.Values(append(names, d.Requires...))))
}
