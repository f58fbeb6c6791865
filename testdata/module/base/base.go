// Package base keeps the cases short.
package base

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Object makes the struct that embeds it a kind.
type Object struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
}

// DeepCopyObject only satisfies the interface: no case copies an object.
func (*Object) DeepCopyObject() runtime.Object { panic("not implemented") }
