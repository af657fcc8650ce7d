"""Reductions, scans, sorting, indexing, sets and matmul against NumPy, across element types."""

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla
import clkeep.array_api as xp
from clkeep import _native as native

RNG = np.random.default_rng(7)


@pytest.fixture
def up(queue):
    return lambda host, dtype=None: cla.to_device(queue, np.asarray(host, dtype))


def sample(shape, dtype):
    """Small whole numbers, so that every order of summing gives the same answer."""
    values = RNG.integers(-3, 4, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * RNG.integers(-3, 4, shape)
    return values.astype(dtype)


def same(got, expected):
    np.testing.assert_array_equal(got.get(), expected, strict=True)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("sum", "bool"),
        pytest.param("sum", "complex128", marks=pytest.mark.fp64),
        ("prod", "uint8"),
        ("min", "int64"),
        ("max", "int8"),
        ("max", "bool"),
        ("any", "complex64"),
        ("all", "float32"),
        ("argmin", "uint64"),
    ],
)
def test_reduction_has_numpys_type_and_value(up, name, dtype):
    host = sample((5, 70), dtype)
    same(native.reduce(name, up(host), (-1,), True), getattr(np, name)(host, -1, keepdims=True))


def test_reductions_of_no_elements_one_element_and_nan(up):
    same(native.reduce("sum", up(np.zeros((0, 3), "f"))), np.float32(0))
    same(native.reduce("sum", up(np.float32(2))), np.float32(2))
    same(native.reduce("min", up(np.zeros((0, 3), "f")), (1,)), np.zeros(0, "f"))
    same(native.reduce("min", up([1, np.nan, -1], "f")), np.float32("nan"))
    with pytest.raises(ValueError, match=r"min of no elements.*\(0, 3\)"):
        native.reduce("min", up(np.zeros((0, 3), "f")), (0,))
    with pytest.raises(IndexError, match="axis 1"):
        native.reduce("sum", up([1.0]), (1,))
    with pytest.raises(TypeError, match="complex128"):
        native.reduce("max", up([1j]))


def test_reductions_of_expressions(up):
    a, b = sample((4, 70), "complex64"), sample(70, "complex64")
    same(native.vecdot(up(a), up(b), -1), np.vecdot(a, b))
    same(native.count_nonzero(up(a)), np.int64(np.count_nonzero(a)))
    # With a mean of zero and a divisor of one, the variance is a sum of whole numbers.
    balanced = np.concatenate([a - b, b - a])
    deviations = up(balanced).var(ddof=balanced.size - 1)
    same(deviations, 2 * ((a - b) * (a - b).conj()).real.sum())


def test_a_sum_counts_beyond_32_bits(up):
    column, row = up(np.ones((1 << 16, 1), "uint8")), up(np.ones((1 << 16) + 1, "uint8"))
    total = cl.fuse(lambda: (column * row).sum(dtype=np.uint64))()
    same(total, np.uint64((1 << 32) + (1 << 16)))


def test_cumulative(up):
    host = sample((6, 9), "int8")
    same(native.cumulative("sum", up(host).T, 0), np.cumsum(host.T, 0))
    ones = native.cumulative("prod", up(np.zeros((2, 0), "f")), 1, include_initial=True)
    same(ones, np.ones((2, 1), "f"))
    zeros = native.cumulative("sum", up([-0.0, -0.0, 0.0], "f"), 0)
    assert np.signbit(zeros.get()).tolist() == [True, True, False]
    infinite = np.array([np.inf, 1j], "complex64")
    same(native.cumulative("prod", up(infinite), 0)[:1], infinite[:1])


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "float64"])
def test_sort_long_rows_along_the_first_axis(up, dtype):
    host = RNG.integers(0, 256, (2500, 2 * np.dtype(dtype).itemsize), "uint8").view(dtype)
    same(native.argsort(up(host), 0), np.argsort(host, 0, stable=True))


def test_sort_descending_keeps_equal_elements_in_order(up):
    host = sample((3, 50), "int32")
    same(native.argsort(up(host), descending=True), np.argsort(-host, stable=True))
    same(native.sort(up(host), descending=True), -np.sort(-host))


def test_complex_numbers_sort_as_in_numpy(up):
    parts = [1, np.nan, -1]
    host = np.array([complex(a, b) for a in parts for b in parts] * 2, "complex64")
    same(native.argsort(up(host)), np.argsort(host, stable=True))
    ordered = np.sort(host)
    same(
        native.searchsorted(up(ordered), up(host), "right"), np.searchsorted(ordered, host, "right")
    )


def test_gather_and_scatter_broadcast_their_indices(up):
    host = sample((3, 5, 4, 2), "complex128")
    rows, columns = np.array([[-1], [2], [-1]]), np.array([3, 0], "uint8")
    device, indices = up(host), [up(rows), up(columns)]
    same(device[:, *indices], host[:, rows, columns])
    values = sample((3, 1, 2), "complex128")
    device[:, *indices] = up(values)
    host[:, rows, columns] = values
    same(device, host)
    order = RNG.integers(-5, 5, (1, 7, 4, 2))
    same(native.take_along_axis(device, up(order), 1), np.take_along_axis(host, order, 1))


def test_scatter_reads_overlapping_values_first(up):
    device = up(np.arange(5.0))
    device[up([4, 3, 2, 1, 0])] = device
    same(device, np.arange(5.0)[::-1])


def test_bad_indices_are_named(up):
    device = up(np.arange(5.0))
    with pytest.raises(IndexError, match=f"index {2**64 - 1} is out of bounds .* size 5"):
        device[up([0, 2**64 - 1], "uint64")]
    with pytest.raises(IndexError, match="index 0 is out of bounds"):
        device[:0][up([0])]
    with pytest.raises(IndexError, match="float64"):
        device[device]
    with pytest.raises(IndexError, match=r"mask of shape \(2,\)"):
        device[up([True, False])]
    with pytest.raises(ValueError, match=r"\(3,\) to \(2,\)"):
        device[up([0, 1])] = device[:3]


