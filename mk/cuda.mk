# The GPU build, its kernels and its tests. docs/gpu.md explains them.

CUDA12    := $(TOOLS)/cuda-12
CUDA13    := $(TOOLS)/cuda-13
NCCL      := $(TOOLS)/nccl
KERNELS   := cuda/internal/kernels
SIMULATOR := $(TOOLS)/simulator

# The folder with cuda.h.
CUDA_ROOTS   := $(CUDA_HOME) $(CUDA_PATH) $(CUDA12) $(CONDA_PREFIX) /usr/local/cuda /opt/cuda /usr
CUDA_INCLUDE ?= $(dir $(firstword $(wildcard $(foreach root,$(CUDA_ROOTS),\
	$(root)/include/cuda.h $(root)/targets/x86_64-linux/include/cuda.h))))

# What the go command needs for the tag gpu. The wrapper of cuda.h and the empty libcuda.so come first.
gpu_env = CGO_ENABLED=1 \
	CGO_CFLAGS="-O2 -Wno-deprecated-declarations '-I$(CURDIR)/cuda/internal/driver/include' '-I$(abspath $(1))'" \
	CGO_LDFLAGS="'-L$(CURDIR)/cuda/internal/driver/stub'"
GPU_ENV    = $(call gpu_env,$(CUDA_INCLUDE))
SIMULATED  = LD_LIBRARY_PATH='$(CURDIR)/$(SIMULATOR)'

.PHONY: gpu cuda-headers cuda-tools ptx check-ptx check-cuda-13 simulator

gpu: cuda-headers
	$(GPU_ENV) go build -tags gpu -o bin/impala ./cmd/impala

cuda-headers:
	@test -f '$(CUDA_INCLUDE)/cuda.h' || { \
		echo 'The GPU build needs cuda.h from CUDA 12 or 13, and nothing else of the toolkit. Either:'; \
		echo '  - set CUDA_HOME to a toolkit (on a cluster, `module load cuda` does);'; \
		echo '  - run `make cuda-tools`, which needs micromamba, mamba or conda; or'; \
		echo '  - run `pip install --target $(TOOLS)/pip nvidia-cuda-runtime-cu12`, and then'; \
		echo '    `make gpu CUDA_INCLUDE=$(TOOLS)/pip/nvidia/cuda_runtime/include`.'; \
		exit 1; } >&2

# CUDA 12.4 makes the committed PTX, since 13 has dropped the V100. Of 13, the checks use the headers and ptxas.
cuda-tools: $(CUDA12)/bin/nvcc $(CUDA13)/bin/ptxas $(NCCL)/include/nccl.h

$(CUDA12)/bin/nvcc:
	$(call conda_create,$(CUDA12)) cuda-version=12.4 cuda-cudart-dev_linux-64 cuda-nvcc-dev_linux-64 cuda-nvcc-tools=12.4.131

$(CUDA13)/bin/ptxas:
	$(call conda_create,$(CUDA13)) cuda-version=13.0 cuda-cudart-dev_linux-64 cuda-nvcc-tools=13.0.88

# Only the tests need NCCL: its header for the stand-in, and its library to see that it has what we call.
$(NCCL)/include/nccl.h:
	$(call conda_create,$(NCCL)) --no-deps nccl=2.32.3.1

# A driver refuses PTX whose ISA is newer than its own. The kernels use nothing since ISA 7.0, so they
# say that, and ptxas holds them to it.
compile_ptx = PATH="$(CURDIR)/$(CUDA12)/bin:$$PATH" nvcc -std=c++17 -Werror all-warnings -arch=compute_$(2) $(3) \
	-ptx -o $(KERNELS)/$(1).ptx $(KERNELS)/$(1).cu && sed -i 's/^\.version .*/.version 7.0/' $(KERNELS)/$(1).ptx

