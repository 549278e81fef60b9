package compat

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/idmint/idmint/internal/base/fault"
	"github.com/idmint/idmint/internal/serve/metrics"
	"github.com/idmint/idmint/internal/serve/server/servertest"
	"github.com/idmint/idmint/store/memstore"
	"github.com/idmint/idmint/store/witness"
)

func errorFeatures() (features []string) {
	for _, kind := range fault.Kinds {
		features = append(features, "error "+kind.Code())
	}
	return features
}

// respFeatures lists the commands that are served. The server does not tell them,
// so they are read from the literal of its table.
func respFeatures(t *testing.T) (features []string) {
	for _, node := range sourceOf(t, "serve/resp") {
		if table, ok := node.(*ast.CompositeLit); ok && table.Type != nil && types.ExprString(table.Type) == "map[string]*command" {
			for _, entry := range table.Elts {
				features = append(features, "resp "+stringIn(entry.(*ast.KeyValueExpr).Key))
			}
		}
	}
	return features
}

var (
	metricName  = regexp.MustCompile(`^idmint_\w+$`)
	metricLabel = regexp.MustCompile(`(\w+)="`)
)

// metricFeatures lists each metric with its type and labels, as a scrape shows
// them. The names come from the source, so that one that is seldom shown is not missed.
func metricFeatures(t *testing.T) (features []string) {
	w := memstore.New()
	both, err := witness.Open(t.Context(), memstore.New(), w)
	must(t, err)
	t.Cleanup(func() { both.Close() })
	mint := servertest.Mint(t, both)
	servertest.Define(t, mint, "order", `{"kind":"stamp"}`)
	lost, err := w.Get(t.Context(), "witness/sequence/order")
	must(t, err)
	must(t, w.Swap(t.Context(), "witness/sequence/order", lost, nil))
	_, err = both.Get(t.Context(), "sequence/order")
	must(t, err)
	tickets := servertest.Define(t, mint, "ticket", `{"kind":"serial","template":"{scope}-{seq:1}"}`)
	must(t, tickets.Scope("spent").FillStrings(t.Context(), make([]string, 9)))
	m := metrics.New(mint)
	m.Build("v1")
	m.Taken("shop", "order", 1)
	m.AccessLog(func() int64 { return 0 })
	m.Error("http", "invalid")
	m.Connections("http", 1)
	m.Sequence("http", "order").Observe(1, time.Millisecond)
	for _, node := range sourceOf(t, "serve/metrics") {
		name := stringIn(node)
		if !metricName.MatchString(name) {
			continue
		}
		family := regexp.MustCompile(`# TYPE ` + name + ` (\w+)\n(.*)`)
		var shown []string
		servertest.Eventually(t, "a scrape that shows "+name, func() bool {
			page := httptest.NewRecorder()
			m.Handler().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
			shown = family.FindStringSubmatch(page.Body.String())
			return shown != nil
		})
		features = append(features, "metric "+name+" "+shown[1])
		for _, label := range metricLabel.FindAllStringSubmatch(shown[2], -1) {
			features = append(features, "metric "+name+": label "+label[1])
		}
	}
	return features
}

// sourceOf returns every node in the syntax of an internal package, without its tests.
func sourceOf(t *testing.T, pkg string) (nodes []ast.Node) {
	paths, err := filepath.Glob(filepath.Join(root, "internal", pkg, "*.go"))
	must(t, err)
	for _, path := range paths {
		if !strings.HasSuffix(path, "_test.go") {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
			must(t, err)
			nodes = slices.AppendSeq(nodes, ast.Preorder(file))
		}
	}
	return nodes
}

// stringIn returns the text of a string literal, and "" for any other node.
func stringIn(node ast.Node) (text string) {
	if literal, ok := node.(*ast.BasicLit); ok {
		text, _ = strconv.Unquote(literal.Value)
	}
	return text
}
