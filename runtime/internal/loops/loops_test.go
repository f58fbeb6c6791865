package loops

import (
	"fmt"
	"hash/maphash"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

const rounds = 3 * suspicious

var kind = corev1.SchemeGroupVersion.WithKind("ConfigMap")

// world plays ConfigMaps, their watch and one controller.
type world struct {
	t        *testing.T
	detector *Detector
	version  int
	objects  map[string]*corev1.ConfigMap
	// lagging holds events back in held.
	lagging bool
	held    []observe.Event
	// overtake is called once, between a write's event and its response.
	overtake func(cause.Cause)
	log      []string
}

func (w *world) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: w.t.Name(), Name: name}
}

// change gives the field of "object.field" a new value, or deletes "object".
func (w *world) change(what string) cause.Cause {
	w.version++
	name, field, _ := strings.Cut(what, ".")
	c := cause.Cause{Relation: "Config", GVK: kind, Key: w.key(name), Type: cause.Deleted, ResourceVersion: strconv.Itoa(w.version)}
	event, before := observe.Event{Decision: observe.Received, Cause: &c}, w.objects[name]
	if delete(w.objects, name); field != "" {
		after := &corev1.ConfigMap{Data: map[string]string{}}
		if c.Type = cause.Created; before != nil {
			c.Type, event.Before, after = cause.Updated, before, before.DeepCopy()
		}
		after.Data[field], w.objects[name], event.After = c.ResourceVersion, after, after
	}
	if w.held = append(w.held, event); !w.lagging {
		w.deliver(1)
	}
	return c
}

func (w *world) deliver(count int) (last cause.Cause) {
	for _, event := range w.held[:count] {
		w.detector.Event(event)
		last = *event.Cause
	}
	w.held = w.held[count:]
	return last
}

// run makes the changes, and returns their causes.
func (w *world) run(primary string, causes []cause.Cause, changes ...string) (made []cause.Cause) {
	run := observe.Run{GVK: kind, Key: w.key(primary), Causes: causes}
	ctx := w.detector.Begin(w.t.Context(), run)
	for _, what := range changes {
		c := w.change(what)
		write := observe.Write{Verb: observe.Update, GVK: kind, Key: c.Key, Version: c.ResourceVersion}
		if c.Type == cause.Deleted {
			write.Verb, write.Version, write.Deletes = observe.Delete, "", true
		}
		w.detector.Send(ctx, write)
		if overtake := w.overtake; overtake != nil {
			w.overtake = nil
			overtake(c)
		}
		w.detector.Write(ctx, write)
		made = append(made, c)
	}
	w.detector.End(ctx, run)
	return made
}

func (w *world) outside(what string) []cause.Cause { return []cause.Cause{w.change(what)} }

