package roles

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Account is a ServiceAccount with its own copy of some roles.
type Account struct {
	// Config has its credentials, and User is the name by which the API server knows it.
	Config *rest.Config
	User   string

	admin, self client.Client
	subject     rbacv1.Subject
	created     []client.Object
}

// Grant returns once the API server honours the roles. A Role's namespace is created if need be. One that names
// none is granted in "default".
func Grant(ctx context.Context, admin *rest.Config, files ...string) (*Account, error) {
	var roles []role
	for _, file := range files {
		read, err := readFile(file)
		if err != nil {
			return nil, err
		}
		roles = append(roles, read...)
	}
	a := &Account{}
	if err := a.open(ctx, admin); err != nil {
		return nil, errors.Join(fmt.Errorf("making a ServiceAccount: %w", err), a.Revoke(ctx))
	}
	for _, r := range roles {
		if err := a.grant(ctx, r); err != nil {
			return nil, errors.Join(fmt.Errorf("%s: granting %s %s: %w", r.place, r.Kind, r.Name, err), a.Revoke(ctx))
		}
	}
	return a, nil
}

// Revoke deletes the account, its roles and their bindings.
func (a *Account) Revoke(ctx context.Context) error {
	for _, obj := range slices.Backward(a.created) {
		if err := a.admin.Delete(ctx, obj); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func (a *Account) create(ctx context.Context, obj client.Object) error {
	err := a.admin.Create(ctx, obj)
	if err == nil {
		a.created = append(a.created, obj)
	}
	return err
}

func (a *Account) open(ctx context.Context, admin *rest.Config) (err error) {
	if a.admin, err = client.New(admin, client.Options{}); err != nil {
		return err
	}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: "operator-"}}
	if err := a.create(ctx, account); err != nil {
		return err
	}
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	if err := a.admin.SubResource("token").Create(ctx, account, token); err != nil {
		return err
	}
	a.subject = rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}
	a.Config, a.User = rest.AnonymousClientConfig(admin), "system:serviceaccount:"+account.Namespace+":"+account.Name
	a.Config.BearerToken = token.Status.Token

	unthrottled := rest.CopyConfig(a.Config)
	unthrottled.QPS, unthrottled.RateLimiter = -1, nil
	if a.self, err = client.New(unthrottled, client.Options{Mapper: a.admin.RESTMapper()}); err != nil {
		return err
	}
	everything := []string{"*"}
	allowed, err := a.may(ctx, "", rbacv1.PolicyRule{Verbs: everything, APIGroups: everything, Resources: everything})
	if allowed {
		return errors.New("the API server lets it do anything: is RBAC on?")
	}
	return err
}

func (a *Account) grant(ctx context.Context, r role) error {
	meta := metav1.ObjectMeta{Name: fmt.Sprintf("%s-%d", a.subject.Name, len(a.created))}
	subjects, ref := []rbacv1.Subject{a.subject}, rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: r.Kind, Name: meta.Name}
	objects := []client.Object{&rbacv1.ClusterRole{ObjectMeta: meta, Rules: r.Rules}, &rbacv1.ClusterRoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: ref}}
	if r.Kind == "Role" {
		meta.Namespace = cmp.Or(r.Namespace, a.subject.Namespace)
		if err := a.admin.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: meta.Namespace}}); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
		objects = []client.Object{&rbacv1.Role{ObjectMeta: meta, Rules: r.Rules}, &rbacv1.RoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: ref}}
	}
	for _, obj := range objects {
		if err := a.create(ctx, obj); err != nil {
			return err
		}
	}

	// The authorizer reads roles from a cache.
	for _, rule := range r.Rules {
		err := wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			return a.may(ctx, meta.Namespace, rule)
		})
		if err != nil {
			return fmt.Errorf("waiting for the API server to honour %s: %w", rule.String(), err)
		}
	}
	return nil
}

// may asks whether the account may do one of the things that a valid rule allows.
func (a *Account) may(ctx context.Context, namespace string, rule rbacv1.PolicyRule) (bool, error) {
	review := &authorizationv1.SelfSubjectAccessReview{}
	if len(rule.NonResourceURLs) > 0 {
		review.Spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: rule.Verbs[0], Path: rule.NonResourceURLs[0]}
	} else {
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Namespace: namespace, Verb: rule.Verbs[0], Group: rule.APIGroups[0], Resource: rule.Resources[0], Name: cmp.Or(rule.ResourceNames...),
		}
	}
	err := a.self.Create(ctx, review)
	return review.Status.Allowed, err
}
