package watch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	secrets = corev1.SchemeGroupVersion.WithKind("Secret")
	nodes   = corev1.SchemeGroupVersion.WithKind("Node")
)

// newCache is never started, and so sends no request.
func newCache(t *testing.T, options cache.Options) cache.Cache {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(secrets, meta.RESTScopeNamespace)
	mapper.Add(nodes, meta.RESTScopeRoot)
	options.Mapper = mapper
	c, err := cache.New(&rest.Config{}, options)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// A failure here means that controller-runtime has renamed a private field that unwrap.go reads.
func TestUpstreamStillTellsItsFilters(t *testing.T) {
	red, blue := labels.Set{"team": "red"}.AsSelector(), labels.Set{"team": "blue"}.AsSelector()
	for name, c := range map[string]struct {
		options cache.Options
		want    string
	}{
		"no filter":  {cache.Options{}, "map[:] map[:]"},
		"a label":    {cache.Options{DefaultLabelSelector: red}, "map[:team=red] map[:]"},
		"a field":    {cache.Options{DefaultFieldSelector: fields.OneTermEqualSelector("type", "tls")}, "map[:] map[:type=tls]"},
		"namespaces": {cache.Options{DefaultNamespaces: map[string]cache.Config{"a": {}, "b": {LabelSelector: red}}}, "map[a: b:team=red] map[a: b:]"},
		"the kind's own": {cache.Options{DefaultLabelSelector: red, ByObject: map[client.Object]cache.ByObject{
			&corev1.Secret{}: {Label: blue, Namespaces: map[string]cache.Config{"a": {}}},
		}}, "map[a:team=blue] map[a:]"},
		"another kind's": {cache.Options{DefaultLabelSelector: red, ByObject: map[client.Object]cache.ByObject{&corev1.Node{}: {Label: blue}}}, "map[:team=red] map[:]"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := fmt.Sprint(filtersOf(cachesOf(newCache(t, c.options), secrets, true))); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
	if filters, _ := filtersOf(cachesOf(&struct{ cache.Cache }{newCache(t, cache.Options{})}, secrets, true)); filters != nil {
		t.Errorf("a cache of another make has filters %v", filters)
	}
}

func TestUpstreamStillShowsTheStoreOfEachNamespace(t *testing.T) {
	several := cache.Options{DefaultNamespaces: map[string]cache.Config{"a": {}, "b": {}}}
	for name, c := range map[string]struct {
		options    cache.Options
		obj        client.Object
		namespaced bool
		want       []string
	}{
		"all namespaces":        {cache.Options{}, &corev1.Secret{}, true, []string{""}},
		"several":               {several, &corev1.Secret{}, true, []string{"a", "b"}},
		"a cluster-scoped kind": {several, &corev1.Node{}, false, []string{""}},
	} {
		t.Run(name, func(t *testing.T) {
			informer, err := newCache(t, c.options).GetInformer(context.Background(), c.obj)
			if err != nil {
				t.Fatal(err)
			}
			informers := informersOf(informer, c.namespaced)
			if got := slices.Sorted(maps.Keys(informers)); !slices.Equal(got, c.want) {
				t.Errorf("informers for %q, want %q", got, c.want)
			}
			for namespace, inner := range informers {
				s := acquire(inner)
				if s.release(); s.fed != nil {
					t.Errorf("the informer for %q hides its store", namespace)
				}
			}
		})
	}
}
