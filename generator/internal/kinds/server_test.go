package kinds

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/internal/controlplane"
)

// TestBuiltinsOnAServer turns on every API that the oldest supported Kubernetes has.
func TestBuiltinsOnAServer(t *testing.T) {
	t.Parallel()
	plane, err := controlplane.Start(controlplane.Options{
		APIServerFlags: map[string]string{"runtime-config": "api/all=true", "feature-gates": "AllAlpha=true,AllBeta=true"},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := plane.Stop(); err != nil {
			t.Error(err)
		}
	})
	served := discover(t, plane)
	t.Run("table", func(t *testing.T) { checkTable(t, served) })
	t.Run("bare names", func(t *testing.T) { checkBareNames(t, served) })
	t.Run("generation", func(t *testing.T) { checkGenerations(t, plane, served) })
}

// discover returns every version of every kind that the server can watch.
func discover(t *testing.T, plane *controlplane.Plane) []*Kind {
	_, lists, err := discovery.NewDiscoveryClientForConfigOrDie(plane.Config).ServerGroupsAndResources()
	if err != nil {
		t.Fatal(err)
	}
	var served []*Kind
	for _, list := range lists {
		for _, resource := range list.APIResources {
			if !slices.Contains(resource.Verbs, "watch") {
				continue
			}
			gvk := schema.FromAPIVersionAndKind(list.GroupVersion, resource.Kind)
			kind := &Kind{Kind: &model.Kind{Group: gvk.Group, Version: gvk.Version, Name: gvk.Kind, Resource: resource.Name, Scope: model.ClusterScoped}}
			if resource.Namespaced {
				kind.Scope = model.Namespaced
			}
			kind.StatusSubresource = slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Name+"/status" })
			served = append(served, kind)
		}
	}
	return served
}

func checkTable(t *testing.T, served []*Kind) {
	gainedStatusSince := []string{"CSINode", "DeviceTaintRule"}
	for _, actual := range served {
		versions := 0
		for _, kind := range builtins() {
			if kind.Group != actual.Group || kind.Name != actual.Name {
				continue
			}
			if versions++; kind.Resource != actual.Resource || kind.Scope != actual.Scope {
				t.Errorf("the table has %s as %s %s, and the server as %s %s", kind, kind.Scope, kind.Resource, actual.Scope, actual.Resource)
			}
			if kind.Version == actual.Version && kind.StatusSubresource != (actual.StatusSubresource || slices.Contains(gainedStatusSince, kind.Name)) {
				t.Errorf("the table and the server disagree on whether %s has a status subresource", kind)
			}
		}
		// APIService has its Go type in a module that operators seldom require.
		if versions == 0 && actual.Name != "APIService" {
			t.Errorf("the table lacks %s", actual)
		}
	}
}

func checkBareNames(t *testing.T, served []*Kind) {
	for _, row := range builtins() {
		for _, kind := range builtinsNamed(row.Name) {
			isServed := slices.ContainsFunc(served, func(actual *Kind) bool { return actual.String() == kind.String() })
			if isServed == isRecent(kind) {
				t.Errorf("%s: served is %t, and so is recent", kind, isServed)
			}
		}
	}
}

type fixture struct {
	Object map[string]any  `json:"object"`
	Change json.RawMessage `json:"change"`
}

// Creation proves nothing: a PriorityClass stays at generation 1, and a CSIDriver starts at 0.
func checkGenerations(t *testing.T, plane *controlplane.Plane, served []*Kind) {
	var fixtures map[string]fixture
	text, err := os.ReadFile("testdata/objects.yaml")
	if err == nil {
		err = yaml.UnmarshalStrict(text, &fixtures)
	}
	if err != nil {
		t.Fatal(err)
	}
	c, err := client.New(plane.Config, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	done := map[string]bool{}
	for _, kind := range served {
		qualified := strings.TrimSuffix(kind.Name+"."+kind.Group, ".")
		if done[qualified] {
			continue
		}
		done[qualified] = true
		f, found := fixtures[qualified]
		if !found {
			f, found = fixtures[kind.Name]
		}
		if !found {
			t.Errorf("objects.yaml lacks %s", kind)
		} else if raised := raisesGeneration(t, c, kind, f); raised != kind.HasGeneration() {
			t.Errorf("%s: an update raises its generation: %t", kind, raised)
		}
	}
}

func raisesGeneration(t *testing.T, c client.Client, kind *Kind, f fixture) bool {
	obj := &unstructured.Unstructured{Object: f.Object}
	obj.SetGroupVersionKind(schema.GroupVersionKind{Group: kind.Group, Version: kind.Version, Kind: kind.Name})
	obj.SetNamespace("default")
	if obj.GetName() == "" {
		obj.SetGenerateName("probe-")
	}
	if err := c.Create(t.Context(), obj); err != nil {
		t.Errorf("creating %s: %v", kind, err)
	}
	if f.Change == nil {
		return false
	}
	before := obj.DeepCopy()
	if err := c.Patch(t.Context(), obj, client.RawPatch(types.MergePatchType, f.Change)); err != nil {
		t.Errorf("changing %s: %v", kind, err)
	}
	raised := obj.GetGeneration() > before.GetGeneration()
	before.Object["metadata"], before.Object["status"], obj.Object["metadata"], obj.Object["status"] = nil, nil, nil, nil
	if equality.Semantic.DeepEqual(before, obj) {
		t.Errorf("the change of %s had no effect", kind)
	}
	return raised
}
