package templates

import (
	_ "embed"
	"io"
	"strings"
	"sync"
	"text/template"
)

// surfaceText holds the entry points, options and aliases. Only names vary in them, so they are
// kept formatted and spliced in: formatting is most of what generating costs.
//
//go:embed surface.go.tmpl
var surfaceText string

var surfaceTemplate = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(surfaceText)) })

type surface struct {
	Name, Object         string
	Finalizes, HasKeys   bool
	LiveHooks, TestHooks string
	Relations            []surfaceRelation
}

type surfaceRelation struct {
	Name string
	// Kinds is empty unless there are several.
	Kinds []surfaceKind
}

type surfaceKind struct{ Name, Suffix, Variable string }

func (f *file) surface(hooks hookSet) surface {
	for _, pkg := range []string{"context", clientPath, managerPath, reconcilePath} {
		f.use(pkg)
	}
	var live, test []string
	if hooks.keys != nil {
		live, test = append(live, "r"), append(test, "keys")
	}
	if hooks.others != nil {
		live, test = append(live, "r"), append(test, "noHooks{}")
	}
	s := surface{
		Name: f.Name, Object: f.object(f.Primary.Type),
		Finalizes: f.Finalizer != "", HasKeys: hooks.keys != nil,
		LiveHooks: strings.Join(live, ", "), TestHooks: strings.Join(test, ", "),
	}
	for _, r := range f.Relations {
		relation := surfaceRelation{Name: r.Name}
		for _, kind := range r.Kinds {
			if len(r.Kinds) > 1 {
				relation.Kinds = append(relation.Kinds, surfaceKind{kind.Name, r.Suffix(kind), f.kindVars[keyOf(kind.Kind)]})
			}
		}
		s.Relations = append(s.Relations, relation)
	}
	return s
}

func (s surface) write(w io.Writer) error { return surfaceTemplate().Execute(w, s) }
