package relations

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/kindred-gen/kindred/test/e2e/relations/api/v1"
	choosers "github.com/kindred-gen/kindred/test/e2e/relations/generated/chooser"
)

func (w *world) setupChooser(opts ...choosers.Option) error {
	return choosers.Setup(w.mgr, probe[*choosers.Context, *v1.Chooser]{w, func(ctx *choosers.Context, r reading) {
		many(r, "Tagged", ctx.Tagged)
		many(r, "Selector", ctx.Selector)
		many(r, "Set", ctx.Set)
		many(r, "AnyOf", ctx.AnyOf)
		many(r, "Inverted", ctx.Inverted)
		many(r, "Narrowed", ctx.Narrowed)
		many(r, "Everywhere", ctx.Everywhere)
		many(r, "Global", ctx.Global)
		many(r, "Leased", ctx.Leased)
		many(r, "Fenced", ctx.Fenced)
		many(r, "Zones", ctx.Zones)
		many(r, "Lean", ctx.Lean)
		many(r, "Members", ctx.Members)
	}}, opts...)
}

type selectSpec = v1.ChooserSpec

func tier(operator metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "tier", Operator: operator, Values: values}}}
}

func TestSelects(t *testing.T) {
	w := newWorld(t)
	w.start(w.setupChooser())

	w.in("every operator", func() {
		for name, selector := range map[string]*metav1.LabelSelector{
			"equals": matching("tier=web"), "in": tier("In", "web", "db"), "notin": tier("NotIn", "web"),
			"exists": tier("Exists"), "absent": tier("DoesNotExist"), "empty": {}, "unset": nil, "away/empty": {},
		} {
			w.create(chooser(name, selectSpec{Selector: selector}))
		}
		w.settle()
		w.create(labelled(part("web"), "tier=web"))
		w.woke("Selector", "equals", "in", "exists", "empty")
		w.create(labelled(part("db"), "tier=db"))
		w.woke("Selector", "in", "notin", "exists", "empty")
		w.create(part("bare"))
		w.woke("Selector", "notin", "absent", "empty")
		w.lists("equals", "Selector", "web=1")
		w.lists("in", "Selector", "db=1", "web=1")
		w.lists("notin", "Selector", "bare=1", "db=1")
		w.lists("exists", "Selector", "db=1", "web=1")
		w.lists("absent", "Selector", "bare=1")
		w.lists("empty", "Selector", "bare=1", "db=1", "web=1")
		w.lists("unset", "Selector")
	})

	w.in("objects and selectors move", func() {
		w.create(labelled(part("a"), "tier=web"))
		for _, name := range []string{"web", "db", "queue"} {
			w.create(chooser(name, selectSpec{Selector: matching("tier=" + name)}))
		}
		w.settle()
		w.label(part("a"), "tier", "db")
		w.woke("Selector", "web", "db")
		w.lists("web", "Selector")
		w.set(part("a"), "2")
		w.woke("Selector", "db")
		w.lists("db", "Selector", "a=2")

		w.replace(chooser("db", selectSpec{Selector: matching("tier=db", "zone=east")}))
		w.replace(chooser("queue", selectSpec{Selector: matching("tier=db")}))
		w.woke("Primary", "db", "queue")
		w.lists("db", "Selector")
		w.lists("queue", "Selector", "a=2")
		w.remove(part("a"))
		w.woke("Selector", "queue")
		w.lists("queue", "Selector")
	})

	w.in("a map selects nothing when empty", func() {
		w.create(chooser("p", selectSpec{Set: pairs("tier=web", "zone=east")}), chooser("empty", selectSpec{}))
		w.settle()
		w.create(labelled(part("half"), "tier=web"))
		w.wokeNobody()
		w.create(labelled(part("whole"), "tier=web", "zone=east", "extra=yes"))
		w.woke("Set", "p")
		w.lists("p", "Set", "whole=1")
	})

	w.in("a list selects the union", func() {
		w.create(chooser("p", selectSpec{AnyOf: []metav1.LabelSelector{*matching("tier=web"), *matching("zone=east")}}))
		w.settle()
		w.create(labelled(part("neither"), "tier=db"))
		w.wokeNobody()
		w.create(labelled(part("both"), "tier=web", "zone=east"), labelled(part("second"), "zone=east"))
		w.woke("AnyOf", "p")
		w.lists("p", "AnyOf", "both=1", "second=1")
	})

	w.in("unset=all and empty=none", func() {
		w.create(chooser("unset", selectSpec{}), chooser("empty", selectSpec{Inverted: &metav1.LabelSelector{}}))
		w.settle()
		w.create(secret("a"), secret("away/b"))
		w.woke("Inverted", "unset")
		w.lists("unset", "Inverted", "a=1")
		w.lists("empty", "Inverted")
	})

	w.in("labels= narrows", func() {
		w.create(chooser("red", selectSpec{Narrowed: matching("tier=web"), Cluster: "red"}),
			chooser("blue", selectSpec{Narrowed: matching("tier=web"), Cluster: "blue"}),
			chooser("contrary", selectSpec{Narrowed: matching("cluster=blue"), Cluster: "red"}))
		w.settle()
		w.create(labelled(part("a"), "tier=web", "cluster=red"), labelled(part("b"), "tier=db", "cluster=blue"))
		w.woke("Narrowed", "red")
		w.lists("red", "Narrowed", "a=1")
	})

	w.in("labels= stands alone", func() {
		w.create(chooser("p", selectSpec{}), chooser("q", selectSpec{}))
		w.settle()
		w.create(labelled(part("a"), "chooser=p"))
		w.woke("Tagged", "p")
		w.lists("p", "Tagged", "a=1")
	})

	w.in("namespaces", func() {
		web := matching("tier=web")
		w.create(chooser("local", selectSpec{Selector: web}), chooser("everywhere", selectSpec{Everywhere: web}),
			chooser("global", selectSpec{Global: web}), chooser("leased", selectSpec{Leased: web, Tenant: "away"}),
			chooser("fenced", selectSpec{Fenced: web, Tenant: "away"}))
		w.settle()
		w.create(labelled(part("a"), "tier=web"))
		w.wokeEach("local by Selector", "everywhere by Everywhere")
		w.create(labelled(part("away/a"), "tier=web"))
		w.wokeEach("leased by Leased", "everywhere by Everywhere")
		w.create(labelled(part("system/a"), "tier=web"))
		w.wokeEach("global by Global", "everywhere by Everywhere")
		w.lists("everywhere", "Everywhere", "away/a=1", "a=1", "system/a=1")
		w.lists("leased", "Leased", "away/a=1")
		w.lists("global", "Global", "system/a=1")
		w.refused("fenced", "Fenced.List", "", "Fenced", "away", "crossNamespace")
	})

	w.in("a cluster-scoped kind", func() {
		w.create(chooser("p", selectSpec{Zones: matching("tier=web")}), chooser("away/p", selectSpec{Zones: tier("Exists")}))
		w.settle()
		w.create(labelled(zone("/a"), "tier=web"), zone("/b"))
		w.woke("Zones", "p", "away/p")
		w.lists("p", "Zones", "/a=1")
	})

	w.in("metadataOnly lists whole objects", func() {
		w.create(chooser("p", selectSpec{Lean: matching("tier=web")}), labelled(configMap("a"), "tier=web"), configMap("b"))
		w.settle()
		w.set(configMap("b"), "2")
		w.wokeNobody()
		w.set(configMap("a"), "2")
		w.woke("Lean", "p")
		w.lists("p", "Lean", "a=2")
	})

	w.in("on=none hears of joining and leaving alone", func() {
		w.create(chooser("loyal", selectSpec{Members: tier("Exists")}), chooser("web", selectSpec{Members: matching("tier=web")}),
			chooser("db", selectSpec{Members: matching("tier=db")}), labelled(part("a"), "tier=web"))
		w.settle()
		w.set(part("a"), "2")
		w.wokeNobody()
		w.label(part("a"), "tier", "db")
		w.woke("Members", "web", "db")
		w.lists("db", "Members", "a=2")
	})

	w.in("an invalid selector is its primary's error alone", func() {
		w.create(chooser("bad", selectSpec{Selector: tier("Resembles", "web")}), chooser("good", selectSpec{Selector: matching("tier=web")}))
		w.settle()
		w.create(labelled(part("a"), "tier=web"))
		w.woke("Selector", "good")
		w.lists("good", "Selector", "a=1")
		w.refused("bad", "Selector.List", "", "Selector", "Resembles")

		w.replace(chooser("bad", selectSpec{Selector: tier("In", "web")}))
		w.settle()
		w.set(part("a"), "2")
		w.woke("Selector", "good", "bad")
	})
}
