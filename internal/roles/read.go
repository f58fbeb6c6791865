// Package roles makes a ServiceAccount that has the Roles and ClusterRoles in some files, and no others.
package roles

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"go.yaml.in/yaml/v3"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kyaml "sigs.k8s.io/yaml"
)

// role is a ClusterRole, or a Role, which has no other fields.
type role struct {
	rbacv1.ClusterRole
	// place is its file and line.
	place string
}

func readFile(file string) ([]role, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var roles []role
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		if content := document.Content[0]; content.ShortTag() != "!!null" {
			r := role{place: fmt.Sprintf("%s:%d", file, content.Line)}
			if err := r.decode(content); err != nil {
				return nil, fmt.Errorf("%s: %w", r.place, err)
			}
			roles = append(roles, r)
		}
	}
	if len(roles) == 0 {
		return nil, fmt.Errorf("%s: there is no Role or ClusterRole in it", file)
	}
	return roles, nil
}

func (r *role) decode(content *yaml.Node) error {
	text, err := yaml.Marshal(content)
	if err != nil {
		return err
	}
	var declared metav1.TypeMeta
	if kyaml.Unmarshal(text, &declared) != nil || declared.Kind != "Role" && declared.Kind != "ClusterRole" {
		return fmt.Errorf("want a Role or a ClusterRole, got kind %q", declared.Kind)
	}
	if want := rbacv1.SchemeGroupVersion.String(); declared.APIVersion != want {
		return fmt.Errorf("want apiVersion %s, got %q", want, declared.APIVersion)
	}
	// A misspelt resourceNames would otherwise grant more than the file does.
	if err := kyaml.UnmarshalStrict(text, &r.ClusterRole); err != nil {
		return err
	}
	if r.AggregationRule != nil {
		return errors.New("an aggregated ClusterRole has no rules of its own: give the files of its parts")
	}
	return nil
}
