version: "2"

run:
  allow-serial-runners: true
  build-tags: [browser, promtool]
  relative-path-mode: cfg

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - gocyclo
    - intrange
    - loggercheck
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocyclo:
      min-complexity: 30
    modernize:
      disable: [omitzero] # Kubernetes API types spell their tags as upstream does.
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    # kindred's output has to pass like hand-written code; controller-gen's does not.
    generated: disable
    paths: ['zz_generated\.deepcopy\.go$']
    presets: [std-error-handling]
    rules:
      - path: _test\.go$
        linters: [revive]
        text: context-as-argument|dot-imports # A test helper takes t first; Ginkgo is made for the dot.

formatters:
  enable: [gofmt]
  exclusions:
    generated: disable

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
