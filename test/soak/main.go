// Soak churns a real control plane on loopback under a generated operator, injects faults, and
// fails if a primary goes stale or the operator's memory grows.
//
// A later change or a restart of the operator heals a lost event. So the churn comes in rounds, each
// with its fault over its last changes and a quiet checkpoint after it, and the operator is killed
// in the first rounds only.
package main

//go:generate controller-gen object crd paths=./api/... output:crd:dir=config/crd
//go:generate go run ../../cmd/kindred generate --output generated ./api/...
//go:generate controller-gen rbac:roleName=soak paths=./generated/... output:rbac:dir=config/rbac

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	soakv1 "github.com/kindred-gen/kindred/test/soak/api/v1"
)

// plan is the size of a soak.
type plan struct {
	primaries, changes int
	// rounds has one fault for each round.
	rounds []fault
	limit  time.Duration
}

var (
	fullPlan = plan{
		primaries: 1000, changes: 100_000, limit: 40 * time.Minute,
		rounds: slices.Concat(
			slices.Repeat([]fault{killOperator}, 4),
			slices.Repeat([]fault{cutWatches, compactEtcd, restartAPIServer, noFault}, 4)),
	}
	shortPlan = plan{
		primaries: 120, changes: 3000, limit: 10 * time.Minute,
		rounds: []fault{killOperator, cutWatches, compactEtcd, restartAPIServer, compactEtcd, noFault},
	}
)

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(soakv1.AddToScheme(scheme))
	return scheme
}

func main() {
	log.SetFlags(log.Ltime)
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

func run() error {
	if len(os.Args) == 3 && os.Args[1] == operatorCommand {
		return runOperator(os.Args[2])
	}
	// The default set has controller-runtime's -kubeconfig, which the soak must not seem to honour.
	flags := flag.NewFlagSet("soak", flag.ExitOnError)
	short := flags.Bool("short", false, "run the one-minute version")
	seed := flags.Uint64("seed", 1, "seed of the changes")
	if err := flags.Parse(os.Args[1:]); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	chosen := fullPlan
	if *short {
		chosen = shortPlan
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, chosen.limit)
	defer cancel()
	return runSoak(ctx, chosen, *seed)
}
