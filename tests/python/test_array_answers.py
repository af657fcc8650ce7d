"""Calls that NumPy and PyOpenCL answer differently: each name gets its answer, or an error."""

import json

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla
import clkeep.array_api as xp
from clkeep import clmath

SETUP = """
x, square = up([10, 20, 30, 40], "f4"), up([[1, 2], [3, 4]], "f4")
high, higher = x > 15, x > 25
small, signed = up([1, 2, 200], "u1"), up([-7, 2, 3], "i4")
z = up([[1 + 2j, 3 + 4j], [5 + 6j, 7 + 8j]], "c8")
"""


def run(code, lib, up):
    """The value of the last of the statements in `code`, on the host."""
    names = {"lib": lib, "up": up, "np": np, "clmath": np if lib is np else clmath}
    *steps, last = code.split("; ")
    exec(SETUP + "\n".join(steps), names)
    return np.asarray(eval(last, names))


@pytest.fixture
def up(queue):
    return lambda host, dtype=None: cla.to_device(queue, np.asarray(host, dtype))


@pytest.mark.parametrize(
    "code",
    [
        "high",
        "np.arange(4)[np.asarray(higher)]",
        "x[lib.zeros_like(high) | higher]",
        "chosen = lib.ones_like(high); chosen[1:3] = [False, 2]; x[chosen]",
        "x[lib.concatenate([higher[2:], ~high[2:]])]",
        "square[(square > 2).max(axis=1)]",
        "square[lib.triu(square > 1)]",
        "high * 100 + higher * 100",
        "high * higher",
        "high.any()",
        "high.sum()",
        "high.cumsum()",
        "lib.repeat(x, higher)",
        "lib.take(x, higher)",
        "small += high[:3]; small",
        "signed += small; signed",
        "lib.sum(small)",
        "lib.dot(square, x[:2])",
        "lib.dot(x.reshape(1, 4), x.reshape(4, 1))",
        "lib.dot(x[0], square)",
        "lib.dot(square, up(np.arange(12).reshape(3, 2, 2), 'f4'))",
        "lib.dot(x[:2], up(np.arange(12).reshape(3, 2, 2), 'f4'))",
        "lib.vdot(square, square.T)",
        "signed ** abs(signed)",
        "clmath.round(up([-2.4, 1.5, np.nan, np.inf], 'f4'))",
        "z.imag[0] = 0; z",
        "z.T[::-1].real[0, 1:] = 9; z",
        "z.imag *= 2; z.real = z.imag; z",
        "z[1, 0].imag",
        "z[:0].real",
        "lib.unique(up([np.nan, 1, -np.nan, 1], 'f4'))",
        "lib.concatenate(lib.unique(up([np.nan, 1, np.nan], 'f4'), True, True, True)[1:])",
        "lib.unique(up([complex(1, np.nan), 2, np.nan], 'c8'), return_counts=True)[1]",
        "lib.unique(up([np.nan, np.nan], 'f4'), equal_nan=False)",
    ],
)
def test_numpys_answer(up, code):
    np.testing.assert_array_equal(run(code, cla, up), run(code, np, np.array), strict=True)


#: The error under clkeep's name, and the values and type under PyOpenCL's.
DISPUTED = {
    "high + higher": (TypeError, r"a \| b.*int8", [0, 1, 2, 2], "int8"),
    "high += higher; high": (TypeError, "two things", [0, 1, 2, 2], "int8"),
    "high += 1; high": (TypeError, "cannot store", [1, 2, 2, 2], "int8"),
    "higher - high": (TypeError, r"a \^ b.*int8", [0, -1, 0, 0], "int8"),
    "-high": (TypeError, "not defined for bool", [0, -1, -1, -1], "int8"),
    "lib.diff(~high)": (TypeError, "!=.*int8", [-1, 0, 0], "int8"),
    "lib.dot(high, higher)": (TypeError, "two things", 2, "int64"),
    "lib.vdot(high, higher)": (TypeError, "two things", 2, "int64"),
    "high @ higher": (TypeError, "two things", 2, "int64"),
    "lib.dot(square, square)": (ValueError, "a @ b.*ravel", 30, "float32"),
    "square.dot(x)": (ValueError, "two things", 300, "float32"),
    "lib.dot(x.reshape(4, 1), x)": (ValueError, "two things", 3000, "float32"),
    "small += up([1, 2, 300]); small": (TypeError, "int64.*astype", [2, 4, 244], "uint8"),
    "small += -1; small": (OverflowError, "-1", [0, 1, 199], "uint8"),
    "small.fill(-1)": (OverflowError, "-1", [255] * 3, "uint8"),
    "signed *= 0.5; signed": (TypeError, "cannot store", [-3, 1, 1], "int32"),
    "lib.cumsum(up([2**30] * 2, 'i4'))": (
        OverflowError,
        "int64.*int32",
        [2**30, -(2**31)],
        "int32",
    ),
    "clmath.round(up([-2.5, 0.5], 'f4'))": (ValueError, "even.*away", [-3, 1], "float32"),
    "lib.arange(x.queue, 0, 3, 1.5, dtype='i4')": (ValueError, "astype", [0, 1, 2], "int32"),
    "high.get(ary=np.empty(4, 'i1'))": (ValueError, "int8", [0, 1, 1, 1], "int8"),
    "z.real.data.size": (ValueError, r"copy\(\)", 16, "int64"),
}
#: Further values and types under PyOpenCL's name.
PYOPENCLS = {
    "x[~higher & high]": ([20], "float32"),
    "high * higher": ([False, False, True, True], "bool"),
    "high * 3": ([0, 3, 3, 3], "int8"),
    "high[0] = 2; high": ([2, 1, 1, 1], "int8"),
    "high[1:] += higher[1:]; high": ([0, 1, 2, 2], "int8"),
    "lib.sum(signed)": (-2, "int32"),
    "lib.sum(high)": (3, "int64"),
    "lib.dot(x.reshape(4, 1), x.reshape(1, 4))": (3000, "float32"),
    "z.imag[...] = 0; z.imag": ([[2, 4], [6, 8]], "float32"),
    "import clkeep.array_api as xp; xp.asarray(high) + xp.asarray(high)": ([0, 1, 1, 1], "bool"),
}


