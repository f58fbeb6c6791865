package templates

import (
	"slices"

	"github.com/dave/jennifer/jen"
)

// entryPoints declares the functions that add the controller to a manager, or make its Context.
func (f *file) entryPoints(hooks hookSet) []jen.Code {
	r, obj, ctx, run, mgr := jen.Id("r"), jen.Id("obj"), jen.Id("ctx"), jen.Id("run"), jen.Id("mgr")
	objParameter, mgrParameter := jen.Add(obj, f.primary()), jen.Add(mgr, f.qual(managerPath, "Manager"))
	optsParameter, opts := jen.Id("opts").Op("...").Id("Option"), jen.Id("opts").Op("...")
	testParameters := []jen.Code{f.contextParameter(), jen.Id("c").Add(f.qual(clientPath, "Client")), objParameter}
	var liveHooks, testHooks []jen.Code
	if hooks.keys != nil {
		liveHooks, testHooks = append(liveHooks, r), append(testHooks, jen.Id("keys"))
		testParameters = append(testParameters, jen.Id("keys").Id("KeyHooks"))
	}
	if hooks.others != nil {
		liveHooks, testHooks = append(liveHooks, r), append(testHooks, jen.Id("noHooks").Values())
	}
	declared := jen.Id("declare").Call(liveHooks...)

	withContext := func(variable, method string) jen.Code {
		return jen.Id(variable).Op(":=").Func().Params(jen.Add(run).Op("*").Add(f.kindred("Run")), objParameter).
			Params(f.qual(reconcilePath, "Result"), jen.Error()).
			Block(jen.Return(jen.Add(r).Dot(method).Call(jen.Id("newContext").Call(run), obj)))
	}
	setup, finalize := []jen.Code{withContext("typed", "Reconcile")}, jen.Nil()
	if f.Finalizer != "" {
		setup, finalize = append(setup, withContext("finalize", "Finalize")), jen.Id("finalize")
	}
	runOnce := append(slices.Clip(setup), jen.Return(f.kindred("RunOnce").Call(ctx, jen.Id("c"), declared, jen.Id("typed"), finalize, obj, opts)))
	setup = append(setup, jen.Return(f.kindred("Setup").Call(mgr, declared, jen.Id("typed"), finalize, opts)))

	return []jen.Code{
		doc("Setup adds the controller to the manager.").
			Func().Id("Setup").Params(mgrParameter, jen.Add(r).Id("Reconciler"), optsParameter).Error().Block(setup...),
		doc("Adopt adds the controller with an existing reconciler, which goes on fetching its object and handling finalizer and status itself.").
			Func().Id("Adopt").Params(mgrParameter, jen.Add(r).Id("Plain"), optsParameter).Error().
			Block(jen.Return(f.kindred("Adopt").Call(mgr, declared, r, opts))),
		doc("From returns the run's Context inside an adopted Reconcile. It panics anywhere else.").
			Func().Id("From").Params(f.contextParameter()).Op("*").Id("Context").
			Block(jen.Return(jen.Id("newContext").Call(f.kindred("From").Call(ctx, jen.Lit(f.Name))))),
		doc("NewContext returns a Context for a unit test. Its handles read through c.").
			Func().Id("NewContext").Params(append(testParameters, optsParameter)...).Op("*").Id("Context").
			Block(jen.Return(jen.Id("newContext").Call(f.kindred("NewRun").Call(ctx, jen.Id("c"), jen.Id("declare").Call(testHooks...), obj, opts)))),
		doc("RunOnce does for a unit test what [Setup] does for one run of the object that c holds under obj's name, and then reads that into obj.").
			Func().Id("RunOnce").Params(testParameters[0], testParameters[1], jen.Add(r).Id("Reconciler"), objParameter, optsParameter).
			Params(f.qual(reconcilePath, "Result"), jen.Error()).Block(runOnce...),
	}
}

// aliases names the runtime's types and constants, so that a reconciler need not import it.
func (f *file) aliases() []jen.Code {
	same := func(names ...string) (specs []jen.Code) {
		for _, name := range names {
			specs = append(specs, jen.Id(name).Op("=").Add(f.kindred(name)))
		}
		return specs
	}
	return []jen.Code{
		doc("Change is what the hooks Filter and Handle are told.").
			Type().Id("Change").Types(jen.Id("T").Add(f.qual(clientPath, "Object"))).Op("=").Add(f.kindred("Change")).Types(jen.Id("T")),
		doc("The runtime's other types, so that a reconciler need not import it.").
			Type().Defs(same("Cause", "ChangeType", "EnqueuedError", "Option", "RelationOption", "Trigger", "Waker")...),
		doc("The values of ChangeType.").
			Const().Defs(same("Created", "Updated", "Deleted", "Initial", "Resync", "Requeued", "Generic")...),
	}
}
