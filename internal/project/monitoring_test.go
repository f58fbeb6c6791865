package project

import (
	"cmp"
	"fmt"
	"maps"
	"testing"
)

func TestMonitoring(t *testing.T) {
	const kustomization, rules = prometheusDir + "/kustomization.yaml", prometheusDir + "/" + rulesName
	for name, c := range map[string]struct {
		before, after string
		// own is a file that the user has.
		own string
		// want says whether the rules and the dashboard exist afterwards, and whether something is left to do.
		want string
	}{
		"kubebuilder's":          {"resources:\n- monitor.yaml\n\n#patches:\n", "resources:\n- kindred_rules.yaml\n- monitor.yaml\n\n#patches:\n", "", "true true false"},
		"indented, from Windows": {"resources:\r\n  # Ours.\r\n  - 'a.yaml'", "resources:\r\n  - kindred_rules.yaml\r\n  # Ours.\r\n  - 'a.yaml'", "", "true true false"},
		"on one line":            {before: "resources: [monitor.yaml]\n", want: "true true true"},
		"no resources":           {before: "bases:\n- ../other\n", want: "true true true"},
		"no YAML":                {before: "resources: {{ .Files }\n", want: "true true true"},
		"commented out":          {before: "resources:\n- monitor.yaml\n#- kindred_rules.yaml\n", want: "false false false"},
		"listed, and deleted":    {before: "resources:\n- ./kindred_rules.yaml\n", own: dashboardFile, want: "true true false"},
		"edited, and not listed": {before: "resources:\n- monitor.yaml\n", own: rules, want: "true false false"},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{kustomization: c.before, cmp.Or(c.own, "other"): "mine"}
			var got string
			after, _ := run(t, func(p *project) error {
				check(t, p.addMonitoring())
				got, p.Changes = fmt.Sprint(p.Exists(rules), p.Exists(dashboardFile), len(p.todo) > 0), nil
				if check(t, p.addMonitoring()); p.Changes != nil {
					t.Errorf("a second time: %q", p.Changes)
				}
				return nil
			}, files)
			if files[kustomization] = cmp.Or(c.after, c.before); got != c.want || !maps.Equal(after, files) {
				t.Errorf("got %s, want %s; the files are %q", got, c.want, after)
			}
		})
	}
}

func TestNoMonitoringWithoutPrometheus(t *testing.T) {
	run(t, func(p *project) error {
		if check(t, p.addMonitoring()); len(p.Changes)+len(p.todo) > 0 {
			t.Errorf("changes: %q, to do: %q", p.Changes, p.todo)
		}
		return nil
	}, nil)
}
