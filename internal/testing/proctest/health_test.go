package proctest

import (
	"database/sql"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/idmint/idmint/internal/testing/testserver"
)

func TestServerIsRedWhileItsStoreOnlyReads(t *testing.T) {
	t.Parallel()
	type block func(on bool)
	for cause, start := range map[string]func(*testing.T) (string, block){
		"locked": func(t *testing.T) (string, block) {
			url := sqliteURL(t)
			db, err := sql.Open("sqlite", strings.TrimPrefix(url, "sqlite:")+"?_pragma=busy_timeout(60000)")
			check(t, err)
			t.Cleanup(func() { db.Close() })
			db.SetMaxOpenConns(1)
			return url, func(on bool) {
				_, err := db.Exec(map[bool]string{true: "BEGIN IMMEDIATE", false: "ROLLBACK"}[on])
				check(t, err)
			}
		},
		"replica": func(t *testing.T) (string, block) {
			redis := testserver.Redis(t)
			return redis.Fresh(t), func(on bool) {
				least := map[bool]string{true: "1", false: "0"}[on]
				check(t, redis.Nodes[0].Client.ConfigSet(t.Context(), "min-replicas-to-write", least).Err())
			}
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			url, block := start(t)
			_, base := serve(on(t, url))
			var body string
			readyz := func(want int) {
				eventually(t, "/readyz to change", func() (changed bool) {
					var status int
					status, body = get(t.Context(), base+"/readyz")
					return status == want
				})
			}
			block(true)
			if readyz(http.StatusServiceUnavailable); !regexp.MustCompile("not written.*" + cause).MatchString(body) {
				t.Errorf("/readyz gives no cause: %s", body)
			}
			if _, metrics := get(t.Context(), base+"/metrics"); !regexp.MustCompile(`(?m)^idmint_store_up.* 0$`).MatchString(metrics) {
				t.Error("idmint_store_up is not 0")
			}
			block(false)
			readyz(http.StatusOK)
		})
	}
}
