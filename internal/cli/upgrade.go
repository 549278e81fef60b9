package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/base/fault"
	"github.com/idmint/idmint/internal/stored/identity"
	"github.com/idmint/idmint/store"
)

type upgradeCmd struct{}

func (upgradeCmd) Help() string {
	return `Newer features need format 2. Run this once no node of a release that knows only format 1 is left: they refuse the store from then on. Other nodes keep issuing. Give one store, or every member of a group. It cannot be undone, and a second run changes nothing.

Examples:

  idmint upgrade --store postgres://ids@db/ids
  idmint upgrade --store mysql://ids@a/ids --store mysql://ids@b/ids`
}

func (upgradeCmd) Run(ctx context.Context, a *app) error {
	urls, err := a.storeURLs()
	if err = cmp.Or(a.storesOnly("upgrade"), err); err != nil {
		return err
	}
	var stores []store.Store
	for _, u := range urls {
		if u.Missing() {
			return fault.NotFound.New("%s does not exist, so there is nothing to upgrade: give the store with --store", u)
		}
		stores = append(stores, a.lazy(u, false))
	}
	changed, err := idmint.Upgrade(ctx, stores...)
	if err != nil {
		return err
	}
	var names []string
	for _, st := range stores {
		names = append(names, st.String())
	}
	if a.JSON {
		return a.out.json(struct {
			Stores  []string `json:"stores"`
			Format  int      `json:"format"`
			Changed bool     `json:"changed"`
		}{names, identity.Format, changed})
	}
	since := "already"
	if changed {
		since = "now"
	}
	for _, name := range names {
		a.out.linef("%s is %s in format %d", name, since, identity.Format)
	}
	return nil
}

// explainWait says why copying from one of the stores does not start, unless the
// function that it returns is called within a second. So a command that is refused,
// or has nothing to do, says nothing of waiting.
func (a *app) explainWait(ctx context.Context, stores ...store.Store) (stop func() bool) {
	return time.AfterFunc(time.Second, func() {
		for _, st := range stores {
			// The command itself reports a store that cannot be read.
			if id, err := identity.Peek(ctx, st); err == nil && id.MayHaveOldNodes() && id.Stripe == nil {
				a.notef("%s is or was in format 1: waiting 10 seconds, in which any node of an older release stops using it", st)
			}
		}
	}).Stop
}
