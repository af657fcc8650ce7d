"""float16 is rounded as NumPy rounds it, with the same bits fused or not."""

import os
import pickle

import numpy
import pytest

import clkeep as cl
import clkeep.array as cla
import clkeep.numpy as np

SCALE = int(os.environ.get("CLKEEP_TEST_SCALE", "1"))
EVERY = numpy.arange(1 << 16).astype("u2").view("f2")
OTHERS = numpy.random.default_rng(0).permutation(EVERY)
wide = pytest.mark.skipif(SCALE == 1, reason="compiles many kernels: set CLKEEP_TEST_SCALE=2")
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def assert_same(got, expected):
    """The same type and the same bits, but for those of NaNs."""
    got, expected = got.get(), numpy.asarray(expected)
    numpy.testing.assert_array_equal(got, expected, strict=True)
    assert (numpy.signbit(got) == numpy.signbit(expected))[expected == 0].all()


def test_a_chain_is_rounded_after_each_step_fused_or_not():
    def chain(a, b):
        return (a * b + 0.1) * a

    for when in ("off", "always"):
        with cl.fusion(when):
            assert_same(chain(np.asarray(EVERY), np.asarray(OTHERS)), chain(EVERY, OTHERS))


def test_sums_and_products_are_rounded_once():
    ones = np.ones(5000, "f2")
    assert_same(ones.sum(), numpy.float16(5000))
    assert_same(ones @ ones, numpy.float16(5000))


def test_numbers_are_rounded_on_the_host_as_numpy_rounds_them():
    for number in (0.1, 2049, 2051, 65519.99, 65520, 2**-25, 1.0001 * 2**-25, 1 + 2**-11 + 2**-40):
        array = np.empty(1, "f2")
        array[...] = -number
        assert_same(array, [numpy.float16(-number)])


def test_both_faces_hold_halves_and_kernels_get_them_as_they_are(queue):
    source = """kernel void widen(global const half *x, global float *y)
        { y[get_global_id(0)] = vload_half(get_global_id(0), x); }"""
    x, y = cla.to_device(queue, OTHERS[:9]), cla.empty(queue, 9, "f4")
    cl.Program(queue.context, source).build().widen(queue, (9,), None, x, y)
    assert_same(y, OTHERS[:9].astype("f4"))
    assert_same(pickle.loads(pickle.dumps(np.asarray(OTHERS))), OTHERS)


@wide
@pytest.mark.parametrize(
    "name",
    [
        "add",
        "subtract",
        "divide",
        "maximum",
        "less",
        "nextafter",
        "copysign",
        "sqrt",
        "floor",
        "rint",
        "sign",
    ],
)
def test_exact_operations_have_numpys_bits(name):
    operands = (EVERY, OTHERS)[: getattr(numpy, name).nin]
    got, expected = (getattr(module, name)(*operands) for module in (np, numpy))
    if name == "maximum":  # Either zero is the greater.
        got, expected = got + 0, expected + 0
    assert_same(got, expected)


@wide
@pytest.mark.parametrize("name", ["exp", "log", "sin", "tanh"])
def test_functions_are_within_one_step_and_the_same_when_fused(name):
    x, function = np.asarray(EVERY), getattr(np, name)
    with cl.fusion("off"):
        alone, separate = function(x).get(), (function(x) * 3 - x).get()
    with cl.fusion("always"):
        assert_same(function(x) * 3 - x, separate)
    exact = getattr(numpy, name)(EVERY.astype("f8")).astype("f2")
    numpy.testing.assert_allclose(alone, exact, 2**-10, 2**-24)


@wide
def test_layouts_conversions_and_algorithms():
    rng = numpy.random.default_rng(1)
    host = rng.standard_normal((70, 300)).astype("f2")
    a, wider = np.asarray(host), host.astype("f8")
    assert_same(a[:, :70].T + a[:, 1:71], host[:, :70].T + host[:, 1:71])
    assert_same(a[::-2, 1::3] * 2, host[::-2, 1::3] * 2)
    for dtype in ("?", "i1", "i2", "f4", "c8"):
        assert_same((a * 9).astype(dtype).real + a, (host * 9).astype(dtype).real + host)
    assert_same(np.arange(5000).astype("f2"), numpy.arange(5000).astype("f2"))
    assert_same(np.linspace(0, 7, 999, dtype="f2"), numpy.linspace(0, 7, 999, dtype="f2"))
    assert_same(np.sort(OTHERS) + 0, numpy.sort(OTHERS.astype("f4")).astype("f2") + 0)
    assert_same(np.sort(a) + 0, numpy.sort(host) + 0)
    assert_same(a.argmax(1), host.argmax(1))
    assert_same(a.min(0), host.min(0))
    assert_same(np.median(a, 1), numpy.median(host, 1))
    assert_same(np.histogram(a, 5)[0], numpy.histogram(host, 5)[0])
    for when in ("off", "always"):
        with cl.fusion(when):
            results = [a @ a.T, a.sum(0), a.mean(1), (a * 300).std(), a.cumsum(1), np.nanmean(a, 0)]
            exact = [wider @ wider.T, wider.sum(0), wider.mean(1), (wider * 300).std()]
            for got, value in zip(results, [*exact, wider.cumsum(1), wider.mean(0)], strict=True):
                assert got.dtype == numpy.float16
                numpy.testing.assert_allclose(got.get(), value, 2**-10, 1e-4)


@wide
def test_large_products_of_any_views_are_exact():
    """These are large enough for the tiles that Hopper's copy engine fills."""
    rng = numpy.random.default_rng(2)
    hosts = [rng.integers(-2, 3, (2, 1608, 1608)).astype("f2") for _ in range(2)]
    programs = [
        lambda xp, a, b: a[:, :, :1400] @ b[:, :1400],
        lambda xp, a, b: a[0].T @ b[1, :1501].T,
        lambda xp, a, b: a[0, ::-1, 8:1043] @ b[:, 1:1036, 3:],
        lambda xp, a, b: xp.broadcast_to(a[0, 0], a[0].shape) @ b[0].T,
        lambda xp, a, b: xp.maximum(a[0, :, :904] @ b[0, :904] + b[1, 0], 0),
        lambda xp, a, b: a.reshape(201, -1) @ b.reshape(-1, 201),
    ]
    for program in programs:
        expected = program(numpy, *(host.astype("f4") for host in hosts)).astype("f2")
        for _ in range(3):
            numpy.testing.assert_array_equal(program(np, *map(np.asarray, hosts)), expected)
