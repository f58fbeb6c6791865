// Package markers defines kindred's marker comments: their names, arguments and help text.
// The parser, the reference and controller-tools' registry are all derived from these definitions.
package markers

//go:generate sh -c "go run ../cmd/kindred markers --markdown > ../docs/markers.md"

import (
	"reflect"
	"slices"

	"sigs.k8s.io/controller-tools/pkg/markers"
)

// Prefix starts every marker.
const Prefix = "+kindred:"

// The markers' names, without [Prefix].
const (
	Controller = "controller"
	Owns       = "owns"
	Ref        = "ref"
	Selects    = "selects"
	Backref    = "backref"
	Reads      = "reads"
	Watches    = "watches"
	External   = "external"
)

// Limits on the input. Anything past them is refused.
const (
	MaxMarkerBytes = 4096
	MaxFileBytes   = 16 << 20
	MaxDepth       = 64
	MaxPaths       = 1000
	MaxInstances   = 10000
	MaxWorkers     = 1024

	MaxStatusFields = 100_000
)

// Args holds the arguments of any marker. A [Definition] says which of them its marker takes.
type Args struct {
	Kind           []string
	Resource       string
	Scope          string
	Name           string
	For            string
	Finalizer      string
	Status         string
	Conditions     string
	Suspend        string
	Every          string
	Path           []string
	Map            string
	Format         string
	Label          string
	Annotation     string
	Default        string
	Computed       bool
	Namespace      string
	Labels         string
	Empty          string
	Unset          string
	AnyOwner       bool
	Adopt          bool
	Recreate       bool
	Narrow         bool
	All            bool
	MetadataOnly   bool
	On             []string
	Debounce       string
	Workers        int
	Optional       bool
	CrossNamespace bool
	Filter         bool
	Handler        bool
	Verbs          []string
	RBAC           bool   `marker:"rbac"`
	RBACNamespace  string `marker:"rbacNamespace"`
}

// Argument describes one argument of a marker.
type Argument struct {
	Name string
	// Value shows the form of the value, such as "bool" or "auto|manual".
	Value    string
	Help     string
	Required bool
}

// Definition describes one marker.
type Definition struct {
	Name    string
	Help    string
	Example string
	// OnField is set where the marker may stand on a field as well as on a type.
	OnField bool
	// Own lists the arguments that are particular to the marker.
	Own []Argument
	// Common is set where the marker also takes [CommonArguments].
	Common bool
}

var (
	resourceArgument = Argument{Name: "resource", Value: "plural", Help: "The kind's resource, where it is irregular and no marker on a Go type says it."}
	scopeArgument    = Argument{Name: "scope", Value: "Namespaced|Cluster", Help: "The scope of a kind that has no Go type. `rbacNamespace` needs it."}
	mapArgument      = Argument{Name: "map", Value: "keys|values", Help: "Which side of a map holds the references."}
	formatArgument   = Argument{Name: "format", Value: "name|namespace/name", Help: "`namespace/name` lets a name start with its namespace. Default: `name`."}
	debounceArgument = Argument{Name: "debounce", Value: "duration", Help: "Wait for this much quiet before waking, and at most ten times as long. `0` wakes on every event. Default: the first event wakes at once, and those of the next 250 ms become one run."}
)

// CommonArguments are taken by every relation to objects in the cluster.
var CommonArguments = []Argument{
	{Name: "kind", Value: "kinds", Required: true, Help: "The secondary's kind. In a list, the first is the default for a reference that names none."},
	resourceArgument,
	scopeArgument,
	{Name: "name", Value: "Name", Help: "The relation's name in Go. Default: the field's name, or the kind on a type. Markers of one name merge when only their paths differ."},
	{Name: "metadataOnly", Value: "bool", Help: "Watch and cache metadata alone. `Get` and `List` then read from the API server."},
	{Name: "on", Value: "list", Help: "Which updates wake: `generation`, `labels`, `annotations`, `annotation:<key>`, paths, or `none`. Default: any. Creation, deletion, the start of deletion and a change in who is related always count."},
	debounceArgument,
	{Name: "workers", Value: "int", Help: "Workers on this relation's queue."},
	{Name: "optional", Value: "bool", Help: "The kind's CRD may be absent. The watch attaches when it appears."},
	{Name: "crossNamespace", Value: "bool", Help: "Whether objects in other namespaces are related. Required where a field or template could name another namespace."},
	{Name: "filter", Value: "bool", Help: "Adds the hook `Filter<Name>`, which may veto a wake-up per primary and change."},
	{Name: "handler", Value: "bool", Help: "Adds the hook `Handle<Name>`, for your own work on the secondary's queue."},
	{Name: "verbs", Value: "list", Help: "RBAC verbs beyond get, list and watch. `owns` already has create, update, patch and delete."},
	{Name: "rbac", Value: "bool", Help: "`false` emits no RBAC for this relation. Default: as the controller says."},
	{Name: "rbacNamespace", Value: "namespace", Help: "Grant through a Role in this namespace. Default: as the controller says, but a literal `namespace` moves the Role there."},
}

