package children

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/runtime/internal/marks"
	"github.com/kindred-gen/kindred/runtime/internal/outcome"
	"github.com/kindred-gen/kindred/runtime/internal/view"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// maxAttempts bounds the writes of one child that find it other than it was read.
const maxAttempts = 4

// neverStored is a version that no object has. An apply with it creates an absent object, and conflicts
// with one that is there, so a stranger's is never touched.
const neverStored = "1"

// Apply returns the live object, which is shared and must not be changed.
func (s Set) Apply(obj client.Object) (client.Object, error) {
	c, err := s.prepare(obj)
	if err != nil {
		return nil, err
	}
	return c.converge(true)
}

// converge makes the child what is desired. Without needed, it may return nil to save a request.
func (c *child) converge(needed bool) (client.Object, error) {
	if !needed && c.settledByMetadata() {
		return nil, nil
	}
	return c.attempt(func(live client.Object, fresh bool) (client.Object, error) {
		switch {
		case live == nil:
			return c.send("", neverStored)
		case live.GetDeletionTimestamp() != nil:
			return nil, c.waiting("Terminating", "%s is being deleted, and is made again once it has gone", c.describe(c.key))
		case c.converged(live):
			return live, nil
		}
		live, err := c.takeOverFields(live, fresh, nil)
		if err != nil {
			return nil, err
		}
		written, err := c.update(live, fresh)
		if causesOf(err) != nil {
			return c.overcome(live, fresh, err)
		}
		return written, err
	})
}

// update demands the version, which proves that the write's event is ours alone. After a conflict that is left out, so that a busy
// status cannot starve the write, unless another might adopt the object first. The UID keeps a child that has gone from being made anew.
func (c *child) update(live client.Object, fresh bool) (client.Object, error) {
	version := live.GetResourceVersion()
	if fresh && c.Source.Watched && c.isOurs(live) {
		version = ""
	}
	written, err := c.send(live.GetUID(), version)
	if err == nil && c.left.Nulled && !c.departure(live).Nulled {
		// Until this one has succeeded, the child is not as good as an apply can make it.
		c.settle(c.key, settlement{})
		written, err = c.send(written.GetUID(), written.GetResourceVersion())
	}
	if slices.ContainsFunc(causesOf(err), func(cause metav1.StatusCause) bool { return cause.Field == "metadata.uid" }) {
		return nil, errStale
	}
	return written, err
}

// errStale says that the object has turned out other than it was read.
var errStale = errors.New("it keeps changing")

// attempt calls write with the live object, or nil, once it is sure that the child may be written. fresh is set
// where that object has just come from the server, after a write has found the cache's out of date.
func (c *child) attempt(write func(live client.Object, fresh bool) (client.Object, error)) (client.Object, error) {
	if c.Source.Missing() {
		return nil, c.waiting("NotInstalled", "the API server does not serve %s", c.Kind.GroupResource())
	}
	live, err := c.cached()
	for try := 0; err == nil; try++ {
		if err = c.permit(live); err != nil {
			break
		}
		var written client.Object
		if written, err = write(live, try > 0); err == nil {
			return written, nil
		}
		if class, reason := outcome.Of(err); (class == outcome.Waiting || class == outcome.Stalled) && live != nil && !c.wakes(live) {
			c.WakeFor(c.key)
			err = outcome.New(outcome.Failed, reason, err)
			break
		}
		if stale := errors.Is(err, errStale) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || live != nil && apierrors.IsNotFound(err); !stale || try == maxAttempts-1 {
			break
		}
		if live, err = c.Source.FetchFresh(c.Context, c.Actor, c.key, c.isOurs); live != nil && c.isOurs(live) && c.Source.Hides(live) {
			err = reconcile.TerminalError(fmt.Errorf("%s is not in the cache, whose filter must leave it out", c.describe(c.key)))
		}
	}
	return nil, c.explain(err, live)
}

