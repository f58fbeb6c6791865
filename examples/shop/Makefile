CONTROLLER_GEN = $(shell ../../hack/tool.sh controller-gen)

.PHONY: build run install test kindred manifests generate

build: manifests generate ## Build the manager.
	go build -o bin/manager cmd/main.go

run: manifests generate ## Run the manager against the cluster in ~/.kube/config.
	go run ./cmd/main.go

install: manifests ## Install the CRD into that cluster.
	kubectl apply -f config/crd/bases

test: manifests generate ## Run the tests.
	go test ./...

kindred: ## Generate the controller's wiring. Its RBAC markers feed manifests.
	go generate ./...

manifests: kindred ## Generate the CRD and the role.
	"$(CONTROLLER_GEN)" rbac:roleName=manager-role crd paths="./..." output:crd:artifacts:config=config/crd/bases

generate: kindred ## Generate the DeepCopy methods.
	"$(CONTROLLER_GEN)" object paths="./..."
