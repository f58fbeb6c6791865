package core

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"net/http/httptest"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v1 "github.com/kindred-gen/kindred/test/e2e/core/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/core/generated/app"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

// mutateUpdates has a webhook change the namespace's Apps whenever they or their status are updated.
func (r *appRig) mutateUpdates(mutate func(*v1.App)) {
	const probe = "webhook-probe"
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, req admission.Request) admission.Response {
		obj := &v1.App{}
		if req.Name == probe || json.Unmarshal(req.Object.Raw, obj) != nil {
			return admission.Denied(probe)
		}
		if req.Operation == "UPDATE" {
			mutate(obj)
		}
		mutated, err := json.Marshal(obj)
		if err != nil {
			return admission.Denied(err.Error())
		}
		return admission.PatchResponseFromRaw(req.Object.Raw, mutated)
	})})
	r.t.Cleanup(server.Close)
	r.create(&admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: r.namespace},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name: "apps.core.example.com",
			ClientConfig: admissionv1.WebhookClientConfig{
				URL:      &server.URL,
				CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{v1.GroupVersion.Group}, APIVersions: []string{"*"}, Resources: []string{"apps", "apps/status"}},
			}},
			NamespaceSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: r.namespace}},
			SideEffects:             new(admissionv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	})
	harness.Until(r.t, "the API server calls the webhook", func() bool {
		return admin.Create(r.t.Context(), &v1.App{ObjectMeta: r.named(probe)}, client.DryRunAll) != nil
	})
}

// The write that adds the finalizer causes no run, so the first run has to see what a webhook made of it.
func TestWebhookChangesTheSpecWithTheFinalizer(t *testing.T) {
	t.Parallel()
	r := newAppRig(t)
	r.usual = deploy
	r.mutateUpdates(func(obj *v1.App) { obj.Spec.Image = "defaulted" })
	r.setup().start()
	r.create(r.app)
	r.wantRuns(1)

	got := stored(t, r.app)
	want(t, "note", got.Status.Note, "runs defaulted")
	want(t, "generation", got.Generation, 2)
	want(t, "observedGeneration", got.Status.ObservedGeneration, 2)
}

func TestWebhookRetargetsAReferenceWithTheFinalizer(t *testing.T) {
	t.Parallel()
	r := newAppRig(t)
	r.usual = func(ctx *app.Context, obj *v1.App) (reconcile.Result, error) {
		config, err := ctx.Config.Get()
		if err == nil {
			obj.Status.Note = valueOf(config)
		}
		return reconcile.Result{}, err
	}
	r.mutateUpdates(func(obj *v1.App) { obj.Spec.Config = "other" })
	other := withValue(r.configMap("other"), "first")
	r.create(other)
	r.setup().startWithApp()
	want(t, "note", stored(t, r.app).Status.Note, "first")

	r.set(r.config, "unrelated now")
	r.wantRuns(0)
	r.set(other, "second")
	r.wantRuns(1)
	want(t, "note", stored(t, r.app).Status.Note, "second")
}

// The stored status never equals what the run sets, which must not keep it running.
func TestWebhookThatRewritesTheStatusStartsNoLoop(t *testing.T) {
	t.Parallel()
	r := newAppRig(t)
	r.usual = deploy
	r.mutateUpdates(func(obj *v1.App) { obj.Status.Note = "rewritten" })
	r.setup().start()
	r.create(r.app)
	r.wantRuns(1)
	r.create(r.config)
	r.wantRuns(1)
	want(t, "note", stored(t, r.app).Status.Note, "rewritten")
}
