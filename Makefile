# `make test` needs only Go. It skips the tests that need Python until `make tools` has run, and those
# of the GPU build until `make cuda-tools` has. The launchers' tests say what they lack.

TOOLS  := .tools
PYTHON := $(TOOLS)/python/bin/python
LINT   := $(TOOLS)/lint/bin/golangci-lint
CONDA  ?= $(firstword $(foreach program,micromamba mamba conda,$(shell command -v $(program))))

# $(call conda_create,DIR) PACKAGE... installs tools from conda-forge.
conda_create = $(or $(CONDA),$(error $(1) is installed with micromamba, mamba or conda, and PATH has none)) \
	create --quiet --yes --override-channels --channel conda-forge --prefix '$(CURDIR)/$(1)'

.PHONY: build test race race-runs lint generate check-generated cross check-pins tools bench bench-scaling bench-cluster bench-learners chaos cartpole-seeds clean

build:
	CGO_ENABLED=0 go build -o bin/impala ./cmd/impala

test:
	go test -timeout 30m ./...
	@if [ -n "$$CI" ] || [ -e $(CUDA12)/bin/nvcc ]; then $(MAKE) test-gpu; \
		else echo 'skipping the tests of the GPU build: `make cuda-tools` installs what they need'; fi

# The packages whose source starts goroutines: with a go statement, a group's Go method or AfterFunc.
GOROUTINE_START    := (^[[:space:]]*|[{;] )go [[:alpha:]_(]|\.(Go|TryGo|AfterFunc)\(
GOROUTINE_PACKAGES  = $(sort $(dir $(shell grep -rlE '$(GOROUTINE_START)' \
	--include='*.go' --exclude='*_test.go' --exclude-dir='.?*' --exclude-dir=testdata .)))

# The race detector needs a C compiler, allocates, and is too slow for the tests that train to a target.
RACE := go test -race -timeout 30m \
	-skip 'Allocates|CartPole|Atari|Scripts|Memory|AnEnvThat|Models|Chaos|WhatIsKilled|StableBaselines3|TestALimit|TestALeak|TestAProbe|NothingOutlives|EnvsAreClosed|TestAgents|TestAGameThat|AnErrorNames|ASuiteIs|TestAnEvaluation|TheGuide'

# Those packages, and learner, whose tests make their goroutines work together.
race:
	$(RACE) $(filter-out ./envs/gymnasium/,$(GOROUTINE_PACKAGES)) ./learner

# Whole runs and Python workers, which take minutes.
race-runs: tools
	$(RACE) ./envs/gymnasium ./e2e

lint: tools cuda-headers $(LINT)
	test -z "$$(gofmt -l $$(go list -f '{{.Dir}}/*.go' ./...) | tee -a /dev/stderr)"
	go mod tidy -diff
	$(LINT) run
	$(GPU_ENV) $(LINT) run --build-tags gpu ./cuda/...
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy

generate: tools
	go generate ./...
	$(PYTHON) -m grpc_tools.protoc -I . proto/impala.proto internal/cluster/group/group.proto $(foreach plugin,go go-grpc,\
		--plugin=protoc-gen-$(plugin)="$$(go tool -n protoc-gen-$(plugin))" --$(plugin)_out=paths=source_relative:.)

check-generated: generate
	git diff --exit-code -- '*.s' '*.pb.go'

cross:
	CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go vet ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go vet ./...

# The pinned packages of the private Python environments have wheels for every platform that has a release.
check-pins: tools
	go test -count 1 -run ThePinsHaveWheels ./envs/atari ./envs/gymnasium -pins

# Python with the reference implementations and the linters, and wheels for the offline tests.
tools: $(TOOLS)/ready

$(TOOLS)/ready: requirements-dev.txt envs/atari/requirements.txt envs/gymnasium/requirements.txt envs/gymnasium/requirements-pettingzoo.txt
	python3 -m venv --clear $(TOOLS)/python
	$(PYTHON) -m pip install --quiet -r requirements-dev.txt
	$(PYTHON) -m pip download --quiet -d $(TOOLS)/wheels -r envs/atari/requirements.txt -r envs/gymnasium/requirements.txt \
		-r envs/gymnasium/requirements-pettingzoo.txt
	touch $@

$(LINT):
	$(call conda_create,$(TOOLS)/lint) golangci-lint=2.12.2

# Measurements, for an otherwise idle machine. docs/performance.md explains them.
bench:
	go test -p 1 -run '^$$' -bench . ./internal/...

bench-scaling: tools
	go test -run '^$$' -bench Scaling -benchtime 1x -count 3 -timeout 1h ./bench

bench-cluster: tools
	go test -run '^$$' -bench 'Transports|Connections|Sizing' -benchtime 1x -timeout 30m ./bench
	go test -count 1 -v -run ReceiverAllocates ./internal/cluster/bridge

bench-learners: tools
	go test -run '^$$' -bench 'Learners|Server' -benchtime 1x -timeout 30m ./bench
	go test -count 1 -v -run 'Sends|Allocates' ./internal/cluster/group

# docs/faults.md explains it. SEED=N gives other faults, and SEEDS=1 a shorter run.
chaos: tools
	go test -count 1 -v -parallel 6 -timeout 3h -run '^TestChaos$$' ./e2e -chaos -chaos.seed $(or $(SEED),1) -chaos.seeds $(or $(SEEDS),12)

cartpole-seeds: build
	@out=$$(mktemp -d) && trap 'rm -r "$$out"' EXIT && for seed in 1 2 3 4 5 6 7 8 9 10; do \
		bin/impala train -c cartpole.hcl --set seed=$$seed --out "$$out/$$seed" 2>/dev/null | grep '^target' \
			|| { echo "seed $$seed did not reach its target"; exit 1; }; \
	done

include $(sort $(wildcard mk/*.mk))

clean:
	rm -rf bin $(TOOLS)
