// Package inspect lets a running operator say why an object ran, and why it did not: to the commands
// kindred why and kindred affects, and on a page.
//
//	// +kubebuilder:rbac:urls=/debug/kindred/*,verbs=get
//
//	err := inspect.Register(mgr)
//
// It keeps keys, versions and field paths, never an object's values, in at most 16 MiB.
package inspect

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kindred-gen/kindred/internal/answer"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

// Register serves the answers under /debug/kindred/ on the manager's metrics server, behind whatever
// authentication that has. Call it before the manager starts, and before or after Setup.
func Register(mgr manager.Manager) error {
	in := newInspector(mgr.Elected())
	if err := mgr.AddMetricsServerExtraHandler(answer.Path, in.handler()); err != nil {
		return fmt.Errorf("inspect: %w", err)
	}
	return observe.Attach(mgr, in)
}

// inspector is one manager's.
type inspector struct {
	elected <-chan struct{}

	// mu guards the rest, and all that they lead to.
	mu          sync.Mutex
	controllers []*controller
	timelines   timelines
	changes     changes
}

func newInspector(elected <-chan struct{}) *inspector {
	return &inspector{elected: elected, timelines: timelines{byPrimary: map[primaryID]*timeline{}}, changes: changes{byID: map[changeID]*change{}}}
}

// ObserveController implements [observe.Host].
func (in *inspector) ObserveController(c observe.Controller) observe.Observer {
	observed := newController(in, c)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.controllers = slices.Concat(in.controllers, []*controller{observed})
	slices.SortStableFunc(in.controllers, func(a, b *controller) int { return strings.Compare(a.name, b.name) })
	return observed
}

func (in *inspector) all() []*controller {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.controllers
}

func (in *inspector) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET "+answer.Path+"overview", serve(in, func(*http.Request) (answer.Overview, error) { return in.overview(), nil }))
	mux.Handle("GET "+answer.Path+"why", serve(in, func(r *http.Request) (answer.Why, error) {
		return in.why(r.Context(), r.FormValue("controller"), r.FormValue("object"))
	}))
	mux.Handle("GET "+answer.Path+"affects", serve(in, func(r *http.Request) (answer.Affects, error) {
		return in.affects(r.Context(), r.FormValue("kind"), r.FormValue("object"))
	}))
	return mux
}

// refusal is an answer other than 200.
type refusal struct {
	code int
	body answer.Refusal
}

func (r *refusal) Error() string { return r.body.Error }

func refuse(code int, format string, args ...any) error {
	return &refusal{code, answer.Refusal{Error: fmt.Sprintf(format, args...)}}
}

func serve[T any](in *inspector, ask func(*http.Request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body T
		var err error
		select {
		case <-in.elected:
			body, err = ask(r)
		default:
			err = &refusal{http.StatusServiceUnavailable, answer.Refusal{Error: "this replica is a standby, and runs nothing: ask the leader", Standby: true}}
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		// Encoding fails only when the caller has gone.
		if refused, ok := errors.AsType[*refusal](err); ok {
			w.WriteHeader(refused.code)
			_ = json.NewEncoder(w).Encode(refused.body)
		} else {
			_ = json.NewEncoder(w).Encode(body)
		}
	})
}

// keyOf reads an object of the relation's kind.
func keyOf(text string, of observe.Relation) (client.ObjectKey, error) {
	switch key := object.ParseKey(text); {
	case key.Name == "" || strings.Contains(key.Name, "/"):
		return key, refuse(http.StatusBadRequest, "%q is not namespace/name, or a name alone", text)
	case of.Namespaced && key.Namespace == "":
		return key, refuse(http.StatusBadRequest, "%s is namespaced: write namespace/%s", of.GVK.Kind, key.Name)
	case !of.Namespaced && key.Namespace != "":
		return key, refuse(http.StatusBadRequest, "%s is cluster-scoped: write %s alone", of.GVK.Kind, key.Name)
	default:
		return key, nil
	}
}