// Definitions lists every marker.
var Definitions = []*Definition{{
	Name:    Controller,
	Help:    "Generates a controller whose primary is this type, or the kind that `for` names.",
	Example: "workers=4,finalizer=shop.example.com/cleanup",
	Own: []Argument{
		{Name: "name", Value: "name", Help: "The controller's name in metrics and logs. Without its dashes, it names the generated package. Default: the kind in lower case."},
		{Name: "for", Value: "kind", Help: "The primary's kind, when the marker stands on another type, such as a reconciler. The controller has only the relations written beside it, and may only read its primary unless `verbs`, `finalizer` or `status=auto` ask for more."},
		resourceArgument,
		scopeArgument,
		{Name: "workers", Value: "int", Help: "How many primaries are reconciled at once."},
		{Name: "finalizer", Value: "domain/name", Help: "Keeps this finalizer on the primary and adds the method `Finalize`."},
		{Name: "on", Value: "list", Help: "Which updates of the primary wake it, as on a relation. Default: any."},
		{Name: "status", Value: "auto|manual", Help: "`auto` saves a changed status after each run and sets `observedGeneration`. Default: `auto`, or `manual` with `for`."},
		{Name: "conditions", Value: "auto|manual", Help: "`auto` sets `Ready`, `Reconciling` and `Stalled` from what each run returns, and records Events. It needs `status=auto` and a `[]metav1.Condition` at `.status.conditions`. Default: `manual`."},
		{Name: "suspend", Value: "path", Help: "A bool in the primary. While it is true, `Reconcile` is not called; `Finalize` still is."},
		{Name: "every", Value: "duration or path", Help: "Runs each primary again after this long, give or take 10%, unless something asks for sooner. A path leads to a `metav1.Duration`; unset or zero is never."},
		{Name: "verbs", Value: "list", Help: "Extra RBAC verbs on the primary."},
		{Name: "rbac", Value: "bool", Help: "`false` emits no RBAC for the controller and its relations."},
		{Name: "rbacNamespace", Value: "namespace", Help: "Grant namespaced kinds through a Role in this namespace."},
	},
}, {
	Name:    Owns,
	Help:    "Relates objects whose controller ownerReference is the primary. The handle applies, prunes and awaits them.",
	Example: "kind=Deployment",
	Common:  true,
	Own: []Argument{
		{Name: "anyOwner", Value: "bool", Help: "Count every ownerReference, not only the controller's."},
		{Name: "adopt", Value: "bool", Help: "Take over an object of a child's name that has no controller."},
		{Name: "recreate", Value: "bool", Help: "Replace a child to change an immutable field. Refused for kinds that hold data."},
		{Name: "narrow", Value: "bool", Help: "Watch only objects with the label `kindred.dev/controller`, which the handle gives each child."},
	},
}, {
	Name:    Ref,
	Help:    "Relates objects that the primary names.",
	Example: "kind=Secret,path=.spec.tls.secretName",
	OnField: true,
	Common:  true,
	Own: []Argument{
		{Name: "path", Value: "paths", Help: "Where the reference is. On a field, the path starts at that field."},
		mapArgument,
		formatArgument,
		{Name: "label", Value: "key", Help: "The primary's label that holds the name."},
		{Name: "annotation", Value: "key", Help: "The primary's annotation that holds the name."},
		{Name: "default", Value: "template", Help: "The name where the field is empty, but not where a parent of it is nil. With no field, it is the name."},
		{Name: "computed", Value: "bool", Help: "Ask the hook `Keys<Name>` for the names."},
		{Name: "namespace", Value: "template", Help: "The namespace where the reference gives none. Default: the primary's."},
	},
}, {
	Name:    Selects,
	Help:    "Relates objects that a label selector in the primary matches.",
	Example: "kind=Pod,path=.spec.selector,on=labels;.status.phase",
	OnField: true,
	Common:  true,
	Own: []Argument{
		{Name: "path", Value: "paths", Help: "Where the selector is. On a field, the path starts at that field."},
		{Name: "labels", Value: "key=template,...", Help: "Labels that the objects must have as well. With no field, they are the selector."},
		{Name: "empty", Value: "all|none", Help: "What an empty selector matches. Default: `all` for a LabelSelector, `none` for a map."},
		{Name: "unset", Value: "all|none", Help: "What a nil selector or an empty list of selectors matches. Default: `none`; a nil map counts as empty."},
		{Name: "namespace", Value: "template", Help: "The namespace to select in. Default: the primary's, or all of them with `crossNamespace=true` or a cluster-scoped primary."},
		{Name: "narrow", Value: "bool", Help: "Watch only objects that have what `labels` asks of all: each key, and each value that is no template."},
	},
}, {
	Name:    Backref,
	Help:    "Relates objects that name the primary.",
	Example: "kind=Backup,path=.spec.storeName",
	Common:  true,
	Own: []Argument{
		{Name: "path", Value: "paths", Help: "Where the reference is in the secondary."},
		mapArgument,
		formatArgument,
		{Name: "label", Value: "key", Help: "The secondary's label that holds the primary's name."},
		{Name: "annotation", Value: "key", Help: "The secondary's annotation that holds the primary's name."},
		{Name: "namespace", Value: "template", Help: "The primary's namespace where the reference gives none. The template reads the secondary. Default: the secondary's."},
		{Name: "narrow", Value: "bool", Help: "Watch only objects that have the key in `label`."},
	},
}, {
	Name:    Reads,
	Help:    "Relates the objects that the last run read, or looked for and did not find.",
	Example: "kind=Secret,name=License,metadataOnly=true,crossNamespace=true",
	Common:  true,
}, {
	Name:    Watches,
	Help:    "Relates objects through the hook `Map<Name>`.",
	Example: "kind=Node,on=labels",
	Common:  true,
	Own:     []Argument{{Name: "all", Value: "bool", Help: "Wake every primary, with no hook."}},
}, {
	Name:    External,
	Help:    "Relates something outside the cluster: the hook `Run<Name>` wakes one primary or all.",
	Example: "name=Webhook",
	Own: []Argument{
		{Name: "name", Value: "Name", Required: true, Help: "The relation's name in Go."},
		debounceArgument,
	},
}}

