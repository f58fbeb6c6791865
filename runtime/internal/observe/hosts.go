package observe

import (
	"context"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Host follows the controllers of a manager. A manager that is one itself hears of each as it is set up.
type Host interface {
	ObserveController(Controller) Observer
}

// hosts goes by a manager's Elected channel, which any wrapper of it has too.
var hosts = struct {
	sync.Mutex
	byManager map[<-chan struct{}][]Host
}{byManager: map[<-chan struct{}][]Host{}}

// Attach has the host hear of each of the manager's controllers that starts from now on.
func Attach(mgr manager.Manager, host Host) error {
	if err := mgr.Add(detach{mgr.Elected()}); err != nil {
		return err
	}
	hosts.Lock()
	defer hosts.Unlock()
	hosts.byManager[mgr.Elected()] = append(hosts.byManager[mgr.Elected()], host)
	return nil
}

// Attached returns the manager's hosts.
func Attached(mgr manager.Manager) []Host {
	hosts.Lock()
	defer hosts.Unlock()
	return slices.Clone(hosts.byManager[mgr.Elected()])
}

// detach forgets a manager when it stops.
type detach struct{ elected <-chan struct{} }

func (detach) NeedLeaderElection() bool { return false }

func (d detach) Start(ctx context.Context) error {
	<-ctx.Done()
	hosts.Lock()
	defer hosts.Unlock()
	delete(hosts.byManager, d.elected)
	return nil
}
