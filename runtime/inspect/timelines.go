package inspect

import (
	"container/list"
	"math"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/internal/answer"
)

const maxRuns = 8

type primaryID struct {
	controller *controller
	key        client.ObjectKey
}

// timeline is one primary's.
type timeline struct {
	id primaryID
	// runs is newest first. The runs themselves never change.
	runs []*answer.Run
	// since is when its runs began to end as the last one has. rate is in runs a minute, as of that one.
	since time.Time
	rate  float64
	gone  bool
	size  int
	// place is in one of the lists of timelines.
	place *list.Element
}

// timelines gives up the older runs of all primaries before the last run of any. The one that is stuck may have
// run the longest ago.
type timelines struct {
	byPrimary map[primaryID]*timeline
	// long has those with several runs and short the others, the next to go at the back.
	long, short list.List
	size        int
}

func (t *timeline) rateAt(now time.Time) float64 {
	return t.rate * math.Exp(-max(0, now.Sub(t.runs[0].Began).Minutes()))
}

func (all *timelines) add(id primaryID, run *answer.Run) {
	t := all.byPrimary[id]
	if t == nil {
		t = &timeline{id: id, since: run.Began}
		all.byPrimary[id] = t
	} else if t.rate = t.rateAt(run.Began); t.runs[0].Outcome != run.Outcome {
		t.since = run.Began
	}
	t.rate, t.gone = t.rate+1, !id.controller.State(id.key).Cached
	all.set(t, slices.Concat([]*answer.Run{run}, t.runs[:min(len(t.runs), maxRuns-1)]))

	for all.size > timelinesBudget {
		if oldest := all.long.Back(); oldest != nil {
			t := oldest.Value.(*timeline)
			all.set(t, []*answer.Run{t.runs[0]})
			continue
		}
		t := all.short.Remove(all.short.Back()).(*timeline)
		all.size -= t.size
		delete(all.byPrimary, t.id)
	}
}

func (all *timelines) set(t *timeline, runs []*answer.Run) {
	if t.place != nil {
		// Only the list that has it removes it.
		all.long.Remove(t.place)
		all.short.Remove(t.place)
	}
	if t.runs = runs; len(runs) > 1 {
		t.place = all.long.PushFront(t)
	} else {
		t.place = all.short.PushFront(t)
	}
	size := 340 + len(t.id.key.Namespace) + len(t.id.key.Name)
	for _, run := range runs {
		size += 180 + len(run.Reason) + len(run.Message)*5/4
		for i := range run.Causes {
			size += sizeOfChange(&run.Causes[i])
		}
		for _, w := range run.Writes {
			size += 80 + len(w.What)*5/4
		}
	}
	all.size, t.size = all.size+size-t.size, size
}

// markGone has the timeline of a deleted primary go first.
func (all *timelines) markGone(id primaryID) {
	if t := all.byPrimary[id]; t != nil {
		t.gone = true
		all.long.MoveToBack(t.place)
		all.short.MoveToBack(t.place)
	}
}
