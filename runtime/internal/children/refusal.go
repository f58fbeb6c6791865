package children

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/outcome"
)

// refusedFields returns the fields that an Invalid error is about.
func refusedFields(err error) (fields []string) {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || refusal.ErrStatus.Details == nil {
		return nil
	}
	for _, cause := range refusal.ErrStatus.Details.Causes {
		if cause.Field != "" && !slices.Contains(fields, cause.Field) {
			fields = append(fields, cause.Field)
		}
	}
	return fields
}

func isAboutFields(err error) bool { return refusedFields(err) != nil }

// replace deals with an update that the server has refused for its fields. If it would accept the same as a
// new object, they are immutable. No message has to be understood for that.
func (c *child) replace(live client.Object, refusal error) (client.Object, error) {
	if slices.Contains(refusedFields(refusal), "metadata.uid") {
		return nil, errStale
	}
	// The name is found taken only after validation and admission.
	if _, err := c.create(client.DryRunAll); client.IgnoreAlreadyExists(err) != nil {
		return nil, err
	}
	if !c.Recreate {
		return nil, outcome.New(outcome.Stalled, c.Name+"Immutable", fmt.Errorf("%s cannot change %s: undo that, or delete it to have it made again",
			c.describe(c.key), strings.Join(c.immutable(live, refusal), ", ")))
	}
	if !c.isOurs(live) {
		return nil, fmt.Errorf("%s cannot be adopted without changing %s, and is not ours to replace", c.describe(c.key), strings.Join(c.immutable(live, refusal), ", "))
	}
	if c.primaryIsGoing() {
		return live, nil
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
	for _, field := range refusedFields(refusal) {
		below := slices.DeleteFunc(slices.Clone(changed), func(path string) bool { return !strings.HasPrefix(path, field+".") })
		if len(below) == 0 || strings.Contains(field, ".") {
			below = []string{field}
		}
		fields = append(fields, below...)
	}
	return fields
}

// explain gives an error the relation's name, and keeps a Secret's content out of it.
func (c *child) explain(err error) error {
	if class, _ := outcome.Of(err); class == outcome.Waiting || class == outcome.Stalled {
		return err
	}
	if c.Kind.GVK.GroupKind() == secretKind {
		err = redacted{err, secretData(c.desired)}
	}
	err = fmt.Errorf("relation %s: %w", c.Name, err)
	// The server cannot read the object against its schema, as with two list items of one key. It says 500, but no retry helps.
	if strings.Contains(err.Error(), "failed to create typed patch object") {
		return outcome.New(outcome.Stalled, c.Name+"Invalid", err)
	}
	return err
}

// redacted is for a refusal that quotes what it was sent, as a webhook's may.
type redacted struct {
	error
	data map[string][]byte
}

// minRedacted spares the letters of the message itself.
const minRedacted = 3

func (r redacted) Error() string {
	var hidden []string
	for _, value := range r.data {
		if len(value) >= minRedacted {
			quoted := fmt.Sprintf("%q", value)
			hidden = append(hidden, base64.StdEncoding.EncodeToString(value), string(value), quoted[1:len(quoted)-1])
		}
	}
	// One value may begin with another.
	slices.SortFunc(hidden, func(a, b string) int { return len(b) - len(a) })
	text := r.error.Error()
	for _, value := range hidden {
		text = strings.ReplaceAll(text, value, "<redacted>")
	}
	return text
}

func (r redacted) Unwrap() error { return r.error }
