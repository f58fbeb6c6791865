package inspect

import (
	"cmp"
	"slices"
	"time"

	"github.com/kindred-gen/kindred/internal/answer"
	"github.com/kindred-gen/kindred/runtime/internal/object"
)

const (
	maxBusiest = 10
	maxStuck   = 50
)

// stuck is worst first.
var stuck = []string{answer.Failed, answer.Stalled, answer.Waiting}

func (in *inspector) overview() answer.Overview {
	o := answer.Overview{Now: time.Now(), Controllers: []answer.Controller{}}
	primaries := map[*controller][]answer.Primary{}
	in.mu.Lock()
	for id, t := range in.timelines.byPrimary {
		if last := t.runs[0]; !t.gone {
			primaries[id.controller] = append(primaries[id.controller], answer.Primary{
				Object: object.KeyString(id.key), RunsPerMinute: t.rateAt(o.Now), Since: t.since, Outcome: last.Outcome, Reason: last.Reason, Message: last.Message,
			})
		}
	}
	in.mu.Unlock()

	for _, c := range in.all() {
		d := c.Describe()
		shown := answer.Controller{Name: c.name, Active: d.Active, Runs: c.runs.Load(), Failures: c.failures.Load()}
		for _, r := range d.Relations {
			counts := c.relations[r.Topic]
			shown.Relations = append(shown.Relations, answer.Relation{Name: r.Relation, Marker: r.Marker, Kind: r.GVK.Kind, Events: counts.events.Load(), Wakes: counts.wakes.Load()})
		}
		all := primaries[c]
		shown.Busiest = first(maxBusiest, all, func(a, b answer.Primary) int { return cmp.Compare(b.RunsPerMinute, a.RunsPerMinute) })
		all = slices.DeleteFunc(all, func(p answer.Primary) bool { return !slices.Contains(stuck, p.Outcome) })
		shown.StuckCount, shown.Stuck = len(all), first(maxStuck, all, func(a, b answer.Primary) int {
			return cmp.Or(slices.Index(stuck, a.Outcome)-slices.Index(stuck, b.Outcome), a.Since.Compare(b.Since))
		})
		o.Controllers = append(o.Controllers, shown)
	}
	return o
}

func first(count int, all []answer.Primary, order func(a, b answer.Primary) int) []answer.Primary {
	slices.SortFunc(all, order)
	return append([]answer.Primary{}, all[:min(len(all), count)]...)
}
