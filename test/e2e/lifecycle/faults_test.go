package lifecycle

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/kindred-gen/kindred/test/e2e/harness"
	v1 "github.com/kindred-gen/kindred/test/e2e/lifecycle/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/lifecycle/generated/site"
)

const (
	contendedFinalizer = "patch sites, get sites, patch sites"
	contendedStatus    = "patch sites/status, get sites, patch sites/status"
)

func writesToSites(r harness.Request) bool {
	return harness.Writes(r) && strings.HasPrefix(r.Resource, "sites")
}

func (r *rig) patchStatus(format string, args ...any) {
	if err := admin.Status().Patch(r.Context(), r.site.DeepCopy(), merge(fmt.Sprintf(format, args...))); err != nil {
		r.Error(err)
	}
}

func TestBusyWriterStarvesNothing(t *testing.T) {
	each(t, map[string]func(*rig){
		"of annotations": func(r *rig) { r.patch(`{"metadata":{"annotations":{"beat":"%d"}}}`, edits.Add(1)) },
		"of the status":  func(r *rig) { r.patchStatus(`{"status":{"digests":{"theirs":"%d"}}}`, edits.Add(1)) },
		"of its own condition": func(r *rig) {
			theirs := r.stored()
			set(theirs, "Theirs", "True", fmt.Sprint("Beat", edits.Add(1)))
			must(r, admin.Status().Update(r.Context(), theirs))
		},
	}, func(t *testing.T, rival func(*rig)) {
		r := siteRig(t).does(func(_ *site.Context, obj *v1.Site) error {
			want(t, "the finalizers in the run", fmt.Sprint(obj.Finalizers), "["+finalizer+"]")
			obj.Status.Note = "saved"
			return nil
		})
		r.wire.Overtake(writesToSites, func() { rival(r) })
		must(t, admin.Create(t.Context(), r.site.DeepCopy()))
		must(t, r.settle().Err())
		want(t, "what was sent", r.requests(), contendedFinalizer+", "+contendedStatus)
		want(t, "the note", r.stored().Status.Note, "saved")
		want(t, "whether it is ready", strings.Contains(summary(r.stored().Status.Conditions), isReady), true)

		r.delete()
		must(t, r.settle().Err())
		want(t, "what was sent", r.requests(), contendedStatus+", "+contendedFinalizer)
		want(t, "whether it is gone", r.gone(), true)
	})
}

func TestFinalizerBesideOthersThatComeAndGo(t *testing.T) {
	t.Parallel()
	r := siteRig(t)
	var theirs atomic.Int64
	end := r.wire.Overtake(harness.On("sites", "patch"), func() {
		obj := r.stored()
		obj.Finalizers = append(obj.Finalizers, fmt.Sprint("example.com/", theirs.Add(1)))
		must(t, admin.Update(t.Context(), obj))
	})
	must(t, admin.Create(t.Context(), r.site.DeepCopy()))
	r.settle()
	want(t, "the finalizers", fmt.Sprint(r.stored().Finalizers), "[example.com/1 example.com/2 "+finalizer+"]")
	end()

	r.wire.Overtake(harness.On("sites", "patch"), func() {
		if obj := r.stored(); len(obj.Finalizers) > 1 {
			obj.Finalizers = obj.Finalizers[1:]
			must(t, admin.Update(t.Context(), obj))
		}
	})
	r.delete()
	must(t, r.settle().Err())
	want(t, "whether it is gone", r.gone(), true)
	want(t, "the calls of Finalize", r.finalized.Load(), 1)
}

// provision makes something outside the cluster, unless the status has its ID.
func provision(made *atomic.Int64) step {
	return func(_ *site.Context, obj *v1.Site) error {
		if obj.Status.ID == "" {
			obj.Status.ID = fmt.Sprint("id-", made.Add(1))
		}
		return nil
	}
}

