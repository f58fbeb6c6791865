package harness

import (
	"net/http"
	"slices"
	"strings"
)

// Request describes a request for a resource in the API server's own terms.
type Request struct {
	// Verb is get, list, watch, create, update, patch, delete or deletecollection.
	Verb string
	// Resource is the plural, with any subresource: "secrets", "apps/status".
	Resource        string
	Namespace, Name string
	// Selector is that of a list or a watch, by labels.
	Selector string
	// MetadataOnly is set where the request asks for PartialObjectMetadata.
	MetadataOnly bool
}

// Match selects requests.
type Match func(Request) bool

// On matches a resource's requests with one of the verbs, or with any verb if none is given.
func On(resource string, verbs ...string) Match {
	return func(r Request) bool {
		return r.Resource == resource && (len(verbs) == 0 || slices.Contains(verbs, r.Verb))
	}
}

// Writes matches every request that may change something.
func Writes(r Request) bool { return r.Verb != "get" && r.Verb != "list" && r.Verb != "watch" }

// describe reports false for discovery and other paths that name no resource.
func describe(req *http.Request) (r Request, ok bool) {
	path := strings.Split(strings.Trim(req.URL.Path, "/"), "/")
	prefix := map[string]int{"api": 2, "apis": 3}[path[0]]
	if prefix == 0 || len(path) <= prefix {
		return r, false
	}
	if path = path[prefix:]; len(path) > 2 && path[0] == "namespaces" {
		r.Namespace, path = path[1], path[2:]
	}
	if len(path) > 1 {
		r.Name = path[1]
		path = slices.Delete(path, 1, 2)
	}
	r.Resource = strings.Join(path, "/")
	r.Selector = req.URL.Query().Get("labelSelector")
	r.MetadataOnly = strings.Contains(req.Header.Get("Accept"), "as=PartialObjectMetadata")

	switch {
	case req.URL.Query().Get("watch") == "true":
		r.Verb = "watch"
	case req.Method == http.MethodGet && r.Name == "":
		r.Verb = "list"
	case req.Method == http.MethodDelete && r.Name == "":
		r.Verb = "deletecollection"
	case req.Method == http.MethodPost:
		r.Verb = "create"
	case req.Method == http.MethodPut:
		r.Verb = "update"
	default:
		r.Verb = strings.ToLower(req.Method)
	}
	return r, true
}
