# Needs Rust, Python 3.11 or later, and make. Python packages go into .venv.

PYTHON ?= python3
VENV := $(CURDIR)/.venv
BIN := $(VENV)/bin
DEVELOP := VIRTUAL_ENV="$(VENV)" "$(BIN)/maturin" develop --release --quiet
# Runs a command on the system's OpenCL driver, or else on that of the `cpu` extra.
ON_DRIVER := "$(BIN)/python" tests/on_driver.py
VALGRIND := valgrind --quiet --error-exitcode=1 --leak-check=full --num-callers=40 \
    --show-leak-kinds=definite --errors-for-leak-kinds=definite --suppressions=tests/valgrind.supp
# The same for every Rust test, so that they share one build.
FEATURES := --features clkeep/tracing
WORKSPACE := --workspace --exclude clkeep-python $(FEATURES)
# Prints each command's output in one piece. The make of macOS cannot.
WHOLE_OUTPUTS := $(if $(filter output-sync,$(.FEATURES)),--output-sync=line)
ON_ALL_CORES := -m pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal
PYOPENCL := 2026.1.5

.PHONY: build demo test driver build-tests test-rust test-python test-browser races compat bench \
    sweep loom soak valgrind lint wheel clean

build: .venv/.tools
	$(DEVELOP)

.venv/.tools: pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet "maturin>=1.9,<2"
	$(DEVELOP) --extras test,lint
	touch $@

# For your own data: make demo ARGS="data.npy --pool buffer"
demo: build
	$(ON_DRIVER) "$(BIN)/python" examples/batches.py $(ARGS)

# The parts run side by side, since each spends much of its time in a compiler on one core.
# Cargo makes `target` by renaming a new folder onto it, which would take it from under `loom`.
test:
	mkdir -p target
	$(MAKE) --jobs --no-print-directory $(WHOLE_OUTPUTS) test-rust loom test-python

# Installs a driver if there is none, before several targets try to at once.
driver: build
	$(ON_DRIVER) true

# This and `loom` give way to `build`, which ends in a long step on one core.
build-tests:
	nice cargo test $(WORKSPACE) --no-run --quiet

test-rust: driver build-tests
	$(ON_DRIVER) cargo test $(WORKSPACE)
	$(ON_DRIVER) --linked cargo test $(FEATURES) --test second_witness
	$(ON_DRIVER) cargo run $(FEATURES) --example svm_pool
	$(ON_DRIVER) cargo run $(FEATURES) --example nbody

# PoCL compiles each kernel for any size of work-group, for the disk cache, and again for the size
# of its launch. The variable saves the second, which the Rust tests cover.
test-python: driver
	POCL_WORK_GROUP_SPECIALIZATION=0 $(ON_DRIVER) "$(BIN)/python" $(ON_ALL_CORES)

# Needs Oclgrind, which reports faults in kernels but leaves the exit status alone. Writes of one
# value to one place are no race: `x[i] = 0` makes them where indices repeat.
races: build
	OPENCL_DYLIB_PATH=liboclgrind-rt.so CLKEEP_DEVICE=oclgrind \
		oclgrind --data-races --log target/races.log \
		"$(BIN)/python" -m pytest -k "test_array_api_random or through_every_kernel" \
		$(patsubst %,tests/python/test_array_%.py,api_random fft linalg)
	! grep . target/races.log

# Runs PyOpenCL's own tests on clkeep. Some of them: make compat ARGS="-k image"
compat: build .compat/pyopencl-$(PYOPENCL)
	"$(BIN)/python" -m pip install --quiet mako pytools scipy
	PYTHONPATH="$(CURDIR)/tests/compat" $(ON_DRIVER) "$(BIN)/python" -m clkeep run -m pytest \
		-p expected_failures .compat/pyopencl-$(PYOPENCL)/test $(ARGS)

.compat/pyopencl-$(PYOPENCL): | .venv/.tools
	"$(BIN)/python" -m pip download --quiet --no-deps --no-binary pyopencl --dest .compat \
		pyopencl==$(PYOPENCL)
	tar -xzf $@.tar.gz -C .compat

# This stops NumPy's idle threads from spinning through clkeep's turn.
bench sweep: export OPENBLAS_THREAD_TIMEOUT = 20

# Peers that are installed in .venv take part. Options: make bench ARGS="--only sum"
bench: build
	cargo build --release --package clkeep-bench --features peers
	$(ON_DRIVER) "$(BIN)/python" benches/run.py --rust target/release/clkeep-bench $(ARGS)

# Random operations beside the peers, worst first. Options: make sweep ARGS="--seed 7 --most 1e7"
sweep: build
	$(ON_DRIVER) "$(BIN)/python" benches/sweep.py $(ARGS)

# Needs `chromium` on the PATH, or its path in CHROMIUM.
test-browser: build
	$(DEVELOP) --extras browser
	$(ON_DRIVER) "$(BIN)/python" -m pytest tests/browser

loom:
	RUSTFLAGS="--cfg loom" nice cargo test --lib --target-dir target/loom loom_tests

soak: build valgrind
	$(ON_DRIVER) cargo test --release --test soak

# Each example first runs unchecked, so that the driver compiles for valgrind's processor at speed.
valgrind: build
	cargo build --release --examples --features ocl-core
	set -e; for example in $(basename $(notdir $(wildcard examples/*.rs))); do \
	    $(ON_DRIVER) valgrind --quiet --tool=none target/release/examples/$$example; \
	    $(ON_DRIVER) $(VALGRIND) target/release/examples/$$example; \
	done

lint: .venv/.tools
	cargo fmt --all --check
	PYO3_PYTHON="$(BIN)/python" cargo clippy --workspace --all-targets --all-features -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --no-deps --all-features
	cargo clippy --test second_witness --test soak -- -D warnings
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"

wheel: .venv/.tools
	"$(BIN)/maturin" build --release --out dist

include tests/platforms.mk

clean:
	rm -rf .compat .conda .debian .venv target dist python/clkeep/*.so
