package controlplane

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"k8s.io/client-go/kubernetes"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// tether returns the path of a stand-in for one of the plane's programs; see hack/tether.sh.
func (p *Plane) tether(program string) (string, error) {
	target := filepath.Join(p.assets, program)
	if _, err := os.Stat(target); err != nil {
		return "", fmt.Errorf("%s holds no %s: unset KUBEBUILDER_ASSETS and install micromamba, or put the program there", p.assets, program)
	}
	path := filepath.Join(p.Dir, program)
	if _, err := os.Lstat(path); err == nil {
		return path, nil
	}
	if err := os.Symlink(target, path+".real"); err != nil {
		return "", err
	}
	return path, os.Symlink(hackScript("tether.sh"), path)
}

func (p *Plane) startControllerManager() error {
	path, err := p.tether("kube-controller-manager")
	if err != nil {
		return err
	}
	kubeconfig, err := p.Kubeconfig(p.Config)
	if err != nil {
		return err
	}
	cmd := exec.Command(path, "--kubeconfig="+kubeconfig,
		"--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=1000",
		"--controllers=deployment-controller,replicaset-controller,garbage-collector-controller,namespace-controller,serviceaccount-controller",
		"--flex-volume-plugin-dir="+p.Dir)
	// Like envtest's processes, it must survive a Ctrl-C until Stop.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.controllerManager = cmd

	clients, err := kubernetes.NewForConfig(p.Config)
	if err != nil {
		return err
	}
	// It serves no health check, so its first piece of work is the sign that it is up.
	return eventually(context.Background(), func(ctx context.Context) error {
		_, err := clients.CoreV1().ServiceAccounts("default").Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

func (p *Plane) stopControllerManager() {
	if p.controllerManager == nil {
		return
	}
	// It keeps no state, and the only error to expect is "killed".
	_ = p.controllerManager.Process.Kill()
	_ = p.controllerManager.Wait()
	p.controllerManager = nil
}

// lastLogLines returns the end of each program's log, for the message of a failed start.
func (p *Plane) lastLogLines() string {
	var out strings.Builder
	for _, program := range []string{"etcd", "kube-apiserver", "kube-controller-manager"} {
		log, err := os.ReadFile(filepath.Join(p.Dir, program+".log"))
		if err != nil {
			continue
		}
		text := strings.TrimSpace(string(log))
		fmt.Fprintf(&out, "\n%s last logged: %s", program, text[strings.LastIndexByte(text, '\n')+1:])
	}
	return out.String()
}
