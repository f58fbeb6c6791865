// Package monitoring holds the files that kindred init writes once for Prometheus and Grafana, and that the user then owns.
package monitoring

import _ "embed"

// Rules is a PrometheusRule.
//
//go:embed rules.yaml
var Rules string

// Dashboard is for Grafana.
//
//go:embed dashboard.json
var Dashboard string
