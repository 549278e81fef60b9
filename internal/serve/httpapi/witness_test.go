package httpapi

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint/internal/serve/metrics"
	"github.com/idmint/idmint/internal/serve/server/servertest"
	"github.com/idmint/idmint/store/witness"
)

func TestHealthAndMetricsNameALossOnlyToThoseWhoMaySeeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, true)
		s.do("GET /v1/health", bearer("READ")...).want(200, `"protected":false`)
		st := servertest.NewStore()
		both, err := witness.Open(t.Context(), st, servertest.NewStore(), witness.WithLogger(s.log.Logger()))
		servertest.Must(t, err)
		t.Cleanup(func() { both.Close() })
		config := s.Config
		config.Mint = servertest.Mint(t, both)
		config.Metrics = metrics.New(config.Mint)
		s.API = New(config)
		for _, name := range []string{"order", "secret"} {
			s.define(name, `{"kind":"counter","order":"strict"}`)
			next := "POST /v1/sequences/" + name + "/next"
			s.do(next, bearer("ADMIN")...).want(200, `"1"`)
			servertest.Must(t, st.Drop(t.Context(), name+"//"))
			s.do(next, bearer("ADMIN")...).want(200, `"2"`)
		}
		time.Sleep(5 * time.Second)

		s.do("GET /v1/health", bearer("READ")...).want(200, `"protected":true`, `"role":"witness"`, `{"side":"store","sequence":"secret","count":1`)
		s.do("GET /metrics", bearer("READ")...).want(200, "\nidmint_protected 1\n", `idmint_loss_timestamp_seconds{sequence="secret",side="store"}`)
		for _, path := range []string{"/v1/health", "/metrics"} {
			if body := s.do("GET "+path, bearer("ISSUE")...).want(200, `"order"`).Body.String(); strings.Contains(body, "secret") {
				t.Errorf("%s names a sequence that the token does not cover", path)
			}
		}
	})
}
