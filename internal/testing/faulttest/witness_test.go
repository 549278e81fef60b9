package faulttest

import (
	"errors"
	"net/url"
	"slices"
	"strconv"
	"testing"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/testing/testserver"
	"github.com/idmint/idmint/store"
	"github.com/idmint/idmint/store/fence"
	"github.com/idmint/idmint/store/witness"
)

// These streams are used only between the backup and the loss, and again afterwards on
// another node. So nothing but a witness knows how far they had come.
var (
	quiet = stream{name: "quiet", scope: "oslo", spec: idmint.Spec{Kind: idmint.Serial, Template: "{scope}-{seq:7}"}}
	// late loses its definition too, and with it the hiding key.
	late = stream{name: "late", spec: idmint.Spec{Kind: idmint.Counter, Hide: true, Max: 400}}
)

// disaster is real servers, and a way in which they lose what they acknowledged.
type disaster struct {
	// fresh returns the address of a new store for each of three nodes.
	fresh func() [3]string
	// backUp fixes the state that strike goes back to.
	backUp, strike func()
	// end, if set, ends a state in which IDs cannot be protected.
	end func()
	// flushes says that the witness is flushed too: in place of strike if that is nil, and
	// otherwise once it has made up for that.
	flushes bool
}

// replica is what a PostgreSQL standby and a MariaDB replica have in common.
type replica interface {
	Host() string
	CatchUp(testing.TB)
	StopReplication(testing.TB)
	Promote(testing.TB)
}

// failover promotes a replica that lags. With split, the old primary lives on for a while,
// and split closes its connections, after which only the first node goes back to it.
func failover(t *testing.T, fresh func(testing.TB) string, r replica, kill, split func()) disaster {
	var first, others []*testserver.Proxy
	redirect := func(proxies []*testserver.Proxy) {
		for _, proxy := range proxies {
			proxy.Redirect(r.Host())
		}
	}
	return disaster{
		fresh: func() [3]string {
			address := fresh(t)
			a, b := testserver.NewProxy(t, address), testserver.NewProxy(t, address)
			first, others = append(first, a), append(others, b)
			return [3]string{a.URL, b.URL, b.URL}
		},
		backUp: func() {
			r.CatchUp(t)
			r.StopReplication(t)
		},
		strike: func() {
			if split == nil {
				kill()
			}
			r.Promote(t)
			if redirect(others); split == nil {
				redirect(first)
			} else {
				split()
			}
		},
		end: func() {
			if split != nil {
				kill()
				redirect(first)
			}
		},
	}
}

func dumpRestored(t *testing.T) disaster {
	server, dumps := testserver.Postgres(t), map[string][]byte{}
	return disaster{
		fresh: func() [3]string {
			address := server.Fresh(t)
			dumps[address] = nil
			return [3]string{address, address, address}
		},
		backUp: func() {
			for address := range dumps {
				dumps[address] = server.Dump(t, address)
			}
		},
		strike: func() {
			for address, dump := range dumps {
				server.Restore(t, address, dump)
			}
		},
	}
}

func oldSnapshot(t *testing.T) disaster {
	server := testserver.Redis(t)
	x, next := &target{T: t, primary: server.Nodes[0]}, databases(t, server)
	return disaster{backUp: x.save, strike: x.restore, fresh: func() [3]string {
		address := next()
		return [3]string{address, address, address}
	}}
}

// databases returns a function that gives the addresses of a Redis's databases in turn.
func databases(t *testing.T, server *testserver.RedisGroup) func() string {
	u, err := url.Parse(server.URL)
	check(t, err)
	var used int
	return func() string {
		used++
		u.Path = "/" + strconv.Itoa(used)
		return u.String()
	}
}

