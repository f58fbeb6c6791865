package resolve

import (
	"cmp"
	"slices"

	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
)

// holdData lists the kinds whose deletion takes data with it.
var holdData = []string{"/PersistentVolumeClaim", "/PersistentVolume", "/Namespace", "apiextensions.k8s.io/CustomResourceDefinition"}

func (c *controller) checkOwns(m *source.Marker, relation *model.Relation) {
	unfinalized := c.Primary.Scope == model.Namespaced && c.Finalizer == ""
	hint := "add finalizer=" + cmp.Or(c.Primary.Group, "example.com") + "/cleanup to +kindred:controller"
	for _, kind := range relation.Kinds {
		if unfinalized && kind.Scope == model.ClusterScoped {
			c.refuse(m, "kind", hint, "kind %s is cluster-scoped, so only a finalizer can delete it along with a namespaced %s", kind.Name, c.Primary.Name)
		}
		if m.Recreate && slices.Contains(holdData, kind.Group+"/"+kind.Name) {
			c.refuse(m, "recreate", "remove it; a change to an immutable field then stalls the run", "replacing a %s would lose its data", kind.Name)
		}
	}
	if unfinalized && m.CrossNamespace {
		c.refuse(m, "crossNamespace", hint, "an ownerReference cannot cross namespaces, so only a finalizer can delete such a child")
	}
}
