package lifecycle

import (
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/status"
)

// Status reaches a primary's status. See [StatusAt].
type Status interface {
	schema() *status.Schema
	fits(obj client.Object) bool
	equal(a, b client.Object) bool
	encode(obj client.Object) (status.Object, error)
	decode(obj client.Object, from status.Object) error
}

// StatusAt is for the status in the given field.
func StatusAt[P client.Object, S any](field func(P) *S, fields []status.Field) Status {
	return statusField[P, S]{field, status.NewSchema[S](fields)}
}

type statusField[P client.Object, S any] struct {
	of     func(P) *S
	fields *status.Schema
}

func (f statusField[P, S]) schema() *status.Schema { return f.fields }

func (statusField[P, S]) fits(obj client.Object) bool {
	_, ok := obj.(P)
	return ok
}

// equal is only a shortcut past encoding. Unlike apimachinery's, this one accepts unexported fields.
func (f statusField[P, S]) equal(a, b client.Object) bool {
	return reflect.DeepEqual(f.of(a.(P)), f.of(b.(P)))
}

func (f statusField[P, S]) encode(obj client.Object) (encoded status.Object, err error) {
	if err = status.Convert(f.of(obj.(P)), &encoded); encoded == nil {
		encoded = status.Object{}
	}
	return encoded, err
}

func (f statusField[P, S]) decode(obj client.Object, from status.Object) error {
	var fresh S
	if err := status.Convert(from, &fresh); err != nil {
		return err
	}
	*f.of(obj.(P)) = fresh
	return nil
}
