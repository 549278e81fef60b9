package proctest

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/idmint/idmint/internal/testing/testserver"
)

func TestMongoDBWithOtherStores(t *testing.T) {
	testserver.Long(t)
	t.Parallel()
	const secret = "hunter2"
	server, redis := testserver.MongoDB(t), testserver.Redis(t)
	server.Admin(t, bson.D{{Key: "createUser", Value: "app"}, {Key: "pwd", Value: secret}, {Key: "roles", Value: bson.A{"readWriteAnyDatabase"}}})
	fresh := func() string { return withPassword(server.Fresh(t), secret) + "?authSource=admin" }
	wipe := func(t *testing.T, url string) {
		name, _, _ := strings.Cut(url[strings.LastIndex(url, "/")+1:], "?")
		check(t, server.Client.Database(name).Drop(t.Context()))
	}
	count := func(u user) []int64 {
		raceForReferences(u)
		ids := numbers(u.T, "", u.together(3, 2, "next order --kind counter -n 7"))
		if len(ids) != 3*2*7 {
			u.Fatalf("got %d IDs, want %d", len(ids), 3*2*7)
		}
		return ids
	}
	wantNext := func(u user, line, want string) {
		if got := u.run(line); !slices.Equal(got, []string{want}) {
			u.Errorf("%s gave %q, want %s", line, got, want)
		}
	}

	t.Run("as a witness", func(t *testing.T) {
		file, witness := sqliteURL(t), fresh()
		u := newUser(t, "IDMINT_STORE="+file, "IDMINT_WITNESS="+witness)
		ids := count(u)
		wantDistinct(t, ids)
		// A call that another node or a levelling overtakes on its way to the witness leaves a gap.
		wantHigher := func() {
			id := numbers(t, "", u.run("next order"))[0]
			if id <= slices.Max(ids) {
				t.Errorf("got %d after %d", id, slices.Max(ids))
			}
			ids = append(ids, id)
		}
		u = newUser(t, "IDMINT_STORE="+sqliteURL(t), "IDMINT_WITNESS="+witness)
		u.run("witness --refill")
		wantHigher()
		wantNext(u, "next invoice --ref order-3", "4")
		wantNoSecret(u, secret, "witness --status")
		wipe(t, witness)
		wantHigher()
	})
	t.Run("behind a fence", func(t *testing.T) {
		u := newUser(t, "IDMINT_STORE="+fresh(), "IDMINT_FENCE="+redis.URL)
		u.run("define order --kind counter")
		ids := u.together(3, 2, "next order -n 7")
		if keys := redis.Nodes[0].Client.DBSize(t.Context()).Val(); keys == 0 {
			t.Error("the fence was not used")
		}
		redis.Fresh(t)
		wantDistinct(t, numbers(t, "", append(ids, u.together(3, 2, "next order -n 7")...)))
		raceForReferences(u)
		wantNoSecret(u, secret)
	})
	t.Run("in a group", func(t *testing.T) {
		members := []string{fresh(), sqliteURL(t), fresh()}
		u := on(t, strings.Join(members, " "))
		u.run("stripe")
		u.run("define order --kind counter")
		var ids []string
		for _, member := range members {
			ids = append(ids, on(t, member).run("next order -n 5")...)
		}
		wantOneTo(t, 15, numbers(t, "", ids))
		wantDistinct(t, numbers(t, "", append(ids, u.together(3, 2, "next order -n 7")...)))
		wantNoSecret(u, secret, "stripe")
	})
	t.Run("as the target of a move", func(t *testing.T) {
		u, target := on(t, sqliteURL(t)), fresh()
		wantOneTo(t, 3*2*7, count(u))
		wantNoSecret(u, secret, "move --to "+target, "next order")
		wantNext(on(t, target), "next order", "43")
		wantNext(on(t, target), "next invoice --ref order-3", "4")
	})
}

// wantNoSecret reads what the commands and pages that name a store print, and the given commands.
func wantNoSecret(u user, secret string, lines ...string) {
	server, url := serve(u)
	for _, path := range []string{"/readyz", "/v1/health", "/metrics"} {
		if status, page := get(u.Context(), url+path); status != http.StatusOK || strings.Contains(page, secret) {
			u.Errorf("%s gave %d: %s", path, status, page)
		}
	}
	if log := server.Output(); log == "" || strings.Contains(log, secret) {
		u.Errorf("the server printed %q", log)
	}
	for _, line := range append([]string{"list", "show order --json", "show none"}, lines...) {
		if r := u.try(line); r.status == 2 || r.stdout+r.stderr == "" || strings.Contains(r.stdout+r.stderr, secret) {
			u.Errorf("%s gave %+v", line, r)
		}
	}
}
