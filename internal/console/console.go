// Package console serves the web console: static files that call the HTTP API
// from the browser, with the user's token. The files hold no data, so they are
// public.
package console

import (
	"embed"
	"net/http"
	"strings"
)

//go:embed static
var files embed.FS

// policy allows the console's own files and API, and nothing else. Trusted
// Types makes the browser refuse any string that a script would parse as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Handler serves the page at / and its files under /console/.
func Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, "static/index.html")
	})
	mux.HandleFunc("GET /console/{file...}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, "static/"+strings.TrimSuffix(r.PathValue("file"), "/"))
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		mux.ServeHTTP(w, r)
	})
}
