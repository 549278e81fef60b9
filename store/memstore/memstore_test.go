package memstore_test

import (
	"testing"

	"github.com/idmint/idmint/store"
	"github.com/idmint/idmint/store/memstore"
	"github.com/idmint/idmint/store/storetest"
)

func TestContract(t *testing.T) {
	storetest.Run(t, func(*testing.T) func() store.Store {
		st := memstore.New()
		return func() store.Store { return st }
	})
}
