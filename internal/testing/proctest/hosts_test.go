package proctest

import (
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/idmint/idmint/internal/testing/testserver"
)

func TestPostgresHostListReachesTheDriver(t *testing.T) {
	t.Parallel()
	fresh := testserver.Postgres(t).Fresh(t)
	server, err := url.Parse(fresh)
	check(t, err)
	// Only the second host is a server. The first hangs up.
	first, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip("there is no IPv6 loopback:", err)
	}
	defer first.Close()
	go func() {
		for conn, err := first.Accept(); err == nil; conn, err = first.Accept() {
			conn.Close()
		}
	}()
	list := strings.Replace(fresh, server.Host, first.Addr().String()+",[::ffff:127.0.0.1]:"+server.Port(), 1)
	ids := on(t, list).run("next n --kind counter")
	ids = append(ids, newUser(t).run("next n --store", list)...)
	wantOneTo(t, 3, numbers(t, "", append(ids, on(t, fresh).run("next n")...)))
}
