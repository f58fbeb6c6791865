package children

import (
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/yaml"

	kindred "github.com/kindred-gen/kindred/runtime"
	v1 "github.com/kindred-gen/kindred/test/e2e/children/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/children/generated/varied"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

func newVariedRig(t *testing.T, logic func(*varied.Context) error) *rig[*varied.Context] {
	return newRigOf(t, logic, nil, func(r *rig[*varied.Context]) error { return varied.Setup(r.Manager, r) })
}

// manifests applies objects that are written as YAML. At first they have what stands between « and », which has
// the word "dropped" in it, and later they do not.
type manifests struct {
	full bool
	// create takes the place of applying, where it is set.
	create func(client.Object) error
	// live has what each apply has returned, as JSON.
	live     []string
	problems []error
}

func (m *manifests) expand(text string) []byte {
	if m.full {
		return []byte(strings.NewReplacer("«", "", "»", "").Replace(text))
	}
	return regexp.MustCompile(`«[^»]*»`).ReplaceAll([]byte(text), nil)
}

func (m *manifests) wantDropped(t *testing.T) {
	for _, live := range m.live {
		if strings.Contains(live, "dropped") {
			t.Errorf("what was dropped has stayed: %s", live)
		}
	}
}

func applyYAML[T any, P interface {
	*T
	client.Object
}](m *manifests, handle kindred.Owned[P], name, text string) {
	obj := P(new(T))
	m.problems = append(m.problems, yaml.UnmarshalStrict(m.expand("{"+text+"}"), obj))
	obj.SetName(name)
	applyObject(m, handle, obj)
}

func applyObject[T client.Object](m *manifests, handle kindred.Owned[T], obj T) {
	if m.create != nil {
		m.problems = append(m.problems, m.create(obj))
		return
	}
	live, err := handle.Apply(obj)
	text, _ := json.Marshal(live)
	m.live, m.problems = append(m.live, string(text)), append(m.problems, err)
}

func applyEveryKind(ctx *varied.Context, m *manifests, unique string) {
	const (
		container = `{name: main, image: i, ports: [{containerPort: 80}], resources: {limits: {cpu: 500m}}, readinessProbe: {httpGet: {port: 80}},
			env: [{name: EMPTY}, {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}«, {name: dropped}»]}`
		batch   = `{template: {spec: {restartPolicy: Never, containers: [` + container + `]}}}`
		webhook = `sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: none, name: none}},
			rules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [none«, dropped»]}]`
		webhooks = `webhooks: [{name: kept.example.com, ` + webhook + `}«, {name: dropped.example.com, sideEffects: None,
			admissionReviewVersions: [v1], clientConfig: {service: {namespace: none, name: none}}}»]`
	)
	applyYAML[batchv1.Job](m, ctx.Job, "job", `spec: `+batch)
	applyYAML[batchv1.CronJob](m, ctx.CronJob, "cron", `spec: {schedule: "@daily", suspend: false, jobTemplate: {spec: `+batch+`}}`)
	applyYAML[appsv1.DaemonSet](m, ctx.DaemonSet, "daemon", `spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}},
		spec: {containers: [`+container+`], tolerations: [{operator: Exists}«, {key: dropped}»]«, nodeSelector: {dropped: soon}»}}}`)
	applyYAML[networkingv1.Ingress](m, ctx.Ingress, "ingress", `spec: {«tls: [{secretName: dropped}], »rules: [{host: a.example.com,
		http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}`)
	applyYAML[autoscalingv2.HorizontalPodAutoscaler](m, ctx.Autoscaler, "autoscaler", `spec: {scaleTargetRef: {kind: Deployment, name: web, apiVersion: apps/v1},
		maxReplicas: 3, behavior: {scaleDown: {stabilizationWindowSeconds: 0}}«, metrics: [{type: Pods, pods: {metric: {name: dropped},
		target: {type: AverageValue, averageValue: 1000m}}}]»}`)
	applyYAML[policyv1.PodDisruptionBudget](m, ctx.Budget, "budget", `spec: {maxUnavailable: 0, selector: {«matchLabels: {dropped: soon}»}}`)
	applyYAML[networkingv1.NetworkPolicy](m, ctx.NetworkPolicy, "policy", `spec: {podSelector: {«matchLabels: {dropped: soon}»},
		ingress: [{}], egress: [{ports: [{port: 53}], to: [{namespaceSelector: {«matchLabels: {dropped: soon}»}}]}]}`)
	applyYAML[corev1.ServiceAccount](m, ctx.ServiceAccount, "account", `automountServiceAccountToken: false«, imagePullSecrets: [{name: dropped}], secrets: [{name: dropped}]»`)
	applyYAML[rbacv1.Role](m, ctx.Role, "role", `«rules: [{apiGroups: [""], resources: [configmaps], resourceNames: [dropped], verbs: [get]}]»`)
	applyYAML[rbacv1.RoleBinding](m, ctx.RoleBinding, "binding", `roleRef: {kind: Role, name: role}, subjects: [{kind: User, name: kept}«, {kind: Group, name: dropped}»]`)
	applyYAML[corev1.Service](m, ctx.Service, "node-port", `spec: {type: NodePort, ports: [{name: tcp, port: 53}«, {name: dropped, port: 53, protocol: UDP}»]}`)
	applyYAML[corev1.Service](m, ctx.Service, "retyped", `spec: {«type: NodePort, selector: {dropped: soon}, »ports: [{port: 80}]}`)
	applyYAML[corev1.Service](m, ctx.Service, "headless", `spec: {clusterIP: None«, ports: [{name: dropped, port: 80}]»}`)
	applyYAML[admissionv1.ValidatingWebhookConfiguration](m, ctx.Validating, unique, webhooks)
	applyYAML[admissionv1.MutatingWebhookConfiguration](m, ctx.Mutating, unique, webhooks)
	applyYAML[corev1.Secret](m, ctx.Secret, "secret", `immutable: true, stringData: {empty: ""«, dropped: soon»}`)
	applyYAML[corev1.ConfigMap](m, ctx.ConfigMap, "config", `immutable: true, data: {empty: ""}«, binaryData: {dropped: AA==}»`)
	applyObject(m, ctx.Secret, &corev1.Secret{ObjectMeta: named("nil-value"), Data: map[string][]byte{"empty": nil}})
	applyObject(m, ctx.Device, &v1.Device{ObjectMeta: named("zeros"), Spec: v1.DeviceSpec{Headers: []corev1.HTTPHeader{{Name: "Empty"}}}})
	applyYAML[v1.Device](m, ctx.Device, "emptied", `spec: {«mode: dropped, »limits: {«revision: 1»}, extra: {«revision: 1»}, raw: {«dropped: 1»}, values: {a: {«dropped: 1»}}}`)
	applyObject(m, ctx.Device, &v1.Device{ObjectMeta: named("raw"), Spec: v1.DeviceSpec{
		Enabled: true, Count: 1, Interval: metav1.Duration{Duration: time.Minute}, Selector: metav1.LabelSelector{MatchLabels: map[string]string{"a": "b"}},
		Timeout: &metav1.Duration{Duration: 90 * time.Second},
		Raw:     runtime.RawExtension{Raw: m.expand(`{"z": 1.0, "a": {"list": [null, "<"]}«, "dropped": true»}`)},
		Values:  &apiextensionsv1.JSON{Raw: m.expand(`{"z": [1, null], «"dropped": {}, »"big": 9007199254740993, "a": ""}`)},
	}})
}

func TestEveryKindCostsOneWriteAndThenNone(t *testing.T) {
	var r *rig[*varied.Context]
	results := make(chan *manifests, 10)
	apply := func(full bool) func(*varied.Context) error {
		return func(ctx *varied.Context) error {
			m := &manifests{full: full}
			applyEveryKind(ctx, m, r.Namespace)
			results <- m
			return errors.Join(m.problems...)
		}
	}
	wantNoMore := func() {
		t.Helper()
		r.Wire.Forget()
		wantEnd(t, r.start())
		r.wantRequests()
		<-results
	}
	r = newVariedRig(t, apply(true))
	r.launch()
	r.WantRuns(1)
	harness.Want(t, "writes", len(r.Wire.Requests(func(q harness.Request) bool { return harness.Writes(q) && q.Resource != "parents" })), len((<-results).live))
	harness.Want(t, "keys of the Secret with a nil value", len(get[corev1.Secret](r.Rig, "nil-value").Data), 1)
	wantNoMore()

	r.edit(apply(false))
	r.WantRuns(1)
	(<-results).wantDropped(t)
	wantNoMore()

	r.Patch(get[v1.Device](r.Rig, "zeros"), `{"spec":{"enabled":true,"interval":"1s"}}`)
	r.WantRuns(1)
	spec := get[v1.Device](r.Rig, "zeros").Spec
	harness.Want(t, "the required zeros are back", !spec.Enabled && spec.Interval.Duration == 0, true)
	harness.Want(t, "the default", spec.Mode, "auto")
}

func TestEveryKindIsTakenOverFromPlainWrites(t *testing.T) {
	var r *rig[*varied.Context]
	r = newVariedRig(t, func(ctx *varied.Context) error {
		m := &manifests{full: true, create: func(obj client.Object) error {
			if namespaced, err := admin.IsObjectNamespaced(obj); !namespaced {
				return err
			}
			obj.SetNamespace(r.Namespace)
			return errors.Join(controllerutil.SetControllerReference(r.parent, obj, scheme), ctx.Client().Create(ctx, obj))
		}}
		applyEveryKind(ctx, m, r.Namespace)
		return errors.Join(m.problems...)
	})
	wantEnd(t, r.start())
	r.edit(func(ctx *varied.Context) error {
		m := &manifests{}
		applyEveryKind(ctx, m, r.Namespace)
		m.wantDropped(t)
		return errors.Join(m.problems...)
	})
	r.WantRuns(1)
	// The Job, and the immutable Secret and ConfigMap.
	harness.Want(t, "children that were replaced", len(r.Wire.Requests(func(q harness.Request) bool { return q.Verb == "delete" })), 3)
}

// The server then refuses the very apply that made the child, and nothing could be gained by making it again.
func TestAnImmutableFieldThatAdmissionSetsAtCreationIsLeftAlone(t *testing.T) {
	spec := func(image string) corev1.PodSpec {
		return corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main", Image: image}}}
	}
	job := func(image string) *batchv1.Job {
		return &batchv1.Job{ObjectMeta: named("job"), Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: spec(image)}}}
	}
	apply := func(image string) func(*varied.Context) error {
		return func(ctx *varied.Context) error {
			// The API server's own admission adds to this list, which has no key.
			pod := &corev1.Pod{ObjectMeta: named("pod"), Spec: spec("web")}
			pod.Spec.Tolerations = []corev1.Toleration{{Key: "ours", Operator: corev1.TolerationOpExists}}
			return errors.Join(ctx.Job.Sync(job(image)), ctx.Pod.Sync(pod))
		}
	}
	r := newVariedRig(t, apply("web:1"))
	harness.Until(t, "Pods can be made", func() bool { return get[corev1.ServiceAccount](r.Rig, "default") != nil })
	harness.Mutate(r.Rig, job("web"), []string{"jobs"}, func(j *batchv1.Job, update bool) error {
		if main := &j.Spec.Template.Spec.Containers[0]; !update {
			main.Image = "mirror/" + main.Image
		}
		return nil
	})
	wantEnd(t, r.start())
	first := get[batchv1.Job](r.Rig, "job")
	wantEnd(t, r.start())
	harness.Want(t, "the Job after a restart", get[batchv1.Job](r.Rig, "job").UID, first.UID)

	// Of the two dry runs, the second shows what admission does.
	var dryRuns atomic.Int32
	setup := r.setup
	r.setup = func(r *rig[*varied.Context]) error {
		r.Wire.Refuse(func(req harness.Request) bool { return harness.On("jobs", "create")(req) && dryRuns.Add(1) == 2 }, http.StatusInternalServerError)
		return setup(r)
	}
	harness.Want(t, "a run has failed", r.start().Err() != nil, true)
	harness.Want(t, "the Job after a failed dry run", get[batchv1.Job](r.Rig, "job").UID, first.UID)
	r.Wire.Forget()
	r.edit(nil)
	r.WantRuns(1)
	r.wantRequests()

	r.edit(apply("web:2"))
	r.wantEnd()
	harness.Want(t, "the image", get[batchv1.Job](r.Rig, "job").Spec.Template.Spec.Containers[0].Image, "mirror/web:2")
}

func TestAnImmutableSecretIsReplacedForANewValue(t *testing.T) {
	apply := func(value string) func(*varied.Context) error {
		return func(ctx *varied.Context) error {
			s := secret(value)
			s.Immutable = new(true)
			return ctx.Secret.Sync(s)
		}
	}
	r := newVariedRig(t, apply("first"))
	r.start()
	r.edit(apply("second"))
	r.WantRuns(1)
	harness.Want(t, "the value", string(get[corev1.Secret](r.Rig, "s").Data["key"]), "second")
}