func TestWhatIsALoop(t *testing.T) {
	for name, c := range map[string]struct {
		// round gets the causes that the last one has returned.
		round func(w *world, i int, causes []cause.Cause) []cause.Cause
		// want is in the one line that is logged, or empty for none.
		want string
	}{
		"a stamp on itself": {func(w *world, _ int, causes []cause.Cause) []cause.Cause {
			return w.run("a", causes, "a.stamp")
		}, `"fields"=".data[stamp]"`},
		"two stamps in each run": {func(w *world, _ int, causes []cause.Cause) []cause.Cause {
			return w.run("a", causes, "a.first", "a.second")[1:]
		}, `"fields"=".data[second]"`},
		"a stamp, with other changes now and then": {func(w *world, i int, causes []cause.Cause) []cause.Cause {
			if i%3 == 0 {
				causes = append(causes, w.change("config.x"))
			}
			return w.run("a", causes, "a.stamp")
		}, `"fields"=".data[stamp]"`},
		"a ring of three, and one who only looks on": {func(w *world, _ int, causes []cause.Cause) []cause.Cause {
			w.run("onlooker", causes, "copy.x")
			return w.run("c", w.run("b", w.run("a", causes, "b.x"), "c.x"), "a.x")
		}, `/a" "relation"`},
		"two primaries, of which one often ends before the other has its response": {func(w *world, i int, causes []cause.Cause) (next []cause.Cause) {
			if i%10 > 0 {
				return w.run("b", w.run("a", causes, "b.x"), "a.x")
			}
			w.overtake = func(c cause.Cause) { next = w.run("b", []cause.Cause{c}, "a.x") }
			w.run("a", causes, "b.x")
			return next
		}, `"fields"=".data[x]"`},
		"a hundred primaries that overwrite one object": {func(w *world, _ int, causes []cause.Cause) []cause.Cause {
			for i := range 100 {
				causes = w.run(fmt.Sprint(i), causes, "config.owner")
			}
			return causes
		}, `"fields"=".data[owner]"`},
		"a child that is made and deleted in turn": {func(w *world, _ int, causes []cause.Cause) []cause.Cause {
			return w.run("a", w.run("a", causes, "child.x"), "child")
		}, `/child `},
		"a fight": {func(w *world, _ int, _ []cause.Cause) []cause.Cause {
			return w.run("a", w.outside("child.replicas"), "child.replicas")
		}, `"fields"=".data[replicas]"`},
		"a fight in which its own write is the latest cause": {func(w *world, _ int, causes []cause.Cause) []cause.Cause {
			w.change("child.replicas")
			return w.run("a", causes, "child.replicas")
		}, `"fields"=".data[replicas]"`},

		"drift that is repaired once an hour": {round: func(w *world, _ int, _ []cause.Cause) []cause.Cause {
			time.Sleep(time.Hour)
			return w.run("a", w.outside("child.replicas"), "child.replicas")
		}},
		"deleting children one at a time, and counting them": {round: func(w *world, i int, causes []cause.Cause) []cause.Cause {
			return w.run("a", causes, "a.count", fmt.Sprint("child", i))[1:]
		}},
		"a long line of primaries with a common summary": {round: func(w *world, i int, causes []cause.Cause) []cause.Cause {
			made := w.run(fmt.Sprint("step", i), causes, "summary.x", fmt.Sprint("step", i+1, ".x"))
			w.run("onlooker", made[:1], "copy.x")
			return made[1:]
		}},
		"a user's edits that each come with the last write's event": {round: func(w *world, _ int, causes []cause.Cause) []cause.Cause {
			return w.run("a", append(causes, w.change("config.x")), "child.x")
		}},
		"a user's edits that each hide behind the next write's event": {round: func(w *world, _ int, causes []cause.Cause) []cause.Cause {
			w.change("a.spec")
			return w.run("a", causes, "a.observed")
		}},
		"a user's edits while the watch of a child lags": {round: func(w *world, i int, _ []cause.Cause) []cause.Cause {
			causes := []cause.Cause{{Relation: "Bell", Type: cause.Generic}}
			if w.lagging = true; i == rounds-1 {
				causes = append(causes, *w.held[len(w.held)-4].Cause)
				w.deliver(len(w.held))
			} else if i > 5 {
				causes = append(causes, w.deliver(1))
			}
			return w.run("a", causes, "child.x")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := &world{t: t, objects: map[string]*corev1.ConfigMap{}}
				w.detector = New("app", funcr.New(func(_, line string) { w.log = append(w.log, line) }, funcr.Options{}))
				// Objects that share a slot would put the detection off.
				for w.collides("a", "b", "c", "child", "copy", "config") {
					seed = maphash.MakeSeed()
				}
				clear(recent.writes[:])
				var causes []cause.Cause
				for i := range rounds {
					causes = c.round(w, i, causes)
				}
				if len(w.log) != min(len(c.want), 1) || !strings.Contains(fmt.Sprint(w.log), c.want) {
					t.Errorf("want %q, got the lines %q", c.want, w.log)
				}
			})
		})
	}
}

func (w *world) collides(names ...string) bool {
	slots := map[*suspect]bool{}
	for _, name := range names {
		slots[w.detector.suspect(objectID(kind, w.key(name)))] = true
	}
	return len(slots) < len(names)
}
