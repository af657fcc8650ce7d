"""Elementwise functions at their special values, and `fuse`."""

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla
from clkeep import _native, clmath

MAGNITUDES = [0, 1e-30, 1e-5, 0.5, 1, 1.5, 2.5, 7, 30, 1e10, 1e30, np.inf, np.nan]
REALS = np.array([*MAGNITUDES, *(-value for value in MAGNITUDES)], np.float32)
REAL_TYPES = [np.float32, pytest.param(np.float64, marks=pytest.mark.fp64)]


def compare(queue, name, *operands):
    got = _native.elementwise(name, *(cla.to_device(queue, host) for host in operands)).get()
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(*operands)
    assert got.dtype == expected.dtype
    for part in (np.real, np.imag):
        np.testing.assert_allclose(part(got), part(expected), rtol=1e-5, atol=1e-35)


@pytest.mark.parametrize(
    "name", ["sin", "tan", "expm1", "log1p", "log2", "cbrt", "sinh", "tanh", "atanh", "round"]
)
def test_real_function(queue, name):
    # Small values lie next to huge ones, which some drivers' vector functions get wrong.
    compare(queue, name, np.stack([REALS, REALS[::-1], np.roll(REALS, 4)], axis=-1))


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_sines_keep_their_precision_near_their_zeros(queue, name):
    turns = np.arange(-700_000, 700_000, 97) * (np.pi / 2)
    angles = np.concatenate([turns, turns + 0.78, [-0.0]]).astype(np.float32)
    got = _native.elementwise(name, cla.to_device(queue, angles)).get()
    expected = getattr(np, name)(angles.astype(np.float64)).astype(np.float32)
    np.testing.assert_array_max_ulp(got, expected, 4)
    assert np.signbit(got[-1]) == np.signbit(expected[-1])


@pytest.mark.parametrize("name", ["tanh", "log1p"])
def test_a_function_keeps_its_precision_at_every_size(queue, name):
    sizes = np.geomspace(1e-37, 3e38, 20_000, dtype=np.float32)
    values = np.concatenate([sizes, -sizes[sizes < 1]])
    got = _native.elementwise(name, cla.to_device(queue, values)).get()
    expected = getattr(np, name)(values.astype(np.float64)).astype(np.float32)
    np.testing.assert_array_max_ulp(got, expected, 5)


@pytest.mark.parametrize("dtype", REAL_TYPES)
@pytest.mark.parametrize("name", ["expm1", "sinh", "cosh", "log2", "cbrt"])
def test_a_function_keeps_its_precision_until_it_overflows(queue, name, dtype):
    limits = np.finfo(dtype)
    largest = np.log(limits.max) + {"expm1": -0.01, "sinh": 0.68, "cosh": 0.68}.get(name, np.inf)
    sizes = np.geomspace(limits.tiny * 4, min(largest, limits.max / 2), 10_000)
    sizes = np.concatenate([sizes, np.linspace(0.01, 3, 3000), sizes[-1] - np.linspace(0, 3, 99)])
    values = np.concatenate([sizes, sizes if name == "log2" else -sizes]).astype(dtype)
    got = _native.elementwise(name, cla.to_device(queue, values)).get()
    np.testing.assert_array_max_ulp(got, getattr(np, name)(values.astype("g")).astype(dtype), 5)


@pytest.mark.parametrize("dtype", REAL_TYPES)
def test_whole_logarithms_are_exact(queue, dtype):
    exponents = np.arange(np.finfo(dtype).minexp, np.finfo(dtype).maxexp)
    powers = cla.to_device(queue, np.ldexp(dtype(1), exponents))
    np.testing.assert_array_equal(_native.elementwise("log2", powers).get(), exponents)


@pytest.mark.parametrize("dtype", REAL_TYPES)
@pytest.mark.parametrize("name", ["fmod", "remainder", "floor_divide"])
def test_division_of_floats_is_exact_next_to_each_multiple(queue, name, dtype):
    limits, divisors = np.finfo(dtype), np.random.default_rng(0).standard_normal(3000, dtype)
    # Small quotients come first, so that whole vectors have no large one.
    multiples = divisors * np.round(2 ** np.linspace(-2, limits.nmant + 9, 3000)).astype(dtype)
    dividends = np.stack([multiples, -multiples, multiples * (1 - limits.eps)])
    got = _native.elementwise(name, *(cla.to_device(queue, it) for it in (dividends, divisors)))
    got, expected = got.get(), getattr(np, name)(dividends, divisors)
    # Larger quotients depend on how a device rounds a division.
    is_sure = np.abs(expected) < 2.0 ** (limits.nmant - 3)
    np.testing.assert_array_equal(got[is_sure], expected[is_sure])
    np.testing.assert_array_equal(np.signbit(got), np.signbit(expected))
    np.testing.assert_array_max_ulp(got, expected, 8)


@pytest.mark.parametrize("name", ["remainder", "fmod", "pow", "maximum", "logaddexp", "hypot"])
def test_real_function_of_two(queue, name):
    compare(queue, name, REALS[:, None], REALS)


@pytest.mark.parametrize("exponent", [0.5, 3, 4])
def test_a_common_power_is_that_of_an_array_of_exponents(queue, exponent):
    got = (cla.to_device(queue, REALS) ** exponent).get()
    with np.errstate(all="ignore"):
        expected = np.power(REALS, np.full_like(REALS, exponent))
    np.testing.assert_allclose(got, expected, rtol=4e-7)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(got[numbers]), np.signbit(expected[numbers]))


