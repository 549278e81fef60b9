package compat

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// goFeatures lists what the public packages export, as the compiler sees it.
func goFeatures(t *testing.T) (features []string) {
	var public []string
	for path, dir := range goList(t, "{{if and .GoFiles (ne .Name `main`)}}{{.ImportPath}} {{.Dir}}{{end}}", "./...") {
		if !strings.Contains(path+"/", "/internal/") {
			public = append(public, path)
			// go test sees only what this process reads, and would keep a stale result.
			_, err := os.ReadDir(dir)
			must(t, err)
		}
	}
	exports := goList(t, "{{.ImportPath}} {{.Export}}", append([]string{"-export", "-deps"}, public...)...)
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, path := range public {
		pkg, err := compiled.Import(path)
		must(t, err)
		features = append(features, packageFeatures(t, pkg)...)
	}
	return features
}

// goList returns the second word that format prints for each package, by the first.
func goList(t *testing.T, format string, args ...string) map[string]string {
	cmd := exec.Command("go", append([]string{"list", "-buildvcs=false", "-f", format}, args...)...)
	cmd.Dir, cmd.Stderr = root, t.Output()
	out, err := cmd.Output()
	must(t, err)
	values := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		values[path] = value
	}
	return values
}

// lister collects the features of one package.
type lister struct {
	t        *testing.T
	pkg      *types.Package
	features []string
}

func packageFeatures(t *testing.T, pkg *types.Package) []string {
	l := &lister{t: t, pkg: pkg}
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch o := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			l.addf("const %s %s = %s", name, types.TypeString(o.Type(), l.qualify), o.Val().ExactString())
		case *types.Var:
			l.addf("var %s %s", name, l.spell(o.Type()))
		case *types.Func:
			l.addf("func %s", l.signature(o))
		case *types.TypeName:
			l.addType(name, types.Unalias(o.Type()))
		}
	}
	return l.features
}

func (l *lister) addf(format string, args ...any) {
	path := strings.Replace(l.pkg.Path(), module, "idmint", 1)
	l.features = append(l.features, "go "+path+": "+fmt.Sprintf(format, args...))
}

func (l *lister) addType(name string, typ types.Type) {
	switch under := typ.Underlying().(type) {
	case *types.Interface:
		// One line, because a new method breaks every implementation.
		var methods []string
		for m := range under.Methods() {
			methods = append(methods, l.signature(m))
		}
		l.addf("type %s interface { %s }", name, strings.Join(sorted(methods), "; "))
		return
	case *types.Struct:
		l.addf("type %s struct", name)
		l.addFields(name, under)
	default:
		l.addf("type %s %s", name, l.spell(under))
	}
	values := types.NewMethodSet(typ)
	for m := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		switch o := m.Obj(); {
		case !o.Exported():
		case values.Lookup(o.Pkg(), o.Name()) != nil:
			l.addf("method (%s) %s", name, l.signature(o))
		default:
			l.addf("method (*%s) %s", name, l.signature(o))
		}
	}
}

func (l *lister) addFields(name string, s *types.Struct) {
	for i, f := range slices.Collect(s.Fields()) {
		if !f.Exported() {
			continue
		}
		text := l.spell(f.Type())
		if f.Embedded() {
			text += " embedded"
		}
		if tag, ok := reflect.StructTag(s.Tag(i)).Lookup("json"); ok {
			text += fmt.Sprintf(" json:%q", tag)
		}
		l.addf("field %s.%s %s", name, f.Name(), text)
	}
}

func (l *lister) signature(f types.Object) string {
	return f.Name() + strings.TrimPrefix(l.spell(f.Type()), "func")
}

// spell writes a type without what no caller can depend on: the names of
// parameters and results, and those of the package's private types.
func (l *lister) spell(typ types.Type) string {
	expr, err := parser.ParseExpr(types.TypeString(typ, l.qualify))
	must(l.t, err)
	for node := range ast.Preorder(expr) {
		switch n := node.(type) {
		case *ast.FuncType:
			for _, list := range []*ast.FieldList{n.Params, n.Results} {
				for i := range list.NumFields() {
					list.List[i].Names = nil
				}
			}
		case *ast.Ident:
			if _, ours := l.pkg.Scope().Lookup(n.Name).(*types.TypeName); ours && !n.IsExported() {
				n.Name = "private"
			}
		}
	}
	return types.ExprString(expr)
}

// majorVersion ends the path of a module past its first version.
var majorVersion = regexp.MustCompile(`/(v\d+)$`)

// qualify names a package, with any major version: a new one is a different type.
func (l *lister) qualify(pkg *types.Package) string {
	if pkg == l.pkg {
		return ""
	}
	if m := majorVersion.FindStringSubmatch(pkg.Path()); m != nil {
		return pkg.Name() + "_" + m[1]
	}
	return pkg.Name()
}

func TestPackageFeatures(t *testing.T) {
	const source = `package p
const Most = 1 << 4
var Err error
type options struct{}
type Option func(o *options)
type Reader interface { Read(into []byte) (n int, err error); closer }
type closer interface { Close() }
type Part struct { Name string "json:\"name,omitempty\""; hidden int }
func (Part) Size() int { return 0 }
func (*Part) Walk(from, to int, visit func(at int), rest ...string) {}
func (Part) reset() {}
func New(opts ...Option) (part *Part) { return nil }
func helper() {}`
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", source, 0)
	must(t, err)
	pkg, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
	must(t, err)
	want := []string{
		"go p: const Most untyped int = 16",
		`go p: field Part.Name string json:"name,omitempty"`,
		"go p: func New(...Option) *Part",
		"go p: method (*Part) Walk(int, int, func(int), ...string)",
		"go p: method (Part) Size() int",
		"go p: type Option func(*private)",
		"go p: type Part struct",
		"go p: type Reader interface { Close(); Read([]byte) (int, error) }",
		"go p: var Err error",
	}
	if got := sorted(packageFeatures(t, pkg)); !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
