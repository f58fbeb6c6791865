package resolve

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
)

// verbs lists what verbs= takes, in the order in which rules are written.
var verbs = []string{
	"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection",
	"bind", "escalate", "impersonate", "use", "approve", "sign", "attest", "*",
}

var readVerbs = []string{"get", "list", "watch"}

func (c *controller) emitsRBAC(m *source.Marker) bool {
	if m.Has("rbac") {
		return m.RBAC
	}
	return m == c.marker || c.emitsRBAC(c.marker)
}

func (c *controller) checkRBAC(m *source.Marker) {
	for _, verb := range m.Verbs {
		if !slices.Contains(verbs, verb) {
			c.refuse(m, "verbs", markers.Suggest(verb, verbs, "the verbs are"), "unknown verb %q", verb)
		}
	}
	if m.RBACNamespace != "" && len(validation.IsDNS1123Label(m.RBACNamespace)) > 0 {
		c.refuse(m, "rbacNamespace", namespaceHint, "%q is not a namespace", m.RBACNamespace)
	}
	for _, argument := range []string{"verbs", "rbacNamespace"} {
		if m.Has(argument) && !c.emitsRBAC(m) {
			c.refuse(m, argument, "remove it, or set rbac=true on this marker", "%s= has no effect with rbac=false", argument)
		}
	}
}

// grant adds verbs on a kind or its subresource: in a namespace, or with none in the whole cluster.
func (c *controller) grant(namespace string, kind *model.Kind, subresource string, granted ...string) {
	rule := model.Rule{Group: kind.Group, Resource: kind.Resource + subresource}
	if kind.Scope != model.ClusterScoped {
		rule.Namespace = namespace
	}
	i := slices.IndexFunc(c.RBAC, func(other model.Rule) bool {
		return other.Group == rule.Group && other.Resource == rule.Resource && other.Namespace == rule.Namespace
	})
	if i < 0 {
		i, c.RBAC = len(c.RBAC), append(c.RBAC, rule)
	}
	c.RBAC[i].Verbs = slices.DeleteFunc(slices.Clone(verbs), func(verb string) bool {
		return !slices.Contains(granted, verb) && !slices.Contains(c.RBAC[i].Verbs, verb)
	})
}

func (c *controller) grantPrimary() {
	m := c.marker
	if !c.emitsRBAC(m) {
		return
	}
	in := m.RBACNamespace
	c.checkScopeIsKnown(m, in, c.Primary)
	c.grant(in, c.Primary, "", slices.Concat(readVerbs, m.Verbs)...)
	if m.For == "" {
		c.grant(in, c.Primary, "", "update", "patch")
		if c.primary.StatusSubresource {
			c.grant(in, c.Primary, "/status", "get", "update", "patch")
		}
	}
	if m.Finalizer != "" {
		c.grant(in, c.Primary, "", "patch")
	}
	if c.Status != nil {
		c.grant(in, c.Primary, "/status", "patch")
	}
}

func (c *controller) grantRelation(m *source.Marker, relation *model.Relation) {
	granted, owns := slices.Concat(readVerbs, m.Verbs), relation.Shape == model.Owns
	if owns {
		granted = append(granted, "create", "update", "patch", "delete")
	}
	if owns && c.emitsRBAC(c.marker) {
		// The OwnerReferencesPermissionEnforcement plugin asks this of whoever sets blockOwnerDeletion.
		c.grant(c.marker.RBACNamespace, c.Primary, "/finalizers", "update")
	}
	if !c.emitsRBAC(m) {
		return
	}
	// What a namespaced primary owns without a finalizer is namespaced, and so is what a marker looks for in a namespace.
	isNamespaced := owns && c.Primary.Scope == model.Namespaced && c.Finalizer == "" || m.Namespace != "" && relation.Shape != model.Backref
	for _, kind := range relation.Kinds {
		namespaces := []string{""}
		if kind.Scope != model.ClusterScoped {
			namespaces = c.roleNamespaces(m, relation)
		} else if m.RBACNamespace != "" {
			c.refuse(m, "rbacNamespace", "remove it", "a Role cannot grant access to %s, which is cluster-scoped", kind.Name)
		}
		if !isNamespaced {
			c.checkScopeIsKnown(m, namespaces[0], kind.Kind)
		}
		for _, namespace := range namespaces {
			c.grant(namespace, kind.Kind, "", granted...)
		}
	}
}

// roleNamespaces returns where a relation's namespaced kinds are granted; "" is the whole cluster.
func (c *controller) roleNamespaces(m *source.Marker, relation *model.Relation) []string {
	role, literal := cmp.Or(m.RBACNamespace, c.marker.RBACNamespace), relation.Namespace
	runChooses := relation.Shape == model.Owns && c.Primary.Scope == model.Namespaced || relation.Shape == model.Reads
	if role == "" || relation.Shape != model.Refers && relation.Shape != model.Selects && !runChooses {
		return []string{role}
	}
	if (relation.NamesNamespace || runChooses) && relation.CrossNamespace && m.RBACNamespace == "" {
		c.refuse(m, "crossNamespace", "say with rbacNamespace= here which namespace it leads to, or write rbac=false and grant the rest yourself",
			"%s can lead to any namespace, but the controller's rbacNamespace grants only %s", relation.Name, role)
	}
	switch {
	case literal == "":
		return []string{role}
	case relation.NamesNamespace:
		return []string{role, literal}
	case m.RBACNamespace != "" && m.RBACNamespace != literal:
		c.refuse(m, "rbacNamespace", "write rbacNamespace="+literal, "a Role in %s cannot grant access to objects in %s", role, literal)
	}
	return []string{literal}
}

// checkScopeIsKnown refuses a Role for what may be cluster-scoped, where it would grant nothing.
func (c *controller) checkScopeIsKnown(m *source.Marker, namespace string, kind *model.Kind) {
	if namespace != "" && kind.Scope == model.UnknownScope {
		c.refuse(m, "kind", "add scope=Namespaced or scope=Cluster",
			"%s has no Go type to say its scope, and a Role in %s can grant only a namespaced kind", kind, namespace)
	}
}
