package view

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// FetchFresh is [Source.Fetch] with a request of its own, for a writer that has found the cache out of date. An
// object that it takes for its own work is laid over the cache like the response to a write.
func (s *Source) FetchFresh(ctx context.Context, by *Actor, key client.ObjectKey, own func(client.Object) bool) (obj client.Object, err error) {
	if s.Watched {
		f := s.depart(key, nil)
		defer func() {
			var r result
			if obj != nil && own(obj) && s.Admits(obj) {
				r = result{response: obj, as: s.kindType, uid: obj.GetUID(), version: obj.GetResourceVersion()}
			}
			s.finish(key, f, nil, by, by.Key, r)
		}()
	}
	err = s.view.recordGet(by, nil, s.kindType, key, func() (client.Object, error) {
		obj, err = s.Fetch(ctx, nil, key)
		return obj, err
	})
	return obj, err
}

// FetchMetadata lists from the API server, with a request of its own.
func (s *Source) FetchMetadata(ctx context.Context, selection index.Selection) ([]client.Object, error) {
	options := &client.ListOptions{Namespace: selection.Namespace, LabelSelector: selection.Selector}
	objects, err := s.fetchList(ctx, nil, nil, object.Type{GVK: s.Type.GVK, Form: object.Metadata}, options)
	return objects, s.unlessOptional(err)
}

// Hides reports whether the watch has passed an object from the server without showing it, and another filter than one by labels may be why.
func (s *Source) Hides(obj client.Object) bool {
	key := client.ObjectKeyFromObject(obj)
	return s.Watched && s.Admits(obj) && s.Visibility(obj) != watch.Visible &&
		object.AtLeast(s.Progress(key.Namespace), obj.GetResourceVersion()) && s.Get(key) == nil
}

// Query returns what the cache would list, and false for a field that it has no index of.
func (s *Source) Query(options *client.ListOptions) (index.Query, bool) { return s.queryOf(options) }

// FetchListed is [Source.FetchList] for any options that the API server takes.
func (s *Source) FetchListed(ctx context.Context, by *Actor, options *client.ListOptions) ([]client.Object, error) {
	objects, err := s.fetchList(ctx, by, s, s.kindType, options)
	return objects, s.unlessOptional(err)
}

// GetLive reads the run's object from the API server into obj, which may be of any form.
func (s *Source) GetLive(ctx context.Context, by *Actor, obj client.Object) error {
	return s.view.recordGet(by, nil, s.kindType, by.Key, func() (client.Object, error) {
		if err := s.Live.Get(ctx, by.Key, obj); err != nil {
			return nil, err
		}
		return obj, nil
	})
}
