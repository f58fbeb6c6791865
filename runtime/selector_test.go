package runtime

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	labelKeys   = rapid.SampledFrom([]string{"a", "b", "c"})
	labelValues = rapid.SampledFrom([]string{"", "1", "2"})
	labelSets   = rapid.MapOfN(labelKeys, labelValues, 0, 3)
	someKeys    = rapid.Custom(func(t *rapid.T) client.ObjectKey {
		return client.ObjectKey{Namespace: rapid.SampledFrom([]string{"n", "o"}).Draw(t, "namespace"), Name: rapid.StringMatching("[a-t]").Draw(t, "name")}
	})
	expressions = rapid.Custom(func(t *rapid.T) metav1.LabelSelectorRequirement {
		r := metav1.LabelSelectorRequirement{Key: labelKeys.Draw(t, "key"), Operator: rapid.SampledFrom([]metav1.LabelSelectorOperator{
			metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist,
		}).Draw(t, "operator")}
		if r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpNotIn {
			r.Values = rapid.SliceOfN(labelValues, 0, 3).Draw(t, "values") // None is invalid.
		}
		return r
	})
	someSelectors = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Selector {
		return Selector{
			Match:  &metav1.LabelSelector{MatchLabels: rapid.MapOfN(labelKeys, labelValues, 0, 1).Draw(t, "labels"), MatchExpressions: rapid.SliceOfN(expressions, 0, 2).Draw(t, "expressions")},
			Labels: rapid.MapOfN(labelKeys, labelValues, 0, 1).Draw(t, "narrowing"),
		}
	}), 0, 2)
)

func TestBothLabelIndexesAgreeWithApimachinery(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &watch{store: store{labels: &labelIndex{keepLabels: true}}}
		w.namespaced.Store(true)
		l := &link{relation: &relation{}, watch: w, settings: settings{crossNamespace: rapid.Bool().Draw(t, "crossNamespace")}}
		primaries, pods := map[client.ObjectKey][]Selector{}, map[client.ObjectKey]labels.Set{}
		selects := func(primary, pod client.ObjectKey) bool {
			return (l.crossNamespace || primary.Namespace == pod.Namespace) && slices.ContainsFunc(primaries[primary], func(s Selector) bool {
				match, err := metav1.LabelSelectorAsSelector(s.Match)
				return err == nil && match.Matches(pods[pod]) && labels.SelectorFromSet(s.Labels).Matches(pods[pod])
			})
		}

		for range rapid.IntRange(1, 60).Draw(t, "steps") {
			key := someKeys.Draw(t, "key")
			primaries[key] = someSelectors.Draw(t, "selectors")
			selections, _ := l.compile(key.Namespace, primaries[key])
			l.selecting.set(key, selections)

			key = someKeys.Draw(t, "pod")
			if rapid.IntRange(0, 4).Draw(t, "delete") == 0 {
				delete(pods, key)
				w.put(key, nil)
				continue
			}
			pods[key] = labelSets.Draw(t, "labels")
			w.put(key, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: pods[key]}})
		}

		for pod, set := range pods {
			var want []client.ObjectKey
			for primary := range primaries {
				if selects(primary, pod) {
					want = append(want, primary)
				}
			}
			if got := slices.SortedFunc(slices.Values(l.selecting.match(pod.Namespace, set)), compareKeys); !slices.Equal(got, sortedKeys(want)) {
				t.Fatalf("%s with %v is selected by %v, want %v", pod, set, got, want)
			}
		}
		for primary, selectors := range primaries {
			var got, want []client.ObjectKey
			for pod := range pods {
				if selects(primary, pod) {
					want = append(want, pod)
				}
			}
			selections, _ := l.compile(primary.Namespace, selectors)
			for _, s := range selections {
				w.candidates(s, func(place *slot) {
					if s.matches(place.obj) {
						got = append(got, client.ObjectKeyFromObject(place.obj))
					}
				})
			}
			if !slices.Equal(sortedKeys(got), sortedKeys(want)) {
				t.Fatalf("%s selects %v, want %v", primary, got, want)
			}
		}
	})
}

func TestPostingsAreSets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var index postings[bool, int]
		model := map[int]bool{}
		for _, share := range []float64{0.9, 0.1} {
			for range 200 {
				value := rapid.IntRange(0, 80).Draw(t, "value")
				if rapid.Float64Range(0, 1).Draw(t, "add") < share {
					index.add(true, value)
					model[value] = true
				} else {
					index.remove(true, value)
					delete(model, value)
				}
			}
			got := slices.Compact(slices.Sorted(slices.Values(index.get(true))))
			if len(got) != len(model) || index.size != len(model) || slices.ContainsFunc(got, func(v int) bool { return !model[v] }) {
				t.Fatalf("the index holds %v, want %v", index.get(true), model)
			}
		}
	})
}
