package proctest

import (
	"strings"
	"testing"

	"github.com/idmint/idmint/internal/cli/storeurl"
	"github.com/idmint/idmint/internal/serve/server/servertest"
)

func TestSequencesOfALaterRelease(t *testing.T) {
	t.Parallel()
	url := sqliteURL(t)
	direct := on(t, url)
	direct.run("define a --kind counter")
	direct.run("define z --kind counter")
	st, err := storeurl.Open(t.Context(), url)
	check(t, err)
	defer st.Close()
	servertest.DefineFromLaterRelease(t, st)
	_, base := serve(direct)

	for _, u := range []user{direct, newUser(t, "IDMINT_SERVER="+base)} {
		list := u.try("list")
		if list.status != 0 || strings.Count(list.stdout, " unusable ") != 2 || !strings.Contains(list.stdout, "\nz ") ||
			strings.Count(list.stderr, "upgrade idmint") != 2 {
			t.Errorf("list: %+v", list)
		}
		for _, line := range []string{"show new-kind", "show new-feature", "next new-feature", "raise --all --skip 5", "raise --all --skip 5 --force"} {
			if r := u.try(line); r.status != 1 || r.stdout != "" || !strings.Contains(r.stderr, "upgrade idmint") {
				t.Errorf("%s: %+v", line, r)
			}
		}
	}
	wantOneTo(t, 1, numbers(t, "", direct.run("next a")))
}
