# Other drivers, other systems and other libraries. docs/platforms.md says what each target needs.

.PHONY: drivers test-pocl7 test-intel test-oclgrind test-apple test-pythons test-free-threaded \
    mesa test-mesa test-arm neighbours lint-apple lint-arm packages

CONDA = micromamba create --yes --quiet --channel conda-forge --prefix "$(CURDIR)/$@"
NEIGHBOURS := $(FEATURES) --features ndarray,ocl-core
TEST_TOOLS := hypothesis pytest pytest-timeout pytest-xdist
LIFETIME := tests/python/lifetime tests/python/test_audit_exit.py
APPLE := aarch64-apple-darwin
ARM := aarch64-unknown-linux-gnu
ARM_ROOT := $(CURDIR)/.debian/arm64
# PoCL finds its files from the real path of its library, and links kernels with the cross linker.
QEMU := qemu-aarch64 -L $(ARM_ROOT) -E LD_LIBRARY_PATH=$(ARM_ROOT)/usr/lib/aarch64-linux-gnu \
    -E COMPILER_PATH=/usr/aarch64-linux-gnu/bin \
    -E LIBRARY_PATH=$$(dirname $$(aarch64-linux-gnu-gcc -print-libgcc-file-name))
UNDER_QEMU := CLKEEP_TEST_EMULATED=1 \
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="$(QEMU)"
OCLGRIND ?= /usr/lib/oclgrind/liboclgrind-rt.so
ON_OCLGRIND := CLKEEP_OCLGRIND_POOLS=reuse OPENCL_DYLIB_PATH="$(OCLGRIND)" $(ON_DRIVER)
AS_APPLE := $(ON_DRIVER) env OPENCL_DYLIB_PATH="$(CURDIR)/target/debug/libclkeep_test_driver_12.so" \
    $(ON_DRIVER)

# What runs on the two OpenCL 1.2 devices. The other tests mostly put a driver of their own beneath
# clkeep, or compile and run so many kernels that they take too long there.
RUST_12 := $(addprefix --test ,features handles images memory)
PYTHON_12 := $(patsubst %,tests/python/test_%.py,array array_lifetime audit_exit awaiting \
    bindings images info loading pools programs)

# What runs on Mesa's rusticl. The lifetime tests do not depend on the type of the device.
RUST_ARRAYS := $(patsubst tests/%.rs,--test %,$(wildcard tests/array*.rs))
RUST_LIFETIME := $(addprefix --test ,handles images lifetime memory model)
PYTHON_ARRAYS := $(wildcard tests/python/test_array*.py) $(patsubst %,tests/python/test_%.py, \
    algorithms bessel builder_compilers builders_on_the_engine clrandom elementwise \
    numpy numpy_answers numpy_division numpy_repeats reduction_and_scan select_sort_and_lists)
PYTHON_LIFETIME := $(LIFETIME) $(patsubst %,tests/python/test_%.py,failed_results images lost_queue)
# These count to 2^31, fill gigabytes or fork hundreds of times, for up to a minute each.
TOO_SLOW_ON_MESA := beyond_32_bits beyond_one_launch more_than_2_to_the_31 a_long_fill_is \
    forking_while_callback_threads
# This allocates gigabytes that it never touches, but llvmpipe clears each new buffer.
TOO_LARGE_ON_MESA := the_pools_of_a_device_share_one_cap
# Version 26 crashes a forked child as it exits, in plain C too.
CRASH_ON_MESA_26 := a_forked_child_cannot_use_an_array a_child_can_drop_what_it_inherited \
    a_forked_child_cannot_make_a_late_event
NOT_ON_MESA = $(TOO_SLOW_ON_MESA) $(TOO_LARGE_ON_MESA) $(if $(filter 26-%,$*),$(CRASH_ON_MESA_26))
MESA_RUNS := $(foreach language,python rust,$(addprefix mesa-$(language)-,25-gpu 26-gpu 26-cpu))

# An emulated program cannot start another, as all of `selftest` and these tests do.
NOT_UNDER_QEMU := --skip=the_program_goes_on_after_a_guard --skip=a_guard_reports_fails \
    --skip=a_program_without_a_guard
