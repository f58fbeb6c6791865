package controller

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	shopv1 "github.com/kindred-gen/kindred/examples/shop/api/v1"
	"github.com/kindred-gen/kindred/internal/controlplane"
	// +kubebuilder:scaffold:imports
)

var (
	// k8sClient is an administrator's, and reads from the API server.
	k8sClient client.Client
	// operatorConfig may do only what the generated role allows.
	operatorConfig *rest.Config
)

func TestControllers(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Controller Suite")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	logf.SetLogger(zap.New(zap.WriteTo(GinkgoWriter), zap.UseDevMode(true)))
	Expect(shopv1.AddToScheme(scheme.Scheme)).To(Succeed())
	// +kubebuilder:scaffold:scheme

	plane, err := controlplane.Start(controlplane.Options{CRDs: []string{"../../config/crd/bases"}})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(plane.Stop)

	k8sClient, err = client.New(plane.Config, client.Options{})
	Expect(err).NotTo(HaveOccurred())
	operatorConfig, err = plane.ServiceAccount(ctx, "../../config/rbac/role.yaml")
	Expect(err).NotTo(HaveOccurred())
})
