package harness

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"net/http/httptest"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// Mutate has a webhook change or refuse the writes of some resources in the rig's namespace. It returns once the
// API server calls it, which it finds by a dry run of the probe.
func Mutate[T any, P interface {
	*T
	client.Object
}](r *Rig, probe P, resources []string, mutate func(obj P, update bool) error) {
	const probeName = "webhook-probe"
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, req admission.Request) admission.Response {
		obj := P(new(T))
		if req.Name == probeName || json.Unmarshal(req.Object.Raw, obj) != nil {
			return admission.Denied(probeName)
		}
		if err := mutate(obj, req.Operation == "UPDATE"); err != nil {
			return admission.Denied(err.Error())
		}
		mutated, err := json.Marshal(obj)
		if err != nil {
			return admission.Denied(err.Error())
		}
		return admission.PatchResponseFromRaw(req.Object.Raw, mutated)
	})})
	r.T.Cleanup(server.Close)
	r.Create(&admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: r.Namespace},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name: "mutate.example.com",
			ClientConfig: admissionv1.WebhookClientConfig{
				URL:      &server.URL,
				CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: resources},
			}},
			NamespaceSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: r.Namespace}},
			SideEffects:             new(admissionv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	})
	probe.SetNamespace(r.Namespace)
	probe.SetName(probeName)
	Until(r.T, "the API server calls the webhook", func() bool {
		return r.Admin.Create(r.T.Context(), probe.DeepCopyObject().(P), client.DryRunAll) != nil
	})
}
