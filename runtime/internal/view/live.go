package view

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// Whole reports whether the informer holds whole objects, so that handles need no request.
func (s *Source) Whole() bool { return s.Watched && s.Type.Form != object.Metadata }

// Missing reports whether the kind is optional, and known not to be installed.
func (s *Source) Missing() bool { return s.Watched && !s.Installed() }

// Fetch returns a whole object from the API server, or nil.
func (s *Source) Fetch(ctx context.Context, by *Actor, key client.ObjectKey) (client.Object, error) {
	obj, err := s.fetch(ctx, by, s, s.kindType, key)
	return obj, s.unlessOptional(err)
}

// FetchAll is [Source.Fetch] for each key, without those that are missing.
func (s *Source) FetchAll(ctx context.Context, by *Actor, keys []client.ObjectKey) ([]client.Object, error) {
	return gather(keys, nil, func(key client.ObjectKey) (client.Object, error) { return s.Fetch(ctx, by, key) })
}

// FetchList returns the whole objects that a selection matches on the API server.
func (s *Source) FetchList(ctx context.Context, by *Actor, selection index.Selection) ([]client.Object, error) {
	objects, err := s.fetchList(ctx, by, s, s.kindType, &client.ListOptions{Namespace: selection.Namespace, LabelSelector: selection.Selector})
	return objects, s.unlessOptional(err)
}

func (s *Source) unlessOptional(err error) error {
	if s.Optional && (apierrors.IsNotFound(err) || meta.IsNoMatchError(err)) {
		return nil
	}
	return err
}

// confine keeps a read that bypasses the manager's client to the namespaces which that would serve.
func (s *Source) confine(ctx context.Context, namespace string) (_ string, err error) {
	if v := s.view; v.Cache != nil && s.Cache == v.Cache {
		if namespace, err = v.binding.confine(ctx, v.Client, s.Type, namespace); err != nil {
			return "", err
		}
	}
	return namespace, s.Covers(namespace)
}

func (s *Source) fetch(ctx context.Context, by *Actor, sharer *Source, as object.Type, key client.ObjectKey) (_ client.Object, err error) {
	key = s.Normalize(key)
	if key.Namespace, err = s.confine(ctx, key.Namespace); err != nil {
		return nil, err
	}
	// The client would refuse to ask, with an error that is retried for ever.
	if !s.Holds(key) {
		return nil, nil
	}
	var obj client.Object
	err = s.view.recordGet(by, sharer, as, key, func() (client.Object, error) {
		found, err := s.share(ctx, by, sharer, watch.Question{Type: as, Key: key}, func() ([]client.Object, error) {
			obj, err := as.New(s.Client.Scheme())
			if err == nil {
				err = s.Live.Get(ctx, key, obj)
			}
			if err != nil {
				return nil, client.IgnoreNotFound(err)
			}
			obj.GetObjectKind().SetGroupVersionKind(as.GVK)
			return []client.Object{obj}, nil
		})
		if len(found) > 0 {
			obj = found[0]
		}
		return obj, err
	})
	return obj, err
}

// share lets one request serve all who ask at about the same time. sharer is s, or nil for a request of its own. An answer
// for a version that the watch holds is as good as the cache, until a write finds that out of date. Of anything else no
// event may ever tell, so the request has to come after whatever has led to this read.
func (s *Source) share(ctx context.Context, by *Actor, sharer *Source, q watch.Question, ask func() ([]client.Object, error)) ([]client.Object, error) {
	if by == nil || sharer == nil || !s.Watched {
		return ask()
	}
	if err := s.Await(ctx); err != nil {
		return nil, err
	}
	// A restore of etcd, which a relist may stand for, takes back what the server has said.
	relistedAt := s.view.relistedAt.Load()
	if known, sure := s.peek(nil, q.Key); known != nil && sure {
		q.Version = known.GetResourceVersion()
		objects, _, err := s.Share(ctx, q, max(relistedAt, s.lastConflict.Load()), ask)
		return objects, err
	}
	if q.Key.Namespace == "" {
		// The request covers the namespaces of every informer.
		q.Version = fmt.Sprint("after ", s.AllProgress())
	} else {
		q.Version = "after " + s.Progress(q.Key.Namespace)
	}
	objects, sentAt, err := s.Share(ctx, q, max(by.wokenAt(), s.lastWrite.Load(), relistedAt), ask)
	by.WokenAt(sentAt)
	return objects, err
}

// clientSharer returns the source whose shared answers serve a run's client, or nil. Beside another watch of the kind, which
// may be ahead and have woken the run, this one's serve only its own relations.
func (s *Source) clientSharer() *Source {
	if s.alone() {
		return s
	}
	return nil
}

func (s *Source) alone() bool {
	return !slices.ContainsFunc(s.view.related[s.Type.GVK.GroupKind()], func(other *Source) bool { return other != s && other.Watched })
}

// fetchList asks namespace by namespace where the cache has only some. A cluster-wide list would show
// other tenants, if the roles allowed it at all.
func (s *Source) fetchList(ctx context.Context, by *Actor, sharer *Source, as object.Type, options *client.ListOptions) (all []client.Object, err error) {
	namespaces, err := s.namespacesOf(ctx, options)
	for _, namespace := range namespaces {
		one := &client.ListOptions{Namespace: namespace, LabelSelector: options.LabelSelector, FieldSelector: options.FieldSelector, Limit: options.Limit}
		ask := func() ([]client.Object, error) { return s.view.listLive(ctx, as, one) }
		found, err := s.view.recordList(by, sharer, as, one, func() ([]client.Object, error) {
			if one.FieldSelector != nil || one.Limit > 0 {
				return ask()
			}
			return s.share(ctx, by, sharer, watch.Question{Type: as, Key: client.ObjectKey{Namespace: namespace}, Selector: selectionOf(one).Selector.String()}, ask)
		})
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, err
}

// namespacesOf returns where a list has to look, which is nowhere for one that the cache would find empty.
func (s *Source) namespacesOf(ctx context.Context, options *client.ListOptions) ([]string, error) {
	// A selector of nothing is sent as "", which the server takes for everything.
	if _, selectable := selectionOf(options).Selector.Requirements(); !selectable || !s.Namespaced() && options.Namespace != "" {
		return nil, nil
	}
	switch namespace, err := s.confine(ctx, options.Namespace); {
	case err != nil:
		return nil, err
	case namespace != "":
		return []string{namespace}, nil
	}
	return s.Namespaces(), nil
}

func (v *View) listLive(ctx context.Context, as object.Type, options *client.ListOptions) ([]client.Object, error) {
	list, err := as.NewList(v.Client.Scheme())
	if err == nil {
		err = v.Live.List(ctx, list, options)
	}
	if err != nil {
		return nil, err
	}
	return itemsOf(list, as), nil
}

func itemsOf(list client.ObjectList, as object.Type) []client.Object {
	items := object.Items(list)
	for _, obj := range items {
		obj.GetObjectKind().SetGroupVersionKind(as.GVK)
	}
	return items
}
