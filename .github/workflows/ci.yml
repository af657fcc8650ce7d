name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup target add aarch64-apple-darwin
      - run: .ci/run
      - run: make packages

  # GitHub's Macs are virtual machines, where Apple's framework may offer no device. The tests run
  # on it if it does, and always on PoCL.
  macos:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make build
      - name: Test on Apple's OpenCL
        run: |
          if .venv/bin/python tests/on_driver.py true; then
            make demo test
          else
            echo "::warning::NOT RUN: Apple's OpenCL has no device on this runner"
          fi
      - name: Test on PoCL
        if: ${{ !cancelled() }}
        run: |
          brew install pocl opencl-icd-loader
          OPENCL_DYLIB_PATH="$(brew --prefix opencl-icd-loader)/lib/libOpenCL.dylib" \
            OCL_ICD_VENDORS="$(brew --prefix pocl)/etc/OpenCL/vendors" \
            make demo test-python

  oldest-rust:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.88 --profile minimal
      - run: cargo +1.88 check --locked --all-features --package clkeep --package clkeep-python

  wheels:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
        # The first gives the abi3 wheel for every later Python that has the GIL.
        python: ["3.11", "3.14t"]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist --interpreter python${{ matrix.python }}
          manylinux: 2_28
      - run: python -m pip install dist/*.whl && python -c "import clkeep.array_api"
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}-${{ matrix.python }}
          path: dist
