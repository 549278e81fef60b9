package faulttest

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/testing/testserver"
	"github.com/idmint/idmint/store"
)

// awaitHealth waits until a node is not ready for the cause, or ready if that is empty.
func awaitHealth(t *testing.T, mint *idmint.Mint, cause string) {
	t.Helper()
	retry(t, "the health to change", func() error {
		h := mint.Health(t.Context())
		if got := h.Stores[0].Error; h.Ready != (cause == "") || h.Ready != (got == "") || !strings.Contains(got, cause) {
			return fmt.Errorf("it is %+v, want the cause %q", h, cause)
		}
		return nil
	})
}

// unwritable checks a node's health while its store reads but cannot write.
func unwritable(t *testing.T, url, cause string, fail, restore func()) {
	mint := openMint(t, openStore(t, url))
	seq := define(t, mint, strict.name, strict.spec)
	wantNext(t, seq, 1)
	awaitHealth(t, mint, "")
	fail()
	awaitHealth(t, mint, cause)
	if _, err := seq.Next(t.Context()); !errors.Is(err, idmint.ErrUnavailable) {
		t.Errorf("a call gave %v", err)
	}
	restore()
	awaitHealth(t, mint, "")
	wantNext(t, seq, 2)
}

func TestHealthOfADemotedRedis(t *testing.T) {
	t.Parallel()
	for readOnly, cause := range map[string]string{"yes": "read-only replica", "no": "replica that takes writes"} {
		g := testserver.Redis(t, "--replica-read-only", readOnly)
		_, absent := testserver.Address(t)
		unwritable(t, g.URL, cause,
			func() { check(t, g.Nodes[0].Client.ReplicaOf(t.Context(), "127.0.0.1", absent).Err()) },
			func() { check(t, g.Nodes[0].Client.ReplicaOf(t.Context(), "no", "one").Err()) })
	}
}

func TestHealthOfAFullEtcd(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), testserver.Etcd(t, "--quota-backend-bytes", "2097152")
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{server.Address}, Logger: zap.NewNop()})
	check(t, err)
	defer client.Close()
	fill := func() {
		for i := 0; err == nil && i < 1000; i++ {
			_, err = client.Put(ctx, "filler/"+strconv.Itoa(i), strings.Repeat("x", store.MaxRecord))
		}
	}
	// These are the manual's steps.
	empty := func() {
		deleted, err := client.Delete(ctx, "filler/", clientv3.WithPrefix())
		check(t, err)
		_, err = client.Compact(ctx, deleted.Header.Revision, clientv3.WithCompactPhysical())
		check(t, err)
		_, err = client.Defragment(ctx, server.Address)
		check(t, err)
		_, err = client.AlarmDisarm(ctx, new(clientv3.AlarmMember))
		check(t, err)
	}
	unwritable(t, server.Fresh(t), "out of space", fill, empty)
}
