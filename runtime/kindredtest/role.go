package kindredtest

import (
	"context"
	"errors"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kindred-gen/kindred/internal/roles"
	"github.com/kindred-gen/kindred/runtime/kindredtest/internal/sandbox"
)

// NewManagerWithRole is [NewManager] for a manager that has the permissions in the files and no others. The
// files hold Roles and ClusterRoles, as config/rbac/role.yaml does. A request that they do not allow fails the test.
//
// The administrator's config is used to make a ServiceAccount with its own copy of the roles, which go when the
// manager stops. A Role's namespace is created if need be, and stays.
func NewManagerWithRole(admin *rest.Config, opts manager.Options, roleFiles ...string) (*Manager, error) {
	account, err := grant(admin, roleFiles)
	if err != nil {
		return nil, err
	}
	m, err := newManager(account.Config, opts, account.User)
	if err != nil {
		revoke(account)
		return nil, err
	}
	m.account = account
	return m, nil
}

func grant(admin *rest.Config, roleFiles []string) (*roles.Account, error) {
	ctx, cancel := context.WithTimeout(context.Background(), defaultTimeout)
	defer cancel()
	return roles.Grant(ctx, admin, roleFiles...)
}

func revoke(account *roles.Account) {
	ctx, cancel := context.WithTimeout(context.Background(), defaultTimeout)
	defer cancel()
	_ = account.Revoke(ctx) // A test may stop its API server before its manager.
}

// denials fails the test when the API server refuses the user for the lack of a permission. It sits in the
// transport, since informers, Events and reconcilers all keep such errors to themselves.
type denials struct {
	next    http.RoundTripper
	user    string
	manager *Manager
}

func (d denials) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := d.next.RoundTrip(req)
	if err != nil || response.StatusCode != http.StatusForbidden {
		return response, err
	}
	body, err := sandbox.Peek(response)
	if err != nil {
		return nil, err
	}

	// Quotas and admission policies answer 403 too. RBAC names the user, and the checks of owner references say "you".
	decoded, _, _ := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	if status, ok := decoded.(*metav1.Status); ok && (strings.Contains(status.Message, d.user) || strings.Contains(status.Message, "a resource you can't")) {
		d.manager.fail(status.Message, errors.New("the role lacks a permission: "+status.Message))
	}
	return response, nil
}
