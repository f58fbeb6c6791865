package kinds

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/internal/controlplane"
)

func TestBuiltinsOnAServer(t *testing.T) {
	plane, err := controlplane.Start(controlplane.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := plane.Stop(); err != nil {
			t.Error(err)
		}
	})
	t.Run("discovery", func(t *testing.T) { checkDiscovery(t, plane) })
	t.Run("generation", func(t *testing.T) { checkGenerations(t, plane) })
}

func checkDiscovery(t *testing.T, plane *controlplane.Plane) {
	_, lists, err := discovery.NewDiscoveryClientForConfigOrDie(plane.Config).ServerGroupsAndResources()
	if err != nil {
		t.Fatal(err)
	}
	compared := 0
	for _, list := range lists {
		for _, served := range list.APIResources {
			kind := builtin(func(k *Kind) bool { return k.String() == list.GroupVersion+"/"+served.Kind })
			if kind == nil || !slices.Contains(served.Verbs, "watch") {
				continue
			}
			if compared++; kind.Resource != served.Name || (kind.Scope == model.Namespaced) != served.Namespaced {
				t.Errorf("the table has %s as %s %s, and the server as %v", kind, kind.Scope, kind.Resource, served)
			}
		}
	}
	if compared < 50 {
		t.Errorf("compared only %d kinds", compared)
	}
}

// requiredFields holds the least that the API server accepts of a kind, where that is not nothing.
var requiredFields = map[string]string{
	"v1/Event":                   "{involvedObject: {namespace: default}}",
	"v1/PersistentVolume":        "{spec: {capacity: {storage: 1}, accessModes: [ReadWriteOnce], hostPath: {path: /a}}}",
	"v1/PersistentVolumeClaim":   "{spec: {resources: {requests: {storage: 1}}, accessModes: [ReadWriteOnce]}}",
	"v1/Service":                 "{spec: {clusterIP: None}}",
	"apps/v1/ControllerRevision": "{data: {}, revision: 1}",
	"apps/v1/Deployment":         "{spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}",
	"events.k8s.io/v1/Event":     "{eventTime: '2001-02-03T04:05:06.000000Z', type: Normal, action: a, reason: a, reportingController: a, reportingInstance: a}",
	"rbac.authorization.k8s.io/v1/ClusterRoleBinding": "{roleRef: {kind: ClusterRole, name: a}}",
	"rbac.authorization.k8s.io/v1/RoleBinding":        "{roleRef: {kind: ClusterRole, name: a}}",
	"storage.k8s.io/v1/CSIStorageCapacity":            "{storageClassName: a}",
	"storage.k8s.io/v1/StorageClass":                  "{provisioner: a}",
	"storage.k8s.io/v1/VolumeAttachment":              "{spec: {attacher: a, nodeName: a, source: {persistentVolumeName: a}}}",
}

// A kind that keeps a generation is given its first on creation.
func checkGenerations(t *testing.T, plane *controlplane.Plane) {
	c, err := client.New(plane.Config, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	kinds := builtinsNamed("Deployment")
	for group, names := range withoutGeneration {
		for _, name := range names {
			kinds = append(kinds, builtin(func(k *Kind) bool { return k.Group == group && k.Name == name }))
		}
	}
	for _, kind := range kinds {
		obj := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(requiredFields[kind.String()]), &obj.Object); err != nil {
			t.Fatal(err)
		}
		obj.SetGroupVersionKind(schema.GroupVersionKind{Group: kind.Group, Version: kind.Version, Kind: kind.Name})
		obj.SetGenerateName("probe-")
		obj.SetNamespace("default")
		if err := c.Create(t.Context(), obj); err != nil {
			t.Errorf("%s: %v", kind, err)
		} else if (obj.GetGeneration() > 0) != kind.HasGeneration() {
			t.Errorf("%s was created with generation %d", kind, obj.GetGeneration())
		}
	}
}
