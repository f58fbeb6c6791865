// Package parallel spreads work over the processors.
package parallel

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls do for every index below n. A goroutine takes many, because parsing and printing need
// a deep stack, which is then grown only once.
func Each(n int, do func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	workers.Wait()
}

// Try is [Each], and returns every error in a stable order.
func Try(n int, do func(i int) error) error {
	errs := make([]error, n)
	Each(n, func(i int) { errs[i] = do(i) })
	return errors.Join(errs...)
}
