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
	maxRunning = 10
)

// stuck is worst first.
var stuck = []string{answer.Failed, answer.Stalled, answer.Waiting}

func (in *inspector) overview() answer.Overview {
	o := answer.Overview{Now: time.Now(), Started: in.started, Controllers: []answer.Controller{}}
	for _, c := range in.all() {
		d := c.Describe()
		shown := answer.Controller{Name: c.name, Active: d.Active, Runs: c.runs.Load(), Failures: c.failures.Load()}
		for _, r := range d.Relations {
			counts := c.relations[r.Topic]
			shown.Relations = append(shown.Relations, answer.Relation{
				Name: r.Relation, Marker: r.Marker, Kind: r.GVK.Kind, Group: r.GVK.Group, Events: counts.events.Load(), Wakes: counts.wakes.Load(),
			})
		}
		c.rank(&shown, o.Now)
		o.Controllers = append(o.Controllers, shown)
	}
	return o
}

// rank fills in the primaries that stand out. Events wait meanwhile, so it neither copies nor sorts the others.
func (c *controller) rank(shown *answer.Controller, now time.Time) {
	type rated struct {
		*timeline
		perMinute float64
	}
	busiest := top[rated]{limit: maxBusiest, order: func(a, b rated) int { return cmp.Compare(b.perMinute, a.perMinute) }}
	worst := top[rated]{limit: maxStuck, order: func(a, b rated) int {
		return cmp.Or(slices.Index(stuck, a.runs[0].Outcome)-slices.Index(stuck, b.runs[0].Outcome), a.since.Compare(b.since))
	}}
	longest := top[answer.Running]{limit: maxRunning, order: func(a, b answer.Running) int { return a.Since.Compare(b.Since) }, items: []answer.Running{}}
	describe := func(ranked []rated) []answer.Primary {
		primaries := []answer.Primary{}
		for _, t := range ranked {
			last := t.runs[0]
			primaries = append(primaries, answer.Primary{
				Object: object.KeyString(t.id.key), RunsPerMinute: t.perMinute, Since: t.since, Outcome: last.Outcome, Reason: last.Reason, Message: last.Message,
			})
		}
		return primaries
	}

	c.in.mu.Lock()
	defer c.in.mu.Unlock()
	for id, t := range c.in.timelines.byPrimary {
		if id.controller != c || t.gone {
			continue
		}
		entry := rated{t, t.rateAt(now)}
		if busiest.offer(entry); slices.Contains(stuck, t.runs[0].Outcome) {
			shown.StuckCount++
			worst.offer(entry)
		}
	}
	for key, run := range c.running {
		longest.offer(answer.Running{Object: object.KeyString(key), Since: run.Began})
	}
	shown.Busiest, shown.Stuck, shown.Running, shown.StuckAtLeast = describe(busiest.items), describe(worst.items), longest.items, c.forgotStuck
}

// top keeps the first few of all that it is offered, in order.
type top[T any] struct {
	limit int
	order func(a, b T) int
	items []T
}

func (t *top[T]) offer(item T) {
	if len(t.items) == t.limit && t.order(item, t.items[t.limit-1]) >= 0 {
		return
	}
	i, _ := slices.BinarySearchFunc(t.items, item, t.order)
	t.items = slices.Insert(t.items[:min(len(t.items), t.limit-1)], i, item)
}
