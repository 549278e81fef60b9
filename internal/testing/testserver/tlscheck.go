package testserver

import (
	"net/url"
	"strings"
	"testing"
)

// ServerName is a name for CertificateFor that no server is dialled by.
const ServerName = "ids.test"

// CheckTLSNames checks that a driver reads tls_server_name and tls_verify as
// every other does. Its server has cert, a certificate for ServerName alone.
// use opens the store with a query, and writes to it.
func CheckTLSNames(t *testing.T, cert string, use func(t *testing.T, query string) error) {
	stranger, _ := CertificateFor(t, ServerName)
	ours, theirs := "tls_ca="+url.QueryEscape(cert), "tls_ca="+url.QueryEscape(stranger)
	for _, c := range []struct {
		name, query string
		trusted     bool
	}{
		{"Name", ours + "&tls_server_name=" + ServerName, true},
		{"Chain", ours + "&tls_verify=chain", true},
		{"Address", ours, false},
		{"Full", ours + "&tls_verify=full", false},
		{"OtherName", ours + "&tls_server_name=other.test", false},
		{"NameFromOtherAuthority", theirs + "&tls_server_name=" + ServerName, false},
		{"ChainFromOtherAuthority", theirs + "&tls_verify=chain", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			switch err := use(t, c.query); {
			case c.trusted && err != nil:
				t.Error(err)
			case !c.trusted && (err == nil || !strings.Contains(err.Error(), "x509") || !strings.Contains(err.Error(), "tls_server_name")):
				t.Errorf("got %v, want the certificate refused, with the fix", err)
			}
		})
	}
}
