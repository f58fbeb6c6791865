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
	// size is its share of its tier's, and place its element there.
	size  int
	tier  *tier
	place *list.Element
}

// tier has timelines of equal worth, the next to go at the back.
type tier struct {
	list.List
	size int
}

// The tiers, in the order in which they give way. A long timeline is cut to its last run, and any other forgotten.
const (
	goneTier = iota
	longTier
	settledTier
	stuckTier
	tiers
)

// reserve is what a tier keeps while another has more, so that any number of primaries leaves the latest a history.
const reserve = 1 << 20

type timelines struct {
	byPrimary map[primaryID]*timeline
	tiers     [tiers]tier
	size      int
}

func (t *timeline) rateAt(now time.Time) float64 {
	return t.rate * math.Exp(-max(0, now.Sub(t.runs[0].Began).Minutes()))
}

func (all *timelines) add(id primaryID, run *answer.Run) {
	t := all.byPrimary[id]
	if t == nil {
		t = &timeline{id: id, since: run.Began}
		all.byPrimary[id] = t
	} else if t.rate = t.rateAt(run.Began); t.gone || t.runs[0].Outcome != run.Outcome {
		t.since = run.Began
	}
	t.rate, t.gone, t.runs = t.rate+1, false, slices.Concat([]*answer.Run{run}, t.runs[:min(len(t.runs), maxRuns-1)])
	all.file(t)

	for all.size > timelinesBudget {
		from := goneTier
		for all.tiers[from].size <= reserve {
			from++
		}
		switch t := all.tiers[from].Back().Value.(*timeline); from {
		case longTier:
			t.runs = []*answer.Run{t.runs[0]}
			all.file(t)
		case stuckTier:
			t.id.controller.forgotStuck = true
			fallthrough
		default:
			all.unfile(t)
			delete(all.byPrimary, t.id)
		}
	}
}

func (all *timelines) markGone(id primaryID) {
	if t := all.byPrimary[id]; t != nil && !t.gone {
		t.gone = true
		all.file(t)
	}
}

func (all *timelines) unfile(t *timeline) {
	t.tier.Remove(t.place)
	t.tier.size, all.size = t.tier.size-t.size, all.size-t.size
}

// file puts a timeline that has changed at the front of its tier.
func (all *timelines) file(t *timeline) {
	if t.tier != nil {
		all.unfile(t)
	}
	switch {
	case t.gone:
		t.tier = &all.tiers[goneTier]
	case len(t.runs) > 1:
		t.tier = &all.tiers[longTier]
	case slices.Contains(stuck, t.runs[0].Outcome):
		t.tier = &all.tiers[stuckTier]
	default:
		t.tier = &all.tiers[settledTier]
	}
	t.size = 350 + len(t.id.key.Namespace) + len(t.id.key.Name)
	for _, run := range t.runs {
		t.size += 180 + len(run.Reason) + len(run.Message)*5/4
		for i := range run.Causes {
			t.size += sizeOfChange(&run.Causes[i])
		}
		for _, w := range run.Writes {
			t.size += 80 + len(w.What)*5/4
		}
	}
	t.place, t.tier.size, all.size = t.tier.PushFront(t), t.tier.size+t.size, all.size+t.size
}
