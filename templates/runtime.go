package templates

import "github.com/dave/jennifer/jen"

const (
	// runtimePath holds what users name, and wiringPath what only generated code does.
	runtimePath = "github.com/kindred-gen/kindred/runtime"
	wiringPath  = runtimePath + "/wiring"
)

// runtimeNames lists every name of the runtime that generated code uses, with its package.
var runtimeNames = byName([]exports{
	{runtimePath, []string{"Run", "Signal", "One", "Many", "Owned", "Tracked", "Waker", "Trigger", "EnqueuedError", "Waiting", "Stalled"}},
	{runtimePath, []string{"Cause", "Change", "ChangeType", "RelationPrimary", "RelationSource"}},
	{runtimePath, []string{"Created", "Updated", "Deleted", "Initial", "Resync", "Requeued", "Generic"}},
	{runtimePath, []string{"Option", "WithControllerOptions", "WithPredicates", "WithSources", "WithController", "WithQuietWrites", "WithCauses", "Notify"}},
	{runtimePath, []string{"RelationOption", "Off", "Predicates", "Namespace", "CrossNamespace", "Workers", "Debounce", "Window", "Cache"}},

	{wiringPath, []string{"Setup", "Adopt", "From", "NewRun", "Configure", "ConfigureKind", "SignalOf", "OneOf", "ManyOf", "OwnedOf", "TrackedOf"}},
	{wiringPath, []string{"IfUndefinedRunKindredGenerateV2", "Controller", "AutoStatus", "Relation", "Secondary", "Watch", "Ref", "Selector"}},
	{wiringPath, []string{"Owns", "Refers", "Selects", "Backref", "Reads", "Watches", "WatchesAll", "External"}},
	{wiringPath, []string{"RunOnce", "Field", "Omitted", "Kept", "KeptList", "KeptMap"}},
	{wiringPath, []string{"TypedKind", "UnstructuredKind", "Namespaced", "ClusterScoped"}},
	{wiringPath, []string{"LabelsChanged", "AnnotationsChanged", "AnnotationChanged", "Differs"}},
	{wiringPath, []string{"SortedKeys", "SortedValues", "SplitNames", "HasKey", "Text", "Descend", "MatchLabels", "HasRequirements"}},
	{wiringPath, []string{"ValuesAt", "TextAt", "RefsAt", "KeysAt", "SelectorsAt"}},
	{wiringPath, []string{"PodTemplateRefs", "PodRefs", "VolumeRefs", "ContainerRefs", "EphemeralContainerRefs", "EnvRefs", "EnvFromRefs"}},
})

type exports struct {
	pkg   string
	names []string
}

func byName(all []exports) map[string]string {
	packages := map[string]string{}
	for _, e := range all {
		for _, name := range e.names {
			packages[name] = e.pkg
		}
	}
	return packages
}

// kindred spells a name of the runtime.
func (f *file) kindred(name string) *jen.Statement {
	pkg, listed := runtimeNames[name]
	if !listed {
		panic("runtimeNames lacks " + name)
	}
	return f.qual(pkg, name)
}
