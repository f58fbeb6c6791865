package project

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kindred-gen/kindred/generator"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
	"github.com/kindred-gen/kindred/templates/scaffold"
)

// scaffoldReconcilers sees to each controller whose generated package nothing uses yet.
func (p *project) scaffoldReconcilers() error {
	found, err := generator.Load(generator.Options{Dir: p.root, Patterns: p.patterns})
	if err != nil {
		return err
	}
	if len(found.Controllers) == 0 {
		how := "Put // " + markers.Prefix + markers.Controller + " above an API type"
		if p.exists("PROJECT") {
			how = "Run kubebuilder create api"
		}
		p.leave("There is no controller yet. %s, then run kindred init again.", how)
	}
	for _, c := range found.Controllers {
		generated := p.generated[c.Name]
		if generated == "" {
			p.leave("No go:generate line runs kindred on %s. Add that package to one, then run kindred init again.", c.Package)
		} else if p.file(func(f *goFile) bool { return !f.isTest() && f.imported(generated) != "" }) == nil {
			if err := p.scaffold(scaffold.Reconciler{Controller: c, Generated: generated, Receiver: "r"}); err != nil {
				return err
			}
		}
	}
	return nil
}

// resourceOf returns PROJECT's entry for a controller's primary and its name there, or makes them up.
func (p *project) resourceOf(c *model.Controller) (resource, string) {
	for _, r := range p.config.Resources {
		if r.Path == c.Primary.Type.Package && r.Kind == c.Primary.Name {
			return r, append(r.controllers(), c.Name)[0]
		}
	}
	group, _, _ := strings.Cut(c.Primary.Group, ".")
	return resource{Group: group, Kind: c.Primary.Name, Path: c.Primary.Type.Package}, c.Name
}

func (p *project) scaffold(r scaffold.Reconciler) (err error) {
	entry, name := p.resourceOf(r.Controller)
	t, found := p.findReconciler(entry, name)
	onPrimary := r.Package == entry.Path && r.Marker.Target == entry.Kind
	if !onPrimary {
		t, found = p.findType(r.Marker.Target, inPackage(r.Package))
	} else if found && t.marked() {
		found = false // it belongs to another controller of the same kind
	}
	if !found {
		if f := p.file(func(f *goFile) bool { return f.builds(f.syntax, entry.Path, entry.Kind) }); f != nil {
			if !p.wouldCycle(f, r) {
				p.leaveAdoption(f.name, "A controller for "+entry.Kind, r)
			}
			return nil
		}
		if t, err = p.newReconciler(entry, name); err != nil {
			return err
		}
	}

	if p.wouldCycle(t.goFile, r) {
		return nil
	}
	methods := t.methods()
	r.Type, r.Has = t.typeName, map[string]bool{}
	for name, m := range methods {
		r.Has[name] = true
		if names := m.Recv.List[0].Names; len(names) > 0 && names[0].Name != "_" && name == "SetupWithManager" {
			r.Receiver = names[0].Name
		}
	}
	testName := strings.TrimSuffix(t.name, ".go") + "_test.go"
	stubTest := p.file(func(f *goFile) bool {
		// kubebuilder names the test after the kind, whatever the controller is called.
		return (f.name == testName || onPrimary && f.dir() == t.dir()) && f.isStubTest(entry.Path, entry.Kind)
	})
	s, isStub := t.asStub(stubTest)
	if !isStub && (r.Has["Reconcile"] || r.Has["SetupWithManager"]) {
		m := cmp.Or(methods["SetupWithManager"], methods["Reconcile"])
		p.leaveAdoption(m.file.place(m), t.typeName, r)
		return nil
	}

	if !t.isPlainStruct() {
		p.leave("%s: %s is not a plain struct, so it got no methods. Give a type the methods of\n%s.Reconciler, and pass it to Setup.", t.name, t.typeName, r.Generated)
		return nil
	}
	if err := t.addMethods(r, s, isStub); err != nil {
		return err
	}
	if p.file(func(f *goFile) bool {
		return f.dir() != t.dir() && f.imported(t.importPath()) != "" && f.mentions(t.typeName)
	}) == nil {
		p.leave("Start the controller from main: (&%s{}).SetupWithManager(mgr)", strings.TrimPrefix(t.syntax.Name.Name+"."+t.typeName, "main."))
	}
	if stubTest == nil && p.exists(testName) {
		return nil
	}
	return t.addTest(r, testName, stubTest, onPrimary)
}

// wouldCycle reports, also to the user, that f is in a package which the generated one imports.
func (p *project) wouldCycle(f *goFile, r scaffold.Reconciler) bool {
	generated, _ := p.readText(path.Join(strings.TrimPrefix(r.Generated, p.module+"/"), generator.OutputFile))
	cycles := strings.Contains(generated.text, " "+strconv.Quote(f.importPath())+"\n")
	if cycles {
		p.leave("%s: the controller %s needs a reconciler outside this package, whose types its generated code\nimports. Move the reconciler, with any marker on it, and run kindred init again.", f.name, r.Name)
	}
	return cycles
}

func (p *project) leaveAdoption(place, what string, r scaffold.Reconciler) {
	p.leave(`%s: %s has code or tests of its own. Declare each of its watches
with a marker, import %q, and replace its builder with
    return %s.Adopt(mgr, %s)`, place, what, r.Generated, r.Name, r.Receiver)
}

func (t typeRef) addMethods(r scaffold.Reconciler, s stub, isStub bool) error {
	methods, err := r.Print(scaffold.Methods, t)
	if err != nil {
		return err
	}
	t.insert(len(t.text), methods)
	if !isStub {
		return t.save("scaffolded the methods of " + t.typeName)
	}
	if err := s.convert(r); err != nil {
		return err
	}
	s.dropUnusedContext(methods)
	return t.save("made the empty " + t.typeName + " a typed reconciler, with generated RBAC")
}

// addTest writes the reconciler's test. It joins kubebuilder's envtest suite where that has the CRD.
func (t typeRef) addTest(r scaffold.Reconciler, name string, f *goFile, ownCRD bool) (err error) {
	change := "replaced kubebuilder's placeholder with a test of " + t.typeName
	if f != nil {
		err = f.setText(f.header() + "package " + t.syntax.Name.Name + "\n")
	} else {
		change = "added a test of " + t.typeName
		f, err = t.project.newFile(name, t.header(), t.syntax.Name.Name)
	}
	if err != nil {
		return err
	}
	part := scaffold.UnitTest
	if ownCRD && slices.ContainsFunc(t.siblings(), func(suite *goFile) bool {
		return suite.declares("cfg") && suite.declares("ctx") && suite.declares("k8sClient") &&
			suite.mentions("RunSpecs") && suite.imported(r.Primary.Type.Package) != ""
	}) {
		part = scaffold.SuiteTest
	} else if slices.ContainsFunc(t.siblings(), func(other *goFile) bool { return other.declares(r.TestName()) }) {
		return nil
	}
	test, err := r.Print(part, f)
	if err != nil {
		return err
	}
	f.insert(len(f.text), test)
	return f.save(change)
}
