package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record/util"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// An Event that gets no answer is sent again as client-go's recorder would. Its name keeps it from being stored twice.
const (
	eventRetry    = 10 * time.Second
	eventPatience = 2 * time.Minute
)

// Recorder writes a controller's Events. client-go's keeps each for six minutes to count its repeats, which is a sixth
// of a busy operator's memory. These never repeat, since each is for another version of its object.
type Recorder struct {
	// Client is for events.k8s.io/v1.
	Client     rest.Interface
	Controller string
	Workers    int

	instance string
	queue    workqueue.TypedDelayingInterface[*eventsv1.Event]
}

// Start comes before the first run. The workers end with ctx.
func (r *Recorder) Start(ctx context.Context, log logr.Logger, run func(func())) {
	host, _ := os.Hostname() // It only tells replicas apart.
	r.instance, r.queue = r.Controller+"-"+host, workqueue.NewTypedDelayingQueue[*eventsv1.Event]()
	run(func() {
		<-ctx.Done()
		r.queue.ShutDown()
	})
	for range r.Workers {
		run(func() {
			for event, stopped := r.queue.Get(); !stopped; event, stopped = r.queue.Get() {
				if err := r.send(ctx, event); err != nil && ctx.Err() == nil {
					log.Error(err, "Dropping an Event", "namespace", event.Regarding.Namespace, "name", event.Regarding.Name, "reason", event.Reason)
				}
				r.queue.Done(event)
			}
		})
	}
}

func (r *Recorder) record(obj client.Object, gvk schema.GroupVersionKind, kind, reason, note string) {
	now := time.Now()
	r.queue.Add(&eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault), Name: util.GenerateEventName(obj.GetName(), now.UnixNano())},
		Regarding: corev1.ObjectReference{
			APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind,
			Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID(), ResourceVersion: obj.GetResourceVersion(),
		},
		EventTime: metav1.NewMicroTime(now), ReportingController: r.Controller, ReportingInstance: r.instance,
		Type: kind, Reason: reason, Action: "Reconcile", Note: note,
	})
}

// send returns the error for which the Event is given up.
func (r *Recorder) send(ctx context.Context, event *eventsv1.Event) error {
	ctx, cancel := context.WithDeadline(ctx, event.EventTime.Add(eventPatience))
	defer cancel()
	err := r.Client.Post().UseProtobufAsDefault().Namespace(event.Namespace).Resource("events").Body(event).Do(ctx).Error()
	if _, answered := errors.AsType[*apierrors.StatusError](err); err == nil || answered || ctx.Err() != nil {
		return client.IgnoreAlreadyExists(err)
	}
	r.queue.AddAfter(event, wait.Jitter(eventRetry, 0.25))
	return nil
}
