package httpapi

import (
	"fmt"
	"strings"
	"testing"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/serve/server/servertest"
	"github.com/idmint/idmint/internal/serve/wire"
)

func TestReplace(t *testing.T) {
	s := newSite(t, false)
	s.define("n", `{"kind":"serial","template":"A{seq:2}"}`)
	s.define("other", `{"kind":"serial","template":"A{seq:4}"}`)
	const replace, next = "POST " + seqs + "n/replace", "POST " + seqs + "n/next"
	s.do(next).want(200, "A01")
	s.do(replace+` {"template":"A{seq:2+}"}`).want(409, "could both print A01", `"field":"template"`)
	s.do(replace+`?dry_run=perhaps {"template":"A{seq:4}"}`).want(400, `"field":"dry_run"`)
	for _, dryRun := range []string{"?dry_run", "?dry_run=True"} {
		s.do(replace+dryRun+` {"template":"A{seq:4}"}`).want(200, `"outcome":"carried_on"`, `"example":"A0002"`, `\"other\" can print the same IDs`)
	}
	s.do(next).want(200, "A02")
	if strings.Contains(s.log.String(), "replaced") {
		t.Errorf("nothing was replaced, but the log is:\n%s", s.log)
	}
	s.do(replace+`?dry_run=false {"template":"A{seq:3}"}`).want(200, `"fields":["template"]`)
	s.do(replace+` {"template":"A{seq:3}"}`).want(200, `"outcome":"unchanged"`)
	s.do(next).want(200, "A003")
	s.do("GET "+seqs+"n/decode/A02").want(200, `"counter":"2"`)
	s.do("GET "+seqs+"n").want(200, `"earlier":[{"spec":{"kind":"serial","template":"A{seq:2}"`)
	s.do("PUT "+seqs+`n {"kind":"serial","template":"A{seq:2}"}`, "If-None-Match", "*").want(200, `"example":"A001"`)
	s.do("PUT "+seqs+`n {"kind":"serial","template":"A{seq:2}"}`).want(200, `"example":"A001"`)
	s.do(replace+` {"template":"A{seq:5}","hide":false}`).want(400, "whole new spec")
	if n := strings.Count(s.log.String(), "replaced a sequence"); n != 1 {
		t.Errorf("%d replacements were logged", n)
	}
}

func TestAServerFollowsAReplacementByAnotherKind(t *testing.T) {
	s := newSite(t, false)
	held := servertest.Define(t, s.Mint, "n", counter)
	_, err := servertest.Mint(t, s.store).Replace(t.Context(), "n", idmint.Spec{Kind: idmint.Serial, Template: "A{seq:2}"})
	servertest.Must(t, err)
	s.do("POST "+seqs+"n/next").want(200, "A01")
	if held.Kind() != idmint.Serial {
		t.Errorf("it is a %s", held.Kind())
	}
}

func TestOverlapsAndExportKeepToTheToken(t *testing.T) {
	s := newSite(t, true)
	const spec = `{"kind":"serial","template":"A{seq:2}","hide":true}`
	s.define("invoice", spec)
	s.do("PUT "+seqs+"order-a "+spec, bearer("ADMIN")...).want(201, `\"invoice\" can print the same IDs`)
	s.define("order-b", counter)
	if found := decode[wire.Overlaps](s.do("POST "+seqs+"order-c/overlaps "+spec, bearer("ISSUE")...).want(200)); len(found.Overlaps) != 1 ||
		found.Overlaps[0].Name != "order-a" || len(found.Warnings) != 1 {
		t.Errorf("it found %+v", found)
	}
	s.do("POST "+seqs+"order-a/replace?dry_run "+spec, bearer("ISSUE")...).want(403)
	page := s.do("GET /v1/definitions?limit=1", bearer("ISSUE")...).want(200, `[{"name":"order-a"`, `"hide":true`, `"next":"order-a"`)
	if strings.Contains(page.Body.String(), "key") {
		t.Errorf("the page is %s", page.Body)
	}
	if last := decode[wire.Definitions](s.do("GET /v1/definitions?after=order-a", bearer("ISSUE")...)); len(last.Definitions) != 1 || last.Next != "" {
		t.Errorf("the last page is %+v", last)
	}
}

func TestOthersSequencesDoNotCrowdOutATokensOwn(t *testing.T) {
	s := newSite(t, true)
	const spec = `{"kind":"serial","template":"A{seq:2}"}`
	for i := range 101 {
		s.define(fmt.Sprint("a", i), spec)
	}
	s.define("order-a", spec)
	s.do("POST "+seqs+"order-b/overlaps "+spec, bearer("ISSUE")...).want(200, `"overlaps":[{"name":"order-a"`)
	s.do("GET /v1/decode/A01", bearer("ISSUE")...).want(200, `"name":"order-a"`)
}
