package lifecycle

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/kindred-gen/kindred/test/e2e/harness"
	v1 "github.com/kindred-gen/kindred/test/e2e/lifecycle/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/lifecycle/generated/site"
)

func class(name string) site.Option {
	return site.WithPredicates(predicate.NewPredicateFuncs(func(obj client.Object) bool { return obj.(*v1.Site).Spec.Class == name }))
}

func (r *rig) calls() string {
	return fmt.Sprintf("%d of Reconcile, %d of Finalize", r.reconciled.Load(), r.finalized.Load())
}

func (r *rig) timesLeft() int { return len(r.log.Lines("Leaving an object", r.site.Name, finalizer)) }

func TestAnotherClassIsLeftAlone(t *testing.T) {
	t.Parallel()
	r := siteRig(t, class("ours"))
	r.site.Spec = v1.SiteSpec{Class: "theirs", Config: "config"}
	// The other instance has the same finalizer.
	r.site.Finalizers = []string{finalizer}
	r.create()
	must(t, admin.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.site.Namespace, Name: "config"}}))
	r.settle()
	r.edit()
	r.delete()
	r.settle()
	want(t, "the calls", r.calls(), "0 of Reconcile, 0 of Finalize")
	want(t, "what was sent", r.requests(), "")
	want(t, "the mentions in the log", r.timesLeft(), 0)
}

func TestHandOver(t *testing.T) {
	type split struct {
		instance func(t *testing.T, namespace, name string) *rig
		move     string
	}
	each(t, map[string]split{
		"between classes": {func(t *testing.T, namespace, name string) *rig {
			return newRig(t, operator, cache.Config{}, namespace).start(class(name))
		}, `{"spec":{"class":"b"}}`},
		"between shards": {func(t *testing.T, namespace, name string) *rig {
			return newRig(t, operator, cache.Config{LabelSelector: labels.SelectorFromSet(labels.Set{"shard": name})}, namespace).start()
		}, `{"metadata":{"labels":{"shard":"b"}}}`},
	}, func(t *testing.T, s split) {
		namespace := harness.Namespace(t, admin)
		a, b := s.instance(t, namespace, "a"), s.instance(t, namespace, "b")
		a.site.Spec.Class, a.site.Labels = "a", map[string]string{"shard": "a"}
		a.withConfig()
		a.create().patch("%s", s.move)
		b.settle()
		a.edit()
		b.settle()
		a.settle()
		want(t, "the finalizers", fmt.Sprint(a.stored().Finalizers), "["+finalizer+"]")

		a.delete()
		b.settle()
		a.settle()
		want(t, "whether it is gone", a.gone(), true)
		want(t, "the first one's calls", a.calls(), "1 of Reconcile, 0 of Finalize")
		want(t, "the second one's calls", b.calls(), "2 of Reconcile, 1 of Finalize")
		want(t, "what the first one has sent since", a.requests(), "")
		want(t, "the mentions in its log", a.timesLeft(), 1)
		want(t, "the mentions in the other's", b.timesLeft(), 0)
	})
}

func TestChangeOfClassThatOnlyAConflictShows(t *testing.T) {
	t.Parallel()
	r := siteRig(t, class("ours"))
	r.site.Spec.Class = "ours"
	adding, send := r.wire.HoldRequest(harness.On("sites", "patch"))
	must(t, admin.Create(t.Context(), r.site))
	harness.Receive(t, "the finalizer", adding)
	release := r.wire.HoldWatches("sites")
	r.patch(`{"spec":{"class":"theirs"}}`)
	send()
	harness.Until(t, "the run is over", r.mgr.Idle)
	release()
	r.settle()
	want(t, "the calls", r.calls(), "0 of Reconcile, 0 of Finalize")
	want(t, "the finalizers", len(r.stored().Finalizers), 0)
	want(t, "what was sent", r.requests(), "patch sites, get sites")

	r.patch(`{"spec":{"class":"ours"}}`)
	r.awaitConditions(isReady)
}

var living = predicate.NewPredicateFuncs(func(obj client.Object) bool { return obj.GetDeletionTimestamp() == nil })

func TestFinalizedPastAPredicate(t *testing.T) {
	each(t, map[string]predicate.Predicate{
		"that rejects updates":               predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }},
		"of labels":                          predicate.LabelChangedPredicate{},
		"that rejects what is being deleted": living,
	}, func(t *testing.T, p predicate.Predicate) {
		r := siteRig(t, site.WithPredicates(p)).create()
		r.delete()
		r.settle()
		want(t, "the calls", r.calls(), "1 of Reconcile, 1 of Finalize")
		want(t, "whether it is gone", r.gone(), true)
	})
}

func TestFinalizedAfterARestartPastAPredicate(t *testing.T) {
	t.Parallel()
	r := newRig(t, operator, cache.Config{}, harness.Namespace(t, admin))
	r.site.Finalizers = []string{finalizer}
	must(t, admin.Create(t.Context(), r.site))
	r.delete()
	r.start(site.WithPredicates(living))
	want(t, "the calls", r.calls(), "0 of Reconcile, 1 of Finalize")
	want(t, "whether it is gone", r.gone(), true)
}
