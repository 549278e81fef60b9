package proctest

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/idmint/idmint/internal/testing/testserver"
)

type server interface{ Fresh(testing.TB) string }

func TestEveryStore(t *testing.T) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) { shareAndMove(on(t, sqliteURL(t))) })
	for name, start := range map[string]func(testing.TB) server{
		"Redis":      func(tb testing.TB) server { return testserver.Redis(tb) },
		"Sentinel":   func(tb testing.TB) server { return testserver.RedisSentinel(tb) },
		"Cluster":    func(tb testing.TB) server { return testserver.RedisCluster(tb, 0) },
		"MariaDB":    func(tb testing.TB) server { return testserver.MariaDB(tb) },
		"MySQL":      func(tb testing.TB) server { return testserver.MySQL(tb) },
		"PostgreSQL": func(tb testing.TB) server { return testserver.Postgres(tb) },
		"MongoDB":    func(tb testing.TB) server { return testserver.MongoDB(tb) },
		"ZooKeeper":  func(tb testing.TB) server { return testserver.ZooKeeper(tb) },
		"etcd":       func(tb testing.TB) server { return testserver.Etcd(tb) },
	} {
		t.Run(name, func(t *testing.T) {
			testserver.LongUnless(t, "Redis")
			t.Parallel()
			s := start(t)
			t.Run("share and move", func(t *testing.T) { shareAndMove(on(t, s.Fresh(t))) })
			t.Run("wrong password", func(t *testing.T) { wrongPassword(t, locked(t, s)) })
		})
	}
}

func shareAndMove(u user) {
	wantOneTo(u.T, 6*5*7, numbers(u.T, "", u.together(6, 5, "next order --kind counter -n 7")))

	const retry = "next payment --kind counter --idempotency-key cart-17"
	answers := u.together(12, 1, retry)
	if len(answers) != 12 || len(slices.Compact(slices.Clone(answers))) != 1 {
		u.Fatalf("one idempotency key gave %q", answers)
	}

	audit := raceForReferences(u)

	target := sqliteURL(u.T)
	u.run("move --to", target)
	moved := on(u.T, target)
	if got := moved.run("next order"); !slices.Equal(got, []string{"211"}) {
		u.Errorf("after the move: got %q, want 211", got)
	}
	if got := moved.run(retry); !slices.Equal(got, answers[:1]) {
		u.Errorf("after the move the idempotency key gave %q, want %s", got, answers[0])
	}
	if got := moved.try("audit invoice --csv"); got.stdout != audit {
		u.Errorf("after the move the audit is %+v, want %q", got, audit)
	}
	for _, line := range []string{"next order", "next other --kind counter"} {
		if r := u.try(line); r.status != 1 || r.stdout != "" || !strings.Contains(r.stderr, "moved") {
			u.Errorf("%s on the old store: got %+v", line, r)
		}
	}
}

func withPassword(storeURL, password string) string {
	return strings.NewReplacer("://root@", "://app:"+password+"@", "://postgres@", "://app:"+password+"@", "://", "://app:"+password+"@").Replace(storeURL)
}

// locked returns the URL of a store that refuses a wrong password. The other
// servers do so for any user whom they do not know.
func locked(t *testing.T, s server) string {
	storeURL := s.Fresh(t)
	switch s := s.(type) {
	case *testserver.ZooKeeperServer:
		on(t, withPassword(storeURL, "right")).run("define order --kind counter")
	case *testserver.EtcdServer:
		client, err := clientv3.NewFromURL(s.Address)
		check(t, err)
		defer client.Close()
		_, err = client.UserAdd(t.Context(), "root", "right")
		check(t, err)
		_, err = client.UserGrantRole(t.Context(), "root", "root")
		check(t, err)
		_, err = client.AuthEnable(t.Context())
		check(t, err)
	}
	return storeURL
}

func wrongPassword(t *testing.T, storeURL string) {
	const secret = "hunter2"
	u, file := newUser(t), sqliteURL(t)
	u.run("define order --kind counter --store", file)
	address, _ := testserver.Address(t)
	// The second is not even a URL, and parsers like to quote what they refuse.
	for _, password := range []string{url.QueryEscape(secret + "@/x"), secret + "%zz"} {
		wrong := withPassword(storeURL, password)
		results := map[string]result{
			"next":      u.try("next order --kind counter --store", wrong),
			"list":      on(t, wrong).try("list --json"),
			"move from": u.try("move --store", wrong, "--to", sqliteURL(t)),
			"move to":   u.try("move --store", file, "--to", wrong),
			"stripe":    u.try("stripe --store", file, "--store", wrong),
			"witness":   u.try("witness --store", file, "--witness", wrong),
			"serve":     u.try("serve --resp off --http", address, "--store", wrong),
			"typo":      u.try("next order --stor=" + wrong),
			"stray":     u.try("list", wrong, wrong),
		}
		if strings.HasPrefix(wrong, "redis") {
			results["fence"] = u.try("next order --store", file, "--fence", wrong)
		}
		for name, r := range results {
			if r.status < 1 || r.stderr == "" || strings.Contains(r.stdout+r.stderr, secret) {
				t.Errorf("%s with the password %s: got %+v", name, password, r)
			}
		}
		if r := on(t, wrong).try("next --help"); r.status != 0 || strings.Contains(r.stdout+r.stderr, secret) {
			t.Errorf("help: got %+v", r)
		}
	}
	if got := u.run("next order --store", file); !slices.Equal(got, []string{"1"}) {
		t.Errorf("the refused commands changed the other store: it gives %q", got)
	}
}
