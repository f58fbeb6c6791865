package harness

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// linesShown bounds what a failed test prints.
const linesShown = 40

// SilenceGlobalLoggers discards what libraries log past the manager's logger. Call it in TestMain.
func SilenceGlobalLoggers() {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
}

// Log captures a manager's log as lines of the form "msg"="text" "key"="value".
type Log struct {
	mu    sync.Mutex
	lines []string
}

// NewLog returns a log whose last lines are printed if the test fails.
func NewLog(t testing.TB) *Log {
	l := &Log{}
	t.Cleanup(func() {
		if lines := l.Lines(); t.Failed() {
			t.Logf("the manager's log ends:\n%s", strings.Join(lines[max(0, len(lines)-linesShown):], "\n"))
		}
	})
	return l
}

// Logger returns a logger for manager.Options.
func (l *Log) Logger() logr.Logger {
	return funcr.New(func(_, line string) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.lines = append(l.lines, line)
	}, funcr.Options{Verbosity: 1})
}

// Lines returns the lines that contain every one of the parts.
func (l *Log) Lines(parts ...string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.lines), func(line string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
	})
}

// Errors is [Log.Lines] for the lines logged as errors, which are those without a level.
func (l *Log) Errors(parts ...string) []string {
	return slices.DeleteFunc(l.Lines(parts...), func(line string) bool { return strings.HasPrefix(line, `"level"=`) })
}
