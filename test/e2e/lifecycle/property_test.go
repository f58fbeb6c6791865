package lifecycle

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/test/e2e/harness"
	v1 "github.com/kindred-gen/kindred/test/e2e/lifecycle/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/lifecycle/generated/shape0"
	"github.com/kindred-gen/kindred/test/e2e/lifecycle/generated/shape1"
	"github.com/kindred-gen/kindred/test/e2e/lifecycle/generated/shape2"
	"github.com/kindred-gen/kindred/test/e2e/lifecycle/generated/shape3"
)

var saves = flag.Int("saves", 45, "how many random saves to try for each random status type")

// shape is a random kind with its Go types erased.
type shape struct {
	// show returns a status as the Go type encodes it, and save has a run leave one in its primary.
	show func(testing.TB, any) object
	save func(ctx context.Context, c client.Client, key client.ObjectKey, status object) error
}

func shapeOf[C, R, T, S any, P interface {
	*T
	client.Object
}, O any](runOnce func(context.Context, client.Client, R, P, ...O) (reconcile.Result, error), statusOf func(P) *S) shape {
	return shape{
		show: func(t testing.TB, status any) (shown object) {
			var typed S
			must(t, json.Unmarshal([]byte(text(status)), &typed))
			must(t, utiljson.Unmarshal([]byte(text(&typed)), &shown))
			return shown
		},
		save: func(ctx context.Context, c client.Client, key client.ObjectKey, status object) error {
			obj := P(new(T))
			obj.SetNamespace(key.Namespace)
			obj.SetName(key.Name)
			_, err := runOnce(ctx, c, any(logic[C, P](func(_ C, obj P) error {
				*statusOf(obj) = *new(S)
				return json.Unmarshal([]byte(text(status)), statusOf(obj))
			})).(R), obj)
			return err
		},
	}
}

// The run's changes land, and nothing else changes. Another writer gets in before none, one or two of its patches.
func TestSavingRandomStatuses(t *testing.T) {
	each(t, map[string]shape{
		"Shape0": shapeOf[*shape0.Context](shape0.RunOnce, func(obj *v1.Shape0) *v1.Shape0Status { return &obj.Status }),
		"Shape1": shapeOf[*shape1.Context](shape1.RunOnce, func(obj *v1.Shape1) *v1.Shape1Status { return &obj.Status }),
		"Shape2": shapeOf[*shape2.Context](shape2.RunOnce, func(obj *v1.Shape2) *v1.Shape2Status { return &obj.Status }),
		"Shape3": shapeOf[*shape3.Context](shape3.RunOnce, func(obj *v1.Shape3) *v1.Shape3Status { return &obj.Status }),
	}, func(t *testing.T, s shape) {
		_, kind, _ := strings.Cut(t.Name(), "/")
		wire, namespace := &harness.Transport{}, harness.Namespace(t, admin)
		c, err := client.New(wire.Wrap(plane.Config), client.Options{Scheme: scheme, Mapper: admin.RESTMapper()})
		must(t, err)
		for seed := range *saves {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				tr := &trial{T: t, shape: s, dice: dice{rand.New(rand.NewPCG(uint64(seed), 0))}, schema: statusSchemas[kind], obj: &unstructured.Unstructured{}}
				tr.obj.SetGroupVersionKind(v1.GroupVersion.WithKind(kind))
				tr.obj.SetNamespace(namespace)
				tr.obj.SetName(fmt.Sprint("seed-", seed))
				// An object that is created with no field at all never gets managedFields.
				tr.obj.SetLabels(map[string]string{"managed": "yes"})
				tr.run(c, wire, seed%3)
			})
		}
	})
}

type trial struct {
	*testing.T
	shape
	dice
	schema props
	obj    *unstructured.Unstructured
	// The statuses: what the run was given, what it left, and what was stored just before its last patch.
	base, mine, theirs object
}

func (tr *trial) store(status object) {
	tr.obj.Object["status"] = status
	if err := admin.Status().Update(tr.Context(), tr.obj); err != nil {
		tr.Errorf("the other writer: %v", err)
	}
	tr.theirs, _ = tr.obj.Object["status"].(object)
}

// meant has the leaves as a program with the Go type sees them.
func (tr *trial) meant(status object) leaves {
	return leavesOf(tr.schema, meaning(tr.schema, tr.show(tr, status)))
}

func (tr *trial) mutate(status object) object {
	if status == nil {
		return tr.value(tr.schema).(object)
	}
	return tr.edit(tr.schema, status, pick(tr.dice, 0.1, 0.2, 0.4)).(object)
}

func (tr *trial) run(c client.Client, wire *harness.Transport, rivals int) {
	must(tr, admin.Create(tr.Context(), tr.obj))
	if tr.IntN(6) > 0 {
		tr.store(tr.mutate(nil))
	}
	tr.base = tr.theirs
	tr.mine = tr.show(tr, tr.mutate(tr.base))
	changed := leavesOf(tr.schema, tr.show(tr, tr.base)).changes(leavesOf(tr.schema, tr.mine))

	writes := 0
	wire.Forget()
	defer wire.Overtake(harness.Writes, func() {
		if writes++; writes > rivals {
			return
		}
		next := tr.mutate(tr.theirs)
		// A write to the same value after the run has read it again may as well have come after the save.
		for tries := 0; writes > 1 && related(leavesOf(tr.schema, tr.theirs).changes(leavesOf(tr.schema, next)), changed); tries++ {
			if next = tr.mutate(tr.theirs); tries == 20 {
				return
			}
		}
		tr.store(next)
	})()
	key := client.ObjectKeyFromObject(tr.obj)
	err := tr.save(tr.Context(), c, key, tr.mine)
	final, _ := raw(tr, tr.obj).Object["status"].(object)
	defer func() {
		if tr.Failed() {
			tr.Logf("\nbase   %s\nmine   %s\ntheirs %s\nfinal  %s", text(tr.base), text(tr.mine), text(tr.theirs), text(final))
		}
	}()
	must(tr, err)
	tr.judge(changed, final)
	if writes > max(rivals+1, 2) {
		tr.Errorf("%d patches beside %d other writes", writes, rivals)
	}
	if sent := writes; rivals == 0 {
		must(tr, tr.save(tr.Context(), c, key, tr.mine))
		want(tr, "the number of patches for the same status again", writes-sent, 0)
	}
}

func related(some, others []string) bool {
	return slices.ContainsFunc(some, func(a string) bool {
		return slices.ContainsFunc(others, func(b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) })
	})
}
