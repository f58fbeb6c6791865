package view

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

func writer(i int) client.ObjectKey { return client.ObjectKey{Name: strconv.Itoa(i)} }

// update is the step to a version from the one before.
func update(to int, pending []*Write) Step {
	ev := &watch.Event{Before: object.NewMetadata(object.Type{}.GVK), After: object.NewMetadata(object.Type{}.GVK)}
	ev.Before.SetResourceVersion(strconv.Itoa(to - 1))
	ev.After.SetResourceVersion(strconv.Itoa(to))
	step := stepOf(ev, pending)
	step.At = uint64(to)
	return step
}

func wrote(by, to int, conditional bool) *Write {
	return &Write{by: writer(by), conditional: conditional, from: strconv.Itoa(to - 1), to: strconv.Itoa(to), doneAt: 1}
}

// Every primary judges every step, under the scheduler's lock.
func TestStepsStaySmallHoweverManyPrimariesPatchOneObject(t *testing.T) {
	const writers = 200
	var pending []*Write
	for i := range writers {
		pending = append(pending, wrote(i, i+2, false))
	}
	var steps []Step
	for i := range writers {
		steps = Join(steps, []Step{update(i+2, pending[i:])})
		if held := len(steps[len(steps)-1].writes); held != 1 || len(steps) > 2 {
			t.Fatalf("after %d events there are %d steps, the last with %d writes", i+1, len(steps), held)
		}
	}
}

func TestJoinChangesNoVerdict(t *testing.T) {
	const writers = 3
	verdict := func(steps []Step, by int, since uint64) Authorship {
		least := Proven + 1
		for _, step := range steps {
			if a, _, _ := step.Author(writer(by)); step.At >= since {
				least = min(least, a)
			}
		}
		return least
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		var all, joined []Step
		var inFlight []*Write
		for to := 2; to < 8; to++ {
			var pending []*Write
			for range random.IntN(3) {
				w := wrote(random.IntN(writers), to, random.IntN(2) == 0)
				if pending = append(pending, w); random.IntN(4) == 0 {
					w.doneAt, inFlight = 0, append(inFlight, w)
				}
			}
			step := update(to, pending)
			all, joined = append(all, step), Join(joined, []Step{step})
		}
		for _, w := range inFlight {
			w.doneAt = 1
		}
		for by := range writers {
			for since := range uint64(9) {
				if got, want := verdict(joined, by, since), verdict(all, by, since); got != want {
					t.Fatalf("writer %d since %d: got %d of %+v, want %d of %+v", by, since, got, joined, want, all)
				}
			}
		}
	}
}
