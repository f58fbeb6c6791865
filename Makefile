# Narrow any target with, for example, MODULES=examples/shop. The modules in hack/ only pin tools.
MODULES := $(shell find . \( -name testdata -o -name hack -o -name '.?*' \) -prune -o -name go.mod -exec dirname {} \; | sort)

# go.mod asks for the oldest controller-runtime that kindred supports; NEWEST builds it with that of
# the examples. Compiling the Kubernetes client takes most of a cold run, so each version gets one
# compile: the oldest with the race detector, for every package in RACE, and the newest without.
NEWEST := GOWORK="$(CURDIR)/hack/newest/go.work"
RACE := /kindred/(runtime|test|internal/controlplane|generator/internal/kinds)(/|$$)
# Analysing dependencies costs as much again, so vet and lint see all modules at the same versions.
newest_if_main = { [ "$$module" != . ] || export $(NEWEST); }
# The target vet has a superset of go test's checks.
TEST := go test -vet=off -timeout 20m

# each runs a command in every module and fails at the end if it failed in any.
each = failed=; for module in $(MODULES); do echo "$@: $$module"; (cd "$$module" && $(1)) || failed="$$failed $$module"; done; \
	[ -z "$$failed" ] || { echo "$@ failed in:$$failed" >&2; exit 1; }

.PHONY: help assets test test-newest test-browser test-monitoring demo generate check-generated lint vet tidy soak soak-short bench

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' Makefile

assets: ## Fetch the control plane and print its folder.
	@hack/assets.sh

test: assets ## Run every test in every module.
	@$(call each,all=$$(go list ./...) && status=0 && { \
		plain=$$(echo "$$all" | grep -Ev '$(RACE)'); raced=$$(echo "$$all" | grep -E '$(RACE)'); \
		[ -z "$$plain" ] || $(TEST) $$plain || status=1; \
		[ -z "$$raced" ] || $(TEST) -race $$raced || status=1; \
		exit $$status; })

# This is also runtime's run without the race detector, which confines it to one thread.
test-newest: assets ## Run the runtime's tests on the newest controller-runtime.
	$(NEWEST) $(TEST) ./runtime/...

# These two need further programs, so their tests have build tags. -race reuses what test has compiled.
test-browser: assets ## Test the inspection's page in Chromium, with chromedriver on PATH.
	$(TEST) -race -tags browser ./test/browser $(if $(SCREENSHOTS),-screenshots "$(abspath $(SCREENSHOTS))")

test-monitoring: ## Check the alert rules and the dashboard's queries with promtool.
	@tool=$$(hack/promtool.sh) && PATH="$${tool%/*}:$$PATH" $(TEST) -tags promtool ./templates/monitoring

demo: assets ## Run the shop operator on a local control plane and show what wakes it.
	@$(MAKE) --no-print-directory generate MODULES=examples/shop
	@cd examples/shop && go build -o bin/demo ./cmd/demo && exec bin/demo

# go:generate lines find controller-gen on PATH. A module laid out as kubebuilder does needs no line.
generate: ## Run go generate and controller-gen.
	@tool=$$(hack/tool.sh controller-gen) || exit; PATH="$${tool%/*}:$$PATH"; \
	$(call each,go generate ./... && if [ -d config/rbac ]; then \
		header=; [ ! -f hack/boilerplate.go.txt ] || header=:headerFile=hack/boilerplate.go.txt; \
		controller-gen "object$$header" crd rbac:roleName=manager-role paths=./... output:crd:artifacts:config=config/crd/bases; fi)

check-generated: ## Fail if generate would change a file.
	@hack/check-generated.sh

lint: ## Run golangci-lint.
	@tool=$$(hack/tool.sh golangci-lint) || exit; \
	$(call each,$(newest_if_main) && "$$tool" run --config "$(CURDIR)/.golangci.yml" ./...)

vet: ## Run go vet.
	@$(call each,$(newest_if_main) && go vet ./...)

tidy: ## Run go mod tidy.
	@$(call each,go mod tidy)

soak: assets ## Churn a real control plane under faults.
	$(NEWEST) go run ./test/soak

soak-short: assets ## The one-minute soak.
	$(NEWEST) go run ./test/soak -short

# A run with no filter updates docs/performance.md. DOCS=1 has a filtered one update its own lines.
bench: assets ## Measure against hand-written controllers. Narrow with ROWS=a,b and SIZES=n,m; PROFILES=folder.
	cd examples/bench && go run . $(if $(ROWS),-rows $(ROWS)) $(if $(SIZES),-sizes $(SIZES)) \
		$(if $(PROFILES),-profiles "$(abspath $(PROFILES))") $(if $(ROWS)$(SIZES)$(PROFILES),$(if $(DOCS),-docs),-docs)
