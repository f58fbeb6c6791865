package sandbox

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Write is a request that may change an object.
type Write struct {
	// Verb is create, update, patch or delete.
	Verb string
	Kind schema.GroupVersionKind
	// Key has no name where the server is to choose one, or for a collection.
	Key         client.ObjectKey
	Subresource string
}

var (
	verbs        = map[string]string{http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete"}
	resourcePath = regexp.MustCompile(`/(?:api|apis/([^/]+))/([^/]+)/(?:namespaces/([^/]+)/)?([^/]+)(?:/([^/]+))?(?:/(.+))?$`)
)

// writeOf reports false for a request that stores nothing, and for an Event: a recorder sends those in its own time.
func writeOf(req *http.Request, mapper meta.RESTMapper) (w Write, ok bool, err error) {
	parts := resourcePath.FindStringSubmatch(req.URL.Path)
	if verbs[req.Method] == "" || parts == nil || req.URL.Query().Has("dryRun") {
		return w, false, nil
	}
	resource := schema.GroupVersionResource{Group: parts[1], Version: parts[2], Resource: parts[4]}
	w = Write{Verb: verbs[req.Method], Key: client.ObjectKey{Namespace: parts[3], Name: parts[5]}, Subresource: parts[6]}
	if resource.Group == "" && (resource.Resource == "status" || resource.Resource == "finalize") {
		resource.Resource, w.Key, w.Subresource = "namespaces", client.ObjectKey{Name: w.Key.Namespace}, resource.Resource
	}
	if w.Kind, err = mapper.KindFor(resource); err != nil {
		return w, false, err
	}
	switch w.Kind.Group {
	case "authentication.k8s.io", "authorization.k8s.io", "events.k8s.io":
		return w, false, nil
	case "":
		if w.Kind.Kind == "Event" || w.Subresource == "token" {
			return w, false, nil
		}
	}

	var sent struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		// DryRun is a deletion's.
		DryRun []string `json:"dryRun"`
	}
	if req.GetBody != nil && (req.Method == http.MethodPost || req.Method == http.MethodDelete) {
		body, err := req.GetBody()
		if err != nil {
			return w, false, err
		}
		_ = json.NewDecoder(body).Decode(&sent) // Of another encoding, the response gives the name.
	}
	w.Key.Name = cmp.Or(w.Key.Name, sent.Metadata.Name)
	return w, len(sent.DryRun) == 0, nil
}

// acceptJSON drops the other encodings from an Accept header.
func acceptJSON(header http.Header) {
	var kept []string
	for offer := range strings.SplitSeq(header.Get("Accept"), ",") {
		if strings.Contains(offer, runtime.ContentTypeJSON) {
			kept = append(kept, offer)
		}
	}
	header.Set("Accept", cmp.Or(strings.Join(kept, ","), runtime.ContentTypeJSON))
}

// Peek returns the body, and leaves it to be read again.
func Peek(response *http.Response) ([]byte, error) {
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(body))
	return body, err
}

// Refusal is the response with which the API server would give this status code.
func Refusal(code int32, reason metav1.StatusReason, message string) (*http.Response, error) {
	body, err := json.Marshal(metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message,
	})
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: int(code), Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, Body: io.NopCloser(bytes.NewReader(body))}, nil
}
