package controlplane

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// ServiceAccount creates a ServiceAccount that has exactly the Roles and ClusterRoles in the given
// files, and returns its credentials once the API server honours them. Every call makes a new
// account and its own copy of the roles.
func (p *Plane) ServiceAccount(ctx context.Context, roleFiles ...string) (*rest.Config, error) {
	admin, err := client.New(p.Config, client.Options{})
	if err != nil {
		return nil, err
	}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "operator-"}}
	if err := admin.Create(ctx, account); err != nil {
		return nil, err
	}
	for _, file := range roleFiles {
		if err := grantFile(ctx, admin, account, file); err != nil {
			return nil, fmt.Errorf("granting the roles in %s: %w", file, err)
		}
	}
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	if err := admin.SubResource("token").Create(ctx, account, token); err != nil {
		return nil, err
	}
	config := rest.AnonymousClientConfig(p.Config)
	config.BearerToken = token.Status.Token
	return config, nil
}

func grantFile(ctx context.Context, admin client.Client, account *corev1.ServiceAccount, file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	documents := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text))
	for {
		// A ClusterRole's rules decode into a Role as well.
		var role rbacv1.Role
		if err := documents.Decode(&role); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if role.Kind == "" && role.Name == "" {
			continue
		}
		if err := grant(ctx, admin, account, role); err != nil {
			return fmt.Errorf("%s %s: %w", role.Kind, role.Name, err)
		}
	}
}

func grant(ctx context.Context, admin client.Client, account *corev1.ServiceAccount, role rbacv1.Role) error {
	meta := metav1.ObjectMeta{Name: account.Name + "-" + role.Name}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}}
	ref := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: role.Kind, Name: meta.Name}
	var objects []client.Object
	switch role.Kind {
	case "ClusterRole":
		objects = []client.Object{
			&rbacv1.ClusterRole{ObjectMeta: meta, Rules: role.Rules},
			&rbacv1.ClusterRoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: ref},
		}
	case "Role":
		meta.Namespace = cmp.Or(role.Namespace, account.Namespace)
		objects = []client.Object{
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: meta.Namespace}},
			&rbacv1.Role{ObjectMeta: meta, Rules: role.Rules},
			&rbacv1.RoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: ref},
		}
	default:
		return errors.New("only a Role or a ClusterRole can be granted")
	}
	for _, obj := range objects {
		err := admin.Create(ctx, obj)
		if _, isNamespace := obj.(*corev1.Namespace); isNamespace {
			err = client.IgnoreAlreadyExists(err)
		}
		if err != nil {
			return err
		}
	}

	// The authorizer reads roles from a cache.
	for _, rule := range role.Rules {
		review := reviewOf(account, meta.Namespace, rule)
		err := eventually(ctx, func(ctx context.Context) error {
			answer := review.DeepCopy()
			if err := admin.Create(ctx, answer); err != nil || answer.Status.Allowed {
				return err
			}
			return fmt.Errorf("the API server does not honour the rule %v", rule)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// reviewOf asks whether the account may do one of the things that a valid rule allows.
func reviewOf(account *corev1.ServiceAccount, namespace string, rule rbacv1.PolicyRule) *authorizationv1.SubjectAccessReview {
	spec := authorizationv1.SubjectAccessReviewSpec{User: "system:serviceaccount:" + account.Namespace + ":" + account.Name}
	if len(rule.NonResourceURLs) > 0 {
		spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: rule.Verbs[0], Path: rule.NonResourceURLs[0]}
	} else {
		spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Namespace: namespace, Verb: rule.Verbs[0], Group: rule.APIGroups[0], Resource: rule.Resources[0], Name: cmp.Or(rule.ResourceNames...),
		}
	}
	return &authorizationv1.SubjectAccessReview{Spec: spec}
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
