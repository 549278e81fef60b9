package httpapi

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint/internal/serve/server/servertest"
	"github.com/idmint/idmint/internal/serve/wire"
)

func TestSortedLists(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, true)
		admin := bearer("ADMIN")
		servertest.DefineFromLaterRelease(t, s.store)
		s.define("busy", `{"kind":"uuid4","description":"Uploads"}`)
		s.do("POST /v1/sequences/busy/next?count=5000", admin...).want(200)
		for name, above := range map[string]string{"half": "500", "order": "850", "retired": "999", "tight": "990"} {
			s.define(name, `{"kind":"counter","max":1000}`)
			s.do("POST /v1/sequences/"+name+`/raise {"above":`+above+"}", admin...).want(200)
		}
		s.do("POST /v1/sequences/retired/retire", admin...).want(200)
		s.define("shops", `{"kind":"serial","template":"{scope}-{yyyy}-{seq:2}"}`)
		s.do("POST /v1/sequences/shops/next?scope=berlin&count=99", admin...).want(200)
		time.Sleep(10 * time.Second) // the counts are written

		wantPage := func(token, query, names string, total int, next string) {
			t.Helper()
			page := decode[wire.List](s.do("GET /v1/sequences?"+query, bearer(token)...).want(200))
			var got []string
			for _, status := range page.Sequences {
				got = append(got, status.Name)
			}
			if strings.Join(got, " ") != names || *page.Total != total || page.Next != next {
				t.Errorf("%s gave %q of %d, then %q; want %q of %d, then %q", query, got, *page.Total, page.Next, names, total, next)
			}
		}
		wantPage("READ", "attention=true", "new-feature new-kind shops tight order", 5, "")
		wantPage("ISSUE", "attention=true", "order", 1, "")
		wantPage("READ", "sort=used&limit=2", "shops tight", 8, "2")
		wantPage("READ", "sort=used&limit=2&after=2", "order half", 8, "4")
		wantPage("READ", "sort=used&after=99", "", 8, "")
		wantPage("READ", "sort=RATE&limit=2", "busy shops", 8, "2")
		wantPage("READ", "sort=runs_out&limit=1", "shops", 8, "1")
		wantPage("READ", "sort=name&match=UPLOAD", "busy", 1, "")

		// No time passes, so the ranking is the old one.
		s.do(`PATCH /v1/sequences/tight {"max":100000}`, admin...).want(200)
		wantPage("READ", "attention=true&match=t&after=1", "", 1, "")

		for field, query := range map[string]string{"sort": "sort=size", "attention": "attention=much", "after": "sort=used&after=order"} {
			s.do("GET /v1/sequences?"+query, admin...).want(400, `"field":"`+field+`"`)
		}
		s.store.Down.Store(true)
		time.Sleep(2 * time.Second)
		s.do("GET /v1/sequences?attention=true", admin...).want(503)
	})
}