@pytest.mark.parametrize("code", DISPUTED)
def test_a_call_with_two_meanings_is_refused(up, code):
    error, advice, *_ = DISPUTED[code]
    with pytest.raises(error, match=advice):
        run(code, cla, up)


def test_the_name_pyopencl_gets_pyopencls_answers(run_python):
    expected = {code: list(row[-2:]) for code, row in (DISPUTED | PYOPENCLS).items()}
    done = run_python(f"""
        import json, runpy, numpy, clkeep
        clkeep.install_as_pyopencl()
        import pyopencl.array as lib
        queue = clkeep.CommandQueue(clkeep.create_some_context(interactive=False))
        run = runpy.run_path({__file__!r})["run"]
        up = lambda *host: lib.to_device(queue, numpy.array(*host))
        got = {{code: run(code, lib, up) for code in {list(expected)!r}}}
        print(json.dumps({{code: [a.tolist(), a.dtype.name] for code, a in got.items()}}))
    """)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == expected


def test_naming_the_way_settles_it(up):
    halves, large, mask = up([-2.5, 0.5], "f4"), up([2**30] * 2, "i4"), up([True] * 300)
    assert clmath.round(halves, halves="even").tolist() == [-2, 0]
    assert clmath.round(halves, halves="away").tolist() == [-3, 1]
    assert large.cumsum(dtype=np.int64).tolist() == [2**30, 2**31]
    assert cla.cumsum(large, np.int32).tolist() == [2**30, -(2**31)]
    assert int(cla.dot(mask, mask, np.int32)) == 300


@pytest.mark.parametrize("dtype", [np.int32, np.uint32])
@pytest.mark.parametrize("shape", [(3,), (20_000,), (5000, 3)])
def test_a_running_sum_may_reach_the_limit_but_not_pass_it_even_briefly(up, dtype, shape):
    limits = np.iinfo(dtype)
    for limit, step in [(limits.max, 1), *([(limits.min, -1)] if limits.min else [])]:
        host = np.zeros(shape, dtype)
        host[0], host[-2] = limit - step, step
        np.testing.assert_array_equal(up(host).cumsum(0).get(), host.cumsum(0, dtype), strict=True)
        host[0], host[-1] = limit, -step if limits.min else 0
        with pytest.raises(OverflowError, match="running sum"):
            up(host).cumsum(0)


@pytest.mark.parametrize("code", ["signed ** signed", "2 ** signed", "signed **= np.int8(-1); 0"])
def test_integers_have_no_negative_powers(up, code):
    for lib, make in (cla, up), (xp, lambda *host: xp.asarray(up(*host))):
        with pytest.raises(ValueError, match="negative power"):
            run(code, lib, make)


def test_the_array_api_has_views_of_parts_and_keeps_nans_apart():
    z = xp.asarray([1 + 2j, 3 + 4j], dtype=xp.complex64)
    xp.real(z)[0], xp.imag(z)[1] = 9, 0
    assert np.asarray(z).tolist() == [9 + 2j, 3]
    assert xp.unique_values(xp.asarray([np.nan, np.nan], dtype=xp.float32)).size == 2


def test_dropping_imaginary_parts_warns(up):
    z, x = up([1 + 2j], "c8"), up([0], "f4")
    with pytest.warns(np.exceptions.ComplexWarning):
        x[...] = z
    with pytest.warns(np.exceptions.ComplexWarning):
        assert z.astype(np.float32).tolist() == x.tolist() == [1]


@pytest.mark.parametrize("code", ["a.events.append(e)", "a.events += [e]", "a.events = [e]"])
def test_an_event_put_in_the_list_is_waited_for(ctx, up, code):
    a, other, gate = up([1, 2], "i4"), cl.CommandQueue(ctx), cl.UserEvent(ctx)
    written = cl.enqueue_fill_buffer(other, a.data, np.int32(7), 0, 8, wait_for=[gate])
    exec(code, {"a": a, "e": written})
    is_listed = written in a.events
    gate.set_status(cl.command_execution_status.COMPLETE)
    assert is_listed
    assert a.tolist() == [7, 7]
