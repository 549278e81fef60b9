package httpapi

import (
	"strconv"
	"testing"
)

func TestASkipThatIsSentAgainIsMadeOnce(t *testing.T) {
	s := newSite(t, false)
	s.define("n", `{"kind":"counter"}`)
	const skip = `POST /v1/sequences/n/raise {"skip":10}`
	s.do(`POST /v1/sequences/n/raise {"skip":10,"dry_run":true}`, skipHeader, "a").want(200)
	s.do(skip, skipHeader, "a").want(200)
	s.do(skip, skipHeader, "a").want(409, "came before")
	s.do(skip, skipHeader, "b").want(200)
	s.do(skip).want(200)
	s.do(skip).want(200, `"position":"40"`)
}

func TestOnlyTheLatestSkipsAreKept(t *testing.T) {
	var skips recentSkips
	for i := range keptSkips + 1 {
		if err := skips.admit("n", strconv.Itoa(i)); err != nil {
			t.Fatal(err)
		}
	}
	if second, first := skips.admit("n", "1"), skips.admit("n", "0"); second == nil || first != nil {
		t.Errorf("the second skip got %v, and the first %v", second, first)
	}
}
