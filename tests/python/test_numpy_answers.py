"""`clkeep.numpy` gives NumPy's answers and errors, for the programs of numpy_cases.txt."""

import ast
import os
import warnings
from pathlib import Path

import numpy
import pytest

import clkeep.numpy

SCALE = int(os.environ.get("CLKEEP_TEST_SCALE", "1"))
LINES = Path(__file__).with_name("numpy_cases.txt").read_text().splitlines()


def needs(program):
    return [pytest.mark.fp64] if "float64" in program else []


CASES = [
    pytest.param(line.removeprefix("* "), id=f"line{number}", marks=needs(line))
    for number, line in enumerate(LINES, 1)
    if line.startswith("* ") or (SCALE > 1 and line and not line.startswith("#"))
]
ERRORS = (IndexError, OverflowError, TypeError, ValueError)


def inputs(seed):
    rng = numpy.random.default_rng(seed)
    shapes = {"v": 6, "w": 6, "a": (3, 4), "b": (3, 4), "t": (2, 3, 4)}
    values = {name: rng.standard_normal(shape, numpy.float32) for name, shape in shapes.items()}
    values["z"] = rng.standard_normal(12, numpy.float32).view(numpy.complex64)
    values |= {
        name: rng.integers(0, 6, shape) for name, shape in [("i", 6), ("j", 6), ("k", (3, 4))]
    }
    values |= {"u": rng.integers(0, 256, 6, numpy.uint8), "long": rng.integers(0, 10**6, 5000)}
    values["m"] = rng.permutation(6) < 3
    values["mask"] = rng.permutation(12).reshape(3, 4) < 7
    return values


def outcome(program, np, values):
    """The value of the last statement, or the error."""
    *statements, last = ast.parse(program).body
    names = {"np": np, **values}
    try:
        exec(compile(ast.Module(statements, []), "case", "exec"), names)
        if isinstance(last, ast.Expr):
            return eval(compile(ast.Expression(last.value), "case", "eval"), names)
        exec(compile(ast.Module([last], []), "case", "exec"), names)
    except ERRORS as error:
        return error
    return None


def check(got, expected, path="result"):
    if isinstance(expected, Exception):
        assert isinstance(got, tuple(kind for kind in ERRORS if isinstance(expected, kind))), got
    elif isinstance(got, Exception):
        raise got
    elif isinstance(expected, list | tuple):
        assert (type(got), len(got)) == (type(expected), len(expected)), path
        for number, pair in enumerate(zip(got, expected, strict=True)):
            check(*pair, f"{path}[{number}]")
    elif isinstance(expected, numpy.ndarray | numpy.generic):
        assert isinstance(got, clkeep.numpy.ndarray) or not isinstance(expected, numpy.ndarray), (
            path
        )
        assert clkeep.numpy.isscalar(got) or isinstance(expected, numpy.ndarray), path
        got, expected = numpy.asarray(got), numpy.asarray(expected)
        dtype = clkeep.numpy.default_device()._narrowed(expected.dtype)
        assert (got.dtype, got.shape) == (dtype, expected.shape), path
        slack = 40 * numpy.finfo(got.dtype).eps if got.dtype.kind in "fc" else 0
        numpy.testing.assert_allclose(got, expected, slack, slack, err_msg=path)
    elif isinstance(expected, float):
        assert got == pytest.approx(expected, nan_ok=True), path
    else:
        assert got == expected, path


@pytest.mark.parametrize("program", CASES)
def test_a_program_gives_what_numpy_does(program, monkeypatch):
    for seed in range(SCALE):
        with warnings.catch_warnings(action="ignore"):
            expected = outcome(program, numpy, inputs(seed))
        values = {name: clkeep.numpy.asarray(value) for name, value in inputs(seed).items()}
        with monkeypatch.context() as patch:
            if not any(name in program for name in ("np.array2string", "np.hsplit")):
                patch.setattr(
                    clkeep.numpy.ndarray, "__array__", lambda *_, **__: pytest.fail("download")
                )
            got = outcome(program, clkeep.numpy, values)
        check(got, expected)
