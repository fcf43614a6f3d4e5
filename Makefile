# Karpenter needs a newer Go than many machines have. The go command fetches this one as a module.
export GOTOOLCHAIN := go1.27.3

BIN := $(CURDIR)/bin
TOOLS := $(BIN)/tools
PROGRESS := sh "$(CURDIR)/tools/progress.sh"
PROTO_IMPORTS := bin/proto-imports/buf/validate/validate.proto
API_BASELINE := proto/baseline.binpb
# Sets the shell's $version for the rest of a line.
WITH_VERSION := version=$$(sh tools/version.sh) &&

export SAWMILL_BIN_DIR := $(BIN)
ifdef SAWMILL_REFERENCE_DIR
# go test runs in each package's folder.
override SAWMILL_REFERENCE_DIR := $(abspath $(SAWMILL_REFERENCE_DIR))
export SAWMILL_REFERENCE_DIR
endif

# A switch is off if it is empty or 0.
on = $(filter-out 0,$($(1)))

.NOTPARALLEL:
.PHONY: build dist push demo test test-peers chaos bench lint generate api-baseline charts control-plane helm clean

build: ## The four binaries, in bin/
	@$(WITH_VERSION) $(PROGRESS) "Building Sawmill (minutes, the first time)" \
		go build -ldflags "-w -X sawmill.dev/sawmill/internal/version.stamp=$$version" -o "$(BIN)/" ./cmd/...

dist: ## Archives, images and charts, in dist/. VERSION= names the release, and PLATFORMS= narrows it.
	@sh tools/version.sh >/dev/null
	@$(MAKE) --no-print-directory charts
	@$(PROGRESS) "Building the packager" go -C tools/dist build -buildvcs=false -o "$(TOOLS)/dist" .
	@$(WITH_VERSION) $(PROGRESS) "Building Sawmill $$version" "$(TOOLS)/dist" -version "$$version" -platforms "$(PLATFORMS)"

push: bin/tools/crane ## Pushes the images in dist/ to REGISTRY=
	@sh tools/push.sh "$(TOOLS)/crane" "$(REGISTRY)"

demo: build control-plane ## Three clusters on two clouds get nodes from one server. KEEP=1 leaves them running.
	@$(PROGRESS) "Building the demo" go build -o "$(TOOLS)/demo" ./test/demo
	@$(if $(KEEP),$(MAKE) --no-print-directory bin/tools/grpcurl)
	@"$(TOOLS)/demo"

# The end-to-end tests run binaries that go test does not track, so no result may come from its cache.
# They mostly wait, so they start first and the rest run beside them.
test: build charts helm bin/tools/grpcurl ## All tests, end-to-end ones included
	@$(PROGRESS) "Testing" go test -count=1 -timeout 40m $(TESTFLAGS) ./test/e2e ./...
	@go -C tools/dist test -count=1 $(TESTFLAGS) ./...

# Some of Karpenter's specs allow a step only seconds, so the packages take turns.
test-peers: build charts helm ## The checks against the upstream provider and moto, and Karpenter core's suites
	@$(PROGRESS) "Testing against peers" go test -count=1 -tags peers -p 1 -timeout 3h $(TESTFLAGS) ./test/peers/...

chaos: build control-plane ## The long fault run. SEED=, CLAIMS= and KILLS= repeat or resize it.
	@go test -count=1 -timeout 2h -v -run 'TestChaos$$' ./test/chaos -args -seed $(or $(SEED),0) -claims $(or $(CLAIMS),10000) -kills $(or $(KILLS),100)

bench: build control-plane ## Sawmill beside upstream, in short. FULL=1, SMOKE=1, BENCH=rows, RUNS=N and PROFILE=1 change that.
	@$(PROGRESS) "Building the benchmarks" go build -o "$(TOOLS)/bench" ./test/bench
	@"$(TOOLS)/bench" -out "$(BIN)" -size $(if $(call on,FULL),full,$(if $(call on,SMOKE),smoke,short)) -rows "$(BENCH)" -runs $(or $(RUNS),0) $(if $(call on,PROFILE),-profile)

lint: bin/tools/golangci-lint bin/tools/buf $(PROTO_IMPORTS) ## golangci-lint, go vet, buf lint and buf breaking
	@$(PROGRESS) "go vet" go vet -tags peers ./...
	@$(PROGRESS) "golangci-lint" "$(TOOLS)/golangci-lint" run --build-tags peers ./...
	@cd tools/protogen && "$(TOOLS)/golangci-lint" run ./...
	@cd tools/dist && "$(TOOLS)/golangci-lint" run ./...
	@$(PROGRESS) "buf lint" "$(TOOLS)/buf" lint
	@"$(TOOLS)/buf" format --diff --exit-code proto
	@$(PROGRESS) "buf breaking" "$(TOOLS)/buf" breaking proto --against $(API_BASELINE)

generate: bin/tools/buf $(PROTO_IMPORTS) ## The API's Go code and reference, the CRDs and their chart
	PATH="$(TOOLS):$$PATH" buf generate
	go generate ./deploy/...

api-baseline: bin/tools/buf $(PROTO_IMPORTS) ## Makes today's API the one that "make lint" guards, unless it breaks the last
	@"$(TOOLS)/buf" breaking proto --against $(API_BASELINE)
	@"$(TOOLS)/buf" build proto --exclude-source-info -o $(API_BASELINE)

charts: ## Fills the CRD chart, from our CRDs and those of the Karpenter module
	@$(PROGRESS) "Filling the CRD chart" go generate ./deploy/internal/crdchart

control-plane:
	@$(PROGRESS) "Finding etcd, Kubernetes and kwok" go run ./sim/kube/prefetch >/dev/null

helm: control-plane
	@$(PROGRESS) "Finding helm" go run ./sim/kube/prefetch -helm >/dev/null

clean:
	rm -rf bin dist

# Each tool is pinned in a module of its own, so that none of them moves the product's dependencies.
install-tools = $(PROGRESS) "Building $(1)" env GOBIN="$(TOOLS)" go -C tools/$(1) install tool && touch $@

bin/tools/golangci-lint: tools/lint/go.mod
	@$(call install-tools,lint)

bin/tools/buf: tools/buf/go.mod
	@$(call install-tools,buf)

bin/tools/crane: tools/dist/go.mod
	@$(call install-tools,dist)

bin/tools/grpcurl: tools/grpcurl/go.mod
	@$(call install-tools,grpcurl)

bin/tools/validateproto: tools/protogen/go.mod $(wildcard tools/protogen/*/*.go)
	@$(call install-tools,protogen)

$(PROTO_IMPORTS): bin/tools/validateproto
	@"$(TOOLS)/validateproto" bin/proto-imports
