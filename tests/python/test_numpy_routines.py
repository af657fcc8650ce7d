"""The larger routines of `clkeep.numpy`, for the programs of numpy_routine_cases.txt."""

import os
import warnings
from pathlib import Path

import numpy
import pytest
from test_numpy_answers import check, outcome
from test_numpy_answers import inputs as small_inputs

import clkeep.numpy as np

SCALE = int(os.environ.get("CLKEEP_TEST_SCALE", "1"))
LINES = Path(__file__).with_name("numpy_routine_cases.txt").read_text().splitlines()
CASES = [
    pytest.param(line.removeprefix("* "), id=f"line{number}")
    for number, line in enumerate(LINES, 1)
    if line.startswith("* ") or (SCALE > 1 and line and not line.startswith("#"))
]
METHODS = [
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "linear",
    "median_unbiased",
    "normal_unbiased",
    "lower",
    "higher",
    "midpoint",
    "nearest",
]


def inputs(seed):
    rng, values = numpy.random.default_rng(seed), small_inputs(seed)
    for name, shape in {"p": (9, 10), "q": (10, 11), "x": 5000, "y": 5000}.items():
        values[name] = rng.standard_normal(shape, numpy.float32)
    values |= {"rows": rng.integers(0, 3, (40, 3)), "many": rng.integers(0, 9000, 5000)}
    n = values["n"] = values["a"].copy()
    n[0, 1] = n[2, 0] = n[2, 3] = numpy.nan
    values["gaps"] = numpy.where([[False], [True], [False]], numpy.nan, n)
    return values


def in_single_precision(value):
    """`value` with no doubles. The inputs have none, so more digits need not agree."""
    if isinstance(value, list | tuple):
        return type(value)(map(in_single_precision, value))
    if getattr(value, "dtype", None) in (numpy.float64, numpy.complex128):
        return value.astype("f4" if value.dtype.kind == "f" else "c8")
    return value


def dtypes_of(value):
    if isinstance(value, list | tuple):
        return list(map(dtypes_of, value))
    return getattr(value, "dtype", None)


@pytest.mark.parametrize("program", CASES)
def test_a_program_gives_what_numpy_does(program, monkeypatch):
    for seed in range(SCALE):
        with warnings.catch_warnings(action="ignore"):
            expected = outcome(program, numpy, inputs(seed) | {"METHODS": METHODS})
        values = {name: np.asarray(value) for name, value in inputs(seed).items()}
        with monkeypatch.context() as patch:
            patch.setattr(np.ndarray, "__array__", lambda *_, **__: pytest.fail("download"))
            got = outcome(program, np, values | {"METHODS": METHODS})
        check(in_single_precision(got), in_single_precision(expected))
        if np.zeros(0).dtype == numpy.float64:
            assert dtypes_of(got) == dtypes_of(expected)


def test_weights_that_add_up_to_zero_are_refused():
    weights = np.asarray([1, -1], "f4")
    with pytest.raises(ZeroDivisionError):
        np.average(weights, weights=weights)


def test_a_weighted_histogram_has_the_same_bits_on_every_run():
    x, y = np.asarray(numpy.random.default_rng(0).standard_normal((2, 300_000), numpy.float32))
    runs = {np.histogram(x.copy(), 7, weights=y.copy())[0].get().tobytes() for _ in range(4)}
    (totals,) = runs
    edges = numpy.histogram_bin_edges(x.get(), 7)
    exact = numpy.histogram(x.get(), edges, weights=y.get().astype(float))[0]
    numpy.testing.assert_allclose(numpy.frombuffer(totals, "f4"), exact, atol=2e-3)


def test_einsum_finds_an_order_that_stores_no_large_product():
    shapes = [(1000, 2), (2, 1000), (1000, 2), (2, 1000), (1000, 2), (2, 1000), (1000,)]
    operands = [numpy.empty(shape, "f4") for shape in shapes]
    for optimize in ("greedy", "optimal"):
        text = np.einsum_path("ab,bc,cd,de,ef,fg,g->a", *operands, optimize=optimize)[1]
        assert float(text.split("largest result: ")[1].split()[0]) <= 2000


def test_real_eigenvalues_have_a_real_type():
    assert np.linalg.eigvals(np.float32([[2, 1], [0, 3]])).dtype == np.float32
