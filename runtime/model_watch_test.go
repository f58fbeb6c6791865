package runtime_test

import (
	"encoding/json"
	"io"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// stream is one watch. The model keeps no history, so none can be resumed.
type stream struct {
	call
	events chan timedEvent
	// ended is closed to drop what is on its way, and send 410.
	ended chan struct{}
}

type timedEvent struct {
	data []byte
	due  time.Time
}

func encodeEvent(kind watch.EventType, obj apiruntime.Object) []byte {
	return must(json.Marshal(metav1.WatchEvent{Type: string(kind), Object: apiruntime.RawExtension{Object: obj}}))
}

func (s *server) watch(c call) (io.ReadCloser, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kind := c.kind.GVK.Kind
	if c.URL.Query().Get("sendInitialEvents") != "true" {
		return nil, apierrors.NewResourceExpired("too old resource version")
	}
	st := &stream{c, make(chan timedEvent, 1<<12), make(chan struct{})}
	s.streams[st] = true
	for _, obj := range s.stored[kind].sorted() {
		if c.covers(obj) {
			st.events <- timedEvent{data: encodeEvent(watch.Added, c.shown(obj))}
		}
	}
	st.events <- timedEvent{s.bookmark(st, map[string]string{metav1.InitialEventsAnnotationKey: "true"}), time.Now().Add(s.span(s.watchLag))}
	s.lists[kind]++
	s.tell("%s listed at %d", kind, s.version)

	reader, writer := io.Pipe()
	go func() {
		defer s.locked(func() { delete(s.streams, st) })
		defer writer.Close()
		for {
			var ev timedEvent
			var due <-chan time.Time
			for events := st.events; due == nil || time.Now().Before(ev.due); {
				select {
				case ev = <-events:
					events, due = nil, time.After(max(time.Until(ev.due), 0))
				case <-due:
				case <-st.ended:
					_, _ = writer.Write(encodeEvent(watch.Error, new(statusOf(apierrors.NewResourceExpired("too old resource version")))))
					return
				case <-c.Context().Done():
					return
				}
			}
			if _, err := writer.Write(ev.data); err != nil {
				return
			}
		}
	}()
	return reader, nil
}

// bookmark is called with mu held.
func (s *server) bookmark(st *stream, annotations map[string]string) []byte {
	obj := st.kind.New()
	obj.GetObjectKind().SetGroupVersionKind(st.kind.GVK)
	obj.SetResourceVersion(strconv.Itoa(s.version))
	obj.SetAnnotations(annotations)
	return encodeEvent(watch.Bookmark, st.shown(obj))
}

// send is called with mu held.
func (s *server) send(st *stream, data []byte) {
	if !s.cut[st.kind.GVK.Kind] {
		st.events <- timedEvent{data, time.Now().Add(s.span(s.watchLag))}
	}
}

// broadcast is called with mu held.
func (s *server) broadcast(kind string, event watch.EventType, before, after client.Object) {
	for st := range s.streams {
		switch was, is := st.covers(before), st.covers(after); {
		case st.kind.GVK.Kind != kind || !was && !is:
		case !is:
			last := clone(before)
			last.SetResourceVersion(after.GetResourceVersion())
			s.send(st, encodeEvent(watch.Deleted, st.shown(last)))
		case !was:
			s.send(st, encodeEvent(watch.Added, st.shown(after)))
		default:
			s.send(st, encodeEvent(event, st.shown(after)))
		}
	}
}

// tick is a minute of a cluster's life: other resources move the version on, and each watch gets a bookmark.
func (s *server) tick() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version += 30 * versionStep
	for st := range s.streams {
		s.send(st, s.bookmark(st, nil))
	}
}

// cutWatch drops the kind's events until it relists.
func (s *server) cutWatch(kind string) {
	s.locked(func() {
		s.cut[kind] = true
		s.tell("%s cut", kind)
	})
}

// expire is called with mu held.
func (s *server) expire(st *stream) {
	close(st.ended)
	delete(s.streams, st)
}

// expireWatches has the kind's informers start over, after client-go's backoff. It returns how many lists that makes in all.
func (s *server) expireWatches(kind string) (lists int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lists = s.lists[kind]
	for st := range s.streams {
		if st.kind.GVK.Kind == kind {
			s.expire(st)
			lists++
		}
	}
	delete(s.cut, kind)
	return lists
}

// relist returns as soon as the kind's informers have asked for their new lists.
func (s *server) relist(kind string) {
	for wanted, done := s.expireWatches(kind), false; !done; s.locked(func() { done = s.lists[kind] >= wanted }) {
		pass(50 * ms)
	}
}

// watching reports whether an informer of whole objects, or one of metadata, watches the kind.
func (s *server) watching(kind string, metadata bool) (found bool) {
	s.locked(func() {
		for st := range s.streams {
			found = found || st.kind.GVK.Kind == kind && st.metadata == metadata
		}
	})
	return found
}
