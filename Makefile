# Each target first installs the Debian packages that it lacks. `mix compile` never does.

BUILD_PACKAGES = cmake g++ make elixir erlang-dev libxxhash-dev llvm-19-dev
FAST_PACKAGES = libsleef3 libopenblas0-serial
TEST_PACKAGES = catch2 ocl-icd-libopencl1 pocl-opencl-icd $(FAST_PACKAGES)
TRIAL_PACKAGES = git llvm-22-dev g++-aarch64-linux-gnu qemu-user
SANITIZER_PACKAGES = clang-19 libclang-rt-19-dev
# clang-tidy 22 skips system headers, which makes it four times as fast as 19.
LINT_PACKAGES = clang-format-19 clang-tidy-22 erlang-dialyzer

CPP_BUILD = _build/cpp
CPP_FILES = $(shell find bench c_src include test -name prelude -prune -o \( -name '*.[ch]pp' -o -name '*.h' \) -print)
STAND_IN = $(abspath $(CPP_BUILD))/stand_in
PACKAGE = _build/pelemay.tar.gz
MAKEFLAGS += --no-print-directory
ROUNDS = 2000
SECONDS = 600
MEMORY_SANITIZERS = address,undefined,fuzzer-no-link
WITH_ERTS = -DERTS_INCLUDE_DIR="$$(elixir -e 'IO.write(:code.root_dir())')/usr/include"
JOBS = $(shell nproc)

.PHONY: demo test test-cpp test-elixir test-cuda test-latest-elixir golden trials fuzz stress bench \
  fuzz-decoders sanitize survival soak gpu-bench gpu-bundle package lint format compile configure-cpp
.NOTPARALLEL:

demo: compile
	@mix run bench/demo.exs

bench: compile
	@scripts/install-packages $(FAST_PACKAGES)
	@mix run bench/run.exs $(ONLY)

compile:
	@scripts/install-packages $(BUILD_PACKAGES)
	mix compile --warnings-as-errors

test: test-cpp test-elixir test-cuda test-latest-elixir

test-cpp: configure-cpp
	cmake --build $(CPP_BUILD) --parallel $(JOBS) --target pelemay_tests pelemay_thread_tests
	$(CPP_BUILD)/pelemay_tests
	@# ThreadSanitizer cannot map its shadow memory where addresses are very random.
	setarch -R $(CPP_BUILD)/pelemay_thread_tests '[parallel]'

golden: configure-cpp
	cmake --build $(CPP_BUILD) --parallel $(JOBS) --target pelemay_tests
	PELEMAY_UPDATE_GOLDEN=1 $(CPP_BUILD)/pelemay_tests '[golden]'

test-elixir: compile
	@scripts/install-packages $(TEST_PACKAGES)
	MIX_ENV=test mix do compile --warnings-as-errors + test --warnings-as-errors

# The CUDA back end with no GPU: on stand-ins for NVIDIA's libraries, and the real NVRTC if it is there.
test-cuda: compile configure-cpp
	cmake --build $(CPP_BUILD) --parallel $(JOBS) --target cuda nvrtc
	@grep -q REAL_NVRTC-NOTFOUND $(CPP_BUILD)/CMakeCache.txt && echo "NOT RUN: NVRTC, which is not installed" || true
	LD_LIBRARY_PATH=$(STAND_IN) PELEMAY_STAND_IN=$(STAND_IN) PELEMAY_TEST_DEVICE=cuda mix test --only device

test-latest-elixir:
	@scripts/install-packages $(BUILD_PACKAGES)
	MIX_ENV=test scripts/with-latest-elixir mix do compile --warnings-as-errors + \
	  test --warnings-as-errors --exclude device

trials: compile
	@scripts/install-packages $(TRIAL_PACKAGES) $(FAST_PACKAGES)
	scripts/fetch-arm64-erlang _build/arm64
	mix test test/trials --include trial

package: compile
	tar -czf $(PACKAGE) $$(mix run --no-start --no-compile -e 'IO.write(Enum.join(Mix.Project.config()[:package][:files], " "))')

gpu-bench: compile
	@mix run bench/devices.exs

gpu-bundle: compile
	@scripts/install-packages xz-utils
	MIX_ENV=test mix compile
	scripts/gpu-bundle _build/pelemay-gpu.tar.xz

fuzz: compile
	@scripts/install-packages $(TEST_PACKAGES)
	PELEMAY_FUZZ_ROUNDS=$(ROUNDS) mix test test/fuzz
	PELEMAY_FUZZ_ROUNDS=$(ROUNDS) scripts/with-latest-elixir mix test test/fuzz

# Configures and builds the targets $(3) in _build/$(1), with clang and the sanitizers $(2).
stress: compile
	@scripts/install-packages $(TEST_PACKAGES)
	PELEMAY_STRESS=1 PELEMAY_FUZZ_ROUNDS=$(ROUNDS) mix test test/fuzz --exclude device
	PELEMAY_STRESS=1 PELEMAY_FUZZ_ROUNDS=$(ROUNDS) scripts/with-latest-elixir mix test test/fuzz --exclude device

define sanitized
	@scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) $(SANITIZER_PACKAGES)
	@cmake -S . -B _build/$(1) --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-19 -DPELEMAY_TESTS=ON \
	  -DCMAKE_RULE_MESSAGES=OFF $(WITH_ERTS) -DPELEMAY_SANITIZE=$(2) >/dev/null
	cmake --build _build/$(1) --parallel $(JOBS) --target $(3)
endef

sanitize:
	$(call sanitized,address,$(MEMORY_SANITIZERS),pelemay_tests)
	setarch -R _build/address/pelemay_tests
	$(call sanitized,thread,thread,pelemay_tests)
	setarch -R _build/thread/pelemay_tests

fuzz-decoders:
	$(call sanitized,address,$(MEMORY_SANITIZERS),fuzz_expression fuzz_cache fuzz_profile)
	MIX_ENV=test mix run test/fuzz/decoders/seeds.exs _build/corpus 2>/dev/null
	for decoder in expression cache profile; do \
	  setarch -R _build/address/fuzz_$$decoder -max_total_time=$$(($(SECONDS) / 3)) -timeout=60 \
	    -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix=_build/ _build/corpus/$$decoder || exit; \
	done

survival: compile
	@scripts/install-packages $(TEST_PACKAGES)
	PELEMAY_FUZZ_ROUNDS=$(ROUNDS) mix test test/survival --include long

soak: compile
	MIX_ENV=test mix run test/survival/soak.exs $(SECONDS)

lint: compile configure-cpp
	@scripts/install-packages $(LINT_PACKAGES)
	mix format --check-formatted
	@clang-format-19 --dry-run --Werror $(CPP_FILES)
	@printf '%s\n' $(filter %.cpp,$(CPP_FILES)) | xargs -n 1 -P $(JOBS) \
	  clang-tidy-22 -p $(CPP_BUILD) --quiet --extra-arg=-fno-caret-diagnostics
	scripts/dialyze

format:
	@scripts/install-packages elixir clang-format-19
	mix format
	@clang-format-19 -i $(CPP_FILES)

configure-cpp:
	@scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@cmake -S . -B $(CPP_BUILD) --log-level=WARNING -DPELEMAY_TESTS=ON -DPELEMAY_WERROR=ON -DCMAKE_RULE_MESSAGES=OFF \
	  $(WITH_ERTS) >/dev/null
