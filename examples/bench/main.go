// Command bench measures generated controllers beside hand-written ones, and writes the figures
// into docs/performance.md. Run it from its own folder.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/discovery"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kindred-gen/kindred/examples/bench/internal/report"
	"github.com/kindred-gen/kindred/internal/controlplane"
)

// row measures one kind of work at one size on every side, and fails where a side's result is wrong.
type row struct {
	name    string
	measure func(ctx context.Context, l *lab, size int) error
	// A size is a number of what noun names. tiny is also the least that the row can do with.
	noun  string
	tiny  int
	sizes []int
}

var rows = []row{
	{"operator", wholeOperator, "primaries", 10, []int{1000, 10_000}},
	{"children", children, "primaries", 10, []int{1000}},
	{"reads", twoHops, "primaries", 200, []int{2000, 20_000}},
	{"references", references, "primaries", 20, []int{2000, 20_000, 200_000}},
	{"selectors", selectors, "primaries", 20, []int{2000, 20_000, 200_000}},
	{"expressions", expressions, "primaries", 20, []int{2000, 20_000}},
	{"faults", faults, "primaries", 2, []int{200}},
	{"controllers", manyControllers, "Pods", 50, []int{100_000}},
	{"inspect", inspectCPU, "primaries", 10, []int{1000}},
	{"inspect-memory", inspectMemory, "primaries", 10, []int{10_000}},
	{"shards", shards, "primaries", 6, []int{3000}},
	{"fanout", fanOut, "primaries", 20, []int{2000, 20_000}},
	{"restart", restart, "primaries", 20, []int{2000}},
	{"runs", runs, "primaries", 1, []int{10}},
	{"cpu", operatorCPU, "primaries", 5, []int{1000}},
	{"drain", drain, "objects", 2, []int{100}},
	{"cache", secretCache, "Secrets", 10, []int{1000}},
	{"memory", ownMemory, "primaries", 10, []int{2000}},
	{"latency", latency, "primaries", 3, []int{50}},
	{"wait", endedWait, "waiting", 1, []int{1, 1000}},
	{"handles", handles, "objects", 20, []int{2000, 20_000}},
	{"generate", generate, "kinds", 1, []int{1, 20, 200}},
}

func rowNames() (names []string) {
	for _, r := range rows {
		names = append(names, r.name)
	}
	return names
}

const docsFolder = "../../docs"

var planeOptions = controlplane.Options{CRDs: []string{"config/crd", "../database/config/crd/bases"}}

func init() {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
}

func main() {
	becomeChildIfAsked()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	names := flag.String("rows", strings.Join(rowNames(), ","), "the rows to measure")
	sizes := flag.String("sizes", "", "the `numbers` of primaries, objects or kinds, in place of each row's own")
	profiles := flag.String("profiles", "", "write CPU and heap profiles of each side to this `folder`")
	docs := flag.Bool("docs", false, "replace these lines in "+docsFolder+"/performance.md")
	if flag.Parse(); flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q: choose rows with -rows", flag.Arg(0))
	}
	chosen, err := choose(*names, *sizes)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	for _, r := range chosen {
		measured, err := measureAlone(ctx, r, *profiles)
		measured.AllSizes = *sizes == ""
		leading, rest := report.Split(measured.Lines)
		fmt.Println(report.Table(append(leading, rest...)))
		if err == nil && *docs {
			err = report.Publish(docsFolder, rowNames(), measured)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// choose reads two lists with commas. With no sizes, each row keeps its own.
func choose(names, sizes string) (chosen []row, _ error) {
	for name := range strings.SplitSeq(names, ",") {
		i := slices.Index(rowNames(), strings.TrimSpace(name))
		if i < 0 {
			return nil, fmt.Errorf("no row %q: there are %s", name, strings.Join(rowNames(), ", "))
		}
		r := rows[i]
		if sizes != "" {
			r.sizes = nil
			for text := range strings.SplitSeq(sizes, ",") {
				size, err := strconv.Atoi(strings.TrimSpace(text))
				if err != nil || size < r.tiny {
					return nil, fmt.Errorf("size %q: row %s needs a number of %s from %d up", text, r.name, r.noun, r.tiny)
				}
				r.sizes = append(r.sizes, size)
			}
			slices.Sort(r.sizes)
			r.sizes = slices.Compact(r.sizes)
		}
		chosen = append(chosen, r)
	}
	return chosen, nil
}

// measureAlone gives the row a control plane of its own, so that no figure depends on the rows before it.
func measureAlone(ctx context.Context, r row, profiles string) (measured report.Run, err error) {
	plane, err := startPlane()
	if err != nil {
		return measured, err
	}
	defer func() { err = errors.Join(err, plane.Stop()) }()
	l, err := newLab(plane, profiles)
	if err != nil {
		return measured, err
	}
	for _, size := range r.sizes {
		began := time.Now()
		lines, err := l.measure(ctx, r, size)
		if measured.Lines = append(measured.Lines, lines...); err != nil {
			return measured, err
		}
		fmt.Fprintf(os.Stderr, "%s at %d took %s\n", r.name, size, time.Since(began).Round(time.Second))
	}
	measured.Machine, err = machine(plane)
	return measured, err
}

func startPlane() (*controlplane.Plane, error) {
	// The API server's CPU sets the pace of a run, so it collects less often. Operators must not inherit that.
	if err := os.Setenv("GOGC", "200"); err != nil {
		return nil, err
	}
	defer os.Unsetenv("GOGC")
	plane, err := controlplane.Start(planeOptions)
	if err == nil {
		// It holds up each create for 2 s until the CRD is 5 s old.
		time.Sleep(5 * time.Second)
	}
	return plane, err
}

func machine(plane *controlplane.Plane) (string, error) {
	server, err := discovery.NewDiscoveryClientForConfigOrDie(plane.Config).ServerVersion()
	if err != nil {
		return "", err
	}
	processor := runtime.GOARCH
	cpuinfo, _ := os.ReadFile("/proc/cpuinfo") // Only Linux has it.
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(cpuinfo); model != nil {
		processor = string(model[1])
	}
	return fmt.Sprintf("Measured on %d cores (%s, %s/%s), which also ran etcd and kube-apiserver %s with `GOGC=200`. Built with %s.",
		runtime.NumCPU(), processor, runtime.GOOS, runtime.GOARCH, server.GitVersion, runtime.Version()), nil
}
