package kindredtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
)

// replayPatience is how long a watch that the API server has accepted gets to send an event that the
// server already holds. The API has no marker for "no more for now" that comes in under a second.
const replayPatience = 50 * time.Millisecond

// behind returns what the informer's store or handlers have yet to see, if anything. Given a version, that is only
// what the kind's objects had become by then, which spares the API server's wait for a consistent list.
func (i *informer) behind(ctx context.Context, version string) error {
	if i.IsStopped() {
		return nil
	}
	// A list with no resource version is a consistent read.
	list, err := i.source.ListWithContext(ctx, metav1.ListOptions{ResourceVersion: version})
	if apierrors.IsNotFound(err) {
		// Its CRD has been removed, and with it every object.
		return i.compare(nil)
	}
	if err != nil {
		return err
	}
	if !i.HasSynced() {
		return errNotSynced
	}
	live := versions{}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		live.set(item.(metav1.Object))
		return nil
	})
	if err != nil {
		return err
	}

	// Read first, so that compare covers everything up to this version and the replay all after it.
	received := i.LastSyncResourceVersion()
	if err := i.compare(live); err != nil {
		return err
	}
	if version != "" || received == list.(metav1.ListInterface).GetResourceVersion() {
		return nil
	}
	return i.replay(ctx, received)
}

var errNotSynced = errors.New("it has not synced; has its cache been started?")

// syncFailure says why the informer has not synced, if it has not.
func (i *informer) syncFailure(ctx context.Context) error {
	if i.HasSynced() || i.IsStopped() {
		return nil
	}
	_, err := i.source.ListWithContext(ctx, metav1.ListOptions{Limit: 1})
	return cmp.Or(err, errNotSynced)
}

func (i *informer) compare(live versions) error {
	stored := versions{}
	for _, obj := range i.GetStore().List() {
		stored.set(obj.(metav1.Object))
	}
	if err := difference("the cache", stored, live); err != nil {
		return err
	}

	i.mu.Lock()
	defer i.mu.Unlock()
	for _, h := range i.handlers {
		if err := difference("a handler", h.handled, live); err != nil {
			return err
		}
		if h.lastDeletion != i.lastDeletion {
			return fmt.Errorf("a handler has not seen the deletion at version %s", i.lastDeletion)
		}
	}
	return nil
}

func difference(who string, seen, live versions) error {
	for name, version := range live {
		if seen[name] != version {
			return fmt.Errorf("%s has not seen %s at version %s", who, name, version)
		}
	}
	for name := range seen {
		if _, exists := live[name]; !exists {
			return fmt.Errorf("%s has not seen the deletion of %s", who, name)
		}
	}
	return nil
}

// replay asks for events after the given version. That finds objects which came and went, since
// those leave no trace in a list.
func (i *informer) replay(ctx context.Context, after string) error {
	events, err := i.source.WatchWithContext(ctx, metav1.ListOptions{ResourceVersion: after})
	if err != nil {
		return unlessExpired(err)
	}
	defer func() {
		events.Stop()
		// Draining lets the goroutines behind a filtered watch end.
		for open := true; open; {
			_, open = <-events.ResultChan()
		}
	}()
	patience := time.After(replayPatience)
	for {
		select {
		case <-patience:
			return nil
		case event, open := <-events.ResultChan():
			switch {
			case !open:
				return cmp.Or(ctx.Err(), errors.New("the API server ended the watch"))
			case event.Type == watch.Error:
				return unlessExpired(apierrors.FromObject(event.Object))
			case event.Type != watch.Bookmark:
				obj := event.Object.(metav1.Object)
				return fmt.Errorf("the cache has not seen %s at version %s", toolscache.MetaObjectToName(obj), obj.GetResourceVersion())
			}
		}
	}
}

// unlessExpired drops the error for history that the API server no longer has. The list is then
// all there is to go by.
func unlessExpired(err error) error {
	if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
		return nil
	}
	return err
}