# A new file of kernels is compiled with no change here. Only the products on tensor cores need a newer GPU.
FLOAT32_KERNELS := $(filter-out %/tensor.cuh,$(sort $(wildcard $(KERNELS)/*.cuh)))

ptx: $(CUDA12)/bin/nvcc
	$(call compile_ptx,float32,70,$(addprefix -include ,$(FLOAT32_KERNELS)))
	$(call compile_ptx,bf16,80)

# The driver's compiler may be of either release. Each of these is RELEASE/MODULE/ARCHITECTURE.
ASSEMBLIES := $(addprefix 12/float32/,70 75 80 86 89 90) $(addprefix 12/bf16/,80 86 89 90) \
	$(addprefix 13/float32/,75 80 86 89 90 100 120) $(addprefix 13/bf16/,80 86 89 90 100 120)

check-ptx: ptx cuda-tools
	git diff --exit-code --stat -- '*.ptx'
	$(MAKE) --jobs=$$(nproc) $(addprefix assemble/,$(ASSEMBLIES))

# A spill, or any other use of local memory, is an error: it is slow, and it is not in the plan.
assemble/%:
	$(TOOLS)/cuda-$(patsubst %/,%,$(dir $(*D)))/bin/ptxas -arch=sm_$(*F) --warn-on-spills --warn-on-local-memory-usage \
		--warning-as-error -o /dev/null $(KERNELS)/$(notdir $(*D)).ptx

check-cuda-13: $(CUDA13)/bin/ptxas simulator
	$(call gpu_env,$(CUDA13)/targets/x86_64-linux/include) go build -tags gpu -o $(CUDA13)/impala ./cmd/impala
	$(SIMULATED) $(CUDA13)/impala doctor | grep 'cuda:0 in float32: one update matches'

# The simulator uses the widest vectors of the machine that builds it. Integers wrap, as they do in PTX,
# and the compiler fuses no multiply and add that the PTX keeps apart.
SIMULATOR_SOURCE := cuda/internal/simulator
SIMULATOR_FLAGS   = -std=c++20 -O2 -fPIC -fvisibility=hidden -Wall -Werror -march=native -mprefer-vector-width=512 \
	-ftree-vectorize -fno-tree-loop-distribute-patterns -fwrapv -fno-strict-aliasing -ffp-contract=off \
	-fno-math-errno -fno-trapping-math
SIMULATOR_OBJECTS := $(patsubst $(SIMULATOR_SOURCE)/%.cc,$(SIMULATOR)/%.o,$(wildcard $(SIMULATOR_SOURCE)/*.cc))

simulator: cuda-headers $(SIMULATOR)/libcuda.so.1 $(SIMULATOR)/libnvidia-ptxjitcompiler.so.1 $(SIMULATOR)/libnccl.so.2

$(SIMULATOR)/libcuda.so.1: $(SIMULATOR_OBJECTS)
	$(CXX) -shared -Wl,--no-undefined,-soname,$(@F) -o $@ $^ -ldl

$(SIMULATOR)/libnccl.so.2: $(SIMULATOR_SOURCE)/nccl/nccl.cc cuda/internal/driver/nccl_abi.h $(SIMULATOR)/libcuda.so.1 $(NCCL)/include/nccl.h
	for name in $$(grep -oP 'X\(\Knccl\w+' cuda/internal/driver/nccl_abi.h); do \
		nm --dynamic --defined-only $(NCCL)/lib/libnccl.so.2 | grep -qw $$name || { echo "NCCL has no $$name" >&2; exit 1; }; done
	$(CXX) -std=c++20 -O2 -fPIC -fvisibility=hidden -Wall -Werror -isystem '$(CUDA_INCLUDE)' -isystem $(NCCL)/include \
		-shared -Wl,--no-undefined -o $@ $< $(SIMULATOR)/libcuda.so.1

# An empty library, which the simulator must find by name as NVIDIA's driver finds its compiler.
$(SIMULATOR)/libnvidia-ptxjitcompiler.so.1:
	@mkdir -p $(@D)
	$(CXX) -shared -Wl,-soname,$(@F) -o $@ -x c++ /dev/null

# Tensor cores do not round their products.
$(SIMULATOR)/wmma.o: SIMULATOR_FLAGS += -O3 -ffp-contract=fast
$(SIMULATOR)/access.o $(SIMULATOR)/global.o: SIMULATOR_FLAGS += -O3
$(SIMULATOR)/api.o $(SIMULATOR)/kernels.o: SIMULATOR_FLAGS += -isystem '$(CUDA_INCLUDE)'

$(SIMULATOR)/%.o: $(SIMULATOR_SOURCE)/%.cc $(wildcard $(SIMULATOR_SOURCE)/*.h) mk/cuda.mk
	@mkdir -p $(@D)
	$(CXX) $(SIMULATOR_FLAGS) -c -o $@ $<

# The learner's own time and launches for an update, on a driver that does nothing.
.PHONY: bench-gpu-host
bench-gpu-host: simulator
	$(GPU_ENV) $(SIMULATED) go test -tags gpu -count 3 -v -run OneGraphOfFewKernels -bench HostTime ./cuda
