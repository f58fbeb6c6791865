package children

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// withoutStringData moves stringData to data. The API server would, but would then not remove a key that is no longer set.
func withoutStringData(secret *corev1.Secret) *corev1.Secret {
	if len(secret.StringData) == 0 {
		return secret
	}
	moved := *secret
	moved.Data, moved.StringData = map[string][]byte{}, nil
	maps.Copy(moved.Data, secret.Data)
	for key, value := range secret.StringData {
		moved.Data[key] = []byte(value)
	}
	return &moved
}

// withoutValues returns the Secret with its keys alone.
func withoutValues(secret *corev1.Secret) *corev1.Secret {
	emptied := *secret
	emptied.Data = map[string][]byte{}
	for key := range secret.Data {
		emptied.Data[key] = nil
	}
	return &emptied
}

// minRedacted spares the letters of the message itself.
const minRedacted = 3

// redact takes the values of any Secrets among the objects out of a refusal that quotes them, as a webhook's may.
func redact(err error, objects ...client.Object) error {
	var hidden []string
	for _, obj := range objects {
		if secret, ok := obj.(*corev1.Secret); ok {
			for _, value := range secret.Data {
				if quoted := fmt.Sprintf("%q", value); len(value) >= minRedacted {
					hidden = append(hidden, base64.StdEncoding.EncodeToString(value), string(value), quoted[1:len(quoted)-1])
				}
			}
		}
	}
	// One value may begin with another.
	slices.SortFunc(hidden, func(a, b string) int { return len(b) - len(a) })
	text := err.Error()
	for _, value := range hidden {
		text = strings.ReplaceAll(text, value, "<redacted>")
	}
	return redactedError{text, err}
}

type redactedError struct {
	text  string
	cause error
}

func (r redactedError) Error() string { return r.text }

func (r redactedError) Unwrap() error { return r.cause }
