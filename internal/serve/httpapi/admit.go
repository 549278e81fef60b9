package httpapi

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/idmint/idmint/internal/serve/auth"
	"github.com/idmint/idmint/internal/serve/wire"
)

// admit returns what the caller may do.
func (a *API) admit(r *http.Request, issues bool) (*auth.Grant, error) {
	if a.Tokens == nil {
		// A page can point its own name at this host, and is then of the same
		// origin. It cannot show a certificate for that name.
		if r.TLS == nil && (a.Loopback || plainBrowser(r)) && !a.localHost(r.Host) {
			return nil, refuse(wire.CrossSite, "a server without tokens does not answer to the host %.100q: use localhost or its IP address, or start it with --token-file", r.Host)
		}
		if crossSite(r, issues) {
			return nil, refuse(wire.CrossSite, "a server without tokens does not serve the pages of other sites: use its console or a program, or start it with --token-file")
		}
	}
	scheme, secret, _ := strings.Cut(header(r, "Authorization"), " ")
	if a.Tokens != nil && !strings.EqualFold(scheme, "Bearer") {
		return nil, refuse(wire.Unauthorized, "this server needs a token: send it as Authorization: Bearer TOKEN")
	}
	grant, ok := a.Tokens.Lookup(strings.TrimSpace(secret))
	if !ok {
		return nil, refuse(wire.Unauthorized, "the server does not know this token: check it against the token file")
	}
	return grant, nil
}

// localHost reports whether a Host header is one that no other site can own.
func (a *API) localHost(hostPort string) bool {
	host := strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostPort}).Hostname(), "."))
	if host == "" || host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return true
	}
	if !a.Loopback && (!strings.Contains(host, ".") || strings.HasSuffix(host, ".internal")) {
		return true // nobody can register these
	}
	_, err := netip.ParseAddr(host)
	return err == nil
}

// crossSite reports whether a browser may have sent r for a page of another
// origin. [http.CrossOriginProtection] would let every GET through.
func crossSite(r *http.Request, issues bool) bool {
	if site := header(r, "Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	if source := cmp.Or(header(r, "Origin"), header(r, "Referer")); source != "" {
		u, err := url.Parse(source)
		return err != nil || !strings.EqualFold(u.Host, r.Host)
	}
	// Over plain HTTP to another host, a page can keep all three off a GET. Only
	// the browser's own headers are left to go by.
	return issues && r.Method == http.MethodGet && plainBrowser(r)
}

// plainBrowser reports whether a browser seems to have sent r over plain HTTP to
// another host. Through a proxy that adds TLS, it would send Sec-Fetch-Site.
func plainBrowser(r *http.Request) bool {
	return header(r, "Sec-Fetch-Site") == "" && (header(r, "Origin") != "" ||
		strings.HasPrefix(header(r, "User-Agent"), "Mozilla/") && header(r, "Accept-Language") != "")
}
