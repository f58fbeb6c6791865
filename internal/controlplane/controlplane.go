// Package controlplane starts a real Kubernetes control plane on loopback, for this repository's
// tests, demo, soak and benchmark.
package controlplane

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// patience bounds every wait. It is generous because tests share small machines.
const patience = 2 * time.Minute

// Options says what a control plane needs beyond etcd and the API server.
type Options struct {
	// CRDs lists files, and folders of files, with CustomResourceDefinitions to install.
	CRDs []string
	// ControllerManager also runs kube-controller-manager, which creates the Pods of Deployments,
	// collects garbage and empties deleted namespaces. setup-envtest does not provide it.
	ControllerManager bool
	// APIServerFlags adds or replaces flags of kube-apiserver, named without their dashes.
	APIServerFlags map[string]string
}

// Plane is a running control plane.
type Plane struct {
	// Config is an administrator's.
	Config *rest.Config
	// Env gives access to the rest, such as etcd's URL and further users.
	Env *envtest.Environment
	// Dir holds the plane's data and each program's log, <program>.log. Stop removes it.
	Dir string

	assets            string
	controllerManager *exec.Cmd
}

func hackScript(name string) string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(thisFile), "..", "..", "hack", name)
}

// Assets returns the folder with the control plane's programs, and fetches them on first use.
func Assets() (string, error) {
	script := exec.Command(hackScript("assets.sh"))
	var stderr bytes.Buffer
	script.Stderr = &stderr
	folder, err := script.Output()
	if err != nil {
		return "", fmt.Errorf("finding the control plane: %w\n%s", err, &stderr)
	}
	return strings.TrimSpace(string(folder)), nil
}

// Start starts a control plane that enforces RBAC and the permissions behind owner references.
// If this process dies without calling Stop, the plane removes itself.
func Start(opts Options) (*Plane, error) {
	assets, err := Assets()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "kindred-controlplane-")
	if err != nil {
		return nil, err
	}
	p := &Plane{Dir: dir, assets: assets, Env: &envtest.Environment{
		// USE_EXISTING_CLUSTER must never point these destructive tests at a real cluster.
		UseExistingCluster:       new(false),
		CRDDirectoryPaths:        opts.CRDs,
		ErrorIfCRDPathMissing:    true,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: patience},
		ControlPlaneStartTimeout: patience,
		ControlPlaneStopTimeout:  patience,
	}}
	p.Env.ControlPlane.KubectlPath = filepath.Join(assets, "kubectl")
	if err := p.start(opts); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the control plane: %w%s", err, p.lastLogLines()), p.Stop())
	}
	return p, nil
}

func (p *Plane) start(opts Options) (err error) {
	etcd := &envtest.Etcd{DataDir: filepath.Join(p.Dir, "data")}
	if etcd.Path, err = p.tether("etcd"); err != nil {
		return err
	}
	p.Env.ControlPlane.Etcd = etcd

	server := p.Env.ControlPlane.GetAPIServer()
	if server.Path, err = p.tether("kube-apiserver"); err != nil {
		return err
	}
	// With a folder of our own, certificates and tokens outlive a restart.
	server.CertDir = p.Dir
	// envtest binds to loopback but would advertise the machine's own address.
	flags := server.Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement").
		// Without this, open watches hold up a stop for a minute.
		Set("shutdown-send-retry-after", "true")
	for name, value := range opts.APIServerFlags {
		flags.Set(name, value)
	}

	if p.Config, err = p.Env.Start(); err != nil || !opts.ControllerManager {
		return err
	}
	return p.startControllerManager()
}

// RestartAPIServer stops the API server and starts it again with the same address, data and
// credentials. The controller manager restarts with it, as one that loses its lease does: across the
// gap its own controllers can miss events, and leave Pods unscaled and garbage uncollected.
func (p *Plane) RestartAPIServer() error {
	managed := p.controllerManager != nil
	p.stopControllerManager()
	server := p.Env.ControlPlane.GetAPIServer()
	if err := server.Stop(); err != nil {
		return err
	}
	if err := server.Start(); err != nil || !managed {
		return err
	}
	return p.startControllerManager()
}

// Stop ends every process of the plane and removes its files.
func (p *Plane) Stop() error {
	p.stopControllerManager()
	return errors.Join(p.Env.Stop(), os.RemoveAll(p.Dir))
}

// Run is the body of a TestMain. It starts a plane, stores it in *plane, runs the tests, stops the
// plane and returns the exit code.
func Run(m interface{ Run() int }, plane **Plane, opts Options) int {
	p, err := Start(opts)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	*plane = p
	code := m.Run()
	if err := p.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, "stopping the control plane:", err)
		return 1
	}
	return code
}
