package relation

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/view"
)

// tracked relates primaries to what their runs have read, or looked for. A read is recorded before it is made,
// so a change is either in what the run gets, or finds it here.
type tracked struct {
	mu        sync.RWMutex
	byKey     index.Postings[client.ObjectKey, client.ObjectKey]
	selectors index.Selectors
	// keys has what byKey files each primary under, and runs what the runs in progress have asked for.
	keys index.Table[client.ObjectKey, []client.ObjectKey]
	runs index.Table[client.ObjectKey, *readSet]
}

type readSet struct {
	keys       map[client.ObjectKey]struct{}
	selections []index.Selection
}

func (t *tracked) primaries(_ context.Context, state client.Object) ([]client.ObjectKey, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	keys := t.byKey.Append(nil, client.ObjectKeyFromObject(state))
	if t.selectors.Len() == 0 {
		return keys, true
	}
	listing := t.selectors.Match(state)
	if len(keys) == 0 || len(listing) == 0 {
		return append(keys, listing...), true
	}
	return object.SortedKeys(append(keys, listing...)), true
}

func (t *tracked) awaits(key client.ObjectKey) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.byKey.Count(key) > 0
}

func (*tracked) same(a, b client.Object) bool { return maps.Equal(a.GetLabels(), b.GetLabels()) }

func (t *tracked) selections(primary client.ObjectKey) []index.Selection {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.selectors.Of(primary)
}

// run is called with mu held.
func (t *tracked) run(primary client.ObjectKey) *readSet {
	set := t.runs.Get(primary)
	if set == nil {
		set = &readSet{keys: map[client.ObjectKey]struct{}{}}
		t.runs.Set(primary, set)
	}
	return set
}

func (t *tracked) recordKey(by *view.Actor, key client.ObjectKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if by.Released() {
		return
	}
	t.run(by.Key).keys[key] = struct{}{}
	if t.byKey.Add(key, by.Key) {
		t.keys.Set(by.Key, append(t.keys.Get(by.Key), key))
	}
}

func (t *tracked) recordSelection(by *view.Actor, selection index.Selection) {
	if _, selectable := selection.Selector.Requirements(); !selectable {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if by.Released() {
		return
	}
	set := t.run(by.Key)
	set.selections = withSelection(set.selections, selection)
	t.selectors.Add(by.Key, selection)
}

func withSelection(sorted []index.Selection, selection index.Selection) []index.Selection {
	if i, known := slices.BinarySearchFunc(sorted, selection, index.Selection.Compare); !known {
		return slices.Insert(sorted, i, selection)
	}
	return sorted
}

// end keeps what the primary's run has read. With replace it keeps nothing else, and with forget not even that.
func (t *tracked) end(primary client.ObjectKey, replace, forget bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	set := t.runs.Get(primary)
	if t.runs.Remove(primary); !replace && !forget {
		return
	}
	if set == nil || forget {
		set = &readSet{}
	}
	t.selectors.Set(primary, set.selections)
	known := t.keys.Get(primary)
	if len(known) == len(set.keys) {
		return
	}
	var kept []client.ObjectKey
	for _, key := range known {
		if _, read := set.keys[key]; read {
			kept = append(kept, key)
		} else {
			t.byKey.Remove(key, primary)
		}
	}
	if t.keys.Set(primary, kept); kept == nil {
		t.keys.Remove(primary)
	}
}

func (t *tracked) rows() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.byKey.Len() + t.selectors.Len() + t.keys.Len() + t.runs.Len()
}

// EndRun is called after each run. A finished one replaces what the primary is woken for, and any other adds to it.
func (r *Relation) EndRun(primary client.ObjectKey, finished bool) {
	if r.Shape == Reads || r.Shape == Owns {
		r.read.end(primary, finished, false)
	}
}

// Forget is for a primary that has gone.
func (r *Relation) Forget(primary client.ObjectKey) {
	if r.Shape == Reads || r.Shape == Owns {
		r.read.end(primary, false, true)
	}
}

// TrackGet records a read through a run's client, if the relation reaches that far.
func (r *Relation) TrackGet(by *view.Actor, key client.ObjectKey) {
	if key, err := r.locate(by.Key.Namespace, key, r.Namespace, r.Source); err == nil {
		r.read.recordKey(by, key)
	}
}

// TrackList records as much of a list through a run's client as the relation reaches.
func (r *Relation) TrackList(by *view.Actor, options *client.ListOptions) {
	namespaces := []string{options.Namespace}
	if options.Namespace == "" && by.Key.Namespace != "" && !r.CrossNamespace {
		namespaces = slices.Compact([]string{by.Key.Namespace, cmp.Or(r.Namespace, by.Key.Namespace)})
	}
	for _, namespace := range namespaces {
		if namespace != "" {
			place, err := r.locate(by.Key.Namespace, client.ObjectKey{Namespace: namespace}, r.Namespace, r.Source)
			if namespace = place.Namespace; err != nil {
				continue
			}
		}
		r.read.recordSelection(by, selectionIn(namespace, options))
	}
}

func selectionIn(namespace string, options *client.ListOptions) index.Selection {
	if options.LabelSelector == nil {
		return index.Selection{Namespace: namespace, Selector: labels.Everything()}
	}
	return index.Selection{Namespace: namespace, Selector: options.LabelSelector}
}

// WakeFor has any change to the object wake the primary, until a run finishes without asking again.
func (r Reader) WakeFor(key client.ObjectKey) { r.read.recordKey(r.Actor, key) }

// GetTracked is [Reader.Get] for a key that the run chooses.
func (r Reader) GetTracked(key client.ObjectKey) (client.Object, error) {
	key, err := r.locate(r.Actor.Key.Namespace, key, r.Namespace, r.Source)
	if err != nil {
		return nil, err
	}
	r.WakeFor(key)
	return r.Get(key)
}

// ListTracked returns the objects that match, in order. A cluster-scoped primary with no namespace lists in all.
func (r Reader) ListTracked(options client.ListOptions) (objects []client.Object, err error) {
	if from := r.Actor.Key.Namespace; from != "" || options.Namespace != "" || r.Namespace != "" {
		place, err := r.locate(from, client.ObjectKey{Namespace: options.Namespace}, r.Namespace, r.Source)
		if err != nil {
			return nil, err
		}
		options.Namespace = place.Namespace
	}
	r.read.recordSelection(r.Actor, selectionIn(options.Namespace, &options))

	s, limit := r.Source, int(options.Limit)
	options.Limit = 0
	switch q, indexed := s.Query(&options); {
	case s.Missing():
	case !s.Whole():
		objects, err = s.FetchListed(r.Context, r.Actor, &options)
	case !indexed:
		err = fmt.Errorf("the cache has no index for the field selector %q", options.FieldSelector)
	default:
		objects, err = r.find(q)
	}
	if objects = object.Sorted(objects); limit > 0 && len(objects) > limit {
		objects = objects[:limit]
	}
	for _, obj := range objects {
		r.Actor.Got(r.Kind.GVK.GroupKind(), client.ObjectKeyFromObject(obj), obj)
	}
	return objects, r.wrap(err)
}
