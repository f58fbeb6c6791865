package project

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kindred-gen/kindred/generator"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/internal/edit"
	"github.com/kindred-gen/kindred/markers"
	"github.com/kindred-gen/kindred/templates/scaffold"
)

// scaffoldReconcilers sees to each controller whose generated package nothing uses yet.
func (p *project) scaffoldReconcilers() error {
	found, err := generator.Load(generator.Options{Dir: p.Root, Patterns: p.patterns})
	if err != nil {
		return err
	}
	for _, c := range found.Controllers {
		generated := p.generated[c.PackageName()]
		if generated == "" {
			p.leave("No go:generate line runs kindred on %s. Add that package to one, then run kindred init again.", c.Package)
		} else if p.File(func(f *edit.GoFile) bool { return !f.IsTest() && f.Imported(generated) != "" }) == nil {
			if err := p.scaffold(scaffold.Reconciler{Controller: c, Generated: generated, Receiver: "r"}); err != nil {
				return err
			}
		}
	}
	if !p.leaveBuilders() && len(found.Controllers) == 0 {
		how := "Put // " + markers.Prefix + markers.Controller + " above an API type"
		if p.Exists("PROJECT") {
			how = "Run kubebuilder create api"
		}
		p.leave("There is no controller yet. %s, then run kindred init again.", how)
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
	} else if found && p.isMarked(t) {
		found = false // it belongs to another controller of the same kind
	}
	if !found {
		if setup, ok := p.builderFor(entry, func(method) bool { return true }); ok {
			if !p.wouldCycle(setup.file, r) {
				p.leaveAdoption(setup, "A controller for "+entry.Kind, r)
			}
			return nil
		}
		if t, err = p.newReconciler(entry, name); err != nil {
			return err
		}
	}

	if p.wouldCycle(t.GoFile, r) {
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
	testName := strings.TrimSuffix(t.Name, ".go") + "_test.go"
	stubTest := p.File(func(f *edit.GoFile) bool {
		// kubebuilder names the test after the kind, whatever the controller is called.
		return (f.Name == testName || onPrimary && f.Dir() == t.Dir()) && isStubTest(f, entry.Path, entry.Kind)
	})
	s, isStub := t.asStub(stubTest)
	if !isStub && (r.Has["Reconcile"] || r.Has["SetupWithManager"]) {
		setup, _ := p.builderFor(entry, func(m method) bool {
			return m.file.Package == t.Package && receiverType(m.file, m.FuncDecl) == t.typeName
		})
		p.leaveAdoption(cmp.Or(setup, methods["SetupWithManager"], methods["Reconcile"]), t.typeName, r)
		return nil
	}

	if !t.isPlainStruct() {
		p.leave("%s: %s is not a plain struct, so it got no methods. Give a type the methods of\n%s.Reconciler, and pass it to Setup.", t.Name, t.typeName, r.Generated)
		return nil
	}
	if err := t.addMethods(r, s, isStub); err != nil {
		return err
	}
	if p.File(func(f *edit.GoFile) bool {
		return f.Dir() != t.Dir() && f.Imported(t.Package) != "" && edit.Mentions(f.Syntax, t.typeName)
	}) == nil {
		p.leave("Start the controller from main: (&%s{}).SetupWithManager(mgr)", strings.TrimPrefix(t.Syntax.Name.Name+"."+t.typeName, "main."))
	}
	if stubTest == nil && p.Exists(testName) {
		return nil
	}
	return t.addTest(r, testName, stubTest, onPrimary)
}

// wouldCycle reports, also to the user, that f is in a package which the generated one imports.
func (p *project) wouldCycle(f *edit.GoFile, r scaffold.Reconciler) bool {
	generated, _ := p.ReadText(path.Join(strings.TrimPrefix(r.Generated, p.Path+"/"), generator.OutputFile))
	cycles := strings.Contains(generated.Text, " "+strconv.Quote(f.Package)+"\n")
	if cycles {
		p.leave("%s: the controller %s needs a reconciler outside this package, whose types its generated code\nimports. Move the reconciler, with any marker on it, and run kindred init again.", f.Name, r.Name)
	}
	return cycles
}

func (t typeRef) addMethods(r scaffold.Reconciler, s stub, isStub bool) error {
	methods, err := r.Print(scaffold.Methods, t.GoFile)
	if err != nil {
		return err
	}
	t.Insert(len(t.Text), methods)
	if !isStub {
		return t.Save("scaffolded the methods of " + t.typeName)
	}
	if err := s.convert(r); err != nil {
		return err
	}
	s.dropUnusedContext(methods)
	return t.Save("made the empty " + t.typeName + " a typed reconciler, with generated RBAC")
}

// addTest writes the reconciler's test. It joins kubebuilder's envtest suite where that has the CRD.
func (t typeRef) addTest(r scaffold.Reconciler, name string, f *edit.GoFile, ownCRD bool) (err error) {
	change := "replaced kubebuilder's placeholder with a test of " + t.typeName
	if f != nil {
		err = f.SetText(f.Header() + "package " + t.Syntax.Name.Name + "\n")
	} else {
		change = "added a test of " + t.typeName
		f, err = t.Module.NewFile(name, t.Header(), t.Syntax.Name.Name)
	}
	if err != nil {
		return err
	}
	part := scaffold.UnitTest
	if ownCRD && slices.ContainsFunc(t.Siblings(), func(suite *edit.GoFile) bool {
		return suite.Declares("cfg") && suite.Declares("ctx") && suite.Declares("k8sClient") &&
			edit.Mentions(suite.Syntax, "RunSpecs") && suite.Imported(r.Primary.Type.Package) != ""
	}) {
		part = scaffold.SuiteTest
	} else if slices.ContainsFunc(t.Siblings(), func(other *edit.GoFile) bool { return other.Declares(r.TestName()) }) {
		return nil
	}
	test, err := r.Print(part, f)
	if err != nil {
		return err
	}
	f.Insert(len(f.Text), test)
	return f.Save(change)
}
