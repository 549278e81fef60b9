package console_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/idmint/idmint/internal/testing/testserver"
)

const patience = time.Minute

// browser is a Chromium with one tab. When the test ends, it fails for every
// message in the tab's console, policy violations among them, that was not expected.
type browser struct {
	tb  testing.TB
	ctx context.Context
	// expected are parts of messages. Chromium logs each request that is refused.
	expected []string
}

func newBrowser(tb testing.TB, expected ...string) *browser {
	tb.Helper()
	opts := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testserver.Program(tb, "chromium", "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.StartTimeout(patience), chromedp.WindowSize(1280, 900))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), opts...)
	ctx, stop := chromedp.NewContext(allocator)
	b := &browser{tb: tb, ctx: ctx, expected: expected}

	var reading sync.WaitGroup
	tb.Cleanup(func() { stop(); stopAllocator(); reading.Wait() })
	check(tb, chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	reading.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.Type != "debug" && !slices.ContainsFunc(b.expected, func(part string) bool { return strings.Contains(m.Text+" "+m.URL, part) }) {
				tb.Errorf("in the browser's console: %s (%s)", m.Text, m.URL)
			}
		}
	})
	return b
}

// refusal is what Chromium logs for a request that gets the status.
func refusal(status int) string { return fmt.Sprintf("responded with a status of %d", status) }

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.tb.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		page, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.tb.Fatalf("%v; the page says:\n%s", err, page)
	}
	return result
}

func eval[T any](b *browser, format string, args ...any) T {
	b.tb.Helper()
	return run(b, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
}

// until waits for a JavaScript expression to hold. It polls from outside the
// page, whose policy forbids the eval in chromedp.Poll.
func (b *browser) until(format string, args ...any) {
	b.tb.Helper()
	for deadline := time.Now().Add(patience); !eval[bool](b, "Boolean("+format+")", args...); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.tb.Fatalf("never true: %s; the page says:\n%s", fmt.Sprintf(format, args...), eval[string](b, "document.body.innerText"))
		}
	}
}

// see waits for a visible element whose text holds the given text.
func (b *browser) see(selector, text string) {
	b.tb.Helper()
	b.until("[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && e.textContent.includes(%q))", selector, text)
}

// lacks fails if the page shows such an element now.
func (b *browser) lacks(selector string) {
	b.tb.Helper()
	if eval[bool](b, "[...document.querySelectorAll(%q)].some(e => e.checkVisibility())", selector) {
		b.tb.Errorf("the page shows %s", selector)
	}
}

// rows returns a table's body, with a line a row and " | " between cells.
func (b *browser) rows(selector string) []string {
	b.tb.Helper()
	return eval[[]string](b, `[...document.querySelectorAll(%q)].map(r => [...r.cells].map(c => c.textContent).join(" | "))`, selector+" tbody tr")
}

// open loads the page afresh, even if only the fragment differs.
func (b *browser) open(url string) {
	b.tb.Helper()
	run(b, chromedp.Steps(chromedp.Navigate("about:blank"), chromedp.Navigate(url)))
}

func (b *browser) click(selector string) {
	b.tb.Helper()
	b.see(selector, "")
	run(b, chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) press(keys string) {
	b.tb.Helper()
	run(b, chromedp.KeyEvent(keys))
}

// write types over what a field holds.
func (b *browser) write(selector, keys string) {
	b.tb.Helper()
	b.see(selector, "")
	eval[chromedp.Void](b, "(e => { e.focus(); e.select() })(document.querySelector(%q))", selector)
	b.press(kb.Backspace + keys)
}

func (b *browser) signIn(url, token string) {
	b.tb.Helper()
	b.open(url)
	b.write("#token", token+kb.Enter)
	b.see("#sign-out", "")
}
