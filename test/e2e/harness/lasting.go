package harness

import (
	"context"
	"net/http"
	"slices"
)

// Outage answers every matching request with an HTTP status, until end is called.
func (tr *Transport) Outage(match Match, code int) (end func()) {
	return tr.keep(&trap{match, func(context.Context, func() (*http.Response, error)) (*http.Response, error) {
		return refusal(code, ""), nil
	}})
}

// Overtake calls rival ahead of every matching request, until end is called. No writer can be busier.
func (tr *Transport) Overtake(match Match, rival func()) (end func()) {
	return tr.keep(&trap{match, func(_ context.Context, send func() (*http.Response, error)) (*http.Response, error) {
		rival()
		return send()
	}})
}

func (tr *Transport) keep(t *trap) (lift func()) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.lasting = append(tr.lasting, t)
	return func() {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		tr.lasting = slices.DeleteFunc(tr.lasting, func(other *trap) bool { return other == t })
	}
}

// lastingTrap needs mu held.
func (tr *Transport) lastingTrap(r Request) (trap, bool) {
	for _, t := range tr.lasting {
		if t.match(r) {
			return *t, true
		}
	}
	return trap{}, false
}
