package controlplane

import (
	"context"
	"errors"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kindred-gen/kindred/internal/roles"
)

// ServiceAccount creates a ServiceAccount that has exactly the Roles and ClusterRoles in the given
// files, and returns its credentials once the API server honours them. Every call makes a new
// account and its own copy of the roles.
func (p *Plane) ServiceAccount(ctx context.Context, roleFiles ...string) (*rest.Config, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	account, err := roles.Grant(ctx, p.Config, roleFiles...)
	if err != nil {
		return nil, err
	}
	return account.Config, nil
}

// Kubeconfig writes config to a file in Dir and returns its path, for another process.
func (p *Plane) Kubeconfig(config *rest.Config) (string, error) {
	file, err := os.CreateTemp(p.Dir, "*.kubeconfig")
	if err != nil {
		return "", err
	}
	if err := file.Close(); err != nil {
		return "", err
	}
	const name = "local"
	return file.Name(), clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken, ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, file.Name())
}

// eventually repeats try until it succeeds. It gives up with try's last error.
func eventually(ctx context.Context, try func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		last = try(ctx)
		return last == nil, nil
	})
	return errors.Join(err, last)
}
