package index

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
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
			r.Values = rapid.SliceOfN(labelValues, 1, 3).Draw(t, "values")
		}
		return r
	})
	someSelectors = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) labels.Selector {
		selector, err := metav1.LabelSelectorAsSelector(&metav1.LabelSelector{
			MatchLabels: rapid.MapOfN(labelKeys, labelValues, 0, 2).Draw(t, "labels"), MatchExpressions: rapid.SliceOfN(expressions, 0, 2).Draw(t, "expressions"),
		})
		if err != nil {
			t.Fatal(err)
		}
		return selector
	}), 0, 2)
)

// world has pods whose events reach the index late, and more than once, as they do from several handlers.
type world struct {
	pods    map[string]client.Object
	index   Objects
	pending [2][]func()
}

func (w *world) set(key client.ObjectKey, after client.Object) {
	name := object.KeyString(key)
	before := w.pods[name]
	if w.pods[name] = after; after == nil {
		delete(w.pods, name)
	}
	for handler := range w.pending {
		w.pending[handler] = append(w.pending[handler], func() {
			w.index.Update(before, after, func() (string, client.Object) { return name, w.pods[name] })
		})
	}
}

func (w *world) deliver(handler, count int) {
	for ; count > 0 && len(w.pending[handler]) > 0; count-- {
		w.pending[handler][0]()
		w.pending[handler] = w.pending[handler][1:]
	}
}

func (w *world) matches(s Selection, indexed bool) []string {
	keys, narrowed := w.index.Candidates(Query{Selection: s})
	if !indexed || !narrowed {
		keys = slices.Collect(maps.Keys(w.pods))
	}
	return slices.Sorted(slices.Values(slices.DeleteFunc(keys, func(key string) bool { return w.pods[key] == nil || !s.Matches(w.pods[key]) })))
}

func TestBothLabelIndexesAgreeWithApimachinery(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var selectors Selectors
		w, primaries := &world{pods: map[string]client.Object{}}, map[client.ObjectKey][]Selection{}
		w.index.All = maps.All(w.pods)
		everywhere := rapid.Bool().Draw(t, "crossNamespace")
		for range rapid.IntRange(1, 60).Draw(t, "steps") {
			key := someKeys.Draw(t, "key")
			primaries[key] = nil
			for _, selector := range someSelectors.Draw(t, "selectors") {
				s := Selection{key.Namespace, selector}
				if everywhere {
					s.Namespace = ""
				}
				primaries[key] = append(primaries[key], s)
				w.matches(s, true)
			}
			selectors.Set(key, primaries[key])

			if key = someKeys.Draw(t, "pod"); rapid.IntRange(0, 4).Draw(t, "delete") == 0 {
				w.set(key, nil)
			} else {
				w.set(key, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: labelSets.Draw(t, "labels")}})
			}
			w.deliver(rapid.IntRange(0, 1).Draw(t, "handler"), rapid.IntRange(0, 3).Draw(t, "events"))
		}

		for _, pod := range w.pods {
			var want []client.ObjectKey
			for primary, selections := range primaries {
				if slices.ContainsFunc(selections, func(s Selection) bool { return s.Matches(pod) }) {
					want = append(want, primary)
				}
			}
			if got := slices.SortedFunc(slices.Values(selectors.Match(pod)), object.CompareKeys); !slices.Equal(got, object.SortedKeys(want)) {
				t.Fatalf("%s with %v is selected by %v, want %v", pod.GetName(), pod.GetLabels(), got, want)
			}
		}
		// The index must be whole for a handler that has caught up, wherever the other is.
		for w.deliver(0, math.MaxInt); ; w.deliver(1, 5) {
			for _, selections := range primaries {
				for _, s := range selections {
					if got, want := w.matches(s, true), w.matches(s, false); !slices.Equal(got, want) {
						t.Fatalf("%v selects %v, want %v", s, got, want)
					}
				}
			}
			if len(w.pending[1]) == 0 {
				break
			}
		}

		for key := range w.pods {
			w.set(object.ParseKey(key), nil)
		}
		for key := range primaries {
			selectors.Set(key, nil)
		}
		if w.deliver(0, math.MaxInt); w.index.Len()+selectors.Len() > 0 {
			t.Errorf("%d rows of objects and %d of selectors are left", w.index.Len(), selectors.Len())
		}
	})
}

func TestPostingsAreSets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var index Postings[bool, int]
		model := map[int]bool{}
		limit := rapid.SampledFrom([]int{2, 300}).Draw(t, "limit")
		for _, share := range []float64{0.9, 0.1} {
			for range 400 {
				value := rapid.IntRange(0, limit).Draw(t, "value")
				if rapid.Float64Range(0, 1).Draw(t, "add") >= share {
					index.Remove(true, value)
					delete(model, value)
				} else if added := index.Add(true, value); added == model[value] {
					t.Fatalf("adding %d to %v reports %v", value, model, added)
				} else {
					model[value] = true
				}
			}
			got := slices.Sorted(slices.Values(index.Append(nil, true)))
			if !slices.Equal(got, slices.Sorted(maps.Keys(model))) || index.Count(true) != len(model) || index.Len() != min(len(model), 1) {
				t.Fatalf("the index holds %v in %d rows and counts %d, want %v", got, index.Len(), index.Count(true), model)
			}
		}
	})
}

func TestAnObjectThatIsBetweenTwoValuesIsFoundOnce(t *testing.T) {
	w, key := &world{pods: map[string]client.Object{}}, client.ObjectKey{Name: "moving"}
	w.index.All = maps.All(w.pods)
	selector, err := labels.Parse("tier in (a,b)")
	if err != nil {
		t.Fatal(err)
	}
	w.matches(Selection{Selector: selector}, true)
	for _, tier := range []string{"a", "b"} {
		w.set(key, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: key.Name, Labels: map[string]string{"tier": tier}}})
		// In the second round, the slower handler files it under b, on account of its creation.
		w.deliver(strings.Index("ab", tier), 1)
	}
	if got := w.matches(Selection{Selector: selector}, true); len(got) != 1 {
		t.Errorf("got %v", got)
	}
}

func TestIndexesOfLabelsThatNothingHasDoNotPileUp(t *testing.T) {
	x := Objects{All: maps.All(map[string]client.Object{"p": &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"key0": "v"}}}})}
	for i := range 10 * spareIndexes {
		x.Candidates(Query{Selection: Selection{Selector: labels.Set{"key" + strconv.Itoa(i): "v"}.AsSelector()}})
	}
	if len(x.built) > spareIndexes+2 || x.Len() != 1 {
		t.Errorf("%d indexes hold %d rows", len(x.built), x.Len())
	}
}
