package children

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/internal/controlplane"
	"github.com/kindred-gen/kindred/runtime/kindredtest"
	v1 "github.com/kindred-gen/kindred/test/e2e/children/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/children/generated/lean"
	"github.com/kindred-gen/kindred/test/e2e/children/generated/parent"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

var (
	plane  *controlplane.Plane
	scheme = runtime.NewScheme()
	admin  client.Client
	// operator has exactly the generated role, and every manager here runs as it.
	operator *rest.Config
	must     = harness.Must
)

type suite struct{ *testing.M }

func (s suite) Run() (code int) {
	var err error
	admin, err = client.New(plane.Config, client.Options{Scheme: scheme})
	utilruntime.Must(err)
	operator, err = plane.ServiceAccount(context.Background(), "config/operator/role.yaml")
	utilruntime.Must(err)
	return s.M.Run()
}

func TestMain(m *testing.M) {
	harness.SilenceGlobalLoggers()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	v1.AddToScheme(scheme)
	os.Exit(controlplane.Run(suite{m}, &plane, controlplane.Options{CRDs: []string{"config/crd", "testdata/gizmos.yaml"}, ControllerManager: true}))
}

// rig runs one controller with the logic that a test gives it, for the Parent "p".
type rig[C any] struct {
	*harness.Rig
	parent *v1.Parent
	tweaks []harness.Tweak
	setup  func(*rig[C]) error
	stop   func()

	mu    sync.Mutex
	logic func(C) error
}

func newRig(t *testing.T, logic func(*parent.Context) error, tweaks ...harness.Tweak) *rig[*parent.Context] {
	return newRigOf(t, logic, tweaks, func(r *rig[*parent.Context]) error { return parent.Setup(r.Manager, r) })
}

func newLeanRig(t *testing.T, logic func(*lean.Context) error) *rig[*lean.Context] {
	return newRigOf(t, logic, nil, func(r *rig[*lean.Context]) error { return lean.Setup(r.Manager, r) })
}

func newRigOf[C any](t *testing.T, logic func(C) error, tweaks []harness.Tweak, setup func(*rig[C]) error) *rig[C] {
	t.Parallel()
	r := &rig[C]{Rig: &harness.Rig{T: t, Admin: admin, Namespace: harness.Namespace(t, admin)}, tweaks: tweaks, setup: setup, logic: logic}
	r.parent = &v1.Parent{ObjectMeta: r.Named("p")}
	r.Create(r.parent)
	return r
}

func (r *rig[C]) Reconcile(ctx C, _ *v1.Parent) (reconcile.Result, error) {
	r.mu.Lock()
	logic := r.logic
	r.mu.Unlock()
	return reconcile.Result{}, logic(ctx)
}

func (r *rig[C]) Finalize(C, *v1.Parent) (reconcile.Result, error) { return reconcile.Result{}, nil }

// launch starts a new process in place of the last.
func (r *rig[C]) launch() {
	if r.stop != nil {
		r.stop()
	}
	r.Rig = harness.NewRig(r.T, admin, operator, r.Namespace, r.tweaks...)
	must(r.T, r.setup(r))
	r.stop = r.Manager.StartFor(r.T)
}

func (r *rig[C]) start() kindredtest.Runs {
	r.T.Helper()
	r.launch()
	return r.Settle()
}

// edit changes the Parent, and with it what its runs do. nil keeps the logic.
func (r *rig[C]) edit(logic func(C) error) {
	r.T.Helper()
	if r.mu.Lock(); logic != nil {
		r.logic = logic
	}
	r.mu.Unlock()
	r.Patch(r.parent, fmt.Sprintf(`{"spec":{"revision":%d}}`, r.parent.Spec.Revision+1))
}

// wantRequests checks the requests for single children since its last call, in any order.
func (r *rig[C]) wantRequests(wanted ...string) {
	r.T.Helper()
	var got []string
	for _, request := range r.Wire.Requests(func(q harness.Request) bool { return q.Verb != "list" && q.Verb != "watch" && q.Resource != "parents" }) {
		got = append(got, request.Verb+" "+request.Resource)
	}
	r.Wire.Forget()
	slices.Sort(got)
	slices.Sort(wanted)
	harness.Want(r.T, "requests", strings.Join(got, ", "), strings.Join(wanted, ", "))
}

// wantEnd settles, and wants the last run's outcome or error to have the parts, or with none to be nil.
func (r *rig[C]) wantEnd(parts ...string) {
	r.T.Helper()
	wantEnd(r.T, r.Settle(), parts...)
}

func wantEnd(t *testing.T, runs kindredtest.Runs, parts ...string) {
	t.Helper()
	if len(runs) == 0 {
		t.Fatal("there was no run")
	}
	last := runs[len(runs)-1]
	text := fmt.Sprint(last.Err, last.Outcome)
	if len(parts) == 0 && (last.Err != nil || last.Outcome != nil) || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
		t.Fatalf("the last run ended with %s, want %q", text, parts)
	}
}

// wantFailure waits for a run that fails. Its retries keep the manager from settling for seconds.
func (r *rig[C]) wantFailure(parts ...string) {
	r.T.Helper()
	harness.Until(r.T, "a run fails", func() bool { return r.Manager.Runs().Err() != nil })
	wantEnd(r.T, r.Manager.TakeRuns(), parts...)
}

// get returns the object of that name in the rig's namespace as the API server has it, or nil.
func get[T any, P interface {
	*T
	client.Object
}](r *harness.Rig, name string) P {
	r.T.Helper()
	obj := P(new(T))
	err := admin.Get(r.T.Context(), client.ObjectKey{Namespace: r.Namespace, Name: name}, obj)
	if apierrors.IsNotFound(err) {
		return nil
	}
	must(r.T, err)
	return obj
}

func errOf[T any](_ T, err error) error { return err }

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func configMap(name, value string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: named(name), Data: map[string]string{"key": value}}
}

func service(ports ...int32) *corev1.Service {
	s := &corev1.Service{ObjectMeta: named("web"), Spec: corev1.ServiceSpec{Selector: map[string]string{"app": "web"}}}
	for i, port := range ports {
		s.Spec.Ports = append(s.Spec.Ports, corev1.ServicePort{Name: fmt.Sprint("port", i), Port: port})
	}
	return s
}

func template(app string, env ...string) corev1.PodTemplateSpec {
	container := corev1.Container{Name: "main", Image: "web:1", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("1000m"), corev1.ResourceMemory: resource.MustParse("0.5Gi"),
	}}, VolumeMounts: []corev1.VolumeMount{{Name: "scratch", MountPath: "/scratch"}}}
	for _, name := range env {
		container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: "set"})
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": app}},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{container},
			Volumes:    []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
		},
	}
}

func deployment(env ...string) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: named("web"), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}, Template: template("web", env...),
	}}
}

func claim() *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: named("data"), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1024Mi")}},
	}}
}

func statefulSet(app string) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{ObjectMeta: named("db"), Spec: appsv1.StatefulSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}, Template: template(app),
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{*claim()},
	}}
}
