package relation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/view"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// Selector is one label selector as a primary spells it.
type Selector struct {
	Match     *metav1.LabelSelector
	Labels    map[string]string
	Namespace string
}

// selects relates primaries to the objects that their label selectors match.
type selects struct {
	*Relation

	mu        sync.RWMutex
	selectors index.Selectors
}

func (s *selects) primaries(_ context.Context, state client.Object) ([]client.ObjectKey, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.selectors.Match(state), true
}

func (*selects) same(a, b client.Object) bool { return maps.Equal(a.GetLabels(), b.GetLabels()) }

func (s *selects) track(ev *watch.Event, _ view.Step) bool {
	key, before, after := ev.Key, ev.Before, ev.After
	from, to := extractFrom(before, s.Selectors), extractFrom(after, s.Selectors)
	if len(from) == len(to) && equality.Semantic.DeepEqual(from, to) {
		return false
	}
	// What is invalid selects nothing here. The primary's handle reports it.
	selections, _ := s.compile(key.Namespace, to)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.selectors.Set(key, selections)
}

func (s *selects) retrack(all func() []client.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.selectors = index.Selectors{}
	for _, primary := range all() {
		selections, _ := s.compile(primary.GetNamespace(), s.Selectors(primary))
		s.selectors.Set(client.ObjectKeyFromObject(primary), selections)
	}
}

func (s *selects) selections(primary client.ObjectKey) []index.Selection {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.selectors.Of(primary)
}

func (s *selects) rows() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.selectors.Len()
}

func (s *selects) queries(primary client.Object) ([]index.Query, error) {
	selections, err := s.compile(primary.GetNamespace(), s.Selectors(primary))
	queries := make([]index.Query, len(selections))
	for i, selection := range selections {
		queries[i].Selection = selection
	}
	return queries, err
}

// compile returns a primary's valid selectors in a canonical order, and what is wrong with the rest.
func (s *selects) compile(from string, selectors []Selector) ([]index.Selection, error) {
	var selections []index.Selection
	var problems []error
	for _, spelled := range selectors {
		var match metav1.LabelSelector
		if spelled.Match != nil {
			match = *spelled.Match
		}
		match.MatchExpressions = slices.Clip(match.MatchExpressions)
		for key, value := range spelled.Labels {
			match.MatchExpressions = append(match.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
		}
		selector, err := metav1.LabelSelectorAsSelector(&match)
		if err != nil {
			problems = append(problems, fmt.Errorf("relation %s: invalid label selector: %w", s.Name, err))
			continue
		}
		place := client.ObjectKey{Namespace: cmp.Or(spelled.Namespace, s.Namespace)}
		// A namespace field that is left empty means the primary's own, and never all.
		if place.Namespace != "" || s.NamesNamespace || from != "" && !s.CrossNamespace {
			if place, err = s.locate(from, place, s.Namespace, s.Source); err != nil {
				problems = append(problems, err)
				continue
			}
		}
		selections = append(selections, index.Selection{Namespace: place.Namespace, Selector: selector})
	}
	slices.SortFunc(selections, index.Selection.Compare)
	return selections, errors.Join(problems...)
}
