package controller

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	shopv1 "github.com/kindred-gen/kindred/examples/shop/api/v1"
	"github.com/kindred-gen/kindred/examples/shop/internal/generated/store"
	"github.com/kindred-gen/kindred/internal/controlplane"
)

// rolledOutStore returns a Store whose next reconcile waits for health, and a fake client with its objects.
func rolledOutStore(t *testing.T) (*shopv1.Store, client.Client) {
	g := NewWithT(t)
	scheme := runtime.NewScheme()
	g.Expect(errors.Join(clientgoscheme.AddToScheme(scheme), shopv1.AddToScheme(scheme))).To(Succeed())
	s := &shopv1.Store{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "corner"},
		Spec:       shopv1.StoreSpec{Catalog: "prices", Replicas: 1},
	}
	catalog := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "prices"}}
	c := fake.NewClientBuilder().WithScheme(scheme).WithObjects(s, catalog).WithStatusSubresource(s).Build()

	_, err := store.RunOnce(t.Context(), c, &StoreReconciler{}, s)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(s.Status.Conditions).To(ContainElement(HaveField("Reason", "DeploymentNotReady")))
	g.Expect(controlplane.FinishRollout(t.Context(), c, client.ObjectKeyFromObject(s))).To(Succeed())
	return s, c
}

var neverHealthy = &StoreReconciler{Probe: func(context.Context, string) error { return errors.New("503") }}

func TestHealthWaitEndsWhenTheStoreIsEnqueued(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		s, c := rolledOutStore(t)
		ctx := store.NewContext(t.Context(), c, s, store.WithCauses(store.Cause{Relation: store.RelationDeployment}))
		time.AfterFunc(time.Minute, func() { store.Notify(ctx, store.Cause{Relation: store.RelationCatalog}) })

		start := time.Now()
		_, err := neverHealthy.Reconcile(ctx, s)

		g.Expect(time.Since(start)).To(Equal(time.Minute))
		enqueued, ok := errors.AsType[*store.EnqueuedError](err)
		g.Expect(ok).To(BeTrue(), "got %v", err)
		g.Expect(enqueued.Cause.Relation).To(Equal(store.RelationCatalog))
		g.Expect(ctx.Err()).NotTo(HaveOccurred())
		g.Expect(ctx.Causes()).To(ConsistOf(HaveField("Relation", store.RelationDeployment)))
		g.Expect(ctx.Pending()).To(ConsistOf(HaveField("Relation", store.RelationCatalog)))
	})
}

func TestStoreThatIsBeingDeletedGetsNoChildren(t *testing.T) {
	g := NewWithT(t)
	s, c := rolledOutStore(t)
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Name}}
	g.Expect(c.Delete(t.Context(), service)).To(Succeed())
	s.DeletionTimestamp = new(metav1.Now())
	ctx := store.NewContext(t.Context(), c, s)

	_, err := neverHealthy.Reconcile(ctx, s)

	g.Expect(err).To(MatchError(ContainSubstring("its owner is being deleted")))
	g.Expect(ctx.Service.List()).To(BeEmpty())
}

func TestHealthWaitTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		s, c := rolledOutStore(t)

		_, err := store.RunOnce(t.Context(), c, neverHealthy, s)

		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(s.Status.Conditions).To(ContainElement(HaveField("Reason", "Unhealthy")))
	})
}

func TestProbeHTTP(t *testing.T) {
	g := NewWithT(t)
	mux := http.NewServeMux()
	mux.HandleFunc("/up", func(http.ResponseWriter, *http.Request) {})
	server := httptest.NewServer(mux)
	defer server.Close()

	g.Expect(ProbeHTTP(t.Context(), server.URL+"/up")).To(Succeed())
	g.Expect(ProbeHTTP(t.Context(), server.URL+"/down")).To(MatchError(ContainSubstring("404")))
}