@pytest.mark.fp64
def test_masks(up):
    host = sample((2, 5, 4), "float64").T
    mask = host[..., 0] > 0
    device = up(host.T).T
    same(device[up(mask)], host[mask])
    same(device[up(np.True_)], host[None])
    for got, expected in zip(native.nonzero(device), np.nonzero(host), strict=True):
        same(got, expected)
    device[up(mask)] = up([10.0, 20.0])
    host[mask] = [10, 20]
    device[up(host < 0)] = up(7.0)
    host[host < 0] = 7
    same(device, host)


def test_repeat(up):
    host = sample((2, 4), "float64")
    same(native.repeat(up(host), up([2, 0, 0, 3]), 1), np.repeat(host, [2, 0, 0, 3], 1))
    same(native.repeat(up(host), up([2]), 0), np.repeat(host, 2, 0))
    for counts in ([3, -1], [2**62, 2**62]):
        with pytest.raises(ValueError, match="counts"):
            native.repeat(up(host), up(counts), 0)


@pytest.mark.parametrize("values", [[[2, np.nan, -0.0], [0.0, np.nan, 2]], [], 3])
@pytest.mark.fp64
def test_unique(up, values):
    host = np.array(values, "float64")
    for got, expected in zip(native.unique_all(up(host)), np.unique_all(host), strict=True):
        same(got, expected)
    same(native.unique_values(up(host)), np.unique_all(host).values)


@pytest.mark.parametrize("equal_nan", [True, False])
@pytest.mark.parametrize("distinct", [40, 100_000])
def test_unique_of_a_long_vector_keeps_the_first_zero(up, distinct, equal_nan):
    host = np.random.default_rng(0).integers(0, distinct, 400_001).astype("float32")
    host[[0, 5, 300_000]] = -0.0, np.nan, -np.nan
    expected = np.unique(host, return_counts=True, equal_nan=equal_nan)
    values, counts = native.unique_counts(up(host), equal_nan)
    same(values, expected[0])
    same(counts, expected[1])
    assert np.signbit(native.unique_values(up(host), equal_nan).get()[0])


@pytest.mark.parametrize("shape", [(2, 100_000), (33, 4097)])
def test_medians_of_long_rows_are_selected(up, shape):
    host = np.random.default_rng(0).standard_normal(shape, "float32")
    host[0, 77] = np.nan
    # The two in the middle of an even row differ from their first bit on.
    host[1] = np.abs(host[1]) * np.resize([1, -1], shape[1])
    same(native.median(up(host), 1, False, False), np.median(host, axis=1))


@pytest.mark.fp64
def test_isin_is_exact(up):
    elements, members = np.array([[np.nan, -0.0], [5, 9]]), np.array([9, np.nan, 0.0])
    same(native.isin(up(elements), up(members)), np.isin(elements, members))
    signed, unsigned = up([-1, 2**62, 2**62 + 1]), up([2**64 - 1, 2**62 + 1], "uint64")
    same(native.isin(signed, unsigned), np.array([False, False, True]))


@pytest.mark.parametrize(
    ("left", "right", "dtype"),
    [
        ((2, 1, 9, 40), (3, 40, 11), "int8"),
        pytest.param((2, 1, 2, 1, 2, 8, 3), (2, 1, 2, 1, 3, 8), "float64", marks=pytest.mark.fp64),
        pytest.param((70,), (2, 70, 3), "float64", marks=pytest.mark.fp64),
        ((70,), (70,), "bool"),
        pytest.param((9, 0), (0, 9), "float64", marks=pytest.mark.fp64),
    ],
)
def test_matmul(up, left, right, dtype):
    a, b = sample(left, dtype) * np.array(9).astype(dtype), sample(right, dtype)
    # Only the array API's face multiplies two arrays of bools.
    same(native.matmul(xp.asarray(up(a)), up(b)).as_cl_array(), a @ b)


def test_matmul_names_shapes_that_do_not_fit(up):
    with pytest.raises(ValueError, match=r"\(2, 3\) and \(1, 3\)"):
        native.matmul(up(np.ones((2, 3))), up(np.ones((1, 3))))


def test_mixed_subscripts_agree_with_numpy(up):
    host = np.arange(81, dtype="int32").reshape(3, 3, 3, 3)
    mask = np.array([True, False, True])
    entries = [1, slice(None), slice(2, 0, -1), None, ..., True, [2, 0], [[1], [-1]], mask]
    entries += [np.array(2), mask[:, None] & ~mask, []]
    for picks in RNG.integers(len(entries), size=(400, 4)):
        key = tuple(entries[pick] for pick in picks[: 1 + picks.sum() % 4])
        device = up(host)
        try:
            expected = host[key]
        except IndexError:
            with pytest.raises(IndexError):
                device[key]
            continue
        same(device[key], expected)
        changed = host.copy()
        changed[key] = device[key] = ~expected
        same(device, changed)


def test_an_error_names_the_axis_that_the_caller_meant(up):
    device = up(np.zeros((2, 3, 4), "int32"))
    with pytest.raises(IndexError, match="index 4 is out of bounds for axis 2 with size 4"):
        device[0, :, [4]]
    with pytest.raises(np.exceptions.AxisError, match="axis 3"):
        cla.flip(device, 3)


def test_a_range_of_single_precision_numbers_is_as_long_as_numpys(queue):
    bounds = np.float32([0, 0.3, 0.1])
    assert cla.arange(queue, *bounds, dtype=np.float32).shape == np.arange(*bounds).shape
