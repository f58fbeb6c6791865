package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const abandonVariable = "CONTROLPLANE_TEST_ABANDON"

func TestMain(m *testing.M) {
	if os.Getenv(abandonVariable) == "" {
		os.Exit(m.Run())
	}
	// This is the process that TestAbandonedPlaneRemovesItself starts.
	plane, err := Start(Options{})
	if err != nil {
		panic(err)
	}
	fmt.Printf("%s\n%s\n%s", plane.Dir, plane.Config.Host, plane.Env.ControlPlane.Etcd.URL)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestServiceAccountHasExactlyItsRolesAcrossARestart(t *testing.T) {
	ctx := t.Context()
	plane, err := Start(Options{})
	must(t, err)
	defer func() { must(t, plane.Stop()) }()

	config, err := plane.ServiceAccount(ctx, "testdata/role.yaml")
	must(t, err)
	kubeconfig, err := plane.Kubeconfig(config)
	must(t, err)
	config, err = clientcmd.BuildConfigFromFlags("", kubeconfig)
	must(t, err)
	core := kubernetes.NewForConfigOrDie(config).CoreV1()

	_, err = core.Secrets("tenant").List(ctx, metav1.ListOptions{})
	must(t, err)
	if _, err := core.Secrets("default").List(ctx, metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("listing Secrets outside the Role's namespace: got %v, want Forbidden", err)
	}
	owner, err := core.ConfigMaps("default").Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "owner"}}, metav1.CreateOptions{})
	must(t, err)
	child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "child", OwnerReferences: []metav1.OwnerReference{
		*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap")),
	}}}
	if _, err := core.ConfigMaps("default").Create(ctx, child, metav1.CreateOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("blocking an owner's deletion without its finalizers permission: got %v, want Forbidden", err)
	}

	must(t, plane.RestartAPIServer())
	list, err := core.ConfigMaps("default").List(ctx, metav1.ListOptions{})
	must(t, err)
	if len(list.Items) != 1 || list.Items[0].UID != owner.UID {
		t.Errorf("after a restart, got %v, want the one ConfigMap", list.Items)
	}
}

func TestAbandonedPlaneRemovesItself(t *testing.T) {
	child := exec.Command(os.Args[0])
	child.Env = append(os.Environ(), abandonVariable+"=1")
	child.Stderr = os.Stderr
	out, err := child.Output()
	must(t, err)
	lines := strings.Split(string(out), "\n")

	for _, address := range lines[1:] {
		server, err := url.Parse(address)
		must(t, err)
		if !net.ParseIP(server.Hostname()).IsLoopback() {
			t.Fatalf("%s is not on loopback", address)
		}
		must(t, eventually(t.Context(), func(context.Context) error {
			conn, refused := net.Dial("tcp", server.Host)
			if refused == nil {
				return errors.Join(fmt.Errorf("%s still answers", address), conn.Close())
			}
			return nil
		}))
	}
	must(t, eventually(t.Context(), func(context.Context) error {
		if _, err := os.Stat(lines[0]); !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("%s is still there", lines[0])
		}
		return nil
	}))
}
