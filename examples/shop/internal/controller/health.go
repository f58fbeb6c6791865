package controller

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

const probeInterval = 2 * time.Second

// waitUntilHealthy probes until the store answers. If ctx ends first, the error wraps its cause.
func (r *StoreReconciler) waitUntilHealthy(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	for {
		err := r.Probe(ctx, url)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(probeInterval):
		case <-ctx.Done():
			return fmt.Errorf("%s; stopped waiting: %w", err.Error(), context.Cause(ctx))
		}
	}
}

// ProbeHTTP succeeds when url answers 200.
func ProbeHTTP(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := (&http.Client{Timeout: probeInterval}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", url, response.Status)
	}
	return nil
}
