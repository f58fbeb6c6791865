package kindredtest

// This file has how a trial brings its fault about.

import (
	"context"
	"errors"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/kindred-gen/kindred/runtime/kindredtest/internal/sandbox"
)

// longestLag ends a lag under which the controllers do not come to rest, as where a run waits for its cache.
const longestLag = 3 * time.Second

// intercept takes the operator's writes one at a time, so that none slips past a restart.
func (t *trial) intercept(p *process, w sandbox.Write, send func() (*http.Response, error)) (*http.Response, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p.life.Err() != nil {
		// kindred would go on trying to save a status after any error that may pass.
		return sandbox.Refusal(http.StatusGone, metav1.StatusReasonGone, "kindredtest has killed the operator")
	}
	f, step := t.fault, len(t.writes)-1
	fits := step == f.step && describe(w, t.steady) == f.point.write
	due := fits && !t.struck && t.matched == f.point.earlier
	if due && f.mishap == fails {
		t.struck = true
		return sandbox.Refusal(http.StatusInternalServerError, metav1.StatusReasonInternalError, "kindredtest has failed this write")
	}
	response, err := send()
	if !sandbox.Accepted(response) {
		return response, err
	}
	if t.writes[step] = append(t.writes[step], w); fits {
		t.matched++
	}
	if t.struck = t.struck || due; due && f.mishap == lost {
		return sandbox.Refusal(http.StatusGatewayTimeout, metav1.StatusReasonTimeout, "kindredtest has lost the response to this write")
	} else if due {
		p.kill()
	}
	return response, err
}

// hasStruck reports whether every part of the fault has happened.
func (t *trial) hasStruck() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return (t.struck || t.fault.mishap == "") && (t.lagged || t.fault.lag.kind.Empty())
}

func (t *trial) kindOf(i *informer) schema.GroupKind {
	gvk, _ := apiutil.GVKForObject(i.gate.example, t.admin.Scheme()) // Its cache has done the same.
	return gvk.GroupKind()
}

// watches returns the informers that the operator has by now.
func (t *trial) watches() map[schema.GroupKind][]*informer {
	t.process.mu.Lock()
	defer t.process.mu.Unlock()
	byKind := map[schema.GroupKind][]*informer{}
	for _, i := range t.process.informers {
		byKind[t.kindOf(i)] = append(byKind[t.kindOf(i)], i)
	}
	return byKind
}

// countEvents returns the most that one of each kind's informers has had.
func countEvents(watches map[schema.GroupKind][]*informer) map[schema.GroupKind]int {
	counts := map[schema.GroupKind]int{}
	for kind, informers := range watches {
		for _, i := range informers {
			events, _, _ := i.gate.state()
			counts[kind] = max(counts[kind], events)
		}
	}
	return counts
}

// trickle lets the held informers have each event only once nothing else is left to do, and then opens their gates.
func (t *trial) trickle(ctx context.Context, l lag, held []*informer) error {
	for passed := 0; ; passed++ {
		err := t.awaitStandstill(ctx)
		if err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		last, waited := err != nil || passed == l.events, false
		for _, i := range held {
			if last {
				waited = i.gate.open(l.cut) || waited
			} else {
				waited = i.gate.passOne() || waited
			}
		}
		if t.lagged = t.lagged || waited && (last || !l.cut); last {
			return nil
		}
	}
}

// awaitStandstill is to settle, but that a held informer may have an event waiting at its gate.
func (t *trial) awaitStandstill(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, longestLag)
	defer cancel()
	return t.process.wait(ctx, func(i *informer) error {
		_, last, waits := i.gate.state()
		switch {
		case !waits:
			return t.behind(ctx, i)
		case !i.hasHandled(last):
			return errors.New("a handler has yet to see the latest event")
		}
		return nil
	})
}
