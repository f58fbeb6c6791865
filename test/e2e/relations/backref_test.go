package relations

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/kindred-gen/kindred/test/e2e/relations/api/v1"
	hubs "github.com/kindred-gen/kindred/test/e2e/relations/generated/hub"
)

func (w *world) setupHub(opts ...hubs.Option) error {
	return hubs.Setup(w.mgr, probe[*hubs.Context, *v1.Hub]{w, func(ctx *hubs.Context, r reading) {
		many(r, "Children", ctx.Children)
		many(r, "Shared", ctx.Shared)
		many(r, "Members", ctx.Members)
		many(r, "Guests", ctx.Guests)
		many(r, "Servants", ctx.Servants)
		many(r, "Labelled", ctx.Labelled)
		many(r, "Annotated", ctx.Annotated)
		many(r, "Placed", ctx.Placed)
		many(r, "Homed", ctx.Homed)
		many(r, "Zones", ctx.Zones)
	}}, opts...)
}

func TestBackref(t *testing.T) {
	w := newWorld(t)
	w.start(w.setupHub())

	for _, form := range []struct {
		name, relation, id string
		naming             func(id, hub string) client.Object
	}{
		{"path", "Members", "a", func(id, hub string) client.Object { return partWith(id, v1.PartSpec{Hub: hub}) }},
		{"struct", "Servants", "a", func(id, hub string) client.Object { return partWith(id, v1.PartSpec{Serves: &v1.Reference{Name: hub}}) }},
		{"label, metadata only", "Labelled", "a", func(id, hub string) client.Object { return labelled(secret(id), "example.com/hub="+hub) }},
		{"annotation", "Annotated", "a", func(id, hub string) client.Object { return annotated(configMap(id), "example.com/hub="+hub) }},
		{"namespace field", "Guests", "away/a", func(id, hub string) client.Object {
			return partWith(id, v1.PartSpec{Visits: []v1.Reference{{Namespace: "home", Name: hub}}})
		}},
		{"namespace template", "Placed", "away/a", func(id, hub string) client.Object {
			return labelled(partWith(id, v1.PartSpec{Zone: "home"}), "example.com/placed="+hub)
		}},
		{"literal namespace", "Homed", "away/a", func(id, hub string) client.Object { return labelled(part(id), "example.com/homed="+hub) }},
		{"cluster-scoped secondary", "Zones", "/a", func(id, hub string) client.Object {
			return zoneWith(id, v1.ZoneSpec{Hub: &v1.Reference{Namespace: "home", Name: hub}})
		}},
	} {
		w.in(form.name, func() {
			w.create(hub("p"), hub("q"), hub("away/p"), hub("away/q"))
			w.settle()
			w.create(form.naming(form.id, "p"))
			w.woke(form.relation, "p")
			w.lists("p", form.relation, form.id+"=1")

			w.replace(form.naming(form.id, "q"))
			w.woke(form.relation, "p", "q")
			w.lists("p", form.relation)

			w.set(form.naming(form.id, "q"), "2")
			w.woke(form.relation, "q")
			w.lists("q", form.relation, form.id+"=2")

			w.remove(form.naming(form.id, "q"))
			w.woke(form.relation, "q")
			w.lists("q", form.relation)
		})
	}

	w.in("a primary that comes later finds who names it", func() {
		w.create(partWith("b", v1.PartSpec{Hub: "p"}), partWith("a", v1.PartSpec{Hub: "p"}), partWith("away/c", v1.PartSpec{Hub: "p"}))
		w.wokeNobody()
		w.create(hub("p"))
		w.woke("Primary", "p")
		w.lists("p", "Members", "a=1", "b=1")
	})

	w.in("one object names several primaries, and other kinds", func() {
		w.create(hub("p"), hub("away/q"), hub("kind"), hub("group"))
		w.settle()
		w.create(partWith("a", v1.PartSpec{Visits: []v1.Reference{
			{Name: "p", Kind: "Hub", Group: v1.GroupVersion.Group}, {Namespace: "away", Name: "q"},
			{Name: "kind", Kind: "Chooser"}, {Name: "group", Kind: "Hub", Group: "other.example.com"},
		}}))
		w.woke("Guests", "p", "away/q")
		w.lists("away/q", "Guests", "a=1")
	})

	w.in("crossNamespace=false relates nothing from elsewhere", func() {
		w.create(hub("p"), hub("away/p"))
		w.settle()
		w.create(partWith("away/a", v1.PartSpec{Serves: &v1.Reference{Namespace: "home", Name: "p"}}))
		w.wokeNobody()
		w.label(hub("p"), "poked", "yes")
		w.settle()
		w.lists("p", "Servants")
	})
}

func TestOwns(t *testing.T) {
	w := newWorld(t)
	w.start(w.setupHub())

	w.in("only the controller counts", func() {
		p, q := hub("p"), hub("q")
		w.create(p, q, hub("away/p"))
		w.settle()
		w.create(owned(part("a"), ownerReference(p, true), ownerReference(q, false)))
		w.woke("Children", "p")
		w.lists("p", "Children", "a=1")

		w.replace(controlledBy(q, part("a")))
		w.woke("Children", "p", "q")
		w.lists("p", "Children")
		w.lists("q", "Children", "a=1")

		w.replace(part("a"))
		w.woke("Children", "q")
		w.lists("q", "Children")
	})

	w.in("anyOwner", func() {
		p, q := hub("p"), hub("q")
		w.create(p, q, hub("r"))
		w.settle()
		w.create(owned(configMap("a"), ownerReference(p, true), ownerReference(q, false)))
		w.woke("Shared", "p", "q")
		w.lists("q", "Shared", "a=1")
		w.remove(configMap("a"))
		w.woke("Shared", "p", "q")
	})

	w.in("owners match by group and kind, not by version", func() {
		p := hub("p")
		w.create(p)
		w.settle()
		kind, group, version := ownerReference(p, true), ownerReference(p, true), ownerReference(p, true)
		kind.Kind, group.APIVersion, version.APIVersion = "Chooser", "other.example.com/v1", v1.GroupVersion.Group+"/v7"
		w.create(owned(part("kind"), kind), owned(part("group"), group))
		w.wokeNobody()
		w.create(owned(part("version"), version))
		w.woke("Children", "p")
		w.lists("p", "Children", "version=1")
	})

	w.in("the children of an earlier primary of the name are not listed", func() {
		earlier, later := hub("p"), hub("p")
		w.create(earlier)
		w.create(controlledBy(earlier, part("old")))
		w.remove(earlier)
		w.create(later)
		w.create(controlledBy(later, part("new")))
		w.settle()
		w.lists("p", "Children", "new=1")
	})
}
