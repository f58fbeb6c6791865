package project

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kindred-gen/kindred/internal/edit"
	"github.com/kindred-gen/kindred/templates/monitoring"
)

const (
	prometheusDir = "config/prometheus"
	rulesName     = "kindred_rules.yaml"
	// dashboardFile is beside those of kubebuilder's Grafana plugin.
	dashboardFile = "grafana/kindred.json"
)

// addMonitoring writes the alert rules and the dashboard once. Where the rules exist, or the kustomization has them
// commented out, all that is missing is the user's choice.
func (p *project) addMonitoring() error {
	rulesFile := path.Join(prometheusDir, rulesName)
	if !p.Exists(prometheusDir) || p.Exists(rulesFile) {
		return nil
	}
	var kustomization edit.TextFile
	for _, name := range []string{"kustomization.yaml", "kustomization.yml", "Kustomization"} {
		if name = path.Join(prometheusDir, name); p.Exists(name) {
			var err error
			if kustomization, err = p.ReadText(name); err != nil {
				return err
			}
		}
	}
	listed := listsRules(kustomization.Text)
	if !listed && strings.Contains(kustomization.Text, rulesName) {
		return nil
	}

	if err := p.SaveText(edit.TextFile{Name: rulesFile, Text: monitoring.Rules}, "added alert rules"); err != nil {
		return err
	}
	if !p.Exists(dashboardFile) {
		if err := p.SaveText(edit.TextFile{Name: dashboardFile, Text: monitoring.Dashboard}, "added a dashboard"); err != nil {
			return err
		}
	}
	if listed {
		return nil
	}
	if kustomization.Text = withRules(kustomization.Text); !listsRules(kustomization.Text) {
		p.leave("Add %s to the resources that you deploy with %s.", rulesName, prometheusDir)
		return nil
	}
	return p.SaveText(kustomization, "added "+rulesName)
}

// resourcesOf returns none for a text that is no kustomization.
func resourcesOf(text string) []yaml.Node {
	var kustomization struct{ Resources []yaml.Node }
	if yaml.Unmarshal([]byte(text), &kustomization) != nil {
		return nil
	}
	return kustomization.Resources
}

func listsRules(text string) bool {
	return slices.ContainsFunc(resourcesOf(text), func(item yaml.Node) bool { return path.Clean(item.Value) == rulesName })
}

// withRules adds a line like that of the first resource, where that is one of a list with dashes. It keeps all else as it is.
func withRules(text string) string {
	resources, lines := resourcesOf(text), slices.Collect(strings.Lines(text))
	if len(resources) == 0 || resources[0].Line > len(lines) {
		return text
	}
	at := resources[0].Line - 1
	indent, _, _ := strings.Cut(lines[at], "- ")
	if strings.TrimSpace(indent) != "" {
		return text
	}
	// A comment above the resource stays with it.
	for strings.HasPrefix(strings.TrimSpace(lines[at-1]), "#") {
		at--
	}
	return strings.Join(slices.Insert(lines, at, indent+"- "+rulesName+"\n"), "")
}
