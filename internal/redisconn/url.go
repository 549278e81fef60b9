package redisconn

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// The URL is split here because net/url knows no lists of hosts.
var (
	urlParts  = regexp.MustCompile(`^(?i:(rediss?)(\+sentinel|\+cluster)?)://(?:([^/?]*)@)?([^/?]*)/?([^?]*)\??(.*)$`)
	hostParts = regexp.MustCompile(`^(?:([\pL\pN_.-]+)|\[([0-9A-Fa-f:.]+)\])(?::(\d{1,5}))?$`)
)

const escapeHint = "percent-encode any / ? % or & in a password"

// parse returns a URL's settings, and its name without credentials. No error
// quotes the URL, since a badly escaped password can end up in any part of it.
func parse(raw string) (o *redis.UniversalOptions, name string, err error) {
	m := urlParts.FindStringSubmatch(strings.TrimSpace(raw))
	if m == nil {
		return nil, "", errors.New("its scheme is unknown: start it with redis://, redis+sentinel:// or redis+cluster://, or with rediss for TLS")
	}
	scheme, mode, user, hosts, path := strings.ToLower(m[1]), strings.ToLower(m[2]), m[3], m[4], strings.TrimSuffix(m[5], "/")
	o = &redis.UniversalOptions{IsClusterMode: mode == "+cluster"}

	user, password, _ := strings.Cut(user, ":")
	var userErr, passwordErr error
	o.Username, userErr = url.PathUnescape(user)
	o.Password, passwordErr = url.PathUnescape(password)
	query, queryErr := url.ParseQuery(m[6])
	if cmp.Or(userErr, passwordErr, queryErr) != nil || strings.Contains(path, "@") {
		return nil, "", errors.New("it is badly escaped: " + escapeHint)
	}
	if o.Username != "" && o.Password == "" {
		return nil, "", errors.New("it has a user without a password: write USER:PASSWORD@, or :PASSWORD@ for the default user")
	}

	port, db, known := "6379", path, []string{"db"}
	if mode == "+sentinel" {
		port, known = "26379", append(known, "sentinel_username", "sentinel_password")
		o.SentinelUsername, o.SentinelPassword = query.Get("sentinel_username"), query.Get("sentinel_password")
		path, db, _ = strings.Cut(path, "/")
		if o.MasterName, _ = url.PathUnescape(path); o.MasterName == "" {
			return nil, "", errors.New("it names no master: write redis+sentinel://HOST:PORT,HOST:PORT/MASTER")
		}
	}
	if o.Addrs, err = addresses(hosts, port); err != nil {
		return nil, "", err
	}
	if mode == "" && len(o.Addrs) > 1 {
		return nil, "", errors.New("it has several hosts: give one, or use redis+sentinel:// or redis+cluster://")
	}
	if o.DB, err = strconv.Atoi(cmp.Or(query.Get("db"), db, "0")); err != nil || o.DB < 0 {
		return nil, "", errors.New("its database is not a number: end the path with one, such as /0")
	}
	if o.IsClusterMode && o.DB != 0 {
		return nil, "", errors.New("a Cluster has only database 0: leave the database out")
	}
	if scheme == "rediss" {
		known = append(known, "tls_ca", "tls_cert", "tls_key")
		if o.TLSConfig, err = tlsConfig(query); err != nil {
			return nil, "", err
		}
	}
	for key := range maps.Keys(query) {
		if !slices.Contains(known, key) {
			return nil, "", fmt.Errorf("it has an option that %s%s:// does not take: use only %s", scheme, mode, strings.Join(known, ", "))
		}
	}

	name = scheme + mode + "://" + strings.Join(o.Addrs, ",")
	if o.MasterName != "" {
		name += "/" + url.PathEscape(o.MasterName)
	}
	if o.DB != 0 {
		name += "/" + strconv.Itoa(o.DB)
	}
	return o, name, nil
}

func addresses(hosts, defaultPort string) (list []string, err error) {
	bad := errors.New("a host is not HOST or HOST:PORT: check it, and " + escapeHint)
	for host := range strings.SplitSeq(hosts, ",") {
		m := hostParts.FindStringSubmatch(strings.TrimSpace(host))
		if m == nil {
			return nil, bad
		}
		port := cmp.Or(m[3], defaultPort)
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return nil, bad
		}
		list = append(list, net.JoinHostPort(m[1]+m[2], port))
	}
	return list, nil
}

// tlsConfig leaves the server's name out, so that each is checked against the
// address dialled.
func tlsConfig(query url.Values) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if file := query.Get("tls_ca"); file != "" {
		pem, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("its tls_ca cannot be read: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, errors.New("its tls_ca holds no certificate: give a PEM file")
		}
	}
	if query.Has("tls_cert") || query.Has("tls_key") {
		pair, err := tls.LoadX509KeyPair(query.Get("tls_cert"), query.Get("tls_key"))
		if err != nil {
			return nil, fmt.Errorf("its tls_cert and tls_key must be a pair of PEM files: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
