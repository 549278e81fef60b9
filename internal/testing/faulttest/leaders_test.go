package faulttest

import (
	"testing"
	"time"

	"github.com/idmint/idmint/internal/testing/testserver"
)

func TestLeaderFails(t *testing.T) {
	testserver.Long(t)
	t.Parallel()
	for name, start := range map[string]func(testing.TB) *testserver.Ensemble{
		"etcd":    testserver.EtcdEnsemble,
		"MongoDB": func(tb testing.TB) *testserver.Ensemble { return testserver.MongoDBReplicaSet(tb, 3) },
		"ZooKeeper": func(tb testing.TB) *testserver.Ensemble {
			ensemble, _ := testserver.ZooKeeperEnsemble(tb)
			return ensemble
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := start(t)
			t.Run("kill", func(t *testing.T) { loseLeader(t, e, (*testserver.Member).Kill, (*testserver.Member).Start) })
			t.Run("pause", func(t *testing.T) { loseLeader(t, e, (*testserver.Member).Pause, (*testserver.Member).Resume) })
		})
	}
}

func loseLeader(t *testing.T, e *testserver.Ensemble, fail, restore func(*testserver.Member)) {
	url := e.Fresh(t)
	f := newFleet(t, strict, daily, trend, hidden, flake)
	f.launch(plain(t, url))

	leader, failed := e.Leader(t), time.Now()
	fail(leader)
	f.flow()
	t.Log("every caller had IDs again after", time.Since(failed))
	// The old nodes remember their highest numbers, which would hide a loss.
	f.start(openStore(t, url))
	f.flow()

	// A leader that was paused wakes up with requests, and believes that it still leads.
	restore(leader)
	f.start(openStore(t, url))
	f.flow()
	for _, n := range f.nodes {
		if n.mint.Metrics().WentBack != 0 {
			t.Error("the store lost a reservation that it had acknowledged")
		}
	}
	check(t, f.stop())
	f.wantUnique()
	f.wantStrictOn(url, strict, daily)
}
