// Package scaffold prints the code that kindred init writes once and that the user then owns.
package scaffold

import (
	"embed"
	"path"
	"strings"
	"text/template"
	"unicode"
	"unicode/utf8"

	"github.com/kindred-gen/kindred/generator/model"
)

//go:embed *.tmpl
var files embed.FS

// Part names a piece of a Go file.
type Part string

// The parts.
const (
	// Struct declares the reconciler's type.
	Struct Part = "struct"
	// Parameters is the parameter list of Reconcile, and Advice the comment that opens its body.
	Parameters Part = "parameters"
	Advice     Part = "advice"
	// Methods holds every method that the reconciler needs and does not have.
	Methods Part = "methods"
	// SuiteTest is a spec for kubebuilder's envtest suite, and UnitTest needs no API server.
	SuiteTest Part = "suitetest"
	UnitTest  Part = "unittest"
)

// Imports is the file that a part goes in.
type Imports interface {
	// Imported returns the file's name for a package, or "" where it has none.
	Imported(path string) string
	// Import adds an import under name or, where that is taken or reserved, one like it.
	Import(name, path string, reserved ...string) string
}

// variables would hide a package from the scaffolded code.
var variables = []string{"c", "change", "ctx", "err", "gvk", "mgr", "obj", "r", "runs", "t", "types", "wake"}

func use(file Imports, name, path string) string {
	if known := file.Imported(path); known != "" {
		return known
	}
	return file.Import(name, path, variables...)
}

// Reconciler describes the user's side of a controller.
type Reconciler struct {
	*model.Controller
	// Type is the name of the reconciler's type, and Receiver that of its methods' receiver.
	Type, Receiver string
	// Generated is the import path of the controller's generated package.
	Generated string
	// Has holds the methods that Type has already.
	Has map[string]bool
}

// Computes reports whether the controller has a Keys hook.
func (r Reconciler) Computes() bool {
	for _, relation := range r.Relations {
		if relation.Computed {
			return true
		}
	}
	return false
}

// TestName names the unit test. go test refuses a lower-case letter after Test.
func (r Reconciler) TestName() string {
	first, size := utf8.DecodeRuneInString(r.Type)
	return "Test" + string(unicode.ToUpper(first)) + r.Type[size:]
}

// Typed reports whether the primary has a Go type.
func (r Reconciler) Typed() bool { return r.Primary.Type != model.Unstructured }

// Import returns the file's name for the generated package.
func (r Reconciler) Import(file Imports) string {
	return use(file, path.Base(r.Generated), r.Generated)
}

// Print returns a part, and adds the imports that it needs to file.
func (r Reconciler) Print(part Part, file Imports) (string, error) {
	from := func(name, path string) func() string { return func() string { return use(file, name, path) } }
	t, err := template.New("").Funcs(template.FuncMap{
		"use":       func(name, path string) string { return use(file, name, path) },
		"generated": func() string { return r.Import(file) },
		"ctrl":      from("ctrl", "sigs.k8s.io/controller-runtime"),
		"client":    from("client", "sigs.k8s.io/controller-runtime/pkg/client"),
		"context":   from("context", "context"),
		"metav1":    from("metav1", model.MetaV1),
		"type": func(t *model.Type) string {
			return use(file, packageName(t.Package, r.Primary), t.Package) + "." + t.Name
		},
	}).ParseFS(files, "*.tmpl")
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = t.ExecuteTemplate(&out, string(part), r)
	return out.String(), err
}

// packageName gives an API package its customary name, such as corev1.
func packageName(importPath string, primary *model.Kind) string {
	parent, name := path.Base(path.Dir(importPath)), path.Base(importPath)
	if importPath == primary.Type.Package && primary.Group != "" {
		parent, _, _ = strings.Cut(primary.Group, ".")
	}
	if len(name) > 1 && name[0] == 'v' && '0' <= name[1] && name[1] <= '9' {
		name = parent + name
	}
	return Identifier(name)
}

// Identifier reduces a name to lower-case letters and digits, and starts it with a letter.
func Identifier(name string) string {
	return strings.TrimLeft(strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, strings.ToLower(name)), "0123456789")
}
