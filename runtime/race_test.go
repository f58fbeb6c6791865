//go:build race

package runtime_test

import (
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A synctest bubble fires a timer that is already due on the thread that touches it, and all its
// timers share one race context, so two threads crash the detector (https://go.dev/issue/78156).
// One thread finds the same races, which are judged by synchronisation and not by overlap.
// make test also runs this package without the detector, on every core.
func init() { runtime.GOMAXPROCS(1) }

func TestRaceDetectorSurvivesTimersThatAreDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				for range 20_000 {
					if fired := <-time.After(0); !fired.Equal(began) {
						t.Errorf("a due timer fired after %s", fired.Sub(began))
						return
					}
				}
			})
		}
		group.Wait()
	})
}
