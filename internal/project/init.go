package project

import "context"

// Init wires kindred into the module. It replaces nothing but kubebuilder's own placeholders.
func Init(ctx context.Context, opts Options) error {
	p := newProject(ctx, opts)
	err := p.run(
		p.findModule, p.readConfig, p.makeListable, p.readSources, p.noteBuild,
		p.addTool, p.completeModule, p.markControllers, p.addDirective, p.addMakeTarget,
		p.generate, p.completeModule, p.scaffoldReconcilers, p.wireRBAC, p.wireTransform, p.addMonitoring, p.finishModule, p.checkBuild,
	)
	if err == nil {
		p.printSummary()
	}
	return err
}
