package mysqlstore

import (
	"cmp"
	"crypto/tls"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/idmint/idmint/internal/endpoint"
	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/sqlstore"
	"github.com/idmint/idmint/store"
)

func invalid(format string, args ...any) error { return fault.Invalid.In("store", format, args...) }

// configure turns a URL into the driver's settings.
func configure(rawURL string) (*mysql.Config, error) {
	u, err := sqlstore.ParseURL(rawURL, "mysql")
	if err != nil {
		return nil, err
	}
	database := strings.Trim(u.Path, "/")
	if u.Hostname() == "" || database == "" {
		return nil, invalid("the store's URL lacks a host or a database: write mysql://USER:PASS@HOST:PORT/DB")
	}
	query := u.Query()
	secure, err := takeTLS(query)
	if err != nil {
		return nil, err
	}
	// The driver would put a parameter that it does not know into a SET
	// statement, and panics on strict.
	if query.Has("strict") {
		return nil, unknown("strict")
	}
	if !query.Has("interpolateParams") {
		query.Set("interpolateParams", "true") // one round trip a statement, not two
	}
	// The driver reads lists of character sets and the like without unescaping them.
	cfg, err := mysql.ParseDSN("/?" + strings.ReplaceAll(query.Encode(), "%2C", ","))
	if err != nil {
		return nil, invalid("a parameter of the store's URL is wrong: correct it (%w)", err)
	}
	if len(cfg.Params) > 0 {
		return nil, unknown(slices.Min(slices.Collect(maps.Keys(cfg.Params))))
	}
	cfg.Addr = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
	cfg.User, cfg.DBName = u.User.Username(), database
	cfg.Passwd, _ = u.User.Password()
	cfg.TLS = secure // if nil, the connector makes one from the tls parameter, for this host
	cfg.Timeout = cmp.Or(cfg.Timeout, store.Timeout)
	cfg.Logger = &mysql.NopLogger{}
	cfg.Params = map[string]string{"autocommit": "1"} // whatever the server's default
	return cfg, nil
}

func unknown(parameter string) error {
	return invalid("the store's URL has the unknown parameter %q: use tls, tls_ca, tls_cert, tls_key, or one of go-sql-driver/mysql", parameter)
}

// takeTLS removes the parameters that name files, and returns the settings that
// they give, or nil if there are none.
func takeTLS(query url.Values) (*tls.Config, error) {
	if !slices.ContainsFunc(endpoint.TLSFiles, query.Has) {
		return nil, nil
	}
	if query.Has("tls") && !strings.EqualFold(query.Get("tls"), "true") {
		return nil, invalid("tls_ca, tls_cert and tls_key always verify the server: remove the parameter tls")
	}
	cfg, err := endpoint.TLS(query)
	if err != nil {
		return nil, invalid("%w", err)
	}
	for _, name := range endpoint.TLSFiles {
		query.Del(name)
	}
	return cfg, nil
}
