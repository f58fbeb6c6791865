package lifecycle

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	eventsv1 "k8s.io/api/events/v1"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/test/e2e/harness"
)

var kubeconfig string

func (r *rig) kstatus() kstatus.Status {
	r.Helper()
	result, err := kstatus.Compute(raw(r, r.site))
	must(r, err)
	return result.Status
}

// kubectlWait returns a command that ends once the Site meets the condition. With a timeout of 0 it looks once.
func (r *rig) kubectlWait(condition, timeout string) *exec.Cmd {
	return exec.CommandContext(r.Context(), plane.Env.ControlPlane.KubectlPath, "--kubeconfig", kubeconfig, "--cache-dir", filepath.Join(plane.Dir, "kubectl"),
		"wait", "--namespace", r.site.Namespace, "site/"+r.site.Name, "--for=condition="+condition, "--timeout="+timeout)
}

func (r *rig) kubectlSees(condition string) bool {
	r.Helper()
	out, err := r.kubectlWait(condition, "0").CombinedOutput()
	if err != nil && !strings.Contains(string(out), "condition not met") {
		r.Fatalf("kubectl wait: %v: %s", err, out)
	}
	return err == nil
}

// awaitEvents waits until an object has exactly these Events, each as type/reason, and returns them oldest first.
func awaitEvents(t testing.TB, obj client.Object, wanted ...string) []eventsv1.Event {
	t.Helper()
	var list eventsv1.EventList
	harness.Eventually(t, func() error {
		list = eventsv1.EventList{}
		must(t, admin.List(t.Context(), &list, client.InNamespace(obj.GetNamespace()), client.MatchingFields{"regarding.uid": string(obj.GetUID())}))
		slices.SortFunc(list.Items, func(a, b eventsv1.Event) int { return a.EventTime.Compare(b.EventTime.Time) })
		var got []string
		for _, event := range list.Items {
			if got = append(got, event.Type+"/"+event.Reason); event.Series != nil {
				got = append(got, "again")
			}
		}
		if !slices.Equal(got, wanted) {
			return fmt.Errorf("the Events are %v, want %v", got, wanted)
		}
		return nil
	})
	return list.Items
}
