package kindredtest

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kindred-gen/kindred/runtime/kindredtest/internal/sandbox"
)

// fault is what goes wrong in one step of a trial: downtime, or else a write's mishap, a lag, or both.
type fault struct {
	step   int
	down   bool
	mishap mishap
	point  point
	lag    lag
}

// mishap is what becomes of a write.
type mishap string

const (
	// restart lets the write land, and no later one of that manager.
	restart mishap = "restart after"
	fails   mishap = "failure of"
	// lost lets it land, and tells its writer of a timeout.
	lost mishap = "lost response to"
)

// point is a write of the operator, named so that it can be found again whatever the order of concurrent runs.
type point struct {
	write string
	// earlier counts the step's accepted writes of the same description before it.
	earlier int
}

// lag has a kind's events wait until the controllers are idle. That many pass one by one. With cut, the rest are
// lost and the informers list again.
type lag struct {
	kind   schema.GroupKind
	events int
	cut    bool
}

func (f fault) String() string {
	var parts []string
	if f.down {
		parts = append(parts, "downtime")
	}
	if f.mishap != "" {
		parts = append(parts, string(f.mishap)+" "+f.point.write)
		if f.point.earlier > 0 {
			parts[0] += fmt.Sprintf(" #%d", f.point.earlier+1)
		}
	}
	if f.lag.cut {
		parts = append(parts, fmt.Sprintf("watch of %s cut at event %d", f.lag.kind, f.lag.events+1))
	} else if !f.lag.kind.Empty() {
		parts = append(parts, fmt.Sprintf("lagging watch of %s", f.lag.kind))
	}
	return fmt.Sprintf("step %d: %s", f.step+1, strings.Join(parts, ", with "))
}

// describe reads like "patch Store corner/status". Namespaces, and names that are not steady, may be made up.
func describe(w sandbox.Write, steady sets.Set[string]) string {
	if !steady.Has(w.Key.Name) || w.Key.Name == "" {
		w.Key.Name = "*"
	}
	return strings.TrimSuffix(w.Verb+" "+w.Kind.Kind+" "+w.Key.Name+"/"+w.Subresource, "/")
}

// steadyNames returns those that the operator has written to in both trials.
func steadyNames(first, second *trial) sets.Set[string] {
	namesIn := func(t *trial) sets.Set[string] {
		names := sets.New[string]()
		for _, w := range slices.Concat(t.writes...) {
			names.Insert(w.Key.Name)
		}
		return names
	}
	return namesIn(first).Intersection(namesIn(second))
}

// plan returns every fault for which one of two trials had room, in the seed's order. It has none if they had no write.
func plan(first, second *trial, seed uint64) []fault {
	random, steady := rand.New(rand.NewPCG(seed, 0)), steadyNames(first, second)
	var restarts, others []fault
	for step := range first.writes {
		others = append(others, fault{step: step, down: true})
		lags := lagsOf(first.events[step], second.events[step])
		for _, l := range lags {
			others = append(others, fault{step: step, lag: l})
		}
		for _, p := range pointsOf(steady, first.writes[step], second.writes[step]) {
			restarts = append(restarts, fault{step: step, mishap: restart, point: p})
			mishaps := []fault{{step: step, mishap: fails, point: p}, {step: step, mishap: lost, point: p}}
			if others = append(others, mishaps...); len(lags) > 0 {
				pair := mishaps[random.IntN(len(mishaps))]
				pair.lag = lags[random.IntN(len(lags))]
				others = append(others, pair)
			}
		}
	}
	if len(restarts) == 0 {
		return nil
	}
	for _, faults := range [][]fault{restarts, others} {
		random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	}
	return append(restarts, others...)
}

func pointsOf(steady sets.Set[string], trials ...[]sandbox.Write) []point {
	points := sets.New[point]()
	for _, writes := range trials {
		counts := map[string]int{}
		for _, w := range writes {
			write := describe(w, steady)
			points.Insert(point{write, counts[write]})
			counts[write]++
		}
	}
	return slices.SortedFunc(maps.Keys(points), func(a, b point) int {
		return cmp.Or(cmp.Compare(a.write, b.write), cmp.Compare(a.earlier, b.earlier))
	})
}

func lagsOf(first, second map[schema.GroupKind]int) (lags []lag) {
	for _, kind := range slices.SortedFunc(maps.Keys(first), func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) }) {
		events := max(first[kind], second[kind])
		for passed := range events {
			lags = append(lags, lag{kind, passed, true})
		}
		if events > 0 {
			lags = append(lags, lag{kind, events, false})
		}
	}
	return lags
}
