package faulttest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/cli/storeurl"
	"github.com/idmint/idmint/internal/testing/testserver"
)

// Servers that were never joined each keep counters of their own, and a node
// would use whichever it met first.
func TestHostsOfDifferentStores(t *testing.T) {
	testserver.Long(t)
	t.Parallel()
	for form, start := range map[string]func(testing.TB) string{
		"etcd://%s/ids":      func(tb testing.TB) string { return testserver.Etcd(tb).Address },
		"mongodb://%s/ids":   func(tb testing.TB) string { return testserver.MongoDBReplicaSet(tb, 1).Members[0].Address },
		"zk://%s/ids":        func(tb testing.TB) string { return testserver.ZooKeeper(tb).Address },
		"redis+cluster://%s": func(tb testing.TB) string { return testserver.LoneClusterNode(tb).Address },
		"redis+sentinel://%s/" + testserver.RedisMaster: func(tb testing.TB) string {
			return testserver.Sentinel(tb, testserver.Redis(tb).Nodes[0].Port).Address
		},
	} {
		scheme, _, _ := strings.Cut(form, ":")
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			a, b := start(t), start(t)
			// First one host has a store, and then each has its own.
			for _, used := range []string{a, b} {
				openMint(t, openStore(t, fmt.Sprintf(form, used)))
				// A host that is slow to answer is left out, so a busy machine may need several tries.
				var err error
				for try := 0; try < 10 && err == nil; try++ {
					st, refusal := storeurl.Open(t.Context(), fmt.Sprintf(form, a+","+b))
					if err = refusal; err == nil {
						st.Close()
					}
				}
				if !errors.Is(err, idmint.ErrUnsafeStore) || !strings.Contains(err.Error(), "different stores") {
					t.Fatalf("got %v", err)
				}
			}
			// Two ways to one server are one store.
			openStore(t, fmt.Sprintf(form, a+","+testserver.NewProxy(t, "tcp://"+a).Address))
		})
	}
}
