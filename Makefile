# Narrow any target with, for example, MODULES=examples/shop. The modules in hack/ only pin tools.
MODULES := $(shell find . \( -name testdata -o -name hack -o -name '.?*' \) -prune -o -name go.mod -exec dirname {} \; | sort)

# The race detector compiles every dependency a second time, so it runs where goroutines meet.
# runtime itself runs both ways, because the detector confines it to one thread (runtime/race_test.go).
RACE := /kindred/(runtime|test/e2e)(/|$$)
RACE_ONLY := /kindred/(runtime/|test/e2e/)

# each runs a command in every module and fails at the end if it failed in any.
each = failed=; for module in $(MODULES); do echo "$@: $$module"; (cd "$$module" && $(1)) || failed="$$failed $$module"; done; \
	[ -z "$$failed" ] || { echo "$@ failed in:$$failed" >&2; exit 1; }

.PHONY: help assets test demo generate check-generated lint vet tidy soak soak-short bench

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' Makefile

assets: ## Fetch the control plane and print its folder.
	@hack/assets.sh

test: assets ## Run every test in every module.
	@$(call each,all=$$(go list ./...) && status=0 && { \
		plain=$$(echo "$$all" | grep -Ev '$(RACE_ONLY)'); raced=$$(echo "$$all" | grep -E '$(RACE)'); \
		[ -z "$$plain" ] || go test -timeout 20m $$plain || status=1; \
		[ -z "$$raced" ] || go test -race -timeout 20m $$raced || status=1; \
		exit $$status; })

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
	$(call each,"$$tool" run --config "$(CURDIR)/.golangci.yml" ./...)

vet: ## Run go vet.
	@$(call each,go vet ./...)

tidy: ## Run go mod tidy.
	@$(call each,go mod tidy)

soak: assets ## Churn a real control plane under faults.
	go run ./test/soak

soak-short: assets ## The one-minute soak.
	go run ./test/soak -short

bench: assets ## Measure generated controllers beside hand-written ones.
	cd examples/bench && go run .