RUST_ON_ARM := --lib --test lifetime $(patsubst tests/%.rs,--test %, \
    $(filter-out tests/selftest.rs tests/second_witness.rs tests/soak.rs,$(wildcard tests/*.rs)))

drivers: test-rust test-python test-pocl7 test-intel test-oclgrind

test-pocl7: .conda/pocl7
	OCL_ICD_VENDORS="$(CURDIR)/$</etc/OpenCL/vendors" $(MAKE) test-rust test-python

test-intel: build
	$(DEVELOP) --extras cpu
	OPENCL_DYLIB_PATH="$(VENV)/lib/libintelocl.so" $(MAKE) test-rust test-python

# Oclgrind is not thread-safe. It also links a program that lacks a function, and ignores the
# pitches of an image's host memory. The scikit-learn example is too slow there.
test-oclgrind: build
	$(ON_OCLGRIND) cargo test $(FEATURES) $(RUST_12) --test typed -- --test-threads=1 \
		--skip=parts_are_compiled_and_linked
	$(ON_OCLGRIND) "$(BIN)/python" -m pytest $(PYTHON_12) -k "not test_pitches and not scikit" \
		$(patsubst %,tests/python/test_%.py,array_api array_math elementwise)
	"$(BIN)/python" -m pytest tests/oclgrind

# PoCL crashes if a sub-device goes before its context, and only OpenCL 3.0 tells when that has gone.
# Its compiler finds no folder with a space, and under Apple's name it gets no help with that.
test-apple: build
	cargo build --package clkeep-test-driver-12
	CLKEEP_AUDIT=fail $(MAKE) demo ON_DRIVER='$(AS_APPLE)'
	$(AS_APPLE) cargo test $(FEATURES) $(RUST_12) -- --skip=sub_devices
	$(AS_APPLE) "$(BIN)/python" -m pytest $(PYTHON_12) \
		-k "not (sub_devices or folders_may_have_spaces or (edited_header and space))"

test-mesa: build
	$(MAKE) --jobs=2 --no-print-directory $(WHOLE_OUTPUTS) --old-file=build $(MESA_RUNS)

# One of those runs, such as mesa-rust-25-gpu. The state machines get fewer cases than on PoCL,
# since llvmpipe is slow to make queues.
ON_MESA = PROPTEST_CASES=100 CLKEEP_TEST_EXAMPLES=10 tests/mesa/run.sh $(subst -, ,$*)
mesa-rust-%: mesa
	$(ON_MESA) cargo test $(FEATURES) $(RUST_ARRAYS) $(if $(filter %-gpu,$*),$(RUST_LIFETIME)) -- \
		$(addprefix --skip=,$(NOT_ON_MESA))

mesa-python-%: mesa build
	$(ON_MESA) "$(BIN)/python" -m pytest -m "not fp64" -k "test_ $(patsubst %,and not %,$(NOT_ON_MESA))" \
		$(PYTHON_ARRAYS) $(if $(filter %-gpu,$*),$(PYTHON_LIFETIME))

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

# Runs the command $(2) with a Rust that has the standard library for the target $(1).
WITH_TARGET = if [ ! -d "$$(rustc --print target-libdir --target $(1))" ]; then \
    $(MAKE) .conda/rust-$(1) || exit; PATH="$(CURDIR)/.conda/rust-$(1)/bin:$$PATH"; fi; $(2)
# This links nothing, so it needs no SDK and no C compiler for the target.
CLIPPY_FOR = $(call WITH_TARGET,$(1),cargo clippy --target $(1) --target-dir target/cross \
    --workspace --exclude clkeep-bench --all-targets --all-features -- -D warnings)

lint-apple:
	$(call CLIPPY_FOR,$(APPLE))

lint-arm:
	$(call CLIPPY_FOR,$(ARM))

# Some of the tests: make test-arm ARGS="--test array"
test-arm: .debian/arm64/.unpacked
	$(call WITH_TARGET,$(ARM),$(UNDER_QEMU) cargo test --target $(ARM) --target-dir target/cross \
	    $(FEATURES) --no-fail-fast $(or $(ARGS),$(RUST_ON_ARM)) -- $(NOT_UNDER_QEMU))

packages:
	PYTHON="$(PYTHON)" tests/packages.sh

mesa: .debian/mesa-25/run/rusticl.icd .debian/mesa-26/run/rusticl.icd

.debian/mesa-25/run/rusticl.icd:
	$(PYTHON) tests/mesa/install.py .debian/mesa-25 trixie

.debian/mesa-26/run/rusticl.icd:
	$(PYTHON) tests/mesa/install.py .debian/mesa-26 "trixie trixie-backports"

.debian/arm64/.unpacked:
	tests/debian_root.sh $(@D) arm64 bookworm pocl-opencl-icd ocl-icd-libopencl1
	touch $@

.conda/rust-$(APPLE): CROSS_RUST := 1.96.0
.conda/rust-$(ARM): CROSS_RUST := 1.94.0
.conda/rust-%:
	@command -v micromamba >/dev/null || \
		{ echo "This needs micromamba, or: rustup target add $*" >&2; exit 1; }
	$(CONDA) rust=$(CROSS_RUST) rust-std-$*=$(CROSS_RUST)

.conda/pocl7:
	$(CONDA) pocl=7.1

.conda/python-%:
	$(CONDA) python=$* pip

.conda/free-threaded:
	$(CONDA) python-freethreading=3.14 pip
