package testserver

import (
	"context"
	"errors"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/idmint/idmint/internal/chance"
)

// EtcdServer is an etcd cluster of one member.
type EtcdServer struct {
	*Process
	// Address is the host and port for clients.
	Address string
}

// Etcd starts a server, with any further flags. With --cert-file it takes only TLS.
func Etcd(tb testing.TB, flags ...string) *EtcdServer {
	tb.Helper()
	etcd := Program(tb, "etcd", "etcd-server")
	address, _ := Address(tb)
	peers, _ := Address(tb)
	metrics, _ := Address(tb)
	clients := "http://" + address
	if slices.Contains(flags, "--cert-file") {
		clients = "https://" + address
	}
	args := append([]string{
		"--data-dir", filepath.Join(tb.TempDir(), "data"),
		"--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", "http://" + peers, "--initial-advertise-peer-urls", "http://" + peers,
		"--initial-cluster", "default=http://" + peers, "--listen-metrics-urls", "http://" + metrics,
		"--heartbeat-interval", "20", "--election-timeout", "200", "--bcrypt-cost", "4",
	}, flags...)
	ready := func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+metrics+"/health", nil)
		if err != nil {
			return err
		}
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		if reply.StatusCode != http.StatusOK {
			return errors.New(reply.Status)
		}
		return nil
	}
	return &EtcdServer{Run(tb, func() *exec.Cmd { return exec.Command(etcd, args...) }, ready), address}
}

// Fresh returns the URL of a new, empty prefix.
func (s *EtcdServer) Fresh(testing.TB) string {
	return "etcd://" + s.Address + "/" + chance.Token(8)
}