// Arguments lists everything that the marker takes.
func (d *Definition) Arguments() []Argument {
	if d.Common {
		return slices.Concat(d.Own, CommonArguments)
	}
	return d.Own
}

// Register adds the markers and their help to a controller-tools registry.
func Register(into *markers.Registry) error {
	for _, d := range Definitions {
		targets := []markers.TargetType{markers.DescribesType}
		if d.OnField {
			targets = append(targets, markers.DescribesField)
		}
		for _, target := range targets {
			def := d.upstream(target)
			if err := into.Register(def); err != nil {
				return err
			}
			help := markers.SimpleHelp("kindred", d.Help)
			help.FieldHelp = map[string]markers.DetailedHelp{}
			for _, arg := range d.Arguments() {
				help.FieldHelp[def.FieldNames[arg.Name]] = markers.DetailedHelp{Summary: arg.Help}
			}
			into.AddHelp(def, help)
		}
	}
	return nil
}

var allArguments = markers.Must(markers.MakeDefinition("kindred", markers.DescribesType, Args{}))

// upstream gives the marker in controller-tools' terms: [Args], narrowed to its own arguments.
func (d *Definition) upstream(target markers.TargetType) *markers.Definition {
	def := &markers.Definition{
		Name: Prefix[1:] + d.Name, Target: target, Output: reflect.TypeFor[Args](),
		Fields: map[string]markers.Argument{}, FieldNames: map[string]string{},
	}
	for _, arg := range d.Arguments() {
		field := allArguments.Fields[arg.Name]
		field.Optional = !arg.Required
		def.Fields[arg.Name], def.FieldNames[arg.Name] = field, allArguments.FieldNames[arg.Name]
	}
	return def
}
