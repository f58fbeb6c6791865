package watch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
)

var (
	// ErrForbidden is the diagnosis for a missing permission.
	ErrForbidden    = errors.New("the operator's role does not grant these verbs")
	errNotInstalled = errors.New("the API server does not serve it: install its CRD, or mark the relation optional=true")
	errNotSynced    = errors.New("its watch has not synced")
	errUndecodable  = errors.New("does not fit its Go type, which stops the watch of all: correct or delete it")
	errStopped      = errors.New("its informer has stopped")
)

const diagnosisPage = 500

// Diagnose asks the API server why the watch does not work. It returns nil where it finds nothing.
// A thorough diagnosis decodes the objects one by one, to name one that the informer's list trips over.
func (w *Watch) Diagnose(ctx context.Context, thorough bool) error {
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	for _, namespace := range w.Namespaces() {
		switch err := w.tryList(ctx, namespace, thorough); {
		case apierrors.IsNotFound(err), meta.IsNoMatchError(err):
			return errNotInstalled
		case apierrors.IsForbidden(err):
			return ErrForbidden
		case err != nil:
			return err
		}
	}
	return nil
}

func (w *Watch) tryList(ctx context.Context, namespace string, thorough bool) error {
	options := &client.ListOptions{Namespace: namespace, LabelSelector: w.Filter(namespace), Limit: 1}
	// Only custom resources can hold what their Go type cannot. Built-in types speak protobuf.
	if _, builtIn := w.Kind.New().(interface{ Marshal() ([]byte, error) }); builtIn || !thorough || w.Type.Form != object.Typed {
		list, _ := object.Type{GVK: w.Type.GVK, Form: object.Metadata}.NewList(nil) // Only a typed list can fail.
		return w.Live.List(ctx, list, options)
	}
	for options.Limit = diagnosisPage; ; {
		page := &unstructured.UnstructuredList{}
		page.SetGroupVersionKind(w.Type.GVK.GroupVersion().WithKind(w.Type.GVK.Kind + "List"))
		if err := w.Live.List(ctx, page, options); err != nil {
			return err
		}
		for _, item := range page.Items {
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, w.Kind.New()); err != nil {
				return fmt.Errorf("%s %s %w (%w)", w.Type.GVK.Kind, object.KeyString(client.ObjectKeyFromObject(&item)), errUndecodable, err)
			}
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return nil
		}
	}
}

// explain records why the watch is not ready, and reports whether that is news.
func (w *Watch) explain(reason error) bool {
	relations := strings.Join(w.Relations, ", ")
	err := fmt.Errorf("relation %s needs get, list and watch on %s (%s), but %w", relations, w.Kind.GroupResource(), w.Type.GVK.Version, reason)
	if errors.Is(reason, errUndecodable) {
		err = fmt.Errorf("relation %s: %w", relations, reason)
	}
	old := w.trouble.Swap(&err)
	return old == nil || (*old).Error() != err.Error()
}

func (w *Watch) report(reason error) {
	if w.explain(reason) || errors.Is(reason, errNotSynced) || errors.Is(reason, errUndecodable) {
		w.Log.Error(w.Trouble(), "Cannot watch")
	}
}

// running holds the watches by the description that client-go's reflector gives of their type.
var running sync.Map

// An informer that has started takes no error handler, so its failures are heard where its default one sends them.
func init() {
	utilruntime.ErrorHandlers = append(utilruntime.ErrorHandlers, func(_ context.Context, err error, _ string, keysAndValues ...any) {
		// An outage or a refusal needs no diagnosis, which would add to it.
		_, answered := errors.AsType[*apierrors.StatusError](err)
		if _, unreachable := errors.AsType[net.Error](err); unreachable || answered && !apierrors.IsNotFound(err) {
			return
		}
		running.Range(func(w, description any) bool {
			if slices.ContainsFunc(keysAndValues, func(value any) bool { text, _ := value.(string); return text == description }) {
				w.(*Watch).askForCheck()
			}
			return true
		})
	})
}

func listenForFailures(w *Watch) (stop func()) {
	description := fmt.Sprintf("%T", w.NewObject())
	if w.Type.Form == object.Unstructured {
		description = w.Type.GVK.String()
	}
	running.Store(w, description)
	return func() { running.Delete(w) }
}
