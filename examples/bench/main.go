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
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/discovery"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kindred-gen/kindred/examples/bench/internal/report"
	"github.com/kindred-gen/kindred/internal/controlplane"
)

// row measures one kind of work on every side, and fails where a side's result is wrong.
type row struct {
	name    string
	measure func(context.Context, *lab) error
}

var rows = []row{
	{"fanout", fanOut},
	{"selectors", selectors},
	{"restart", restart},
	{"runs", runs},
	{"cpu", operatorCPU},
	{"drain", drain},
	{"cache", secretCache},
	{"memory", ownMemory},
	{"latency", latency},
	{"wait", endedWait},
	{"generate", generate},
	{"expressions", expressions},
	{"handles", handles},
}

const docsFolder = "../../docs"

func main() {
	becomeChildIfAsked()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	chosen := flag.String("rows", strings.Join(names, ","), "the rows to measure")
	tiny := flag.Bool("tiny", false, "use tiny sizes, which only check the results")
	profiles := flag.String("profiles", "", "write CPU profiles of each row and side to this `folder`")
	docs := flag.String("docs", "", "fill in performance.md and its chart in this `folder` (default "+docsFolder+" when no other flag is set)")
	if flag.Parse(); flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q: choose rows with -rows", flag.Arg(0))
	}
	if flag.NFlag() == 0 {
		*docs = docsFolder
	}
	var selected []row
	for name := range strings.SplitSeq(*chosen, ",") {
		i := slices.Index(names, strings.TrimSpace(name))
		if i < 0 {
			return fmt.Errorf("no row %q: there are %s", name, strings.Join(names, ", "))
		}
		selected = append(selected, rows[i])
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	began := time.Now()
	plane, err := controlplane.Start(planeOptions)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, plane.Stop()) }()
	l, err := newLab(plane, *tiny, *profiles)
	if err != nil {
		return err
	}
	for _, r := range selected {
		rowBegan := time.Now()
		if err = l.measure(ctx, r); err != nil {
			break
		}
		fmt.Fprintf(os.Stderr, "%-12s %s\n", r.name, time.Since(rowBegan).Round(time.Second))
	}
	fmt.Printf("\n%s\n%s\n%s", report.Table(l.lines, true), report.LimitTable(l.lines), report.Table(l.lines, false))
	if err != nil || *docs == "" {
		return err
	}
	return l.publish(*docs, time.Since(began))
}

var planeOptions = controlplane.Options{CRDs: []string{"config/crd"}}

func init() {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
}

func (l *lab) publish(folder string, took time.Duration) error {
	method, err := l.method(took)
	if err != nil {
		return err
	}
	path := filepath.Join(folder, "performance.md")
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	page := string(data)
	for section, content := range map[string]string{
		"method": method, "targets": report.Table(l.lines, true), "limits": report.LimitTable(l.lines), "other": report.Table(l.lines, false),
	} {
		if page, err = report.Splice(page, section, content); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return errors.Join(os.WriteFile(path, []byte(page), 0o644), os.WriteFile(filepath.Join(folder, "performance.svg"), []byte(report.Chart(l.lines)), 0o644))
}

// method names the command and the machine.
func (l *lab) method(took time.Duration) (string, error) {
	server, err := discovery.NewDiscoveryClientForConfigOrDie(l.plane.Config).ServerVersion()
	if err != nil {
		return "", err
	}
	command := "make bench"
	if flag.NFlag() > 0 {
		command = "go run . " + strings.Join(os.Args[1:], " ")
	}
	processor := runtime.GOARCH
	cpuinfo, _ := os.ReadFile("/proc/cpuinfo") // Only Linux has it.
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(cpuinfo); model != nil {
		processor = string(model[1])
	}
	return fmt.Sprintf("Measured with `%s` in %s on %d cores (%s, %s/%s), which also ran etcd and kube-apiserver %s. Built with %s.\n",
		command, took.Round(time.Second), runtime.NumCPU(), processor, runtime.GOOS, runtime.GOARCH, server.GitVersion, runtime.Version()), nil
}
