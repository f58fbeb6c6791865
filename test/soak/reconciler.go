package main

import (
	"errors"
	"math/rand/v2"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	soakv1 "github.com/kindred-gen/kindred/test/soak/api/v1"
	"github.com/kindred-gen/kindred/test/soak/generated/widget"
)

const (
	valueKey = "value"
	// recordPrefix, with a Widget's UID, names a ConfigMap that has no owner. Only Finalize removes it.
	recordPrefix = "record-"
)

// reconciler copies what it sees into the status. It never asks for another run, which would hide
// a missed one.
type reconciler struct{ runs, failed atomic.Int64 }

func (r *reconciler) count(err error) (reconcile.Result, error) {
	r.runs.Add(1)
	if err != nil {
		r.failed.Add(1)
	}
	return reconcile.Result{}, err
}

func (r *reconciler) Reconcile(ctx *widget.Context, w *soakv1.Widget) (reconcile.Result, error) {
	return r.count(errors.Join(keepRecord(ctx, w), render(ctx, w), deploy(ctx, w), observe(ctx, w), follow(ctx, w)))
}

func (r *reconciler) Finalize(ctx *widget.Context, w *soakv1.Widget) (reconcile.Result, error) {
	return r.count(client.IgnoreNotFound(ctx.Client().Delete(ctx, recordOf(w))))
}

func recordOf(w *soakv1.Widget) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: recordPrefix + string(w.UID)}}
}

func keepRecord(ctx *widget.Context, w *soakv1.Widget) error {
	_, err := controllerutil.CreateOrUpdate(ctx, ctx.Client(), recordOf(w), func() error { return nil })
	return client.IgnoreAlreadyExists(err)
}

// create fails for as long as the child of an earlier Widget of this name awaits collection.
func create(ctx *widget.Context, w *soakv1.Widget, child client.Object) error {
	child.SetNamespace(w.Namespace)
	child.SetName(w.Name)
	if err := controllerutil.SetControllerReference(w, child, ctx.Client().Scheme()); err != nil {
		return err
	}
	return ctx.Client().Create(ctx, child)
}

func render(ctx *widget.Context, w *soakv1.Widget) error {
	children, err := ctx.Rendered.List()
	data := map[string]string{valueKey: w.Spec.Value}
	switch {
	case err != nil:
		return err
	case len(children) == 0:
		return create(ctx, w, &corev1.ConfigMap{Data: data})
	case children[0].Data[valueKey] == w.Spec.Value:
		return nil
	}
	children[0].Data = data
	return ctx.Client().Update(ctx, children[0])
}

func deploy(ctx *widget.Context, w *soakv1.Widget) error {
	if w.Spec.Replicas == nil {
		return nil
	}
	labels := map[string]string{"widget": string(w.UID)}
	deployment, err := ctx.Deployment.Apply(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: w.Name}, Spec: appsv1.DeploymentSpec{
		Replicas: w.Spec.Replicas,
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec()},
	}})
	if err == nil {
		w.Status.Replicas = deployment.Status.Replicas
	}
	return err
}

// podSpec never runs: the control plane has no nodes.
func podSpec() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "none"}}}
}

func observe(ctx *widget.Context, w *soakv1.Widget) error {
	config, configErr := ctx.Config.Get()
	secret, secretErr := ctx.Secret.Get()
	members, membersErr := ctx.Members.List()
	claims, claimsErr := ctx.Claims.List()
	if err := errors.Join(client.IgnoreNotFound(configErr), client.IgnoreNotFound(secretErr), membersErr, claimsErr); err != nil {
		return err
	}

	status := &w.Status
	status.Config, status.Secret, status.Members, status.Claims = "", "", nil, nil
	if config != nil {
		status.Config = config.Data[valueKey]
	}
	if secret != nil {
		status.Secret = string(secret.Data[valueKey])
	}
	for _, pod := range members {
		status.Members = append(status.Members, pod.Name+"="+pod.Annotations[soakv1.ValueAnnotation])
	}
	for _, claim := range claims {
		status.Claims = append(status.Claims, claim.Name+"="+claim.Spec.Value)
	}
	return nil
}

// follow fails now and then after its first hop, so that some runs leave the others unread.
func follow(ctx *widget.Context, w *soakv1.Widget) error {
	w.Status.Trail = nil
	config, err := ctx.FirstHop.Get(client.ObjectKey{Name: standsFor(w, "config", w.Spec.Value)})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	if w.Status.Trail = []string{config.Data[valueKey]}; rand.IntN(100) == 0 {
		return errors.New("a planned failure")
	}
	secret, err := ctx.SecondHop.Get(client.ObjectKey{Name: standsFor(w, "secret", config.Data[valueKey])})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	w.Status.Trail = append(w.Status.Trail, string(secret.Data[valueKey]))
	pods, err := ctx.ThirdHop.List(client.MatchingLabels{"group": standsFor(w, "group", string(secret.Data[valueKey]))})
	for _, pod := range pods {
		w.Status.Trail = append(w.Status.Trail, pod.Name+"="+pod.Annotations[soakv1.ValueAnnotation])
	}
	return err
}
