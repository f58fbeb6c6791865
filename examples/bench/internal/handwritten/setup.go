package handwritten

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	dbv1 "github.com/kindred-gen/kindred/examples/database/api/v1"
)

// workers is as many as the marker of examples/database asks for.
const workers = 8

const ownerIndex, classIndex, tlsIndex, licenseIndex = "owner", "class", "tls", "license"

// Filters keeps all but the operator's children out of the manager's cache. Secrets are cached as metadata alone.
func Filters() map[client.Object]cache.ByObject {
	ours := cache.ByObject{Label: labels.SelectorFromSet(labels.Set{managedByLabel: fieldManager})}
	return map[client.Object]cache.ByObject{&appsv1.StatefulSet{}: ours, &corev1.Service{}: ours, &rbacv1.ClusterRoleBinding{}: ours}
}

// Setup adds the controller. Each run fetches the two Secrets that it needs, unless rememberSecrets
// has it do that once for each version.
func Setup(mgr manager.Manager, write Writer, rememberSecrets bool) error {
	r := &reconciler{mgr.GetClient(), mgr.GetEventRecorder("cluster"), &secrets{cached: mgr.GetCache(), live: mgr.GetAPIReader()}, write}
	if rememberSecrets {
		r.secrets.known = map[client.ObjectKey]derived{}
	}
	if err := errors.Join(
		index(mgr, &dbv1.Cluster{}, classIndex, func(c *dbv1.Cluster) string { return c.Spec.Class }),
		index(mgr, &dbv1.Cluster{}, tlsIndex, func(c *dbv1.Cluster) string { return c.Spec.TLS }),
		index(mgr, &dbv1.Class{}, licenseIndex, func(class *dbv1.Class) string { return licenseOf(class).String() }),
		index(mgr, &corev1.Service{}, ownerIndex, func(s *corev1.Service) string {
			if owner := metav1.GetControllerOfNoCopy(s); owner != nil {
				return string(owner.UID)
			}
			return ""
		}),
	); err != nil {
		return err
	}

	// The operator creates its children itself, and every Cluster runs after a start anyway.
	notCreated := predicate.Funcs{CreateFunc: func(event.CreateEvent) bool { return false }}
	notInitial := predicate.Funcs{CreateFunc: func(e event.CreateEvent) bool { return !e.IsInInitialList }}
	notUpdated := predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }}
	newVersion, newSpec := predicate.ResourceVersionChangedPredicate{}, predicate.GenerationChangedPredicate{}
	readiness := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return rolledOut(e.ObjectOld.(*appsv1.StatefulSet)) != rolledOut(e.ObjectNew.(*appsv1.StatefulSet))
	}}
	specOrResync := predicate.Or[client.Object](newSpec, predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return !newVersion.Update(e) }})
	return builder.ControllerManagedBy(mgr).WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		For(&dbv1.Cluster{}, builder.WithPredicates(specOrResync)).
		Owns(&appsv1.StatefulSet{}, builder.WithPredicates(notCreated, predicate.Or[client.Object](newSpec, readiness))).
		Owns(&corev1.Service{}, builder.WithPredicates(notCreated, newVersion)).
		Owns(&corev1.Secret{}, builder.OnlyMetadata, builder.WithPredicates(notCreated, notUpdated)).
		Watches(&rbacv1.ClusterRoleBinding{}, handler.EnqueueRequestsFromMapFunc(markedOwner), builder.WithPredicates(notCreated, newVersion)).
		Watches(&dbv1.Class{}, handler.EnqueueRequestsFromMapFunc(r.usersOfClass), builder.WithPredicates(notInitial, newSpec)).
		Watches(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(r.usersOfSecret), builder.OnlyMetadata, builder.WithPredicates(notInitial, newVersion)).
		Complete(r)
}

func index[T client.Object](mgr manager.Manager, kind T, name string, value func(T) string) error {
	return mgr.GetFieldIndexer().IndexField(context.Background(), kind, name, func(obj client.Object) []string { return []string{value(obj.(T))} })
}

func licenseOf(class *dbv1.Class) client.ObjectKey {
	return client.ObjectKey{Namespace: class.Spec.License.Namespace, Name: class.Spec.License.Name}
}

func markedOwner(_ context.Context, binding client.Object) []reconcile.Request {
	marks := binding.GetAnnotations()
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: marks[ownerNamespace], Name: marks[ownerName]}}}
}

func (r *reconciler) usersOfClass(ctx context.Context, class client.Object) []reconcile.Request {
	return r.clusters(ctx, client.MatchingFields{classIndex: class.GetName()})
}

func (r *reconciler) usersOfSecret(ctx context.Context, secret client.Object) []reconcile.Request {
	found := r.clusters(ctx, client.InNamespace(secret.GetNamespace()), client.MatchingFields{tlsIndex: secret.GetName()})
	var classes dbv1.ClassList
	r.mustList(ctx, &classes, client.MatchingFields{licenseIndex: client.ObjectKeyFromObject(secret).String()})
	for i := range classes.Items {
		found = append(found, r.usersOfClass(ctx, &classes.Items[i])...)
	}
	return found
}

func (r *reconciler) clusters(ctx context.Context, opts ...client.ListOption) []reconcile.Request {
	var list dbv1.ClusterList
	r.mustList(ctx, &list, opts...)
	found := make([]reconcile.Request, len(list.Items))
	for i := range found {
		found[i].NamespacedName = client.ObjectKeyFromObject(&list.Items[i])
	}
	return found
}

// mustList serves map funcs, which must not wait for writes and cannot fail. Neither can a cache, until it stops.
func (r *reconciler) mustList(ctx context.Context, list client.ObjectList, opts ...client.ListOption) {
	if err := r.List(ctx, list, append(opts, noCopy, client.DisableReadYourWritesConsistency)...); ctx.Err() == nil {
		utilruntime.Must(err)
	}
}
