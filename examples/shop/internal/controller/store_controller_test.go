package controller

import (
	"context"
	"errors"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	shopv1 "github.com/kindred-gen/kindred/examples/shop/api/v1"
	"github.com/kindred-gen/kindred/examples/shop/internal/generated/store"
	"github.com/kindred-gen/kindred/internal/controlplane"
	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/kindredtest"
)

var _ = Describe("A Store", func() {
	var (
		mgr         *kindredtest.Manager
		named       func(string) metav1.ObjectMeta
		s           *shopv1.Store
		key         client.ObjectKey
		catalog     *corev1.ConfigMap
		credentials *corev1.Secret
		sick        atomic.Bool
		// waiting gets a value when a probe has failed.
		waiting chan struct{}
	)

	probe := func(context.Context, string) error {
		if !sick.Load() {
			return nil
		}
		select {
		case waiting <- struct{}{}:
		default:
		}
		return errors.New("503")
	}
	// settle returns the runs since the last call.
	settle := func() kindredtest.Runs {
		GinkgoHelper()
		mgr.Settle(GinkgoT())
		runs := mgr.TakeRuns()
		Expect(runs.Err()).NotTo(HaveOccurred())
		return runs
	}
	expectOneRun := func(relation string) {
		GinkgoHelper()
		runs := settle()
		Expect(runs).To(HaveLen(1))
		Expect(runs.Relations()).To(ConsistOf(relation))
	}
	readyReason := func(ctx context.Context) string {
		GinkgoHelper()
		Expect(k8sClient.Get(ctx, key, s)).To(Succeed())
		return meta.FindStatusCondition(s.Status.Conditions, "Ready").Reason
	}
	deployment := func(ctx context.Context) *appsv1.Deployment {
		GinkgoHelper()
		d := &appsv1.Deployment{}
		Expect(k8sClient.Get(ctx, key, d)).To(Succeed())
		return d
	}

	BeforeEach(func(ctx SpecContext) {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "shop-"}}
		Expect(k8sClient.Create(ctx, namespace)).To(Succeed())
		named = func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace.Name, Name: name} }
		catalog = &corev1.ConfigMap{ObjectMeta: named("prices"), Data: map[string]string{"tea": "3"}}
		credentials = &corev1.Secret{ObjectMeta: named("payments"), StringData: map[string]string{"token": "one"}}
		Expect(k8sClient.Create(ctx, catalog)).To(Succeed())
		Expect(k8sClient.Create(ctx, credentials)).To(Succeed())
		sick.Store(false)
		waiting = make(chan struct{}, 1)

		var err error
		mgr, err = kindredtest.NewManager(operatorConfig, ctrl.Options{Cache: cache.Options{
			DefaultTransform:  kindred.TrimMetadata,
			DefaultNamespaces: map[string]cache.Config{namespace.Name: {}},
		}})
		Expect(err).NotTo(HaveOccurred())
		Expect((&StoreReconciler{Probe: probe}).SetupWithManager(mgr)).To(Succeed())
		mgr.StartFor(GinkgoT())
		Expect(settle()).To(BeEmpty())

		s = &shopv1.Store{ObjectMeta: named("corner"), Spec: shopv1.StoreSpec{
			Catalog: catalog.Name, Credentials: &corev1.LocalObjectReference{Name: credentials.Name},
		}}
		key = client.ObjectKeyFromObject(s)
		Expect(k8sClient.Create(ctx, s)).To(Succeed())
		expectOneRun(store.RelationPrimary)
	})

	It("becomes ready when its Pods are up", func(ctx SpecContext) {
		Expect(readyReason(ctx)).To(Equal("DeploymentNotReady"))

		Expect(controlplane.FinishRollout(ctx, k8sClient, key)).To(Succeed())
		expectOneRun(store.RelationDeployment)
		Expect(readyReason(ctx)).To(Equal("Succeeded"))
		Expect(s.Status.ObservedGeneration).To(Equal(s.Generation))
		Expect(deployment(ctx).Generation).To(BeEquivalentTo(1))
	})

	It("rolls when its catalog or its credentials change", func(ctx SpecContext) {
		catalog.Data["tea"] = "4"
		Expect(k8sClient.Update(ctx, catalog)).To(Succeed())
		expectOneRun(store.RelationCatalog)
		Expect(deployment(ctx).Generation).To(BeEquivalentTo(2))

		credentials.Data["token"] = []byte("two")
		Expect(k8sClient.Update(ctx, credentials)).To(Succeed())
		expectOneRun(store.RelationCredentials)
		Expect(deployment(ctx).Generation).To(BeEquivalentTo(3))
	})

	It("sleeps through changes to objects that it does not name", func(ctx SpecContext) {
		Expect(k8sClient.Create(ctx, &corev1.Secret{ObjectMeta: named(catalog.Name)})).To(Succeed())
		Expect(k8sClient.Create(ctx, &corev1.ConfigMap{ObjectMeta: named(credentials.Name)})).To(Succeed())
		Expect(settle()).To(BeEmpty())
	})

	It("reports a missing catalog and notices when it appears", func(ctx SpecContext) {
		Expect(k8sClient.Delete(ctx, catalog)).To(Succeed())
		expectOneRun(store.RelationCatalog)
		Expect(readyReason(ctx)).To(Equal("CatalogNotFound"))

		Expect(k8sClient.Create(ctx, &corev1.ConfigMap{ObjectMeta: named(catalog.Name)})).To(Succeed())
		expectOneRun(store.RelationCatalog)
		Expect(readyReason(ctx)).To(Equal("DeploymentNotReady"))
	})

	It("is left alone while it is suspended", func(ctx SpecContext) {
		suspend := func(value bool) {
			Expect(k8sClient.Get(ctx, key, s)).To(Succeed())
			s.Spec.Suspend, s.Spec.Replicas = value, 3
			Expect(k8sClient.Update(ctx, s)).To(Succeed())
		}
		suspend(true)
		Expect(settle()).To(BeEmpty())
		Expect(deployment(ctx).Spec.Replicas).To(HaveValue(BeEquivalentTo(1)))

		suspend(false)
		expectOneRun(store.RelationPrimary)
		Expect(deployment(ctx).Spec.Replicas).To(HaveValue(BeEquivalentTo(3)))
	})

	It("gets a deleted Service back", func(ctx SpecContext) {
		Expect(k8sClient.Delete(ctx, &corev1.Service{ObjectMeta: named(s.Name)})).To(Succeed())
		expectOneRun(store.RelationService)
		Expect(k8sClient.Get(ctx, key, &corev1.Service{})).To(Succeed())
	})

	It("stops waiting for health when the catalog changes", func(ctx SpecContext) {
		sick.Store(true)
		Expect(controlplane.FinishRollout(ctx, k8sClient, key)).To(Succeed())
		Eventually(waiting).WithTimeout(mgr.Timeout).Should(Receive())

		catalog.Data["tea"] = "4"
		Expect(k8sClient.Update(ctx, catalog)).To(Succeed())
		runs := settle()
		Expect(runs).To(HaveLen(2))
		Expect(runs[0].Superseded).To(BeTrue())
		Expect(runs[1:].Relations()).To(ConsistOf(store.RelationCatalog))
		Expect(readyReason(ctx)).To(Equal("DeploymentNotReady"))
	})
})
