// Package sandbox follows the writes of some clients, so that it can return the objects that they have made and
// remove them again. It refuses a write to any other object, which it could not undo.
package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
)

// Sandbox is safe for concurrent use.
type Sandbox struct {
	admin client.Client
	// secret is given each value that a Secret has held.
	secret func([]byte)

	// sending is held for reading from a request until its response is on record.
	sending sync.RWMutex

	// mu guards the rest.
	mu   sync.Mutex
	made []made
	// versions has each kind's latest. Those in unversioned have had a change that came with none.
	versions    map[schema.GroupKind]string
	unversioned map[schema.GroupKind]bool
	changes     int
	trespass    error
}

type made struct {
	kind schema.GroupVersionKind
	key  client.ObjectKey
	uid  types.UID
}

// New returns an empty one.
func New(admin client.Client, secret func([]byte)) *Sandbox {
	return &Sandbox{admin: admin, secret: secret, versions: map[schema.GroupKind]string{}, unversioned: map[schema.GroupKind]bool{}}
}

// Interceptor decides whether a write is sent, and what its writer is told.
type Interceptor func(w Write, send func() (*http.Response, error)) (*http.Response, error)

// Enter returns a config whose clients write within the sandbox. intercept may be nil.
func (s *Sandbox) Enter(config *rest.Config, intercept Interceptor) *rest.Config {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeJSON
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return transport{s, next, intercept} })
	return config
}

type transport struct {
	*Sandbox
	next      http.RoundTripper
	intercept Interceptor
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	w, ok, err := writeOf(req, t.admin.RESTMapper())
	if err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	} else if !ok {
		return t.next.RoundTrip(req)
	}
	send := func() (*http.Response, error) {
		if stranger, err := t.strangerAt(req, w); err != nil {
			return nil, err
		} else if stranger != nil {
			return t.refuse(w, stranger)
		}
		return t.send(req, w)
	}
	if t.intercept == nil {
		return send()
	}
	return t.intercept(w, send)
}

// strangerAt returns an object that the write would change, and that was not made here.
func (s *Sandbox) strangerAt(req *http.Request, w Write) (client.Object, error) {
	if req.Method == http.MethodPost && w.Subresource == "" || s.has(w.Kind, w.Key) {
		return nil, nil
	}
	var targets []client.Object
	if w.Key.Name != "" {
		target := object.NewMetadata(w.Kind)
		if err := s.admin.Get(req.Context(), w.Key, target); err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		targets = append(targets, target)
	} else {
		query, list := req.URL.Query(), &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(w.Kind)
		selectors := &metav1.ListOptions{LabelSelector: query.Get("labelSelector"), FieldSelector: query.Get("fieldSelector")}
		if err := s.admin.List(req.Context(), list, &client.ListOptions{Namespace: w.Key.Namespace, Raw: selectors}); err != nil {
			return nil, err
		}
		targets = object.Items(list)
	}

	// An object's event can beat the response to its creation.
	s.sending.Lock()
	defer s.sending.Unlock()
	for _, target := range targets {
		if !s.has(w.Kind, client.ObjectKeyFromObject(target)) {
			return target, nil
		}
	}
	return nil, nil
}

func (s *Sandbox) has(kind schema.GroupVersionKind, key client.ObjectKey) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.made, func(m made) bool { return m.kind.GroupKind() == kind.GroupKind() && m.key == key })
}

func (s *Sandbox) refuse(w Write, stranger client.Object) (*http.Response, error) {
	err := fmt.Errorf("a request to %s %s %s was not sent, because it could not be undone: create that object in a step, or keep it out of Options.Cache",
		w.Verb, w.Kind.Kind, object.KeyString(client.ObjectKeyFromObject(stranger)))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trespass = cmp.Or(s.trespass, err)
	return Refusal(http.StatusBadRequest, metav1.StatusReasonBadRequest, err.Error())
}

func (t transport) send(req *http.Request, w Write) (*http.Response, error) {
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	// A request that is given up half way could make an object of which nothing is known.
	req = req.Clone(context.WithoutCancel(req.Context()))
	acceptJSON(req.Header)

	t.sending.RLock()
	defer t.sending.RUnlock()
	response, err := t.next.RoundTrip(req)
	if err != nil || !Accepted(response) {
		return response, err
	}
	body, err := Peek(response)
	if err != nil {
		return nil, err
	}
	return response, t.record(w, response.StatusCode == http.StatusCreated, body)
}

// Accepted reports whether there is a response, and it is a success.
func Accepted(response *http.Response) bool { return response != nil && response.StatusCode/100 == 2 }

func (s *Sandbox) record(w Write, created bool, body []byte) error {
	var written metav1.PartialObjectMetadata
	if err := json.Unmarshal(body, &written); err != nil {
		return err
	}
	if written.Kind == "Secret" && w.Kind.Group == "" {
		var secret struct{ Data map[string][]byte }
		if err := json.Unmarshal(body, &secret); err != nil {
			return err
		}
		for _, value := range secret.Data {
			s.secret(value)
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if created && w.Subresource == "" && written.UID != "" {
		s.made = append(s.made, made{w.Kind, client.ObjectKeyFromObject(&written), written.UID})
	}
	switch kind := w.Kind.GroupKind(); {
	// The removal of a last finalizer is answered with the version before it.
	case w.Verb == "delete", written.DeletionTimestamp != nil && len(written.Finalizers) == 0, written.ResourceVersion == "":
		s.unversioned[kind] = true
		s.changes++
	case object.Newer(written.ResourceVersion, s.versions[kind]):
		s.versions[kind] = written.ResourceVersion
		s.changes++
	}
	return nil
}

// Version returns one at which a list of the kind shows every write. That is "0", for any, where there has been no
// write, and "", for the server's latest, where one has come without a version since [Sandbox.Listed].
func (s *Sandbox) Version(kind schema.GroupKind) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unversioned[kind] {
		return ""
	}
	return cmp.Or(s.versions[kind], "0")
}

// Listed says that lists have shown every write so far.
func (s *Sandbox) Listed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.unversioned)
}

// Changes grows with writes that change something.
func (s *Sandbox) Changes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changes
}

// Trespass returns the first write that has been refused.
func (s *Sandbox) Trespass() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.trespass
}
