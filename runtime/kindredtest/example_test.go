package kindredtest_test

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kindred-gen/kindred/runtime/kindredtest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The controller here reconciles ConfigMaps that name a Secret in an annotation. With a *testing.T
// at hand, StartFor and Settle replace the goroutine and the calls to WaitUntilSettled.
func Example() {
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	// config is what envtest's Start returns.
	mgr, err := kindredtest.NewManager(config, manager.Options{
		Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{"default": {}}},
	})
	check(err)
	check(setup(mgr, doNothing)) // a generated package's Setup
	go func() { check(mgr.Start(ctx)) }()

	c, err := client.New(config, client.Options{})
	check(err)
	create := func(obj client.Object) {
		obj.SetNamespace("default")
		check(c.Create(ctx, obj))
		check(mgr.WaitUntilSettled(ctx))
		fmt.Println(mgr.TakeRuns())
	}
	check(mgr.WaitUntilSettled(ctx))

	create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "app", Annotations: map[string]string{"secret": "token"}}})
	create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "token"}})
	create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "unrelated"}})

	// Output:
	// config default/app, woken by [Primary: ConfigMap default/app created]
	// config default/app, woken by [Secret: Secret default/token created]
	// no runs
}
