package runtime

import (
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// A wake-up can go in between upstream's handing out a timer's entry and the arming of its run.
func TestLeftoverEntryDoesNotCutTheNextTimerShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, request := &engine{primary: &watch{}}, reconcile.Request{NamespacedName: client.ObjectKey{Name: "x"}}
		e.scheduler.epoch = time.Now()
		q := e.newQueue("", workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
		defer q.ShutDown()
		e.activation.Do(e.activate)

		q.AddAfter(request, time.Second)
		e.scheduler.upstream.Get()
		q.Add(request)
		e.scheduler.arm(e.newRun(request.NamespacedName), 0)
		q.AddAfter(request, time.Hour)
		q.Done(request)

		began := time.Now()
		if q.Get(); time.Since(began) != time.Hour {
			t.Errorf("the next run came after %v, want an hour", time.Since(began))
		}
	})
}