// wakes reports whether a change to the object is sure to wake the primary. Only then can a run do without a retry.
func (c *child) wakes(live client.Object) bool {
	return c.isOurs(live) && (!c.Source.Watched || c.Source.Admits(live))
}

// explain gives an error the relation's name, and keeps a Secret's content out of it.
func (c *child) explain(err error, live client.Object) error {
	if class, _ := outcome.Of(err); class == outcome.Waiting || class == outcome.Stalled {
		return err
	}
	err = fmt.Errorf("relation %s: %w", c.Name, redact(err, c.desired, live))
	// For two list items of one key the server says 500, but no retry helps.
	if text := err.Error(); strings.Contains(text, "failed to create typed patch object") && strings.Contains(text, "duplicate entries for key") {
		return outcome.New(outcome.Stalled, c.Name+"Invalid", err)
	}
	return err
}

// cached returns the whole object as far as the view knows it. Where only metadata is cached, a child that the
// cache lacks is not looked for: creating it finds out as much.
func (c *child) cached() (client.Object, error) {
	if c.Source.Watched {
		if known, err := c.Source.Read(c.Context, c.Actor, c.key); known == nil || c.Source.Whole() {
			return known, err
		}
	}
	return c.Source.Fetch(c.Context, c.Actor, c.key)
}

// converged reports whether an apply would change nothing. The digest shows a field that is no longer set, and
// the comparison one that somebody has changed.
func (c *child) converged(live client.Object) bool {
	departure := c.departure(live).Sum
	if departure != 0 {
		if known := c.settlement(c.key); known.uid != live.GetUID() || known.desired != c.sum || known.departure != departure {
			return false
		}
	}
	if !c.Source.Whole() {
		c.note(live, departure)
	}
	return true
}

// note remembers what the cache cannot show of a child that is right.
func (c *child) note(live client.Object, departure uint64) {
	var as settlement
	if departure != 0 || c.Source.Watched && !c.Source.Whole() {
		as = settlement{live.GetUID(), c.sum, departure, live.GetResourceVersion(), live.GetGeneration(), watch.Tick()}
	}
	c.settle(c.key, as)
}

// settledByMetadata reports whether a child of which only metadata is cached has not changed since it was found right.
func (c *child) settledByMetadata() bool {
	if c.Source.Whole() || !c.Source.Watched || c.Source.Missing() {
		return false
	}
	live, _ := c.Source.Read(c.Context, c.Actor, c.key) // An error comes again with the next read.
	known := c.settlement(c.key)
	if live == nil || known.uid != live.GetUID() || known.desired != c.sum || live.GetDeletionTimestamp() != nil {
		return false
	}
	// After a restore, one generation may stand for two specs.
	return known.version == live.GetResourceVersion() ||
		known.generation > 0 && known.generation == live.GetGeneration() && !c.Source.RelistedSince(known.at) && c.isOurs(live) && c.hasMetadata(live)
}

func (c *child) empty() client.Object {
	obj := c.Kind.New()
	obj.SetNamespace(c.key.Namespace)
	obj.SetName(c.key.Name)
	return obj
}

func (c *child) send(uid types.UID, version string) (client.Object, error) {
	patch := view.LockedPatch{Version: version}
	if version == neverStored && uid == "" {
		// A fake client takes that for a create with a version, and its reads are never out of date.
		if patch.Version, patch.Creates = "", true; !c.Controller.Primary.Watched {
			version = ""
		}
	}
	body, _ := c.body(uid, version) // It has been encoded for its digest.
	patch.Patch = client.RawPatch(types.ApplyPatchType, body)
	written := c.empty()
	if err := c.Client.Patch(c.Context, written, patch, client.FieldOwner(marks.FieldManager), client.ForceOwnership); err != nil {
		return nil, err
	}
	c.left = c.departure(written)
	c.note(written, c.left.Sum)
	return written, nil
}

func (c *child) waiting(reason, format string, args ...any) error {
	return outcome.New(outcome.Waiting, c.Name+reason, fmt.Errorf(format, args...))
}
