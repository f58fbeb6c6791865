//go:build promtool

package monitoring

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// promtool runs in a folder with these files.
func promtool(t *testing.T, files map[string]string, args ...string) {
	t.Helper()
	cmd := exec.Command("promtool", args...)
	cmd.Dir = t.TempDir()
	for name, text := range files {
		must(t, os.WriteFile(filepath.Join(cmd.Dir, name), []byte(text), 0o644))
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", args, err, out)
	}
}

func TestWhenTheAlertsFire(t *testing.T) {
	var resource struct{ Spec yaml.Node }
	must(t, yaml.Unmarshal([]byte(Rules), &resource))
	rules, err := yaml.Marshal(&resource.Spec)
	must(t, err)
	tests, err := os.ReadFile("testdata/alerts.yaml")
	must(t, err)
	files := map[string]string{"rules.yaml": string(rules), "alerts.yaml": string(tests)}
	promtool(t, files, "check", "rules", "--lint-fatal", "rules.yaml")
	promtool(t, files, "test", "rules", "alerts.yaml")
	for _, rest := range strings.Split(Rules, "- alert: ")[1:] {
		if name := strings.Fields(rest)[0]; !strings.Contains(string(tests), name) {
			t.Errorf("%s has no test", name)
		}
	}
}

// variables is what Grafana would fill in.
var variables = strings.NewReplacer("$namespace", ".*", "$job", "operator", "$controller", "(app|other)", "${controller:regex}", "(app|other)",
	"$__rate_interval_ms", "240000", "$__rate_interval", "4m", "$__range", "30m")

// Each query is evaluated, since many mistakes parse.
func TestWhatTheDashboardShows(t *testing.T) {
	const labels = `job="operator",controller="app",name="app",relation="Child"`
	tests := bytes.NewBufferString("tests:\n- interval: 1m\n  input_series:\n")
	for _, series := range [][3]string{
		{"kindred_runs_total", "", "0+120x60"},
		{"kindred_superseded_runs_total", "", "0+6x60"},
		{"kindred_events_total", `,outcome="received"`, "0+600x60"},
		{"kindred_events_total", `,outcome="merged"`, "0+60x60"},
		// One loop was over before its first scrape, and one before the time range.
		{"kindred_loop_runs_total", `,field=".spec"`, "_x59 60 60"},
		{"kindred_loop_runs_total", `,field=".data"`, "7x60"},
		{"kindred_map_duration_seconds_sum", "", "0+15x60"},
		{"kindred_map_duration_seconds_count", "", "0+60x60"},
		{"controller_runtime_reconcile_total", "", "0+120x60"},
		{"controller_runtime_reconcile_errors_total", "", "0+30x60"},
		{"controller_runtime_reconcile_time_seconds_bucket", `,le="1"`, "0+120x60"},
		{"controller_runtime_reconcile_time_seconds_bucket", `,le="+Inf"`, "0+120x60"},
		{"workqueue_depth", "", "3x60"},
		{"workqueue_queue_duration_seconds_sum", "", "0+60x60"},
		{"workqueue_queue_duration_seconds_count", "", "0+120x60"},
	} {
		fmt.Fprintf(tests, "  - {series: '%s{%s%s}', values: %s}\n", series[0], labels, series[1], series[2])
	}
	// The sum of each query's series, in the dashboard's order, and -1 for none.
	wanted := []float64{2, 0.25, 60, 0, 2, 0.5, 0.1, 10, 1, 0.25, -1, 0.99, 0.25, 3, 0.5}

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	must(t, json.Unmarshal([]byte(Dashboard), &dashboard))
	tests.WriteString("  promql_expr_test:\n")
	queries := 0
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			query := "round(1000 * sum(" + variables.Replace(target.Expr) + ")) / 1000 or vector(-1)"
			fmt.Fprintf(tests, "  - {eval_time: 60m, expr: %q, exp_samples: [{value: %v}]}\n", query, wanted[min(queries, len(wanted)-1)])
			queries++
		}
	}
	if queries != len(wanted) {
		t.Errorf("it has %d queries, and the test %d", queries, len(wanted))
	}
	promtool(t, map[string]string{"dashboard.yaml": tests.String()}, "test", "rules", "dashboard.yaml")
}
