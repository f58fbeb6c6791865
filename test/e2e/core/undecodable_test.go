package core

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
	v1 "github.com/kindred-gen/kindred/test/e2e/core/api/v1"
)

// timedFeed is a Go type for Feeds that holds less than their CRD allows.
type timedFeed struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Token metav1.Duration `json:"token"`
	} `json:"spec"`
}

func (f *timedFeed) DeepCopyObject() runtime.Object {
	clone := *f
	f.DeepCopyInto(&clone.ObjectMeta)
	return &clone
}

type timedFeedList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []timedFeed `json:"items"`
}

func (l *timedFeedList) DeepCopyObject() runtime.Object {
	clone := &timedFeedList{TypeMeta: l.TypeMeta, ListMeta: l.ListMeta}
	for i := range l.Items {
		clone.Items = append(clone.Items, *l.Items[i].DeepCopyObject().(*timedFeed))
	}
	return clone
}

func TestUndecodableObjectIsNamed(t *testing.T) {
	cases(t, map[string]bool{"at the start": true, "later on": false}, func(t *testing.T, atStart bool) {
		kind := wiring.TypedKind[timedFeed](v1.GroupVersion.Group, v1.GroupVersion.Version, "Feed", "feeds", wiring.Namespaced)
		r := newRig(t, func(_ *rest.Config, options *manager.Options) {
			options.Scheme = runtime.NewScheme()
			options.Scheme.AddKnownTypeWithName(kind.GVK, &timedFeed{})
			options.Scheme.AddKnownTypeWithName(v1.GroupVersion.WithKind("FeedList"), &timedFeedList{})
			metav1.AddToGroupVersion(options.Scheme, v1.GroupVersion)
		})
		must(t, wiring.Setup(r.mgr, wiring.Controller[*timedFeed]{Name: "timed", Kind: kind}, idle[*kindred.Run, *timedFeed]{}.Reconcile, nil))
		sound, misspelt := r.feed("sound", "24h"), r.feed("misspelt", "1 day")
		if r.create(sound); atStart {
			r.create(misspelt)
			r.mgr.StartFor(t)
		} else {
			r.start()
			r.create(misspelt)
		}

		r.awaitError("Feed "+r.namespace+"/misspelt", "does not fit its Go type")
		want(t, "talk of permissions", len(r.log.Errors("get, list and watch")), 0)

		r.patch(misspelt, `{"spec":{"token":"24h"}}`)
		r.awaitRun(misspelt, kindred.RelationPrimary)
	})
}
