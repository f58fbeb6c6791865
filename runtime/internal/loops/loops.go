// Package loops finds primaries that keep running because of writes that their runs lead to.
//
// It follows two kinds of evidence. A run is woken by the very version that its primary's earlier run has written,
// or has led other runs in this process to write. Or it is woken by another writer's change to an object that it has
// written, and changes the same field back.
package loops

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/content"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

const (
	// suspicious is how often an object has to come round before its changes are looked at.
	suspicious = 20
	// contestPause ends a series of contests: drift that is repaired now and then is no loop.
	contestPause = 5 * time.Minute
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
	changes [8]change
}

type change struct {
	version string
	paths   []string
}

// New returns a detector for one controller.
func New(controller string, log logr.Logger) *Detector {
	return &Detector{controller: controller, log: log, logged: map[cause.Topic]time.Time{}}
}

type run struct {
	key    client.ObjectKey
	causes []cause.Cause
	// mu guards place. It is nil until the first write has returned, and by then most likely the one that woke the run.
	mu sync.Mutex
	*place
}

// place is a run's in a chain.
type place struct {
	chain chain
	// echo is the cause that stems from the primary's earlier runs, and contest another writer's change on top of its write.
	echo, contest link
}

// link is a cause, the last write to its object before the run, and how often that has come round.
type link struct {
	*cause.Cause
	earlier write
	rounds  int32
}

type runKey struct{}

// Begin implements [observe.Observer].
func (d *Detector) Begin(ctx context.Context, r observe.Run) context.Context {
	return context.WithValue(ctx, runKey{}, &run{key: r.Key, causes: r.Causes})
}

// join is called for the first write, whose object is given.
func (r *run) join(primary uint32, written uint64) {
	r.place = &place{chain: chain{{primary: primary}}}
	// A run that has a cause from outside may write for that one's sake, so it counts neither for a loop nor against it.
	outside := false
	for i := range r.causes {
		c := &r.causes[i]
		w, version := lastWrite(objectID(c.GVK, c.Key)), c.ResourceVersion
		if c.Type == cause.Deleted {
			version = deleted
		}
		if w.made(version) && c.Type != cause.Resync {
			if r.chain.absorb(&w.chain); w.chain.find(primary) >= 0 && w.times > r.echo.earlier.times {
				r.echo = link{Cause: c, earlier: w}
			}
			continue
		}
		// The response that would tell is still on its way. In a loop, the write before it has the same chain.
		if outside = true; w.unanswered && w.object != written {
			r.chain.absorb(&w.chain)
		}
		// A watch that lags brings versions from before the write.
		if c.Type == cause.Updated && w.chain[0].primary == primary && object.Newer(version, w.versions[0]) &&
			time.Since(w.at) < contestPause && w.contests >= r.contest.earlier.contests {
			r.contest = link{Cause: c, earlier: w}
		}
	}
	// A chain that moves on from one object to the next, as in deleting children one at a time, is progress.
	if r.echo.Cause != nil && !outside {
		if r.chain[0].laps++; r.echo.earlier.times >= suspicious {
			r.echo.rounds = r.chain[0].laps
		}
	}
}

// Send implements [observe.Observer].
func (d *Detector) Send(_ context.Context, w observe.Write) {
	setUnanswered(objectID(w.GVK, w.Key), true)
}

// Write implements [observe.Observer].
func (d *Detector) Write(ctx context.Context, w observe.Write) {
	id := objectID(w.GVK, w.Key)
	if w.Deletes {
		w.Version = deleted
	} else if w.Version == "" {
		setUnanswered(id, false)
		return
	}
	r := ctx.Value(runKey{}).(*run)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.place == nil {
		r.join(primaryID(d.controller, r.key), id)
	}
	written := write{object: id, at: time.Now(), chain: r.chain}
	if written.object == r.contest.earlier.object {
		r.contest.rounds = r.contest.earlier.contests + 1
		written.contests = r.contest.rounds
	}
	remember(written, w.Version)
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
	if r.place == nil {
		return
	}
	l := &r.echo
	if r.contest.rounds > l.rounds {
		l = &r.contest
	}
	if l.rounds < suspicious {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	paths, loops := d.evidence(l)
	if !loops {
		return
	}
	runsTotal.WithLabelValues(d.controller, l.Relation, l.GVK.Kind, fieldLabel(paths)).Inc()
	if last, ok := d.logged[l.Topic()]; !ok || time.Since(last) >= logInterval {
		d.logged[l.Topic()] = time.Now()
		d.log.Error(nil, "An object keeps running because of writes that its runs lead to", "object", object.KeyString(r.key),
			"relation", l.Relation, "cause", l.String(), "fields", strings.Join(paths, " "), "rounds", l.rounds)
	}
}

// evidence returns the fields that go round. The first time, it only starts to collect them.
func (d *Detector) evidence(l *link) (paths []string, loops bool) {
	if l.Type != cause.Updated {
		return nil, true
	}
	s := d.suspect(l.earlier.object)
	if s.object != l.earlier.object {
		// The one that is there keeps its place for a while, or two in one place would never be told.
		if s.object == 0 || l.rounds%suspicious == 0 {
			*s = suspect{object: l.earlier.object}
		}
		d.suspecting.Store(true)
		return nil, false
	}
	i := slices.IndexFunc(s.changes[:len(s.changes)-1], func(c change) bool { return c.version == l.ResourceVersion })
	if i < 0 || s.changes[i+1].version == "" {
		return nil, false
	}
	// A run has only the latest change of an object as its cause, and that may hide another writer's.
	theirs := s.changes[i]
	if l.earlier.made(theirs.version) {
		if theirs = s.changes[i+1]; l.earlier.made(theirs.version) {
			return s.changes[i].paths, true
		}
	}
	for _, ours := range s.changes {
		if l.earlier.made(ours.version) {
			common := slices.DeleteFunc(slices.Clone(ours.paths), func(path string) bool { return !slices.Contains(theirs.paths, path) })
			// Of an object that is cached as metadata, neither change may show.
			if len(common) > 0 || len(ours.paths)+len(theirs.paths) == 0 {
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
