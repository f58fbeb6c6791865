package runtime_test

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

func ExampleTrimMetadata() {
	options := cache.Options{DefaultTransform: kindred.TrimMetadata}

	secret := &metav1.PartialObjectMetadata{}
	secret.Annotations = map[string]string{"team": "red", corev1.LastAppliedConfigAnnotation: `{"stringData":{"password":"..."}}`}
	if _, err := options.DefaultTransform(secret); err != nil {
		panic(err)
	}
	fmt.Println(secret.Annotations)
	// Output: map[kindred.dev/trimmed: team:red]
}

// A reconciler gets its run as the generated Context, and a test from the generated NewContext.
func ExampleRun_UntilEnqueued() {
	run := wiring.NewRun(context.Background(), fake.NewFakeClient(), wiring.Controller[*App]{Name: "app", Kind: appKind}, &App{})

	wait, stop := run.UntilEnqueued(run.Primary)
	defer stop()
	kindred.Notify(run, kindred.Cause{
		Relation: kindred.RelationPrimary, GVK: appKind.GVK, Key: client.ObjectKey{Namespace: "shop", Name: "books"}, Type: kindred.Updated,
	})

	<-wait.Done()
	fmt.Println(context.Cause(wait))
	fmt.Println("the run's own context:", run.Err())
	// Output:
	// enqueued again by Primary: App shop/books updated
	// the run's own context: <nil>
}
