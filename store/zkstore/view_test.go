package zkstore

import (
	"io"
	"log"
	"net"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/idmint/idmint/internal/driver/cas/castest"
	"github.com/idmint/idmint/internal/testing/testserver"
)

// With local sessions, a session expires when its client changes servers, and a
// server starts the next without hearing from the leader.
func TestAListOutlivesItsSession(t *testing.T) {
	t.Parallel()
	e, links := testserver.ZooKeeperEnsemble(t, "localSessionsEnabled=true", "localSessionsUpgradingEnabled=true", "syncLimit=120")
	home, other, lagging := e.Members[0], e.Members[1], e.Members[2]

	var expired atomic.Pointer[int64]
	var client atomic.Pointer[zk.Conn]
	var socket atomic.Pointer[net.Conn]
	conn, _, err := zk.Connect([]string{home.Address}, sessionTimeout, zk.WithLogger(log.New(io.Discard, "", 0)),
		zk.WithDialer(func(network, _ string, limit time.Duration) (net.Conn, error) {
			target := home
			if old := expired.Load(); old != nil && *old == client.Load().SessionID() {
				target = other // which ends the session
			} else if old != nil {
				target = lagging
			}
			c, err := net.DialTimeout(network, target.Address, limit)
			socket.Store(&c)
			return c, err
		}))
	castest.Must(t, err)
	defer conn.Close()
	client.Store(conn)
	st, err := New(t.Context(), conn, "/ids")
	castest.Must(t, err)

	first, second := links[0].Hold(), links[1].Hold()
	catchUp := func() { first(); second() }
	defer catchUp()
	const records = 3
	for i := range records {
		castest.Must(t, st.Swap(t.Context(), strconv.Itoa(i)+"/key", nil, []byte("x")))
	}

	listed := 0
	for _, err := range st.Records(t.Context(), "", "") {
		castest.Must(t, err)
		if listed++; listed > 1 {
			continue
		}
		old := conn.SessionID()
		expired.Store(&old)
		(*socket.Load()).Close()
		for deadline := time.Now().Add(time.Minute); conn.SessionID() == old || conn.State() != zk.StateHasSession; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the client got no new session")
			}
		}
		time.AfterFunc(time.Second, catchUp)
	}
	if listed != records {
		t.Errorf("listed %d of %d records", listed, records)
	}
}
