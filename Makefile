BIN := $(CURDIR)/bin
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
IMAGE ?= nsregistry:$(VERSION)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

BUF := github.com/bufbuild/buf/cmd/buf@v1.75.0
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
PROTOC_GEN_GO := google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
PROTOC_GEN_GO_GRPC := google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2

.PHONY: help build test demo soak bench lint generate verify dist image kube-tools proto-tools

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-9s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

# gRPC's unused trace page needs html/template, which stops the linker from dropping
# unused methods: grpcnotrace makes the binary a third smaller, in memory too.
build: ## Build bin/nsregistry
	go build -tags grpcnotrace -ldflags '-X main.version=$(VERSION)' -o $(BIN)/nsregistry ./cmd/nsregistry

# Go's test cache cannot see the chart or the binaries that the tests start, hence -count=1.
test: kube-tools ## Run every test, with the race detector, on a local control plane
	@hack/promtool.sh >/dev/null
	go test -race -count=1 -timeout 45m $(ARGS) ./...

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
	go vet ./...
	$(BIN)/golangci-lint run --allow-serial-runners
	$(BIN)/buf lint
	$(BIN)/buf format --diff --exit-code
	PATH="$$PATH:$(BIN)" helm lint --strict --quiet deploy/helm/nsregistry

generate: proto-tools ## Format the .proto files and regenerate their Go code
	$(BIN)/buf format --write
	$(BIN)/buf generate

verify: proto-tools ## Check that generated code, go.mod and go.sum are current
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && \
		$(BIN)/buf generate --output "$$fresh" && \
		{ diff -ru -x '*.proto' proto "$$fresh/proto" || { echo 'Generated code is stale: run make generate.'; exit 1; }; }
	go mod tidy -diff

dist: kube-tools ## Build release archives, the chart's package and checksums in dist/
	hack/dist.sh $(VERSION) $(PLATFORMS)

image: ## Build the container image (IMAGE=repository:tag)
	docker build --build-arg VERSION=$(VERSION) --tag $(IMAGE) .

kube-tools:
	@hack/kube-tools.sh

proto-tools:
	@hack/go-tool.sh $(BUF)
	@hack/go-tool.sh $(PROTOC_GEN_GO)
	@hack/go-tool.sh $(PROTOC_GEN_GO_GRPC)
