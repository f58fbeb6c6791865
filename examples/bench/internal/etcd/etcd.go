// Package etcd fills and empties the benchmark's own control plane behind the API server's back, which
// takes seconds where a request for each object would take minutes. The API server follows through its watches.
package etcd

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// maxOperations is etcd's limit for a transaction.
const maxOperations = 128

// Store is the etcd at this URL.
type Store struct{ URL *url.URL }

type operation struct {
	Put    *keys `json:"request_put,omitempty"`
	Delete *keys `json:"request_delete_range,omitempty"`
}

type keys struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value,omitempty"`
	End   []byte `json:"range_end,omitempty"`
}

// Fill stores a copy of a built-in object, as the API server has defaulted it, under each key.
func (s Store) Fill(ctx context.Context, resource string, model client.Object, names []client.ObjectKey) error {
	kind, err := apiutil.GVKForObject(model, scheme.Scheme)
	if err != nil {
		return err
	}
	model.GetObjectKind().SetGroupVersionKind(kind)
	encoder := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
	for batch := range slices.Chunk(names, maxOperations) {
		var puts []operation
		for _, name := range batch {
			model.SetNamespace(name.Namespace)
			model.SetName(name.Name)
			model.SetUID(uuid.NewUUID())
			value, err := runtime.Encode(encoder, model)
			if err != nil {
				return err
			}
			puts = append(puts, operation{Put: &keys{Key: []byte("/registry/" + resource + "/" + name.String()), Value: value}})
		}
		if err := s.commit(ctx, puts...); err != nil {
			return err
		}
	}
	return nil
}

// Clear deletes the objects whose keys begin with one of the prefixes, such as "pods/default/".
func (s Store) Clear(ctx context.Context, prefixes ...string) error {
	for _, prefix := range prefixes {
		first := "/registry/" + prefix
		if err := s.commit(ctx, operation{Delete: &keys{Key: []byte(first), End: []byte(first + "\xff")}}); err != nil {
			return err
		}
	}
	return nil
}

func (s Store) commit(ctx context.Context, operations ...operation) error {
	body, err := json.Marshal(map[string][]operation{"success": operations})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL.JoinPath("v3/kv/txn").String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("etcd refused a transaction: %s", answer)
	}
	return err
}