func TestSaveOutlastsWhatMayPass(t *testing.T) {
	status := harness.On("sites/status")
	refuse := func(code int) func(*rig) { return func(r *rig) { r.wire.Refuse(status, code) } }
	type fault struct {
		arrange  func(*rig)
		requests string
	}
	each(t, map[string]fault{
		"503":             {refuse(http.StatusServiceUnavailable), "patch sites/status, patch sites/status"},
		"500":             {refuse(http.StatusInternalServerError), "patch sites/status, patch sites/status"},
		"429":             {refuse(http.StatusTooManyRequests), "patch sites/status, patch sites/status"},
		"401":             {refuse(http.StatusUnauthorized), "patch sites/status, patch sites/status"},
		"a lost response": {func(r *rig) { r.wire.DropResponse(status) }, "patch sites/status, patch sites/status, get sites"},
		"a 503 for the read after a conflict": {func(r *rig) {
			r.wire.Refuse(harness.On("sites", "get"), http.StatusServiceUnavailable)
			r.wire.Overtake(status, func() { r.patch(`{"metadata":{"annotations":{"beat":"%d"}}}`, edits.Add(1)) })
		}, "patch sites/status, get sites, " + contendedStatus},
	}, func(t *testing.T, f fault) {
		var made atomic.Int64
		r := siteRig(t).create().does(provision(&made))
		f.arrange(r)
		r.edit()
		runs := r.settle()
		must(t, runs.Err())
		want(t, "the number of runs", len(runs), 1)
		want(t, "the ID", r.stored().Status.ID, "id-1")
		// A write whose result is unknown may cost one more read, unless the watch shows it first.
		want(t, "what was sent", strings.Replace(r.requests(), "get sites, get sites", "get sites", 1), f.requests)
	})
}

func TestUnsavedStatusOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	var made atomic.Int64
	r := siteRig(t).does(provision(&made))
	end := r.wire.Outage(harness.On("sites/status"), http.StatusServiceUnavailable)
	must(t, admin.Create(t.Context(), r.site))
	harness.Until(t, "three runs have failed to save", func() bool { return len(r.mgr.Runs()) >= 3 })
	tries := len(r.wire.Requests(harness.On("sites/status")))
	if later := int(r.reconciled.Load()) - 1; tries > 11+later {
		t.Errorf("%d tries, want at most 11 by the first run and one by each of the %d others", tries, later)
	}

	r.patchStatus(`{"status":{"note":"theirs"}}`)
	end()
	r.awaitConditions(isReady)
	want(t, "the status", r.stored().Status.ID+" "+r.stored().Status.Note, "id-1 theirs")
	want(t, "the number made", made.Load(), 1)
	awaitEvents(t, r.site, "Normal/Succeeded")
}

func TestUnsavedStatusIsNotGivenToANamesake(t *testing.T) {
	t.Parallel()
	var made atomic.Int64
	r := siteRig(t).does(provision(&made))
	end := r.wire.Outage(harness.On("sites/status"), http.StatusServiceUnavailable)
	must(t, admin.Create(t.Context(), r.site.DeepCopy()))
	harness.Until(t, "a run has failed to save", func() bool { return len(r.mgr.Runs()) > 0 })

	// Meanwhile no run puts the finalizer back.
	saving, send := r.wire.HoldRequest(harness.On("sites/status"))
	harness.Receive(t, "the next try", saving)
	r.wire.Refuse(harness.On("sites", "get"), http.StatusServiceUnavailable)
	release := r.wire.HoldWatches("sites")
	r.patch(`{"metadata":{"finalizers":null}}`)
	r.delete()
	must(t, admin.Create(t.Context(), r.site.DeepCopy()))
	r.wire.Relist(t, "sites")
	end()
	release()
	send()
	r.awaitConditions(isReady)
	want(t, "the ID", r.stored().Status.ID, "id-2")
}

func TestStoppingManagerRetriesTheSave(t *testing.T) {
	t.Parallel()
	r := newRig(t, operator, cache.Config{}, harness.Namespace(t, admin))
	running := make(chan struct{})
	r.does(func(ctx *site.Context, obj *v1.Site) error {
		obj.Status.ID = "made"
		close(running)
		<-ctx.Done()
		return ctx.Err()
	})
	r.wire.Refuse(harness.On("sites/status"), http.StatusServiceUnavailable)
	must(t, site.Setup(r.mgr, r.keeper))
	stop := r.mgr.StartFor(t)
	must(t, admin.Create(t.Context(), r.site))
	harness.Receive(t, "the run", running)
	stop()
	want(t, "the status", fmt.Sprint(r.stored().Status), fmt.Sprint(v1.SiteStatus{ObservedGeneration: -1, ID: "made"}))
}

func TestInvalidStatusIsAnErrorAndIsNotCarriedOver(t *testing.T) {
	t.Parallel()
	r := siteRig(t).create()
	next := make(chan string, 1)
	r.does(func(_ *site.Context, obj *v1.Site) error {
		obj.Status.Note = strings.Repeat("x", 101)
		r.does(func(_ *site.Context, obj *v1.Site) error { next <- r.requests() + obj.Status.Note; return nil })
		return nil
	}).edit()
	want(t, "what was sent", harness.Receive(t, "the retry", next), contendedStatus+", get sites")
	want(t, "the number of errors that name the field", len(r.log.Errors("saving the status", "status.note")), 1)
}
