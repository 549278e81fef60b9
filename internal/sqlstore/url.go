package sqlstore

import (
	"net/url"
	"slices"
	"strings"

	"github.com/idmint/idmint/internal/fault"
)

// ServerConns is the size of the pool to a database server. Callers share
// round trips above the store, so a few connections are enough.
const ServerConns = 8

// ParseURL parses the URL of a database server, which has one of the schemes.
// Its error quotes nothing, as any part of a malformed URL may be the password.
func ParseURL(raw string, schemes ...string) (*url.URL, error) {
	raw = strings.TrimSpace(raw)
	u, err := url.Parse(raw)
	if err == nil {
		_, err = url.ParseQuery(u.RawQuery)
	}
	// An @ after the host means that a / or ? in the password ended the host early.
	if err != nil || !slices.Contains(schemes, u.Scheme) || !strings.HasPrefix(raw[len(u.Scheme):], "://") ||
		strings.Contains(raw, "#") || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return nil, fault.Invalid.In("store",
			"the store's URL is malformed: write %s://USER:PASS@HOST:PORT/DB, and percent-encode any of @ / ? # %% within a part", schemes[0])
	}
	return u, nil
}
