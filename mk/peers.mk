# impala beside other frameworks, for an otherwise idle Linux machine. docs/performance.md has the
# method, and explains the variables.

PEERS     := $(TOOLS)/peers
PUFFERLIB := $(TOOLS)/pufferlib
RLTOOLS   := $(TOOLS)/rltools

# The best of candidates.py. `make tune-peers` shows which those are on another machine.
ATARI_PEERS    ?= sf-1x2x16 sb3-a2c
CARTPOLE_PEERS ?= sb3-light
LSTM_PEERS     ?= puffer-512 puffer-4096-8k
PENDULUM_PEERS ?= rltools

ATARI_GAMES       ?= pong breakout seaquest ms_pacman beam_rider enduro
ATARI_TRAIN_STEPS ?= 100000
ATARI_WARM_UP     ?= 3200
CARTPOLE_SEEDS    ?= 5
PENDULUM_SEEDS    ?= 5
PEER_ROUNDS       ?= 3
PEER_SECONDS      ?= 12
PEER_RESULTS      ?= bin/peers.jsonl
TUNE_GAME         ?= seaquest
TUNE_SECONDS      ?= 6
AVX512            ?= on

COMPARE = $(PEERS)/bin/python bench/peers/compare.py --avx512 $(AVX512) --results $(PEER_RESULTS) \
	$(foreach setting,$(IMPALA_SET),--set '$(setting)')
RLTOOLS_PROGRAM = $(RLTOOLS)/pendulum-avx512-$(AVX512)

.PHONY: peers-tools small-peers-tools bench-peers tune-peers \
	bench-peers-atari bench-peers-cartpole bench-peers-lstm bench-peers-pendulum

peers-tools: $(PEERS)/ready

# Sample Factory needs NumPy 1, which ends at Python 3.12. Its OpenCV needs the system's libGL.
$(PEERS)/ready: bench/peers/requirements.txt
	rm -rf $(PEERS)
	$(call conda_create,$(PEERS)) python=3.12 numpy=1.26.4 pytorch-cpu=2.13.0 pip
	$(PEERS)/bin/python -m pip install --quiet -r $<
	touch $@

# These two are compiled, which can fail. The comparison then names the peer as not tried, and quotes its log.
small-peers-tools: peers-tools
	-$(MAKE) $(PUFFERLIB)/ready >$(PUFFERLIB).log 2>&1
	-$(MAKE) $(RLTOOLS_PROGRAM) >$(RLTOOLS).log 2>&1

$(PUFFERLIB)/ready: bench/peers/small/install-pufferlib bench/peers/small/pufferlib-requirements.txt $(PEERS)/ready
	$< '$(realpath $(PEERS))/bin/python' $(PUFFERLIB)
	touch $@

$(RLTOOLS)/ready: | $(PEERS)/ready
	rm -rf $(RLTOOLS)
	$(call conda_create,$(RLTOOLS)) mkl=2025.3.1 mkl-include=2025.3.1
	$(PEERS)/bin/python -m pip install --quiet --no-deps --target $(RLTOOLS)/python rltools==2.2.1
	touch $@

# These are the flags with which RLtools' Python package compiles it, but for MKL on one thread.
$(RLTOOLS)/pendulum-avx512-%: bench/peers/small/rltools_pendulum.cpp $(RLTOOLS)/ready
	$(CXX) -std=c++17 -O3 -ffast-math -march=native $(if $(filter off,$*),-mno-avx512f) \
		-DRL_TOOLS_BACKEND_ENABLE_MKL -DRL_TOOLS_DISABLE_UNALIGNED_MEMORY_ALLOCATIONS \
		-I $(RLTOOLS)/python/rltools/external/rl_tools/include -I $(RLTOOLS)/include $< -o $@ \
		-L $(RLTOOLS)/lib -Wl,-rpath,'$$ORIGIN/lib',--no-as-needed -lmkl_intel_lp64 -lmkl_sequential -lmkl_core

# The compatibility gate builds a release when it first needs it.
$(TOOLS)/releases/%/impala:
	$(MAKE) compat RUN=Commands/$*

# One after the other, even under -j.
bench-peers:
	$(MAKE) bench-peers-atari
	$(MAKE) bench-peers-cartpole
	$(MAKE) bench-peers-lstm
	$(MAKE) bench-peers-pendulum

bench-peers-atari: build peers-tools $(patsubst %,$(TOOLS)/releases/%/impala,$(filter 9699ed7,$(ATARI_PEERS)))
	$(COMPARE) compare atari $(ATARI_PEERS) --games $(ATARI_GAMES) --train-steps $(ATARI_TRAIN_STEPS) \
		--rounds $(PEER_ROUNDS) --seconds $(PEER_SECONDS) --warm-up $(ATARI_WARM_UP)

bench-peers-cartpole: build peers-tools
	$(COMPARE) compare cartpole $(CARTPOLE_PEERS) --rounds $(CARTPOLE_SEEDS)

bench-peers-lstm: build small-peers-tools
	$(COMPARE) compare lstm $(LSTM_PEERS) --rounds $(PEER_ROUNDS) --seconds $(PEER_SECONDS) --warm-up 100000

bench-peers-pendulum: build small-peers-tools
	$(COMPARE) compare pendulum $(PENDULUM_PEERS) --rounds $(PENDULUM_SEEDS)

tune-peers: small-peers-tools
	$(COMPARE) tune atari --games $(TUNE_GAME) --warm-up 1920 --seconds $(TUNE_SECONDS)
	$(COMPARE) tune cartpole --seconds 3
	$(COMPARE) tune lstm --warm-up 100000 --seconds $(TUNE_SECONDS)
