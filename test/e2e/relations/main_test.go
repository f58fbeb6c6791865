package relations

import (
	"context"
	"fmt"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/kindred-gen/kindred/internal/controlplane"
	"github.com/kindred-gen/kindred/test/e2e/harness"
	v1 "github.com/kindred-gen/kindred/test/e2e/relations/api/v1"
)

var (
	plane  *controlplane.Plane
	admin  client.Client
	scheme = runtime.NewScheme()
)

type runFunc func() int

func (f runFunc) Run() int { return f() }

func TestMain(m *testing.M) {
	harness.SilenceGlobalLoggers()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(v1.AddToScheme(scheme))
	utilruntime.Must(apiextensionsv1.AddToScheme(scheme))
	os.Exit(controlplane.Run(runFunc(func() int {
		if err := prepare(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		return m.Run()
	}), &plane, controlplane.Options{CRDs: []string{"crd"}}))
}

func prepare() (err error) {
	if err := install(gizmos.crd(), cacti.crd()); err != nil {
		return err
	}
	if admin, err = client.New(plane.Config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	for _, name := range []string{"home", "away", "system"} {
		if err := admin.Create(context.Background(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
			return err
		}
	}
	return nil
}

func install(crds ...*apiextensionsv1.CustomResourceDefinition) error {
	_, err := envtest.InstallCRDs(plane.Config, envtest.CRDInstallOptions{CRDs: crds, MaxTime: harness.Patience})
	return err
}
