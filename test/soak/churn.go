package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	soakv1 "github.com/kindred-gen/kindred/test/soak/api/v1"
)

// namespaces hold objects of the same names, so that confusing them shows.
var namespaces = []string{"north", "east", "south", "west"}

const (
	writers = 6
	// One Widget in deploymentEvery has a Deployment, whose every change costs a dozen writes.
	deploymentEvery = 5
	outagePatience  = 2 * time.Minute
)

// churn makes random changes. Each depends on the seed and its own number alone.
type churn struct {
	client client.Client
	seed   uint64
	// size is the number of Widgets, Pods and Claims in a namespace. There are half as many
	// ConfigMaps, Secrets and groups of Pods, so that Widgets share them.
	size        int
	drawn, made atomic.Int64
}

func newChurn(c client.Client, primaries int, seed uint64) *churn {
	return &churn{client: c, seed: seed, size: primaries / len(namespaces)}
}

// draw is the randomness of one change.
type draw struct {
	*rand.Rand
	size      int
	namespace string
	// value is unique, so no write is a no-op.
	value string
}

func (c *churn) draw() draw {
	number := c.drawn.Add(1)
	random := rand.New(rand.NewPCG(c.seed, uint64(number)))
	return draw{random, c.size, namespaces[random.IntN(len(namespaces))], strconv.FormatInt(number, 10)}
}

// nameOf pads the number, so that name=value sorts as names do.
func nameOf(prefix string, i int) string { return fmt.Sprintf("%s-%04d", prefix, i) }

// standsFor returns the shared object that a value leads to.
func standsFor(w *soakv1.Widget, prefix, value string) string {
	number, _ := strconv.Atoi(value) // Every value is a change's number.
	return nameOf(prefix, number%w.Spec.Shared)
}

func (d draw) meta(prefix string, i int) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: d.namespace, Name: nameOf(prefix, i)}
}

func (d draw) shared(prefix string) string { return nameOf(prefix, d.IntN(d.size/2)) }

// A builder returns the i-th object of a kind, with random content.
type builder func(d draw, i int) client.Object

func newWidget(d draw, i int) client.Object {
	groups := []string{d.shared("group"), d.shared("group")}
	w := &soakv1.Widget{ObjectMeta: d.meta("widget", i), Spec: soakv1.WidgetSpec{
		Value: d.value, Shared: d.size / 2, Config: d.shared("config"), Secret: d.shared("secret"),
		Members: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: "group", Operator: metav1.LabelSelectorOpIn, Values: groups[:1+d.IntN(2)]},
		}},
	}}
	if i%deploymentEvery == 0 {
		w.Spec.Replicas = new(1 + d.Int32N(2))
	}
	return w
}

func newConfig(d draw, i int) client.Object {
	return &corev1.ConfigMap{ObjectMeta: d.meta("config", i/2), Data: map[string]string{valueKey: d.value}}
}

func newSecret(d draw, i int) client.Object {
	return &corev1.Secret{ObjectMeta: d.meta("secret", i/2), Data: map[string][]byte{valueKey: []byte(d.value)}}
}

func newPod(d draw, i int) client.Object {
	pod := &corev1.Pod{ObjectMeta: d.meta("pod", i), Spec: podSpec()}
	pod.Labels, pod.Annotations = map[string]string{"group": d.shared("group")}, map[string]string{soakv1.ValueAnnotation: d.value}
	return pod
}

func newClaim(d draw, i int) client.Object {
	return &soakv1.Claim{ObjectMeta: d.meta("claim", i), Spec: soakv1.ClaimSpec{Widget: nameOf("widget", d.IntN(d.size)), Value: d.value}}
}

func ownedConfigMap(d draw, i int) client.Object {
	return &corev1.ConfigMap{ObjectMeta: d.meta("widget", i)}
}

func ownedDeployment(d draw, i int) client.Object {
	return &appsv1.Deployment{ObjectMeta: d.meta("widget", i-i%deploymentEvery)}
}

// An action is a way to change an object.
type action func(ctx context.Context, c client.Client, d draw, obj client.Object) error

// put rewrites the whole object, references included, or creates it.
func put(ctx context.Context, c client.Client, _ draw, obj client.Object) error {
	patch := client.Merge
	if pod, ok := obj.(*corev1.Pod); ok {
		patch = client.MergeFrom(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, Spec: pod.Spec})
	}
	if err := c.Patch(ctx, obj, patch); !apierrors.IsNotFound(err) {
		return err
	}
	return c.Create(ctx, obj)
}

func remove(ctx context.Context, c client.Client, _ draw, obj client.Object) error {
	return c.Delete(ctx, obj)
}

// patch applies a merge patch with the draw's value in it.
func patch(format string) action {
	return func(ctx context.Context, c client.Client, d draw, obj client.Object) error {
		return c.Patch(ctx, obj, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, d.value)))
	}
}

type move struct {
	build builder
	act   action
}

func weighted(weight int, build builder, act action) []move {
	return slices.Repeat([]move{{build, act}}, weight)
}

var moves = slices.Concat(
	weighted(7, newWidget, put),
	weighted(6, newWidget, patch(`{"spec":{"value":%q}}`)),
	weighted(1, newWidget, remove),
	weighted(18, newConfig, put),
	weighted(2, newConfig, remove),
	weighted(14, newSecret, put),
	weighted(2, newSecret, remove),
	weighted(6, newPod, put),
	weighted(6, newPod, patch(`{"metadata":{"annotations":{"`+soakv1.ValueAnnotation+`":%q}}}`)),
	// This one changes only who is related, which on= must not filter.
	weighted(3, newPod, patch(`{"metadata":{"labels":{"group":%q}}}`)),
	weighted(2, newPod, remove),
	weighted(10, newClaim, put),
	weighted(9, newClaim, patch(`{"spec":{"value":%q}}`)),
	weighted(2, newClaim, remove),
	weighted(7, ownedConfigMap, patch(`{"data":{"value":%q}}`)),
	weighted(3, ownedConfigMap, remove),
	weighted(1, ownedDeployment, patch(`{"metadata":{"annotations":{"tampered":%q}},"spec":{"replicas":0}}`)),
	weighted(1, ownedDeployment, remove),
)

// populate creates one of everything. It does not count as changes.
func (c *churn) populate(ctx context.Context) error {
	for _, namespace := range namespaces {
		if err := c.client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	for _, namespace := range namespaces {
		for i := range c.size {
			for _, build := range []builder{newWidget, newConfig, newSecret, newPod, newClaim} {
				d := c.draw()
				d.namespace = namespace
				group.Go(func() error { return client.IgnoreAlreadyExists(c.client.Create(ctx, build(d, i))) })
			}
		}
	}
	return group.Wait()
}

// change returns once the API server has confirmed this many changes.
func (c *churn) change(ctx context.Context, count int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	for range count {
		group.Go(func() error { return c.changeOne(ctx) })
	}
	return group.Wait()
}

func (c *churn) changeOne(ctx context.Context) error {
	for began := time.Now(); ; {
		d := c.draw()
		chosen := moves[d.IntN(len(moves))]
		err := chosen.act(ctx, c.client, d, chosen.build(d, d.IntN(c.size)))
		switch {
		case err == nil:
			c.made.Add(1)
			return nil
		case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), ctx.Err() != nil, time.Since(began) > outagePatience:
			return errors.Join(fmt.Errorf("making change %s: %w", d.value, err), context.Cause(ctx))
		case !apierrors.IsNotFound(err) && !apierrors.IsAlreadyExists(err):
			time.Sleep(100 * time.Millisecond) // The API server is restarting.
		}
	}
}