@pytest.mark.fp64
def test_hypot_of_doubles_keeps_its_precision_at_every_size(queue):
    sizes = np.geomspace(1e-307, 1e308, 5000)
    a, b = np.tile(sizes, 2), np.concatenate([sizes * -0.7, sizes[::-1]])
    got = _native.elementwise("hypot", *(cla.to_device(queue, it) for it in (a, b))).get()
    np.testing.assert_array_max_ulp(got, np.hypot(a, b), 4)


@pytest.mark.fp64
def test_log1p_of_doubles_keeps_its_precision_at_every_size(queue):
    sizes = np.geomspace(1e-300, 1e300, 20_000)
    values = np.concatenate([sizes, -sizes[sizes < 1], sizes[sizes < 1] - 1, REALS])
    got = _native.elementwise("log1p", cla.to_device(queue, values)).get()
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(got, np.log1p(values), rtol=1e-15)


@pytest.mark.fp64
def test_powers_of_very_large_and_small_doubles(queue):
    compare(queue, "pow", np.array([[2e84], [-1.5e-94], [8e27]]), np.linspace(-2, 2, 9))
    special = REALS.astype("d")
    compare(queue, "pow", special[:, None], special)


@pytest.mark.fp64
def test_powers_of_doubles_keep_their_precision_up_to_the_ends_of_the_range(queue):
    rng = np.random.default_rng(0)
    bases = 1 + rng.uniform(-0.9, 9, 4000) * 10.0 ** rng.integers(-12, 1, 4000)
    exponents = rng.uniform(-705, 705, 4000) / np.log(bases)
    got = cla.to_device(queue, bases) ** cla.to_device(queue, exponents)
    np.testing.assert_array_max_ulp(got.get(), bases**exponents, 3)


def test_powers_of_floats_keep_their_precision_up_to_the_ends_of_the_range(queue):
    rng = np.random.default_rng(0)
    near_one = 1 + rng.uniform(-0.9, 9, 2000) * 10.0 ** rng.integers(-5, 1, 2000)
    bases = np.concatenate([near_one, 10 ** rng.uniform(-37, 38, 2000)]).astype(np.float32)
    bases = bases[bases != 1]
    exponents = (rng.uniform(-87, 88, len(bases)) / np.log(bases)).astype(np.float32)
    got = cla.to_device(queue, bases) ** cla.to_device(queue, exponents)
    # OpenCL lets a driver's own function be this far off.
    np.testing.assert_array_max_ulp(got.get(), (bases.astype("d") ** exponents).astype("f"), 16)


@pytest.mark.parametrize("name", ["sqrt", "log", "exp", "cosh", "tanh", "asin", "acosh", "atanh"])
def test_complex_function(queue, name):
    values = np.empty((len(REALS), len(REALS)), np.complex64)
    values.real, values.imag = REALS[:, None], REALS
    compare(queue, name, values)


@pytest.mark.parametrize("name", ["floor_divide", "remainder", "bitwise_right_shift", "multiply"])
def test_integer_function(queue, name):
    values = np.array([0, 1, -1, 7, -7, 15, 16, 32767, -32768], np.int16)
    compare(queue, name, values[:, None], values)


def test_clmath_keeps_opencls_meanings(queue):
    x = cla.to_device(queue, np.array([-2.5, 0.5, 12], np.float32))
    assert clmath.round(x, halves="away").tolist() == [-3, 1, 12]
    assert [part.tolist() for part in clmath.modf(x)] == [[-0.5, 0.5, 0], [-2, 0, 12]]
    assert clmath.ldexp(*clmath.frexp(x)).tolist() == x.tolist()


@pytest.fixture
def counted(queue):
    """Two vectors, and a function that gives the most bytes that their pool has had beyond them."""
    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    hosts = np.random.default_rng(1).random((2, 1024), np.float32)
    x, y = (cla.to_device(queue, host, pool) for host in hosts)
    return x, y, lambda: pool.stats.peak_bytes - 2 * x.nbytes


def test_a_fused_function_stores_only_its_result_and_rounds_the_same(counted):
    def chain(x, y, scale):
        length = clmath.sqrt(x * x + y * y)
        length *= scale
        return cla.where(length > 0.3, length, -y)

    x, y, extra_bytes = counted
    fused = cl.fuse(chain)(x, y, 0.5)
    assert extra_bytes() == x.nbytes
    np.testing.assert_array_equal(fused.get(), chain(x, y, 0.5).get(), strict=True)


def test_a_final_reduction_stores_no_elements(counted):
    x, y, extra_bytes = counted
    total = cl.fuse(lambda: cla.sum((x - y) ** 2))()
    assert extra_bytes() < x.nbytes
    assert float(total) == pytest.approx(np.sum((x.get() - y.get()) ** 2), rel=1e-5)


def test_a_fused_function_may_write_index_and_fail(counted):
    x, y, _ = counted
    before, escaped = x.get(), []

    @cl.fuse
    def tangle():
        escaped.append(x + y)
        x.fill(0)
        escaped.append((x + y)[::2] + y[::2])
        raise KeyError

    with pytest.raises(KeyError):
        tangle()
    y_before = y.get()
    y.fill(0)
    np.testing.assert_array_equal(escaped[0].get(), before + y_before)
    np.testing.assert_array_equal(escaped[1].get(), 2 * y_before[::2])


def test_an_expression_too_large_for_one_kernel_is_split(queue):
    rows = cla.to_device(queue, np.arange(800, dtype=np.int32).reshape(200, 4))
    np.testing.assert_array_equal(cl.fuse(sum)(list(rows)).get(), rows.get().sum(axis=0))


def test_powers_of_small_integers_wrap(queue):
    host = np.arange(-128, 128, dtype=np.int8)
    np.testing.assert_array_equal((cla.to_device(queue, host) ** 3).get(), host**3, strict=True)
