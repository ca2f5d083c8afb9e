# Release archives and wheels, built on Linux x86-64. docs/install.md explains them.

BINARIES  := bin/release
DIST      := bin/dist
WHEELS    := bin/wheels
PLATFORMS ?= linux-amd64 linux-arm64 darwin-arm64 darwin-amd64 linux-amd64-gpu
VERSION    = $(shell git describe --tags --always --dirty)

# CentOS 7's glibc, and a compiler that links against it.
GLIBC     := 2.17
OLD_LINUX := $(TOOLS)/glibc-$(GLIBC)
OLD_CC    := $(OLD_LINUX)/bin/x86_64-conda-linux-gnu-gcc
# gorgonia/cu names this machine's headers and libraries, which must come after the old ones.
OLD_FLAGS := -specs=$(CURDIR)/$(OLD_LINUX)/specs -idirafter /usr/include -L=/usr/lib64

# With no paths and no build id in it, a binary follows from the commit and the tools alone.
dist_build = go build -trimpath -buildvcs=true -ldflags '-s -w -buildid=' -o $(BINARIES)/$(1)/impala

.PHONY: dist dist-clean binary-linux-amd64-gpu wheels wheels-clean check-install check-wheel

dist: $(PLATFORMS:%=dist-%)
	cd $(DIST) && sha256sum *.tar.gz | tee SHA256SUMS

dist-clean:
	rm -rf $(DIST)

dist-%: binary-% dist-clean
	mkdir -p $(DIST)
	release/pack $(BINARIES)/$*/impala $(DIST)/impala-$(VERSION)-$*.tar.gz

wheels: $(PLATFORMS:%=wheel-%)
	cd $(WHEELS) && find . -name '*.whl' | sort | xargs sha256sum | tee SHA256SUMS

wheels-clean:
	rm -rf $(WHEELS)

# pip could not choose between the GPU's wheel and the other for its platform, so it has a folder of its own.
wheel-%: binary-% wheels-clean
	IMPALA_WHEEL_BINARY='$(CURDIR)/$(BINARIES)/$*/impala' \
		python3 -m pip wheel --quiet --no-deps --wheel-dir $(WHEELS)$(if $(filter %-gpu,$*),/gpu) .

binary-%:
	CGO_ENABLED=0 GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) $(call dist_build,$*) ./cmd/impala

binary-linux-amd64-gpu: $(OLD_LINUX)/specs $(CUDA12)/bin/nvcc
	CC='$(CURDIR)/$(OLD_CC) $(OLD_FLAGS)' $(call gpu_env,$(CUDA12)/targets/x86_64-linux/include) \
		$(call dist_build,linux-amd64-gpu) -tags gpu ./cmd/impala
	release/check-glibc $(BINARIES)/linux-amd64-gpu/impala $(GLIBC) $(OLD_LINUX)/x86_64-conda-linux-gnu/sysroot

$(OLD_CC):
	$(call conda_create,$(OLD_LINUX)) gcc_linux-64=13 sysroot_linux-64=$(GLIBC)

# Left alone, this compiler has a program look for its libraries in the compiler's own folder.
$(OLD_LINUX)/specs: | $(OLD_CC)
	$(OLD_CC) -dumpspecs | sed 's/%{!static:-rpath [^}]*}//' >$@

check-install:
	$(MAKE) dist PLATFORMS=linux-amd64 DIST=bin/check-install
	release/check-install bin/check-install

check-wheel:
	$(MAKE) wheels PLATFORMS=linux-amd64 WHEELS=bin/check-wheel
	release/check-wheel bin/check-wheel/*.whl
