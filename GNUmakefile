SHELL := bash
.SHELLFLAGS := -euo pipefail -c

VERSION ?= 0.3.0
PLUGIN_DIR ?= $(HOME)/.terraform.d/plugins
DIST_DIR ?= dist
SOURCE_PREFIX ?= terraform.local/local
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64 windows_arm64
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/terraform-provider-tenant
CONDA := $(TOOLS)/conda/bin

# One set of flags for every build, so that they share Go's cache.
export CGO_ENABLED := 0
export GOFLAGS += -trimpath
export CHECKPOINT_DISABLE := 1

.PHONY: help install dist tools conda-tools demo demo-aws sandbox test test-unit testacc test-live bench lint docs

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 12

# Builds the package for the shell variable "platform" (OS_ARCH) into the shell variable "directory". The bytes depend
# only on the source and the Go version: not on the path, the commit, line endings or the caller's Go flags.
# The lock file's checksum covers LICENSE too, so both targets must write the same files.
define BUILD_PACKAGE
os=$${platform%_*}; extension=; [[ $$os != windows ]] || extension=.exe; \
GOOS=$$os GOARCH=$${platform#*_} GOAMD64=v1 GOARM64=v8.0 GOWORK=off GOFLAGS=-trimpath \
  go build -buildvcs=false -ldflags '-s -w -buildid= -X main.version=$(VERSION)' \
  -o "$$directory/terraform-provider-tenant_v$(VERSION)$$extension" .; \
tr -d '\r' < LICENSE > "$$directory/LICENSE"
endef

install: ## Build the provider into PLUGIN_DIR, where both CLIs find it
	@platform=$$(go env GOOS)_$$(go env GOARCH); \
	directory="$(PLUGIN_DIR)/$(SOURCE_PREFIX)/tenant/$(VERSION)/$$platform"; \
	$(BUILD_PACKAGE); \
	echo "Installed into $$directory"

dist: ## Build PLATFORMS into DIST_DIR, a filesystem mirror and a network mirror
	@packages=$$(mktemp -d); trap 'rm -rf "$$packages"' EXIT; \
	for platform in $(PLATFORMS); do \
	  echo "Building $$platform"; directory="$$packages/$$platform"; \
	  $(BUILD_PACKAGE); \
	done; \
	go run ./internal/cmd/mirror -version "$(VERSION)" -input "$$packages" -output "$(DIST_DIR)/$(SOURCE_PREFIX)/tenant"

conda-tools:
	@internal/tools/install.sh "$(TOOLS)" conda

tools: conda-tools ## Install the pinned tools into a cache outside the repository
	@[[ -n "$${SANDBOX_ENVOY-}" ]] || internal/tools/install.sh "$(TOOLS)" envoy
	@internal/tools/install.sh "$(TOOLS)" etcd
	@internal/tools/install.sh "$(TOOLS)" go
	@go mod download # The sandbox builds the provider, and cannot fetch anything.

demo: tools ## Show where requests are routed, and a bad change being rolled back
	@go run ./internal/cmd/demo

demo-aws: tools ## Apply examples/environment, with AWS emulated
	@go run ./internal/cmd/demo -aws

sandbox: tools ## Keep a cluster up, with tenants to try the provider on
	@go run ./internal/cmd/demo -keep

test: test-unit testacc ## Run every test

test-unit: ## Run the tests that need no tools, with the race detector
	CGO_ENABLED=1 go test -count=1 -race ./...

# One package at a time, as each starts an API server, and the tests assert on live traffic.
testacc: tools ## Run the tests that need the sandbox
	go build ./...
	TF_ACC=1 go test -count=1 -timeout=60m -p=1 -parallel=6 ./internal/acceptance/... ./internal/cmd/demo \
	  ./internal/probe ./internal/routing ./internal/sandbox/... ./internal/status ./internal/traffic

test-live: conda-tools ## Check a real mesh; needs LIVE_KUBECONFIG, LIVE_CONTEXT, LIVE_EDGE_HOST and LIVE_EDGE_TLS
	@PATH="$(CONDA):$$PATH" examples/live-check/run.sh

bench: tools ## Time this provider and its peers; BENCH takes flags, such as -help
	@go run ./internal/cmd/bench $(BENCH)

lint: conda-tools ## Check the Go and Terraform code
	@internal/tools/install.sh "$(TOOLS)" lint
	go vet ./...
	$(TOOLS)/bin/golangci-lint run
	$(CONDA)/terraform fmt -check -recursive

docs: tools ## Generate docs/ and the modules' tables
	go run ./internal/cmd/catalogdocs templates/guides/errors.md.tmpl templates/guides/troubleshooting.md.tmpl
	PATH="$(CONDA):$$PATH" $(TOOLS)/bin/tfplugindocs generate --provider-name tenant
	go run ./internal/cmd/moduledocs examples/modules/*/
