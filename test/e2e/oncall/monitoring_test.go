package oncall

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/templates/monitoring"
	"github.com/kindred-gen/kindred/test/e2e/harness"
	"github.com/kindred-gen/kindred/test/e2e/oncall/generated/desk"
)

var (
	metricName = regexp.MustCompile(`\b(?:kindred|controller_runtime|workqueue)_\w+`)
	// A query is a line of the dashboard, or a rule. These find the labels that it groups by, matches or prints.
	labelLists = regexp.MustCompile(`(?:by|on) \(([^)]*)\)|(\w+)[=!]~?\\?"[\w$(]|\{\{(?: \$labels\.)?(\w+)`)
)

func TestTheAlertsAndTheDashboardNameOnlyWhatAnOperatorHas(t *testing.T) {
	t.Parallel()
	// Some series appear only with a failing hook, a superseded run and a loop.
	r := newRig(t, nil)
	r.Manager.AllowPanics = true
	r.start(desk.ConfigureChild(desk.Debounce(0)),
		desk.ConfigureNaming(desk.Predicates(predicate.NewPredicateFuncs(func(client.Object) bool { panic("on purpose") }))))
	r.Create(&corev1.ServiceAccount{ObjectMeta: r.Named("any")})
	running := make(chan struct{})
	r.edit(func(ctx *desk.Context) (reconcile.Result, error) {
		wait, stop := ctx.UntilEnqueued()
		defer stop()
		close(running)
		<-wait.Done()
		return reconcile.Result{}, wait.Err()
	})
	harness.Receive(t, "the run", running)
	r.edit(syncChild)
	r.Settle()
	r.fight()

	scraped := fetch(t, "GET", "http://"+r.address+"/metrics", "").Error()
	queries := slices.Concat(strings.Split(monitoring.Rules, "- alert:")[1:], strings.Split(monitoring.Dashboard, "\n"))
	named := map[string]bool{}
	for _, query := range queries {
		var series string
		for _, name := range metricName.FindAllString(query, -1) {
			one := regexp.MustCompile(`(?m)^` + name + `\{.*`).FindString(scraped)
			if named[name], series = true, series+one; one == "" {
				t.Errorf("there is no metric %s", name)
			}
		}
		for _, match := range labelLists.FindAllStringSubmatch(query, -1) {
			for label := range strings.SplitSeq(strings.Join(match[1:], ""), ", ") {
				// Prometheus adds these two.
				if label != "namespace" && label != "job" && !regexp.MustCompile(`[{,]`+label+`="`).MatchString(series) {
					t.Errorf("no metric has the label %q in: %s", label, query)
				}
			}
		}
	}
	for _, match := range regexp.MustCompile(`# TYPE (kindred_\w+)`).FindAllStringSubmatch(scraped, -1) {
		if !named[match[1]] && !named[match[1]+"_count"] {
			t.Errorf("nothing shows %s", match[1])
		}
	}
}