func TestWitnessWhenTheStoreLosesData(t *testing.T) {
	for _, test := range []struct {
		name  string
		long  bool
		start func(*testing.T) disaster
	}{
		{"Redis on an old snapshot", false, oldSnapshot},
		{"PostgreSQL promoted with lag", true, func(t *testing.T) disaster {
			primary := testserver.Postgres(t)
			return failover(t, primary.Fresh, primary.Standby(t, false), primary.Kill, nil)
		}},
		{"MariaDB promoted with lag", true, func(t *testing.T) disaster {
			primary, replica := testserver.ReplicatedMariaDB(t, false)
			return failover(t, primary.Fresh, replica, primary.Kill, nil)
		}},
		{"two primaries", true, func(t *testing.T) disaster {
			primary := testserver.Postgres(t)
			return failover(t, primary.Fresh, primary.Standby(t, false), primary.Kill, func() {
				primary.Exec(t, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname LIKE 'test%'")
			})
		}},
		{"a dump restored", true, dumpRestored},
		{"the witness flushed", true, func(t *testing.T) disaster {
			return disaster{fresh: dumpRestored(t).fresh, backUp: func() {}, flushes: true}
		}},
		{"the two in turn", true, func(t *testing.T) disaster {
			d := dumpRestored(t)
			d.flushes = true
			return d
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			if test.long {
				testserver.Long(t)
			}
			survive(t, test.start(t))
		})
	}
}

// witnessedFleet is three nodes on their own store. Several share one disaster.
type witnessedFleet struct {
	*fleet
	name     string
	stores   [3]string
	witness  string // empty for the control
	fenced   bool   // by the witness's Redis
	restarts bool   // every node is stopped for each loss
	opened   []store.Store
}

func (f *witnessedFleet) launch() {
	for _, address := range f.stores {
		st := openStore(f.t, address)
		f.opened = append(f.opened, st)
		var err error
		if f.witness != "" {
			st, err = witness.Open(f.t.Context(), st, openStore(f.t, f.witness))
			check(f.t, err)
			f.keep(st)
		}
		if f.fenced {
			st, err = fence.Open(f.t.Context(), st, f.witness)
			check(f.t, err)
			f.keep(st)
		}
		f.start(st)
	}
}

func (f *witnessedFleet) keep(st store.Store) {
	f.opened = append(f.opened, st)
	f.t.Cleanup(func() { st.Close() })
}

func (f *witnessedFleet) shutDown() {
	_ = f.stop() // counts may be lost
	for _, st := range slices.Backward(f.opened) {
		st.Close()
	}
	f.opened = nil
}

// drawRare draws from the streams that only one node at a time uses.
func (f *witnessedFleet) drawRare(node int) {
	for _, s := range []stream{quiet, late} {
		retry(f.t, "IDs of "+s.name, func() error {
			seq, err := f.nodes[node].mint.Define(f.t.Context(), s.name, s.spec)
			if err != nil {
				return err
			}
			return f.draw(s, seq.Scope(s.scope), 0, 100)
		})
	}
}

func (f *witnessedFleet) awaitProtected() {
	if f.witness == "" {
		return
	}
	retry(f.t, "the nodes to bring the two level", func() error {
		for _, n := range f.nodes {
			if health := n.mint.Health(f.t.Context()); !health.Protected {
				return errors.New(health.Unprotected)
			}
		}
		return nil
	})
}

func survive(t *testing.T, d disaster) {
	cache := testserver.Redis(t)
	next := databases(t, cache)
	fleets := []*witnessedFleet{
		{name: "witnessed", witness: next()},
		{name: "witnessed and restarted", witness: next(), restarts: true},
		{name: "fenced and witnessed", witness: next(), fenced: true},
	}
	if d.strike != nil {
		fleets = append(fleets, &witnessedFleet{name: "alone"}, &witnessedFleet{name: "alone and restarted", restarts: true})
	}
	all := func(do func(*witnessedFleet)) {
		for _, f := range fleets {
			do(f)
		}
	}
	lose := func(strike func()) {
		all(func(f *witnessedFleet) {
			if f.restarts {
				f.shutDown()
			}
		})
		strike()
		all(func(f *witnessedFleet) {
			if f.restarts {
				f.launch()
			}
		})
		all((*witnessedFleet).flow)
	}
	all(func(f *witnessedFleet) {
		f.fleet, f.stores = newFleet(t, strict, trend, hidden, flake), d.fresh()
		f.launch()
	})
	all((*witnessedFleet).awaitProtected)
	d.backUp()
	all(func(f *witnessedFleet) { f.drawRare(0) })
	all((*witnessedFleet).flow)
	if d.strike != nil {
		lose(d.strike)
	}
	if d.flushes {
		all((*witnessedFleet).awaitProtected)
		lose(func() { cache.Fresh(t) })
	}
	all(func(f *witnessedFleet) { f.drawRare(1) })
	if d.end != nil {
		d.end()
	}
	all((*witnessedFleet).awaitProtected)
	all((*witnessedFleet).shutDown)
	all((*witnessedFleet).judge)
}

func (f *witnessedFleet) judge() {
	var issued, again int
	for _, s := range append([]stream{quiet, late}, f.streams...) {
		ids := f.ids(s)
		repeated := repeats(ids)
		issued, again = issued+len(ids), again+len(repeated)
		switch {
		case f.witness != "" && len(repeated) > 0:
			f.t.Errorf("%s: %s gave %d IDs twice, first %s", f.name, s.name, len(repeated), repeated[0])
		case f.witness == "" && len(repeated) == 0 && (s == quiet || s == late || s == strict && f.restarts):
			f.t.Errorf("%s: %s repeated nothing, so the store lost nothing", f.name, s.name)
		}
		for _, err := range f.failures(s) {
			if f.witness != "" && !errors.Is(err, idmint.ErrUnavailable) {
				f.t.Errorf("%s: %s failed with another error than ErrUnavailable: %v", f.name, s.name, err)
				break
			}
		}
	}
	f.t.Logf("%s: %d of %d IDs came twice", f.name, again, issued)
}

// A day's counter in a Redis store is shared with other programs, and a witness's is not.
func TestARedisWitnessKeepsOutOfOtherProgramsKeys(t *testing.T) {
	cache := testserver.Redis(t)
	client := cache.Nodes[0].Client
	check(t, client.Set(t.Context(), "icr:other:2026:01:01", 7, 0).Err())
	st, w := openStore(t, sqliteURL(t)), openStore(t, cache.URL)
	both, err := witness.Open(t.Context(), st, w)
	check(t, err)
	defer both.Close()
	_, err = define(t, openMint(t, both), "order", idmint.Spec{Kind: idmint.Stamp}).Next(t.Context())
	check(t, err)
	_, err = witness.Level(t.Context(), st, w)
	check(t, err)
	if shared := client.Keys(t.Context(), "icr:*").Val(); len(shared) != 1 {
		t.Errorf("the witness wrote among %q", shared)
	}
	if _, err := st.Value(t.Context(), "other/2026:01:01/"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("another program's counter was copied to the store: %v", err)
	}
}
