BIN := $(CURDIR)/bin
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
IMAGE ?= nsregistry:$(VERSION)
ARCHES ?= amd64 arm64
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

APIDIFF := golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5
BUF := github.com/bufbuild/buf/cmd/buf@v1.75.0
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
PROTOC_GEN_GO := google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
PROTOC_GEN_GO_GRPC := google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2

.PHONY: help build test test-all test-node test-fission test-oldest demo soak bench lint generate verify dist image kube-tools proto-tools

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

# gRPC's unused trace page needs html/template, which stops the linker from dropping
# unused methods: grpcnotrace makes the binary a third smaller, in memory too.
build: ## Build bin/nsregistry
	hack/build.sh $(VERSION) $$(go env GOOS)/$$(go env GOARCH) $(BIN)/nsregistry ./cmd/nsregistry

# Go's test cache cannot see the chart or the binaries that the tests start, hence -count=1.
# The tests often wait, so three packages at a time keep two cores busy.
test: kube-tools ## Run the quick tests of every package, on a local control plane
	@hack/promtool.sh >/dev/null
	go test -short -count=1 -p 3 $(ARGS) ./...

# The race detector would make the simulations seven times slower.
test-all: kube-tools ## Run every test, most with the race detector, and those against the last release
	@hack/promtool.sh >/dev/null
	@hack/go-tool.sh $(BUF)
	@hack/go-tool.sh $(APIDIFF)
	go test -count=1 -run '^TestSimulation$$' $(ARGS) ./pkg/registry/...
	go test -race -count=1 -skip '^TestSimulation$$' -timeout 60m $(ARGS) ./...

test-node: kube-tools ## Test a release with real pods, as root (or NODE_KUBECONFIG= NODE_LOAD=)
	hack/test-node.sh $(ARGS)

test-fission: kube-tools ## Test with stock Fission and real pods (SCENARIO=name; see docs/testing-fission.md)
	hack/test-fission.sh $(if $(SCENARIO),'-test.run=/^($(SCENARIO))$$') $(ARGS)

# The chart's kubeVersion starts at this one.
test-oldest: kube-tools ## Test the chart on Kubernetes 1.30; needs micromamba
	@test -x $(BIN)/oldest/bin/kube-apiserver || \
		micromamba create --quiet --yes --prefix $(BIN)/oldest --override-channels --channel conda-forge kubernetes-server=1.30
	KUBEBUILDER_ASSETS=$(BIN)/oldest/bin go test -count=1 $(ARGS) ./test/chart ./test/guard

# Not `go run`, which reports Ctrl-C as a failure.
demo: kube-tools ## Onboard a tenant on a local control plane, until Ctrl-C
	@go build -o $(BIN)/demo ./test/demo
	@exec $(BIN)/demo

soak: kube-tools ## Churn tenants while killing processes (flags: ARGS=-h)
	@go run ./test/soak $(ARGS)

bench: kube-tools ## Measure against the API server's own speed (flags: ARGS=-h)
	@go run ./test/bench $(ARGS)

lint: kube-tools ## Lint the Go code, the API and the chart
	@hack/go-tool.sh $(GOLANGCI_LINT)
	@hack/go-tool.sh $(BUF)
	go vet -tags node,fission ./...
	$(BIN)/golangci-lint run --allow-serial-runners
	$(BIN)/buf lint
	$(BIN)/buf format --diff --exit-code
	PATH="$$PATH:$(BIN)" helm lint --strict --quiet deploy/helm/nsregistry --values deploy/fission/nsregistry-values.yaml

generate: proto-tools ## Regenerate the Go code of the .proto files, and the chart's copy of pkg/fission
	go run ./hack/generate
	$(BIN)/buf format --write
	$(BIN)/buf generate

verify: proto-tools ## Check that generated code, go.mod and go.sum are current
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && \
		$(BIN)/buf generate --output "$$fresh" && \
		{ diff -ru -x '*.proto' proto "$$fresh/proto" || { echo 'Generated code is stale: run make generate.'; exit 1; }; }
	go test -count=1 ./hack/generate
	go mod tidy -diff

dist: kube-tools ## Build the archives, the image, the chart's package and checksums in dist/
	rm -rf dist
	hack/dist.sh $(VERSION) dist $(PLATFORMS)

image: ## Write the image as an OCI archive in dist/ (IMAGE=repository:tag, LOAD=command to run on it)
	hack/image.sh $(VERSION) $(IMAGE) dist/nsregistry_$(VERSION)_image.tar $(ARCHES)
	$(if $(LOAD),$(LOAD) dist/nsregistry_$(VERSION)_image.tar)

kube-tools:
	@hack/kube-tools.sh

proto-tools:
	@hack/go-tool.sh $(BUF)
	@hack/go-tool.sh $(PROTOC_GEN_GO)
	@hack/go-tool.sh $(PROTOC_GEN_GO_GRPC)
