// Package endpoint reads the parts that the URLs of several stores share.
package endpoint

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
)

var hostPort = regexp.MustCompile(`^(?:([\pL\pN_.-]+)|\[([[:xdigit:]:.]+)\])(?::(\d+))?$`)

// Hosts reads HOST:PORT,HOST:PORT, which net/url does not. Its error quotes
// nothing, since a password that was not escaped can land among the hosts.
func Hosts(list, defaultPort string) (addresses []string, err error) {
	for host := range strings.SplitSeq(list, ",") {
		m := hostPort.FindStringSubmatch(strings.TrimSpace(host))
		if m == nil {
			return nil, errors.New("has a missing or malformed host")
		}
		port := cmp.Or(m[3], defaultPort)
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return nil, errors.New("has a host whose port is outside 1 to 65535")
		}
		addresses = append(addresses, net.JoinHostPort(m[1]+m[2], port))
	}
	return addresses, nil
}

// TLSFiles are the parameters that TLS reads.
var TLSFiles = []string{"tls_ca", "tls_cert", "tls_key"}

// TLS loads the PEM files that a query names. It leaves the server's name out,
// so that each server is checked against the address dialled.
func TLS(query url.Values) (*tls.Config, error) {
	config := &tls.Config{}
	if query.Has("tls_ca") {
		pem, err := os.ReadFile(query.Get("tls_ca"))
		if err != nil {
			return nil, fmt.Errorf("cannot read tls_ca: name a PEM file of certificates (%w)", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, errors.New("tls_ca holds no certificate: name a PEM file of certificates")
		}
	}
	if query.Has("tls_cert") || query.Has("tls_key") {
		pair, err := tls.LoadX509KeyPair(query.Get("tls_cert"), query.Get("tls_key"))
		if err != nil {
			return nil, fmt.Errorf("cannot load the client certificate in tls_cert and tls_key: name both, as PEM files (%w)", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
