package view

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// Effect is what a request does to its object.
type Effect int

// The effects. Obscures changes an object without returning it, as a write to scale or an eviction does.
const (
	Creates Effect = iota
	Updates
	Deletes
	Obscures
)

var verbs = [...]observe.Verb{Creates: observe.Create, Updates: observe.Update, Deletes: observe.Delete, Obscures: observe.Update}

// Request is a write about to be sent.
type Request struct {
	Effect Effect
	// Precondition is the version that the server demands, or "".
	Precondition string
	DryRun       bool
	// Interim is set where the next request completes the object.
	Interim bool

	// obj names the object, and gets the response.
	obj      client.Object
	toStatus bool
	// policy is a deletion's, or "", and final is set for one with [Final].
	policy metav1.DeletionPropagation
	final  bool
	// selected is set where obj is as a selector has found it. A later version may not match.
	selected bool
	// blurred is set where obj gets no true copy of the response.
	blurred bool
	// send has to pass the option on.
	send func(*tuning) error
}

func (c *Client) write(ctx context.Context, req Request) error {
	t, err := c.typeOf(req.obj)
	if err != nil {
		return err
	}
	return c.Primary.Around(t.GVK, req.obj, &req, func() error {
		switch {
		case req.obj.GetName() == "":
			return req.send(c.tuningFor(t))
		case req.DryRun && req.Effect == Updates:
			// It stores nothing, but its answer is as good as a read from the server.
			return c.View.recordGet(c.Actor, nil, t, client.ObjectKeyFromObject(req.obj), func() (client.Object, error) {
				if err := req.send(c.tuningFor(t)); err != nil {
					return nil, err
				}
				return req.obj, nil
			})
		case req.DryRun:
			return req.send(c.tuningFor(t))
		}
		return c.record(ctx, t, req.send, req)
	})
}

// tuningFor keeps upstream's read-your-writes client from starting an informer that the relations do without.
func (c *Client) tuningFor(t object.Type) *tuning {
	sources := c.View.related[t.GVK.GroupKind()]
	return &tuning{unobserved: len(sources) > 0 && !slices.ContainsFunc(sources, func(s *Source) bool { return s.Watched && s.Type == t && s.Cache == c.View.Cache })}
}

// errNoAnswer stands for the result of a request that panicked.
var errNoAnswer = errors.New("the request did not return")

// record calls send with a write on record for each of its objects.
func (c *Client) record(ctx context.Context, t object.Type, send func(*tuning) error, requests ...Request) (err error) {
	option := c.tuningFor(t)
	for _, req := range requests {
		end, problem := c.begin(ctx, t, req)
		if problem != nil {
			return problem
		}
		// Deferred, because wake-ups that wait for this write must outlive a panic.
		defer func() { end(err, option.wasDryRun()) }()
	}
	err = errNoAnswer
	return send(option)
}

// begin returns what takes the request's outcome.
func (c *Client) begin(ctx context.Context, t object.Type, req Request) (end func(err error, dryRun bool), _ error) {
	sources, related := c.View.sources(t.GVK.GroupKind())
	key, by := client.ObjectKeyFromObject(req.obj), c.Actor
	if by.Released() {
		by = nil
	}
	// No event would ever end the record of a write that the client refuses, or that lies outside the cache.
	var refusal error
	if key.Namespace, refusal = c.confine(ctx, t, key.Namespace); refusal != nil {
		return func(error, bool) {}, nil //nolint:nilerr // The client says so itself.
	}
	if len(sources) > 0 {
		key = sources[0].Normalize(key)
	}
	sources = slices.DeleteFunc(slices.Clone(sources), func(s *Source) bool { return !s.Holds(key) })
	var target state
	if req.selected {
		target = state{obj: req.obj, uid: req.obj.GetUID(), version: req.obj.GetResourceVersion()}
	} else if req.Effect == Deletes {
		var err error
		if target, err = c.target(ctx, t, key, req.obj, sources); err != nil {
			return nil, err
		}
	}

	flights, writes := make([]*flight, len(sources)), make([]*Write, len(sources))
	for i, s := range sources {
		if related && by != nil && req.Effect != Obscures {
			writes[i] = &Write{by: by.Key, toStatus: req.toStatus, final: req.final, conditional: req.Effect == Creates || req.Precondition != "", from: req.Precondition}
		}
		if related {
			flights[i] = s.depart(key, writes[i])
		}
	}
	told := observe.Write{Verb: verbs[req.Effect], GVK: t.GVK, Key: key, Status: req.toStatus, Began: time.Now()}
	before, sentAt := req.Precondition, watch.Tick()
	if before == "" && req.Effect == Updates && len(sources) > 0 {
		before = sources[0].Version(key)
	}
	c.Primary.Writing(told)
	return func(err error, dryRun bool) {
		r := result{}
		if !dryRun {
			r = resultOf(req, t, target, err)
			if told.Took, told.Err = time.Since(told.Began), err; r.response != nil && r.version != before {
				told.Version = r.version
			}
			told.Deletes = err == nil && (r.deletes || req.Effect == Deletes)
			c.Primary.Wrote(told)
		}
		r.sentAt = sentAt
		if related {
			for i, s := range sources {
				s.finish(key, flights[i], writes[i], by, c.Actor.Key, r)
			}
		}
		c.View.recordUnrelated(t.GVK.GroupKind(), key, c.Actor.Key, r)
	}, nil
}

// target returns the object that a deletion is for, since the response does not say. A tombstone is
// for one UID, so where neither the caller nor the cache knows any, the server is asked first.
func (c *Client) target(ctx context.Context, t object.Type, key client.ObjectKey, given client.Object, sources []*Source) (state, error) {
	var known state
	if given.GetUID() != "" && given.GetResourceVersion() != "" {
		known = state{obj: given, uid: given.GetUID(), version: given.GetResourceVersion()}
	}
	for _, s := range sources {
		s.mu.Lock()
		if other := s.knownLocked(key); other.uid != "" && object.AtLeast(other.version, known.version) {
			known = other
		}
		s.mu.Unlock()
	}
	if known.uid != "" || len(sources) == 0 {
		return known, nil
	}
	current := object.NewMetadata(t.GVK)
	if err := c.View.Live.Get(ctx, key, current); err != nil {
		if apierrors.IsNotFound(err) {
			return known, err
		}
		return known, nil
	}
	return state{obj: current, uid: current.UID, version: current.ResourceVersion}, nil
}

// recordExisting notes an object that the server has refused to create again, where a watch lacks it. The
// refusal has no version, so that is asked for. It reports false where the object has gone since.
func (c *Client) recordExisting(ctx context.Context, obj client.Object) (exists bool, err error) {
	t, err := c.typeOf(obj)
	if err != nil {
		return false, err
	}
	sources, related := c.View.sources(t.GVK.GroupKind())
	key := client.ObjectKeyFromObject(obj)
	if !related || !slices.ContainsFunc(sources, func(s *Source) bool {
		known, _ := s.peek(c.Actor, s.Normalize(key))
		return known == nil && s.Covers(key.Namespace) == nil
	}) {
		return true, nil
	}
	err = c.View.recordGet(c.Actor, nil, t, key, func() (client.Object, error) {
		current := object.NewMetadata(t.GVK)
		if err := c.View.Live.Get(ctx, key, current); err != nil {
			return nil, err
		}
		return current, nil
	})
	if err == nil || apierrors.IsForbidden(err) {
		return true, nil
	} else if apierrors.IsNotFound(err) {
		return false, nil
	}
	return false, fmt.Errorf("reading the %s that exists already: %w", t.GVK.Kind, err)
}
