// Package inspect lets a running operator say why an object ran, and why it did not: to the commands
// kindred why and kindred affects, and on a page.
//
//	err := inspect.Register(mgr)
//
// The commands ask as the operator's own account, which this marker allows. controller-gen overlooks it inside a func.
//
//	// +kubebuilder:rbac:urls=/debug/kindred/*,verbs=get
//
// It keeps keys, versions and field paths, never an object's values, in at most 16 MiB.
package inspect

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kindred-gen/kindred/internal/answer"
	"github.com/kindred-gen/kindred/internal/answer/page"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

// Register serves the page and the answers under /debug/kindred/ on the manager's metrics server, behind whatever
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
	started time.Time

	// mu guards the rest, and all that they lead to.
	mu          sync.Mutex
	controllers []*controller
	timelines   timelines
	changes     changes
}

func newInspector(elected <-chan struct{}) *inspector {
	return &inspector{elected: elected, started: time.Now(), timelines: timelines{byPrimary: map[primaryID]*timeline{}}, changes: changes{byID: map[changeID]*change{}}}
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
	return page.Handler(answer.Path, map[string]page.Question{
		"overview": whileLeading(in, func(*http.Request) (answer.Overview, error) { return in.overview(), nil }),
		"why": whileLeading(in, func(r *http.Request) (answer.Why, error) {
			return in.why(r.Context(), r.FormValue("controller"), r.FormValue("object"))
		}),
		"affects": whileLeading(in, func(r *http.Request) (answer.Affects, error) {
			return in.affects(r.Context(), r.FormValue("kind"), r.FormValue("object"))
		}),
	})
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

func whileLeading[T any](in *inspector, ask func(*http.Request) (T, error)) page.Question {
	return func(r *http.Request) (int, any) {
		select {
		case <-in.elected:
		default:
			return http.StatusServiceUnavailable, answer.Refusal{Error: "this replica is a standby, and runs nothing: ask the leader", Standby: true}
		}
		body, err := ask(r)
		if refused, ok := errors.AsType[*refusal](err); ok {
			return refused.code, refused.body
		}
		return http.StatusOK, body
	}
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
