//go:build unix

package doctest

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/idmint/idmint"

// given declares what a fragment may use without saying where it came from.
const given = `package fragments

import (
	"context"
	"database/sql"

	"github.com/idmint/idmint"
)

var (
	ctx              context.Context
	db               *sql.DB
	token            string
	mint             *idmint.Mint
	orders, invoices *idmint.Sequence
)
`

// importable are the packages that a fragment may use.
var importable = []string{
	"context", "errors", "fmt", "log", "os", "time", "net/http",
	module, module + "/client", module + "/snowflake", module + "/store/fence", module + "/store/stripe",
	module + "/store/memstore", module + "/store/sqlitestore", module + "/store/mysqlstore", module + "/store/pgstore",
	module + "/store/redisstore", module + "/store/zkstore", module + "/store/etcdstore", module + "/store/mongostore",
}

// TestGoExamples builds every Go block in a module of its own, as a user's
// program would be.
func TestGoExamples(t *testing.T) {
	t.Parallel()
	dir, bin := newModule(t), t.TempDir()
	write(t, dir, "fragments/given.go", given)
	programs := map[string]block{}
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			name := fmt.Sprint(nonWord.ReplaceAllString(p.path, ""), b.line)
			switch {
			case b.language != "go":
			case strings.HasPrefix(b.text, "package main"):
				write(t, dir, name+"/main.go", b.text)
				programs[name] = b
			default:
				write(t, dir, "fragments/"+name+".go", wrap(t, p, b, name))
			}
		}
	}
	if len(programs) == 0 {
		t.Fatal("the manual has no whole program")
	}
	execute(t, dir, nil, "go", "build", "./fragments")
	for name, b := range programs {
		execute(t, dir, nil, "go", "build", "-buildvcs=false", "-o", bin, "./"+name)
		s := newShell(t, filepath.Join(bin, name))
		if anyURL.MatchString(b.text) {
			t.Fatalf("%s is run, so it must name no server: make it a fragment", name)
		}
		_, shown, _ := strings.Cut(b.text, "// Output:\n")
		if err := s.run(example{command: name, transcript: true, shown: strings.ReplaceAll(shown, "// ", "")}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

var nonWord = regexp.MustCompile(`\W`)

// newModule returns a module that requires this one, and what this one does, so
// that building it needs no network.
func newModule(t *testing.T) string {
	dir := t.TempDir()
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(root, name))
		must(t, err)
		write(t, dir, name, string(data))
	}
	execute(t, dir, nil, "go", "mod", "edit", "-module=example.com/shop", "-require="+module+"@v0.0.0", "-replace="+module+"="+checkout(t))
	return dir
}

// wrap makes a file of a fragment: a function that returns an error, with the
// imports that it needs, and a use of each variable that it declares.
func wrap(t *testing.T, p page, b block, name string) string {
	function := fmt.Sprintf("func %s() error {\n//line %s:%d\n%s", name, p.path, b.line+1, b.text)
	file, err := parser.ParseFile(token.NewFileSet(), "", "package fragments\n"+function+"}", 0)
	must(t, err)
	for _, statement := range file.Decls[0].(*ast.FuncDecl).Body.List {
		if assign, ok := statement.(*ast.AssignStmt); ok && assign.Tok == token.DEFINE {
			for _, variable := range assign.Lhs {
				if v := variable.(*ast.Ident).Name; v != "_" {
					function += "_ = " + v + "\n"
				}
			}
		}
	}
	used := map[string]bool{}
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			used[fmt.Sprint(selector.X)] = true
		}
	}
	source := "package fragments\n"
	for _, pkg := range importable {
		if used[path.Base(pkg)] {
			source += fmt.Sprintf("import %q\n", pkg)
		}
	}
	return source + function + "return nil\n}\n"
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	name = filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(name), 0o700))
	must(t, os.WriteFile(name, []byte(text), 0o600))
}

func checkout(t *testing.T) string {
	t.Helper()
	dir, err := filepath.Abs(root)
	must(t, err)
	return dir
}

// execute runs a program that must succeed, with env added to the test's own.
func execute(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}
