# Short cuts around CMake. Each installs what it lacks from packages.txt.
BUILD ?= build
CMAKE_FLAGS ?=
PYTHON := /usr/bin/python3
JOBS := $(shell nproc)
export FATHOM_BUILD := $(abspath $(BUILD))
MAKEFLAGS += --no-print-directory

.PHONY: all demo test-build test soak public-names bench lint packages clean

all:
	@scripts/install-packages build adapters || echo "Building with what is there."
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	cmake --build $(BUILD) -j $(JOBS)

demo: all
	$(CC) -O2 -g examples/waves.c -o $(BUILD)/waves
	$(BUILD)/bin/fathom run -o $(BUILD)/waves.fathom $(BUILD)/waves

test-build:
	@scripts/install-packages build test
	$(MAKE) all CMAKE_FLAGS="-DFATHOM_TESTS=ON $(CMAKE_FLAGS)"

test: test-build
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure
	$(PYTHON) -m pytest -n $(JOBS) --dist=loadscope $(PYTEST_FLAGS)

soak:
	@scripts/install-packages packages soak
	FATHOM_SOAK=1 $(MAKE) test

public-names: test-build
	$(PYTHON) tests/e2e/public_names.py

bench: test-build
	@scripts/install-packages bench
	$(PYTHON) -m bench $(BENCH_FLAGS)

lint: test-build
	@scripts/install-packages lint
	scripts/lint $(BUILD)

packages:
	@scripts/install-packages build adapters packages
	scripts/package $(BUILD)

clean:
	rm -rf $(BUILD)
