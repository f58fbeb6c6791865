package runtime_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/wiring"
)

// call is a request to the model cluster.
type call struct {
	*http.Request
	kind        wiring.Kind
	key         client.ObjectKey
	subresource string
	selector    labels.Selector
	fields      fields.Selector
	metadata    bool
}

func parseCall(req *http.Request) call {
	path := strings.Split(req.URL.Path[strings.Index(req.URL.Path, "/v1/")+len("/v1/"):], "/")
	c := call{Request: req, selector: must(labels.Parse(req.URL.Query().Get("labelSelector"))), metadata: strings.Contains(req.Header.Get("Accept"), "as=Partial")}
	c.fields = must(fields.ParseSelector(req.URL.Query().Get("fieldSelector")))
	if path[0] == "namespaces" {
		c.key.Namespace, path = path[1], path[2:]
	}
	path = append(path, "", "")
	c.kind = modelKinds[slices.IndexFunc(modelKinds, func(kind wiring.Kind) bool { return kind.Resource == path[0] })]
	c.key.Name, c.subresource = path[1], path[2]
	return c
}

func (c call) verb() string {
	switch {
	case c.URL.Query().Get("watch") == "true":
		return "watch"
	case c.Method == http.MethodGet && c.key.Name == "":
		return "list"
	}
	return cmp.Or(map[string]string{http.MethodPost: "create", http.MethodPut: "update"}[c.Method], strings.ToLower(c.Method))
}

func (c call) covers(obj client.Object) bool {
	return obj != nil && (c.key.Namespace == "" || c.key.Namespace == obj.GetNamespace()) && c.selector.Matches(labels.Set(obj.GetLabels())) &&
		c.fields.Matches(fields.Set{"metadata.namespace": obj.GetNamespace(), "metadata.name": obj.GetName()})
}

// shown is the object in the form that the call asks for.
func (c call) shown(obj client.Object) client.Object {
	if !c.metadata {
		return obj
	}
	partial := meta.AsPartialObjectMetadata(obj)
	partial.APIVersion, partial.Kind = "meta.k8s.io/v1", "PartialObjectMetadata"
	return partial
}

func respond(req *http.Request, code int, body io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: code, Request: req, Header: http.Header{"Content-Type": {"application/json"}}, Body: body}
}

func statusOf(err error) metav1.Status {
	known, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		known = apierrors.NewInternalError(err)
	}
	status := known.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	return status
}

func (s *server) RoundTrip(req *http.Request) (*http.Response, error) {
	c := parseCall(req)
	verb := c.verb()
	if verb != "watch" {
		s.locked(func() { s.log = append(s.log, strings.TrimSuffix(verb+" "+c.kind.Resource+"/"+c.subresource, "/")) })
	}
	s.pause(s.latency)
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	var answer []byte
	var err error
	switch {
	case s.down.Load(), verb != "watch" && !s.calm.Load() && s.chance(s.failures):
		err = errors.New("the server has failed")
	case s.unserved.Load() && c.kind.GVK == configMapKind.GVK:
		err = apierrors.NewNotFound(c.kind.GroupResource(), "")
	case verb == "watch":
		var body io.ReadCloser
		if body, err = s.watch(c); err == nil {
			return respond(req, http.StatusOK, body), nil
		}
	case verb == "list":
		answer = s.list(c)
	default:
		var obj client.Object
		if obj, err = s.serve(c, verb); err == nil {
			answer = must(json.Marshal(c.shown(obj)))
		}
	}
	s.pause(s.latency)
	s.locked(func() { s.tell("  %s %s %s %s: %v", verb, c.kind.Resource, c.key, c.subresource, err) })
	if c.Method != http.MethodGet && (!s.calm.Load() && s.chance(s.lostResponses) || s.toLose.Add(-1) >= 0) {
		return nil, errors.New("connection lost")
	}
	code := http.StatusOK
	if err != nil {
		status := statusOf(err)
		code, answer = int(status.Code), must(json.Marshal(status))
	}
	return respond(req, code, io.NopCloser(bytes.NewReader(answer))), nil
}

func (s *server) list(c call) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := struct {
		metav1.TypeMeta
		metav1.ListMeta `json:"metadata"`
		Items           []client.Object `json:"items"`
	}{}
	list.ResourceVersion, list.APIVersion, list.Kind = strconv.Itoa(s.version), c.kind.GVK.GroupVersion().String(), c.kind.GVK.Kind+"List"
	if c.metadata {
		list.APIVersion, list.Kind = "meta.k8s.io/v1", "PartialObjectMetadataList"
	}
	for _, obj := range s.stored[c.kind.GVK.Kind].sorted() {
		if c.covers(obj) {
			list.Items = append(list.Items, c.shown(obj))
		}
	}
	return must(json.Marshal(list))
}

// serve answers a request for one object.
func (s *server) serve(c call, verb string) (client.Object, error) {
	kind, notFound := c.kind.GVK.Kind, apierrors.NewNotFound(c.kind.GroupResource(), c.key.Name)
	if verb == "get" {
		if obj := s.all(kind)[c.key]; obj != nil {
			return obj, nil
		}
		return nil, notFound
	}
	body, sent := must(io.ReadAll(c.Body)), c.kind.New()
	if verb == "create" || verb == "update" {
		must(0, json.Unmarshal(body, sent))
		if sent.SetNamespace(c.key.Namespace); sent.GetName() == "" {
			sent.SetName(sent.GetGenerateName() + rand.String(5))
		}
		c.key.Name = sent.GetName()
	}
	var meddle func(string, client.ObjectKey)
	if s.locked(func() { meddle = s.meddle }); meddle != nil {
		meddle(kind, c.key)
	}
	return s.commit(kind, c.key, func(stored client.Object) (client.Object, error) {
		switch {
		case verb == "create" && stored != nil:
			return nil, apierrors.NewAlreadyExists(c.kind.GroupResource(), c.key.Name)
		case verb != "create" && stored == nil:
			return nil, notFound
		case verb == "delete":
			return nil, nil
		case verb == "patch":
			patched, err := applyPatch(types.PatchType(c.Header.Get("Content-Type")), must(json.Marshal(stored)), body)
			if err != nil {
				return nil, apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", c.kind.GroupResource(), "", err.Error(), 0, false)
			}
			must(0, json.Unmarshal(patched, sent))
		}
		if app, isApp := sent.(*App); isApp && stored != nil && c.subresource == "" {
			app.Status = stored.(*App).Status
		} else if isApp && stored != nil {
			version, status := app.ResourceVersion, app.Status
			*app = *stored.(*App)
			app.ResourceVersion, app.Status = version, status
		}
		if s.admit != nil {
			return sent, s.admit(sent)
		}
		return sent, nil
	})
}

// applyPatch uses the library that the API server does.
func applyPatch(kind types.PatchType, document, patch []byte) ([]byte, error) {
	if kind == types.MergePatchType {
		return jsonpatch.MergePatch(document, patch)
	}
	return must(jsonpatch.DecodePatch(patch)).Apply(document)
}
