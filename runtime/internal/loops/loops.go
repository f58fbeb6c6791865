// Package loops finds primaries that keep running because of writes that their runs lead to.
//
// It follows two kinds of evidence. A run is woken by the very version that a run in this process has written. Or it
// is woken by another writer's change to an object that it has written, and changes the same field back.
package loops

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/content"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

const (
	// suspicious is how often an object has to come round before its changes are looked at.
	suspicious = 20
	// logInterval is for each relation of a controller.
	logInterval = time.Minute
)

var runsTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "kindred_loop_runs_total",
	Help: "Runs that are part of a loop of writes, by the relation that woke them and the first two parts of the field that changed.",
}, []string{"controller", "relation", "kind", "field"})

// Detector observes one controller.
type Detector struct {
	observe.Ignore
	controller string
	log        logr.Logger
	// suspecting lets events pass the lock until there has been a suspect.
	suspecting atomic.Bool

	// mu guards the rest.
	mu       sync.Mutex
	suspects [64]suspect
	logged   map[cause.Topic]time.Time
}

// suspect has the latest changes of an object that wakes a long chain, newest first.
type suspect struct {
	object  uint64
	changes [4]change
}

type change struct {
	version string
	paths   []string
}

// New returns a detector for one controller.
func New(controller string, log logr.Logger) *Detector {
	return &Detector{controller: controller, log: log, logged: map[cause.Topic]time.Time{}}
}

// run is one's place in a chain.
type run struct {
	observe.Run
	// mu guards the rest. It is all unset until the first write, by when the write that woke the run has returned.
	mu sync.Mutex
	id uint64
	// link is the cause that stems from an earlier write. contested is set where it is another writer's change on top of that.
	link      *cause.Cause
	earlier   write
	contested bool
	laps      int32
}

type runKey struct{}

// Begin implements [observe.Observer].
func (d *Detector) Begin(ctx context.Context, r observe.Run) context.Context {
	return context.WithValue(ctx, runKey{}, &run{Run: r})
}

func (r *run) join() {
	r.id = rand.Uint64() | 1
	for i := range r.Causes {
		c := &r.Causes[i]
		w, version := lastWrite(objectID(c.GVK, c.Key)), c.ResourceVersion
		if c.Type == cause.Deleted {
			version = deleted
		}
		made := w.made(version) && c.Type != cause.Resync
		if w.hops+w.contests > r.earlier.hops+r.earlier.contests && (made || c.Type == cause.Updated && w.primary == objectID(r.GVK, r.Key)) {
			r.link, r.earlier, r.contested = c, w, !made
		}
	}
}

// Write implements [observe.Observer].
func (d *Detector) Write(ctx context.Context, w observe.Write) {
	if w.Verb == observe.Delete && w.Err == nil {
		w.Version = deleted
	} else if w.Version == "" {
		return
	}
	r := ctx.Value(runKey{}).(*run)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.id == 0 {
		r.join()
	}
	written := write{object: objectID(w.GVK, w.Key), primary: objectID(r.GVK, r.Key), chain: r.id, run: r.id, hops: 1}
	if r.link != nil && !r.contested {
		written.chain, written.hops = r.earlier.chain, r.earlier.hops+1
	} else if written.object == r.earlier.object {
		written.contests = r.earlier.contests + 1
	}
	written = remember(written, w.Version)
	r.laps = max(r.laps, written.laps())
}

// Event implements [observe.Observer].
func (d *Detector) Event(e observe.Event) {
	if e.Decision != observe.Received || !d.suspecting.Load() || e.Before == nil || e.After == nil {
		return
	}
	id := objectID(e.Cause.GVK, e.Cause.Key)
	d.mu.Lock()
	defer d.mu.Unlock()
	if s := d.suspect(id); s.object == id && s.changes[0].version != e.Cause.ResourceVersion {
		copy(s.changes[1:], s.changes[:])
		s.changes[0] = change{e.Cause.ResourceVersion, content.Changed(e.Before, e.After)}
	}
}

func (d *Detector) suspect(id uint64) *suspect { return &d.suspects[id%uint64(len(d.suspects))] }

// End implements [observe.Observer].
func (d *Detector) End(ctx context.Context, _ observe.Run) {
	r := ctx.Value(runKey{}).(*run)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.link == nil || r.laps < suspicious {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	paths, loops := d.evidence(r)
	if !loops {
		return
	}
	runsTotal.WithLabelValues(d.controller, r.link.Relation, r.link.GVK.Kind, fieldLabel(paths)).Inc()
	if last, ok := d.logged[r.link.Topic()]; !ok || time.Since(last) >= logInterval {
		d.logged[r.link.Topic()] = time.Now()
		d.log.Error(nil, "An object keeps running because of writes that its runs lead to", "object", object.KeyString(r.Key),
			"relation", r.link.Relation, "cause", r.link.String(), "fields", strings.Join(paths, " "), "rounds", r.laps)
	}
}

// evidence returns the fields that go round. The first time, it only starts to collect them.
func (d *Detector) evidence(r *run) (paths []string, loops bool) {
	if r.link.Type != cause.Updated {
		return nil, true
	}
	id := objectID(r.link.GVK, r.link.Key)
	s := d.suspect(id)
	if s.object != id {
		// One that is still going round keeps its place, or two in one place would never be told.
		if other := lastWrite(s.object); other.laps() < suspicious || r.laps%suspicious == 0 {
			*s = suspect{object: id}
		}
		d.suspecting.Store(true)
		return nil, false
	}
	i := slices.IndexFunc(s.changes[:], func(c change) bool { return c.version == r.link.ResourceVersion })
	if i < 0 || !r.contested {
		return s.changes[max(i, 0)].paths, i >= 0
	}
	ours := lastWrite(id)
	for _, c := range s.changes {
		if c.version != "" && ours.made(c.version) {
			common := slices.DeleteFunc(slices.Clone(c.paths), func(path string) bool { return !slices.Contains(s.changes[i].paths, path) })
			// Of an object that is cached as metadata, neither change may show.
			if len(common) > 0 || len(c.paths)+len(s.changes[i].paths) == 0 {
				return common, true
			}
		}
	}
	return nil, false
}

// fieldLabel leaves out keys and indexes, of which there may be any number.
func fieldLabel(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	field, _, _ := strings.Cut(paths[0], "[")
	parts := strings.SplitN(field, ".", 4)
	return strings.Join(parts[:min(len(parts), 3)], ".")
}
