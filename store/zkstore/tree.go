package zkstore

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"github.com/idmint/idmint/internal/base/fault"
	"github.com/idmint/idmint/store"
)

// A key is cut after each of its first slashes. The first piece is a table, the
// last is the key's node, and those between are folders, so a list reads only the
// folder that its prefix names. A folder spreads its children over buckets, so
// that millions of them fit in replies of 1 MB:
//
//	@counters/order/2026/berlin
//	ROOT/@counters/BUCKET/_order%2F/BUCKET/_2026%2F/BUCKET/_berlin
const (
	maxPieces = 5
	buckets   = 1024
)

// page is how many requests a list has under way at once.
const page = 32

func pieces(key string) []string { return strings.SplitAfterN(key, "/", maxPieces) }

// node returns the path of a key's node.
func (k *kv) node(key string) string { return k.path(pieces(key)) }

// folder returns the path of the folder that holds a key, or all keys with a prefix.
func (k *kv) folder(key string) string {
	p := pieces(key)
	return k.path(p[:len(p)-1])
}

func (k *kv) path(pieces []string) string {
	path := k.root + "/" + strings.TrimSuffix(pieces[0], "/")
	for _, piece := range pieces[1:] {
		// The underscore makes names of "", "." and "..".
		path += fmt.Sprintf("/%03x/_%s", crc32.ChecksumIEEE([]byte(piece))%buckets, url.QueryEscape(piece))
	}
	return path
}

var errStop = errors.New("the caller left the loop")

func (k *kv) List(ctx context.Context, prefix, after string) iter.Seq2[store.Record, error] {
	return func(yield func(store.Record, error) bool) {
		err := (&listing{kv: k}).walk(ctx, prefix, after, yield)
		if ignore(err, errStop) != nil {
			yield(store.Record{}, err)
		}
	}
}

// listing is one list under way.
type listing struct {
	*kv
	view view
}

// walk yields the keys in and below the folder of prefix. Every key in a folder
// starts with the folder's name and its slash, so sorted names give sorted keys.
func (k *listing) walk(ctx context.Context, prefix, after string, yield func(store.Record, error) bool) error {
	names, err := k.names(ctx, k.folder(prefix))
	if err != nil {
		return err
	}
	p := pieces(prefix)
	base := strings.Join(p[:len(p)-1], "")
	isFolder := func(name string) bool { return len(p) < maxPieces && strings.HasSuffix(name, "/") }
	names = slices.DeleteFunc(names, func(name string) bool {
		key := base + name
		return !strings.HasPrefix(key, prefix) || key <= after && (!isFolder(name) || !strings.HasPrefix(after, key))
	})
	slices.Sort(names)
	for names := range slices.Chunk(names, page) {
		values := make([][]byte, len(names))
		err := k.fetch(ctx, len(names), func(i int) error {
			if isFolder(names[i]) {
				return nil
			}
			item, err := k.get(base + names[i])
			values[i] = item.Value
			return err
		})
		if err != nil {
			return err
		}
		for i, name := range names {
			if isFolder(name) {
				if err := k.walk(ctx, base+name, after, yield); err != nil {
					return err
				}
			} else if values[i] != nil && !yield(store.Record{Key: base + name, Value: values[i]}, nil) {
				return errStop
			}
		}
	}
	return nil
}

// names returns the pieces in all of a folder's buckets.
func (k *listing) names(ctx context.Context, folder string) ([]string, error) {
	used, err := k.children(ctx, []string{folder})
	if err != nil {
		return nil, err
	}
	for i, bucket := range used {
		used[i] = folder + "/" + bucket
	}
	names, err := k.children(ctx, used)
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		if names[i], err = url.QueryUnescape(strings.TrimPrefix(name, "_")); err != nil {
			return nil, fault.Unsafe.New("the node %q under %s in %s is not idmint's: delete it", name, folder, k)
		}
	}
	return names, nil
}

func (k *listing) children(ctx context.Context, nodes []string) ([]string, error) {
	var all []string
	for nodes := range slices.Chunk(nodes, page) {
		lists := make([][]string, len(nodes))
		err := k.fetch(ctx, len(nodes), func(i int) (err error) {
			lists[i], _, err = k.conn.Children(nodes[i])
			return ignore(err, zk.ErrNoNode)
		})
		if err != nil {
			return nil, err
		}
		all = append(all, slices.Concat(lists...)...)
	}
	return all, nil
}

// fetch makes the n reads of one page at once.
func (k *listing) fetch(ctx context.Context, n int, read func(i int) error) error {
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	var group errgroup.Group
	for i := range n {
		group.Go(func() error {
			return k.call(ctx, repeatable, func() error { return k.inSession(&k.view, func() error { return read(i) }) })
		})
	}
	return group.Wait()
}
