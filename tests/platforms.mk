# Other drivers, other systems and other libraries. docs/platforms.md says what each target needs.

.PHONY: drivers test-pocl7 test-intel test-oclgrind test-apple test-pythons test-free-threaded \
    mesa neighbours lint-apple packages

CONDA = micromamba create --yes --quiet --channel conda-forge --prefix "$(CURDIR)/$@"
NEIGHBOURS := $(FEATURES) --features ndarray,ocl-core
TEST_TOOLS := hypothesis pytest pytest-timeout pytest-xdist
LIFETIME := tests/python/lifetime tests/python/test_audit_exit.py
APPLE := aarch64-apple-darwin
OCLGRIND ?= /usr/lib/oclgrind/liboclgrind-rt.so
ON_OCLGRIND := OPENCL_DYLIB_PATH="$(OCLGRIND)" $(ON_DRIVER)
AS_APPLE := $(ON_DRIVER) env OPENCL_DYLIB_PATH="$(CURDIR)/target/debug/libclkeep_test_driver_12.so" \
    $(ON_DRIVER)

# What runs on the two OpenCL 1.2 devices. The other tests mostly put a driver of their own beneath
# clkeep, or compile and run so many kernels that they take too long there.
RUST_12 := $(addprefix --test ,features handles images memory)
PYTHON_12 := $(patsubst %,tests/python/test_%.py,array array_lifetime audit_exit awaiting \
    bindings images info loading pools programs)

drivers: test-rust test-python test-pocl7 test-intel test-oclgrind

test-pocl7: .conda/pocl7
	OCL_ICD_VENDORS="$(CURDIR)/$</etc/OpenCL/vendors" $(MAKE) test-rust test-python

test-intel: build
	$(DEVELOP) --extras cpu
	OPENCL_DYLIB_PATH="$(VENV)/lib/libintelocl.so" $(MAKE) test-rust test-python

# Oclgrind is not thread-safe. It also links a program that lacks a function, and ignores the
# pitches of an image's host memory. The scikit-learn example is too slow there.
test-oclgrind: build
	$(ON_OCLGRIND) cargo test $(FEATURES) $(RUST_12) -- --test-threads=1 \
		--skip=parts_are_compiled_and_linked
	$(ON_OCLGRIND) "$(BIN)/python" -m pytest $(PYTHON_12) -k "not test_pitches and not scikit" \
		$(patsubst %,tests/python/test_%.py,array_api array_math elementwise)

# PoCL crashes if a sub-device goes before its context, and only OpenCL 3.0 tells when that has gone.
test-apple: build
	cargo build --package clkeep-test-driver-12
	CLKEEP_AUDIT=fail $(MAKE) demo ON_DRIVER='$(AS_APPLE)'
	$(AS_APPLE) cargo test $(FEATURES) $(RUST_12) -- --skip=sub_devices
	$(AS_APPLE) "$(BIN)/python" -m pytest $(PYTHON_12) -k "not sub_devices"

# Each version of Python collects and exits in its own way. One build serves all that have the GIL.
test-pythons: build $(addprefix .conda/python-,3.12 3.13 3.14)
	set -e; for python in $(patsubst %,%/bin/python,$(filter .conda/%,$^)); do \
	    $$python -m pip install --quiet numpy $(TEST_TOOLS); \
	    PYTHONPATH="$(CURDIR)/python" $(ON_DRIVER) $$python $(ON_ALL_CORES) $(LIFETIME); \
	done

test-free-threaded: .conda/free-threaded
	$</bin/python -m pip install --quiet . $(TEST_TOOLS)
	$</bin/python -c "import sys, clkeep; assert not sys._is_gil_enabled()"
	$</bin/python $(ON_ALL_CORES) $(LIFETIME)

neighbours: build
	$(DEVELOP) --extras neighbours
	$(ON_DRIVER) --linked cargo test $(NEIGHBOURS) --test neighbours
	$(ON_DRIVER) --linked cargo test $(NEIGHBOURS) --doc ndarray
	$(ON_DRIVER) --linked cargo run $(NEIGHBOURS) --example ocl_core_pool
	$(ON_DRIVER) "$(BIN)/python" -m pytest tests/neighbours

# This links nothing, so it needs no SDK: only Rust's standard library for the target.
APPLE_CLIPPY := cargo clippy --target $(APPLE) --target-dir target/apple --workspace \
    --exclude clkeep-bench --all-targets --all-features -- -D warnings
lint-apple:
	if [ -d "$$(rustc --print target-libdir --target $(APPLE))" ]; then $(APPLE_CLIPPY); \
	else $(MAKE) .conda/apple && PATH="$(CURDIR)/.conda/apple/bin:$$PATH" $(APPLE_CLIPPY); fi

packages:
	PYTHON="$(PYTHON)" tests/packages.sh

mesa: .debian/mesa-25/run/rusticl.icd .debian/mesa-26/run/rusticl.icd

.debian/mesa-25/run/rusticl.icd:
	$(PYTHON) tests/mesa/install.py .debian/mesa-25 trixie

.debian/mesa-26/run/rusticl.icd:
	$(PYTHON) tests/mesa/install.py .debian/mesa-26 "trixie trixie-backports"

.conda/apple:
	@command -v micromamba >/dev/null || \
		{ echo "This needs micromamba, or: rustup target add $(APPLE)" >&2; exit 1; }
	$(CONDA) rust=1.96.0 rust-std-$(APPLE)=1.96.0

.conda/pocl7:
	$(CONDA) pocl=7.1

.conda/python-%:
	$(CONDA) python=$* pip

.conda/free-threaded:
	$(CONDA) python-freethreading=3.14 pip
