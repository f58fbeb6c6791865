package children

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kindred-gen/kindred/runtime/internal/outcome"
	"github.com/kindred-gen/kindred/runtime/internal/status"
)

// causesOf returns those of an Invalid error that name a field.
func causesOf(err error) (causes []metav1.StatusCause) {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsInvalid(err) && refusal.ErrStatus.Details != nil {
		for _, cause := range refusal.ErrStatus.Details.Causes {
			if cause.Field != "" {
				causes = append(causes, cause)
			}
		}
	}
	return causes
}

// overcome deals with an update that the server has refused for its fields. If it would accept the same as a new
// object, the merge has gone wrong or they are immutable. No message has to be understood for that.
func (c *child) overcome(live client.Object, fresh bool, refusal error) (client.Object, error) {
	// The name is found taken only after validation and admission.
	if _, err := c.create(false, client.DryRunAll); client.IgnoreAlreadyExists(err) != nil {
		return nil, err
	}
	if defaults, emptied := c.leftovers(refusal); defaults != nil || emptied != nil {
		var err error
		if live, err = c.takeOverFields(live, fresh, defaults); err == nil && emptied != nil {
			patch, _ := status.JSONPatch(append(emptied, status.Operation{Op: "replace", Path: []string{"metadata", "resourceVersion"}, Value: live.GetResourceVersion()})...) // It is all JSON.
			live, err = c.prepareBy(live, patch)
		}
		if err != nil {
			return nil, err
		}
		written, err := c.update(live, fresh)
		if refusal = err; causesOf(err) == nil {
			return written, err
		}
	}
	return c.replace(live, refusal)
}

// leftovers finds the two ways in which server-side apply makes an invalid object of a valid one. It keeps a default that
// no longer fits, as a rollingUpdate does not with the strategy Recreate. And it makes null of a map or list that it empties.
func (c *child) leftovers(refusal error) (defaults []fieldpath.Path, emptied []status.Operation) {
	var set map[string]any
	body, _ := c.body("", "") // It has been encoded before.
	_ = utiljson.Unmarshal(body, &set)
	for _, cause := range causesOf(refusal) {
		names := strings.Split(cause.Field, ".")
		switch value, found, _ := unstructured.NestedFieldNoCopy(set, names...); {
		case found && cause.Type == metav1.CauseTypeTypeInvalid:
			emptied = append(emptied, status.Operation{Op: "add", Path: names, Value: value})
		case !found && !strings.ContainsAny(cause.Field, "[<"):
			path := make(fieldpath.Path, len(names))
			for i := range names {
				path[i].FieldName = &names[i]
			}
			defaults = append(defaults, path)
		}
	}
	return defaults, emptied
}

// replace is for a change of immutable fields.
func (c *child) replace(live client.Object, refusal error) (client.Object, error) {
	// Admission may set a field only at creation, and the replacement would then be no nearer. The server shows one only under a free name.
	if departure := c.departure(live).Sum; c.hasMetadata(live) {
		switch twin, err := c.create(true, client.DryRunAll); {
		case outcome.MayPass(err):
			return nil, err
		case err == nil && c.departure(twin).Sum == departure:
			c.note(live, departure)
			return live, nil
		}
	}
	if !c.Recreate {
		return nil, outcome.New(outcome.Stalled, c.Name+"Immutable", fmt.Errorf("%s cannot change %s: undo that, or delete it to have it made again",
			c.describe(c.key), strings.Join(c.immutable(live, refusal), ", ")))
	}
	if !c.isOurs(live) {
		return nil, fmt.Errorf("%s cannot be adopted without changing %s, and is not ours to replace", c.describe(c.key), strings.Join(c.immutable(live, refusal), ", "))
	}
	if going, err := c.primaryIsGoing(c.needsMark(c.key.Namespace)); going || err != nil {
		return live, err
	}
	if err := c.delete(live, c.isOurs); err != nil {
		return nil, err
	}
	return c.send("", neverStored)
}

// immutable names fields, and none of the values that the server's message has. Where that blames a whole
// spec, they are the ones in it that differ.
func (c *child) immutable(live client.Object, refusal error) (fields []string) {
	changed := c.departure(live).Paths
	for _, cause := range causesOf(refusal) {
		field := cause.Field
		below := slices.DeleteFunc(slices.Clone(changed), func(path string) bool { return !strings.HasPrefix(path, field+".") })
		if len(below) == 0 || strings.Contains(field, ".") {
			below = []string{field}
		}
		fields = append(fields, below...)
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}
