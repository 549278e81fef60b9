package takeover

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/idmint/idmint/internal/base/chance"
	"github.com/idmint/idmint/internal/base/fault"
	"github.com/idmint/idmint/internal/base/single"
	"github.com/idmint/idmint/internal/catalog"
	"github.com/idmint/idmint/store"
)

// The list is read again, in the background, by the first call after rereadAfter. A call
// that it refuses, or that comes after staleAfter, waits for that, but only for staleWait.
// Reads are at least minPause apart, and take at most a tenth of the time.
const (
	rereadAfter = 3 * time.Second
	staleAfter  = 8 * time.Second
	staleWait   = time.Second
	minPause    = 20 * time.Millisecond
	listTimeout = time.Minute
)

// Directory finds the sequences of the old generators' tags. It is safe for concurrent use.
type Directory struct {
	Catalog *catalog.Catalog

	latest    atomic.Pointer[listing]
	mu        sync.Mutex
	reading   single.Task[*listing]
	notBefore time.Time
}

// listing is the imported sequences at one time. It is never modified.
type listing struct {
	at            time.Time
	exact, folded map[tagOf]entry
	grants        map[string]bool
	// shared has an entry for each generator that was imported from, true until all is finished.
	shared map[string]bool
}

type tagOf struct{ generator, tag string }

type entry struct {
	name        string
	ignoresCase bool
}

// Find returns the name of a tag's sequence. If the generator has tokens, it checks
// the token first.
func (dir *Directory) Find(ctx context.Context, generatorName, tag, token string) (name string, _ error) {
	g, err := generatorNamed(generatorName)
	if err != nil {
		return "", err
	}
	err = dir.ask(ctx, func(l *listing) (err error) {
		name, err = l.find(g, tag, token)
		return err
	})
	return name, err
}

func (l *listing) find(g *generator, tag, token string) (string, error) {
	e, found := l.exact[tagOf{g.name, tag}]
	if !found {
		e, found = l.folded[tagOf{g.name, tagKey(tag, true)}]
	}
	switch {
	case g.tokenTable != "" && !l.grants[hash(tagKey(tag, e.ignoresCase), token)] && (found || !l.grants[hash(tagKey(tag, true), token)]):
		return "", fault.Denied.New("no such token was imported for the tag %.128q: add it to %s, and import again", tag, g.tokenTable)
	case !found:
		return "", fault.NotFound.New("the tag %.128q was not imported from %s: add its row to %s, and run idmint import %s", tag, g.title, g.table, g.name)
	}
	return e.name, nil
}

// CheckLeafGone returns an error unless the import from Leaf has been finished.
func (dir *Directory) CheckLeafGone(ctx context.Context) error {
	return dir.ask(ctx, func(l *listing) error {
		if shared, imported := l.shared[Leaf]; imported && !shared {
			return nil
		}
		return fault.Unsafe.New("a Leaf that still runs could make the same snowflakes: once it is gone run idmint import leaf --finish, " +
			"or give this node a --datacenter from 1 to 31 that has none of Leaf's workers (31 is workers 992 to 1023)")
	})
}

// ask puts a question to the list, and again to a new list if the answer is an error.
func (dir *Directory) ask(ctx context.Context, question func(*listing) error) error {
	l, wait := dir.latest.Load(), store.Timeout
	if l != nil {
		if age := time.Since(l.at); age < staleAfter && question(l) == nil {
			if age > rereadAfter {
				dir.reread()
			}
			return nil
		}
		wait = staleWait
	}
	limited, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	err := dir.reread().Wait(limited)
	if l = dir.latest.Load(); l == nil {
		return dir.Catalog.Backend.Blame(err)
	}
	if err != nil && ctx.Err() == nil { // the node is cut off, and goes on with what it knows
		kept := *l
		kept.at = time.Now().Add(-rereadAfter)
		dir.latest.CompareAndSwap(l, &kept)
	}
	return question(l)
}

func (dir *Directory) reread() *single.Run {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	pause := time.Until(dir.notBefore)
	var took time.Duration
	return dir.reading.Start(&dir.mu, func() (*listing, error) {
		ctx, cancel := context.WithTimeout(context.Background(), listTimeout)
		defer cancel()
		_ = chance.Sleep(ctx, max(pause, 0)) // list meets the error
		start := time.Now()
		defer func() { took = time.Since(start) }()
		return dir.list(ctx)
	}, func(l *listing, err error) error {
		dir.notBefore = time.Now().Add(min(max(9*took, minPause), staleAfter))
		if err == nil {
			dir.latest.Store(l)
		}
		return err
	})
}

func (dir *Directory) list(ctx context.Context) (*listing, error) {
	l := &listing{exact: map[tagOf]entry{}, folded: map[tagOf]entry{}, grants: map[string]bool{}, shared: map[string]bool{}}
	err := eachImported(ctx, dir.Catalog, func(d *catalog.Definition, _ error) error { // its callers meet the error
		o := d.Origin
		e := entry{d.Name, o.IgnoresCase}
		if l.exact[tagOf{o.Generator, o.Tag}] = e; o.IgnoresCase {
			l.folded[tagOf{o.Generator, tagKey(o.Tag, true)}] = e
		}
		l.shared[o.Generator] = l.shared[o.Generator] || o.Shared()
		for _, t := range o.Tables {
			for _, grant := range t.Grants {
				l.grants[grant] = true
			}
		}
		return nil
	})
	l.at = time.Now()
	return l, err
}
