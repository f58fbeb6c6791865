package lifecycle

import (
	"encoding/json"
	"reflect"

	utiljson "k8s.io/apimachinery/pkg/util/json"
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
	return statusField[P, S]{field, status.NewSchema(fields, show[S])}
}

// show takes a status through its Go type. A field that refuses its value, as a duration does null, stays zero.
func show[S any](stored status.Object) status.Object {
	var typed S
	_ = convert(stored, &typed)
	shown, _ := encode(&typed)
	return shown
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

func (f statusField[P, S]) encode(obj client.Object) (status.Object, error) {
	return encode(f.of(obj.(P)))
}

func (f statusField[P, S]) decode(obj client.Object, from status.Object) error {
	var fresh S
	if err := convert(from, &fresh); err != nil {
		return err
	}
	*f.of(obj.(P)) = fresh
	return nil
}

func encode[S any](typed *S) (encoded status.Object, err error) {
	if err = convert(typed, &encoded); encoded == nil {
		encoded = status.Object{}
	}
	return encoded, err
}

// convert goes through JSON. It keeps integers whole and minds the case of names, as the API server does.
func convert[From, To any](from From, to To) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(data, to)
}
