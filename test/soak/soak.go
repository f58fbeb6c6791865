package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kindred-gen/kindred/internal/controlplane"
	soakv1 "github.com/kindred-gen/kindred/test/soak/api/v1"
)

const (
	// checkpointPatience outlasts client-go's longest wait between two attempts to watch, a minute.
	checkpointPatience = 3 * time.Minute
	slowCheckpoint     = 10 * time.Second
	checkInterval      = 500 * time.Millisecond
	findingsShown      = 10
)

type soak struct {
	plan
	plane    *controlplane.Plane
	admin    client.Client
	operator *child
	churn    *churn
}

func runSoak(ctx context.Context, p plan, seed uint64) (err error) {
	ctrllog.SetLogger(logr.Discard())
	_, thisFile, _, _ := runtime.Caller(0)
	manifests := filepath.Join(filepath.Dir(thisFile), "config")

	s := &soak{plan: p}
	s.plane, err = controlplane.Start(controlplane.Options{
		CRDs:              []string{filepath.Join(manifests, "crd")},
		ControllerManager: true,
		// The watch cache would hide a compaction from these kinds' watches. The others keep it.
		APIServerFlags: map[string]string{"watch-cache-sizes": "configmaps#0,secrets#0,pods#0"},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.plane.Stop()) }()

	config := rest.CopyConfig(s.plane.Config)
	config.QPS = -1
	if s.admin, err = client.New(config, client.Options{Scheme: newScheme()}); err != nil {
		return err
	}
	account, err := s.plane.ServiceAccount(ctx, filepath.Join(manifests, "rbac", "role.yaml"))
	if err != nil {
		return err
	}
	kubeconfig, err := s.plane.Kubeconfig(account)
	if err != nil {
		return err
	}
	s.operator = &child{kubeconfig: kubeconfig, logPath: filepath.Join(s.plane.Dir, "operator.log")}
	if err := s.operator.start(ctx); err != nil {
		return err
	}
	defer s.operator.kill()

	s.churn = newChurn(s.admin, p.primaries, seed)
	if err := s.run(ctx); err != nil {
		return fmt.Errorf("%w\nthe operator last logged:\n%s", err, s.operator.lastLogLines())
	}
	return nil
}

func (s *soak) run(ctx context.Context) error {
	began := time.Now()
	if err := s.churn.populate(ctx); err != nil {
		return err
	}
	if _, err := s.checkpoint(ctx, "start"); err != nil {
		return err
	}

	// life has the checkpoints since the operator's latest start. The first of them follows that start.
	var life []vitals
	for i, fault := range s.rounds {
		// More changes under the fault would overwrite more of what it loses.
		total, underFault, starts := s.changes/len(s.rounds), s.primaries, s.operator.starts
		if err := s.churn.change(ctx, total-underFault); err != nil {
			return err
		}
		name := fmt.Sprintf("round %d, %s", i+1, fault.name)
		if err := fault.during(ctx, s, func() error { return s.churn.change(ctx, underFault) }); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		now, err := s.checkpoint(ctx, name)
		if err != nil {
			return err
		}
		if s.operator.starts != starts {
			life = nil
		}
		life = append(life, now)
	}
	if err := checkFlat(life[1:]); err != nil {
		return err
	}

	for _, namespace := range namespaces {
		if err := s.admin.DeleteAllOf(ctx, &soakv1.Widget{}, client.InNamespace(namespace)); err != nil {
			return err
		}
	}
	if _, err := s.checkpoint(ctx, "all deleted"); err != nil {
		return err
	}
	log.Printf("PASS: %d primaries, %d changes, 0 stale at %d checkpoints (%d after churn with no operator start), in %s",
		s.primaries, s.churn.made.Load(), len(s.rounds)+2, len(life)-1, time.Since(began).Round(time.Second))
	return nil
}

// checkpoint waits until nothing is stale and the operator has stopped running. Nothing changes
// meanwhile, and the operator sets no timer, so what it has lost stays lost.
func (s *soak) checkpoint(ctx context.Context, name string) (vitals, error) {
	began, runsWhenClean, lastStale := time.Now(), int64(-1), ""
	for {
		findings, err := audit(ctx, s.admin)
		if err != nil {
			findings = []string{"cannot read the cluster: " + err.Error()}
		}
		if len(findings) > 0 {
			runsWhenClean, lastStale = -1, findings[0]
		} else if now, err := s.operator.ask(measure); err != nil {
			return vitals{}, err
		} else if now.Runs != runsWhenClean {
			runsWhenClean = now.Runs
		} else {
			// client-go waits for up to a minute before it watches again, and longer with each failure in the last two.
			log.Printf("%-29s %6d changes, 0 stale after %4.1fs, the last watch back after %4.1fs; %s",
				name+":", s.churn.made.Load(), time.Since(began).Seconds(), max(0, now.Reopened.Sub(began).Seconds()), now)
			if time.Since(began) > slowCheckpoint {
				log.Printf("  the last to be stale: %s", lastStale)
			}
			return now, nil
		}

		if time.Since(began) > checkpointPatience || ctx.Err() != nil {
			if len(findings) == 0 {
				return vitals{}, fmt.Errorf("%s: the operator keeps running although nothing changes", name)
			}
			return vitals{}, fmt.Errorf("%s: %d stale after %s of quiet:\n%s", name, len(findings),
				time.Since(began).Round(time.Second), strings.Join(findings[:min(len(findings), findingsShown)], "\n"))
		}
		if _, err := s.operator.ask(ping); err != nil {
			return vitals{}, err
		}
		time.Sleep(checkInterval)
	}
}

// checkFlat compares the two ends of one life of the operator. The allowance covers the number of
// objects, which wanders, and buffers that a burst has grown.
func checkFlat(life []vitals) error {
	const heapAllowance, goroutineAllowance = 512 << 10, 20
	early, late := life[:2], life[len(life)-2:]
	from, to := max(early[0].Heap, early[1].Heap), min(late[0].Heap, late[1].Heap)
	log.Printf("heap over %d checkpoints of one operator: %s to %s", len(life), mebibytes(from), mebibytes(to))
	if to > from+from/10+heapAllowance {
		return fmt.Errorf("the operator's heap grew from %s to %s", mebibytes(from), mebibytes(to))
	}
	if from, to := early[0].Goroutines, late[1].Goroutines; to > from+goroutineAllowance {
		return fmt.Errorf("the operator's goroutines grew from %d to %d", from, to)
	}
	return nil
}

func mebibytes(size uint64) string { return fmt.Sprintf("%.1f MiB", float64(size)/(1<<20)) }
