# Installs what each target needs under .deps/, without root, and drives CMake.

DEPS := $(CURDIR)/.deps
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
PYTHON := $(DEPS)/python/bin/python
# The oldest glibc that the code builds against, and 200 MB smaller than the default. Its package is
# named after the processor, so build.txt cannot list it.
SYSROOT := sysroot_linux-$(subst x86_64,64,$(shell uname -m))=2.28
SOURCES = $(shell find app examples experiments include lib python tests -path tests/data -prune -false -o \
	-name '*.[ch]pp' -o -name '*.[ch]')
LINT_HEADERS = $(patsubst %.hxx,%.hxx.pch,$(shell cd build/lint && find * -name cmake_pch.hxx))

export PATH := $(DEPS)/build/bin:$(PATH)
export PYTHONDONTWRITEBYTECODE := 1
export CCACHE_BASEDIR := $(CURDIR)

# `make run` alone installs and builds only the command, unless everything is already installed.
ifeq ($(MAKECMDGOALS)$(wildcard .deps/build.installed),run)
TOOLS := .deps/command.installed
GOAL := rltrain
LOG_LEVEL := ERROR
else
TOOLS := .deps/build.installed
GOAL := all
LOG_LEVEL := WARNING
endif

CONFIGURE = cmake -S . -G Ninja --log-level=$(LOG_LEVEL) \
	-DCMAKE_PREFIX_PATH=$(DEPS)/build -DCMAKE_CXX_COMPILER=$(DEPS)/build/bin/c++ \
	-DCMAKE_CXX_COMPILER_LAUNCHER=$(DEPS)/build/bin/ccache -DRLTRAIN_WERROR=ON \
	-DRLTRAIN_TEST_PYTHON=$(PYTHON)

.PHONY: all run install package wheel test test-unit test-neon lint format sanitize sanitize-address \
	sanitize-thread fuzz bench results clean
.PRECIOUS: .deps/%.installed

all: build/build.ninja
	@cmake --build build -j $(JOBS) --target $(GOAL)

run: all
	build/rltrain run configs/a3c.toml

install: all
	packaging/install.sh build $(DEPS)/build "$(PREFIX)"

package: .deps/package.installed
	$(DEPS)/package/bin/rattler-build build --recipe packaging/recipe.yaml --output-dir build/conda

wheel: .deps/build.installed
	CXX=$(DEPS)/build/bin/c++ $(DEPS)/build/bin/python -m pip wheel . --no-build-isolation --no-deps \
		--wheel-dir build/wheels
	packaging/check-search-paths.sh build/wheels/*.whl

test test-unit test-neon sanitize-address sanitize-thread: export RLTRAIN_EMULATE_BF16 := 1

# UNIT_TESTS=sanitize-address runs the unit tests under the sanitizers instead.
UNIT_TESTS ?= test-unit

test: all $(UNIT_TESTS) .deps/python.installed .deps/atari.installed .deps/openmpi.installed \
	.deps/trackers.installed
	@cmake --build build -j $(JOBS) --target rltrain_example
	$(PYTHON) -m pytest --numprocesses $(JOBS) --dist worksteal

test-unit: all .deps/python.installed
	@cmake --build build -j $(JOBS) --target rltrain_tests
	build/rltrain_tests

# Needs Debian's cross compiler, emulator and libraries: see docs/architecture.md.
test-neon:
	@mkdir -p build
	aarch64-linux-gnu-g++ -std=c++20 -O2 -Wall -Wextra -Werror -DFMT_HEADER_ONLY -Ilib -Itests \
		lib/simd/kernels.cpp lib/base/error.cpp lib/base/matrix.cpp lib/base/random.cpp \
		lib/base/text/strings.cpp \
		tests/simd/*.cpp tests/support/main.cpp tests/support/numbers.cpp \
		-lhwy -o build/kernels_test_neon
	qemu-aarch64 build/kernels_test_neon

lint: build/lint/build.ninja .deps/python.installed
	@$(DEPS)/lint/bin/clang-format --dry-run --Werror $(SOURCES)
	$(DEPS)/python/bin/ruff format --check --quiet
	$(DEPS)/python/bin/ruff check --quiet
	$(PYTHON) -m mypy
	@cmake --build build/lint -j $(JOBS) --target $(LINT_HEADERS)
	@$(PYTHON) .ci/tidy.py --jobs $(JOBS) --build build/lint $(filter %.cpp,$(SOURCES)) --command \
		'$(DEPS)/lint/bin/clang-tidy --quiet $(foreach tools,build lint,--extra-arg=-idirafter$(DEPS)/$(tools)/include)'

format: .deps/lint.installed .deps/python.installed
	@$(DEPS)/lint/bin/clang-format -i $(SOURCES)
	$(DEPS)/python/bin/ruff check --quiet --select I --fix
	$(DEPS)/python/bin/ruff format --quiet

sanitize: sanitize-address sanitize-thread

sanitize-address: .deps/build.installed .deps/python.installed
	$(CONFIGURE) -B build/$@ -DRLTRAIN_SANITIZE=address,undefined
	@cmake --build build/$@ -j $(JOBS) --target all rltrain_tests
	tests/sanitize.sh build/$@ rltrain_tests

sanitize-thread: .deps/build.installed
	$(CONFIGURE) -B build/$@ -DRLTRAIN_SANITIZE=thread
	@cmake --build build/$@ -j $(JOBS) --target rltrain rltrain_sync_tests
	tests/sanitize.sh build/$@ rltrain_sync_tests

fuzz: .deps/build.installed .deps/lint.installed
	$(CONFIGURE) -B build/fuzz -DCMAKE_CXX_COMPILER=$(DEPS)/lint/bin/clang++ -DRLTRAIN_WERROR=OFF \
		-DRLTRAIN_FUZZ=ON -DRLTRAIN_SANITIZE=address,undefined
	cmake --build build/fuzz -j $(JOBS) --target rltrain_fuzzer
	python3 tests/fuzz/fuzz.py build/fuzz/rltrain_fuzzer $(FUZZ_FLAGS)

bench: all .deps/bench.installed
	$(DEPS)/bench/bin/python experiments/bench.py $(BENCH_FLAGS)

results: all .deps/python.installed
	PATH=$(DEPS)/python/bin:$$PATH $(PYTHON) experiments/results.py --jobs $(JOBS)

clean:
	rm -rf build

# New packages keep their own dates, so Ninja would not notice that a header has changed.
build/build.ninja: $(TOOLS)
	$(CONFIGURE) -B build --fresh
	@cmake --build build --target clean >/dev/null
	@touch $@

# clang-tidy reads only the precompiled headers of its own Clang.
build/lint/build.ninja: .deps/build.installed .deps/lint.installed
	$(CONFIGURE) -B build/lint -DCMAKE_CXX_COMPILER=$(DEPS)/lint/bin/clang++
	@touch $@

.deps/command.installed: packaging/environments/build.txt
	@mkdir -p .deps
	@sed '/^# Optional/,$$d' $< >.deps/command.txt
	@packaging/create-environment.sh .deps/command.txt $(DEPS)/build $(SYSROOT)
	@touch $@

.deps/%.installed: packaging/environments/%.txt
	@packaging/create-environment.sh $< $(DEPS)/$* $(if $(filter build,$*),$(SYSROOT))
	@touch $@
