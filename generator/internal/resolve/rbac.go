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

// grant adds verbs on a kind, or on its subresource, as the marker m asks.
func (c *controller) grant(m *source.Marker, kind *model.Kind, subresource string, granted ...string) {
	if !c.emitsRBAC(m) {
		return
	}
	rule := model.Rule{Group: kind.Group, Resource: kind.Resource + subresource}
	if kind.Scope != model.ClusterScoped {
		rule.Namespace = cmp.Or(m.RBACNamespace, c.marker.RBACNamespace)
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
	c.grant(m, c.Primary, "", slices.Concat(readVerbs, m.Verbs)...)
	if m.For == "" {
		c.grant(m, c.Primary, "", "update", "patch")
		if c.primary.StatusSubresource {
			c.grant(m, c.Primary, "/status", "get", "update", "patch")
		}
	}
	if m.Finalizer != "" {
		c.grant(m, c.Primary, "", "patch")
	}
	if c.Status != nil {
		c.grant(m, c.Primary, "/status", "patch")
	}
}

func (c *controller) grantRelation(m *source.Marker, relation *model.Relation) {
	for _, kind := range relation.Kinds {
		if m.RBACNamespace != "" && kind.Scope == model.ClusterScoped {
			c.refuse(m, "rbacNamespace", "remove it", "a Role cannot grant access to %s, which is cluster-scoped", kind.Name)
		}
		if relation.Shape == model.Owns {
			// The OwnerReferencesPermissionEnforcement plugin asks this of whoever sets blockOwnerDeletion.
			c.grant(c.marker, c.Primary, "/finalizers", "update")
			c.grant(m, kind.Kind, "", "create", "update", "patch", "delete")
		}
		c.grant(m, kind.Kind, "", slices.Concat(readVerbs, m.Verbs)...)
	}
}
