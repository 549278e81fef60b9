//go:build unix

package doctest

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/idmint/idmint/internal/testing/testserver"
)

// addresses stands test servers in for those that a page names. The same URL
// always gets the same empty store.
type addresses struct {
	t                    *testing.T
	http, resp, respPort string
	old                  map[string]string // by the port of Leaf or Tinyid
	mysql                *testserver.MySQLServer
	stores               map[string]string
	databases            map[string]func(testing.TB) string // by scheme
}

func newAddresses(t *testing.T) *addresses {
	a := &addresses{t: t, stores: map[string]string{}, databases: map[string]func(testing.TB) string{}}
	a.http, _ = testserver.Address(t)
	a.resp, a.respPort = testserver.Address(t)
	a.old = map[string]string{}
	return a
}

var (
	storeURL    = regexp.MustCompile(`\b(redis|mysql|postgres|mongodb|zk|etcd)://[^\s'"()]+`)
	httpAddress = regexp.MustCompile(`[\w.-]*:8470\b`)
	respAddress = regexp.MustCompile(`[\w.-]*:8471\b`)
	oldAddress  = regexp.MustCompile(`[\w.-]*:(8080|9999)\b`)
	respPort    = regexp.MustCompile(`\b8471\b`)
	anyURL      = regexp.MustCompile(`[\w+]+://[^\s'"()]*`)
	curl        = regexp.MustCompile(`\bcurl\b.*`)
	redisCLI    = regexp.MustCompile(`\bredis-cli\b.*`)
	hostFlag    = regexp.MustCompile(` (-h|--server|--http|--resp|--leaf|--tinyid)[ =](\S+)`)
)

// replace returns text with the test's addresses for the page's.
func (a *addresses) replace(text string) string {
	text = httpAddress.ReplaceAllString(text, a.http)
	text = respAddress.ReplaceAllString(text, a.resp)
	text = respPort.ReplaceAllString(text, a.respPort)
	text = oldAddress.ReplaceAllStringFunc(text, func(address string) string {
		_, port, _ := strings.Cut(address, ":")
		if a.old[port] == "" {
			a.old[port], _ = testserver.Address(a.t)
		}
		return a.old[port]
	})
	return storeURL.ReplaceAllStringFunc(text, func(url string) string {
		if a.ours(url) {
			return url
		}
		if a.stores[url] == "" {
			a.stores[url] = a.fresh(url)
		}
		return a.stores[url]
	})
}

func (a *addresses) mariaDB() *testserver.MySQLServer {
	if a.mysql == nil {
		a.mysql = testserver.MariaDB(a.t)
	}
	return a.mysql
}

// fresh gives a database that is called leaf or tinyid that generator's tables.
func (a *addresses) fresh(url string) string {
	scheme, _, _ := strings.Cut(url, ":")
	switch {
	case strings.HasSuffix(url, "/leaf"):
		return a.mariaDB().Leaf(a.t, "('order', 2001, 2000), ('sku id', 1, 2000)")
	case strings.HasSuffix(url, "/tinyid"):
		return a.mariaDB().Tinyid(a.t, "('parcel', 100001, 100000, 2, 1)", "('0f67', 'parcel')")
	}
	if a.databases[scheme] == nil {
		switch scheme {
		case "redis":
			return testserver.Redis(a.t).URL
		case "mysql":
			a.databases[scheme] = a.mariaDB().Fresh
		case "postgres":
			a.databases[scheme] = testserver.Postgres(a.t).Fresh
		case "mongodb":
			a.databases[scheme] = testserver.MongoDB(a.t).Fresh
		case "zk":
			a.databases[scheme] = testserver.ZooKeeper(a.t).Fresh
		case "etcd":
			a.databases[scheme] = testserver.Etcd(a.t).Fresh
		}
	}
	return a.databases[scheme](a.t)
}

// server reports whether text names the idmint server.
func (a *addresses) server(text string) bool {
	return strings.Contains(text, a.http) || strings.Contains(text, a.resp) || strings.Contains(text, "-p "+a.respPort)
}

func (a *addresses) ours(text string) bool {
	for _, known := range []map[string]string{a.stores, a.old} {
		for _, address := range known {
			if strings.Contains(text, address) {
				return true
			}
		}
	}
	return a.server(text)
}

// check refuses a command that could reach a server which the test did not start.
func (a *addresses) check(command string) error {
	command = strings.ReplaceAll(command, "\\\n", "")
	var targets []string
	for _, re := range []*regexp.Regexp{anyURL, curl, redisCLI} {
		targets = append(targets, re.FindAllString(command, -1)...)
	}
	for _, m := range hostFlag.FindAllStringSubmatch(command, -1) {
		if m[2] != "off" {
			targets = append(targets, m[2])
		}
	}
	for _, target := range targets {
		if !a.ours(target) {
			return fmt.Errorf("no test server stands in for %q: use port 8470 or 8471 or a store's URL, or fence the block as text", target)
		}
	}
	return nil
}

func TestExamplesReachOnlyTestServers(t *testing.T) {
	a := newAddresses(t)
	for command, allowed := range map[string]bool{
		"curl -s \\\n http://ids.example.com:8470/readyz": true,
		"redis-cli -p 8471 PING":                          true,
		"idmint serve --http :8470 --resp off":            true,
		"curl example.com":                                false,
		"redis-cli PING":                                  false,
		"redis-cli -h cache -p 8471 PING":                 false,
		"idmint list --store rediss://cache":              false,
		"idmint list --server https://ids.example.com":    false,
		"idmint serve --http :80":                         false,
	} {
		if err := a.check(a.replace(command)); (err == nil) != allowed {
			t.Errorf("%s: %v", command, err)
		}
	}
}
