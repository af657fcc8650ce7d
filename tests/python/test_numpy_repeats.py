"""Long arrays with few distinct values, for which sorts, searches and counts have short cuts."""

import numpy as np
import pytest

import clkeep.numpy as cnp

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("dtype", ["i1", "i8", "u8"])
def test_membership_holds_at_the_ends_of_a_range_of_any_length(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    # A table of 20,000 bytes is the longest for this many elements.
    spans = [span for span in (0, 70, 19_998, 19_999, 20_000, high - low) if span <= high - low]
    for span in spans:
        for least in low, high - span:
            for count in 2, 60:
                members = [least + span * at // (count - 1) for at in range(count)]
                near = [it + step for it in [*members, low, high] for step in (-1, 0, 1)]
                elements = RNG.choice(
                    np.array([it for it in near if low <= it <= high], dtype), 5000
                )
                members = np.array(members, dtype)
                found = cnp.isin(cnp.asarray(elements), cnp.asarray(members))
                np.testing.assert_array_equal(found, np.isin(elements, members, kind="sort"))


@pytest.mark.parametrize("dtype", ["f4", "c8"])
@pytest.mark.parametrize("count", [4, 80])
def test_nan_is_no_member_and_the_zeros_are_one(dtype, count):
    members = np.array([np.nan, -0.0, np.inf, *range(3, count)], dtype)
    elements = RNG.choice(np.array([np.nan, 0, np.inf, -np.inf, 1, 3, 90], dtype), 5001)
    found = cnp.isin(cnp.asarray(elements), cnp.asarray(members))
    np.testing.assert_array_equal(found, (elements[:, None] == members).any(1))


def test_many_small_weights_lose_no_precision():
    values = RNG.integers(0, 3, 1_000_001).astype(np.float32)
    weights = np.full(2 * len(values), 0.1, np.float32)
    found, _ = cnp.histogram(cnp.asarray(values), 3, (0, 3), weights=cnp.asarray(weights)[::-2])
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, np.bincount(values.astype(int)) * 0.1, rtol=1e-5)


@pytest.mark.parametrize("dtype", ["i4", "f4"])
def test_sorting_runs_that_need_no_merging_is_stable(dtype):
    rising = np.arange(150_001)
    for host in RNG.integers(0, 3, len(rising)), rising // 300, -rising, rising % 70_000:
        array = cnp.asarray(host.astype(dtype))
        np.testing.assert_array_equal(cnp.sort(array), np.sort(host))
        np.testing.assert_array_equal(cnp.argsort(array), np.argsort(host, kind="stable"))


def drawn_from(count, dtype, shape):
    """Repeats of `count` values, among them the ends of the type and floats that tie."""
    if np.dtype(dtype).kind == "f":
        values = [-0.0, 0.0, np.nan, -np.nan, -np.inf, np.inf, *range(1, count)]
    else:
        values = [np.iinfo(dtype).max, np.iinfo(dtype).min, *range(1, count)]
    return RNG.choice(np.array(values[:count], dtype), shape)


def assert_same_bits(found, expected):
    bits = f"u{expected.itemsize}"
    np.testing.assert_array_equal(np.asarray(found).view(bits), expected.view(bits))


@pytest.mark.parametrize("dtype", ["i4", "u8", "f4"])
@pytest.mark.parametrize("shape", [(1, 200_003), (1, 32_768), (19, 5003), (3, 70_001)])
def test_a_sort_of_few_values_keeps_their_bits_and_the_order_of_ties(dtype, shape):
    for count in 1, 2, 6, 19, 33, 270, 500:
        host = drawn_from(count, dtype, shape)
        if count == 6:
            # One row has a value that comes late, and another has too many from its middle on.
            host[0, -1] = 77
            host[1:2, shape[1] // 2 :] = np.arange(shape[1] - shape[1] // 2)
        array = cnp.asarray(host)
        assert_same_bits(cnp.sort(array), np.sort(host, kind="stable"))
        falling = np.sort(host[:, ::-1], kind="stable")[:, ::-1]
        assert_same_bits(cnp.sort(array, descending=True), np.ascontiguousarray(falling))


@pytest.mark.parametrize("dtype", ["i2", "i8", "f4"])
@pytest.mark.parametrize("equal_nan", [True, False])
def test_few_values_are_found_with_their_first_places_and_their_inverse(dtype, equal_nan):
    wanted = {"return_index": True, "return_inverse": True, "return_counts": True}
    for count in 2, 7, 40, 900, 1500:
        host = drawn_from(count, dtype, (331, 302))
        host[200, 7] = host[-1, -1] = 2000
        values, firsts, inverse, counts = cnp.unique(
            cnp.asarray(host).T, equal_nan=equal_nan, **wanted
        )
        expected = np.unique(host.T, equal_nan=equal_nan, **wanted)
        assert_same_bits(values, expected[0])
        for found, right in zip((firsts, inverse, counts), expected[1:], strict=True):
            np.testing.assert_array_equal(found, right)


@pytest.mark.parametrize("dtype", ["i8", "f4"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_a_place_among_a_few_takes_ties_and_nan_into_account(dtype, side):
    elements = drawn_from(12, dtype, 1001)
    for count in 1, 8, 24:
        edges = np.sort(drawn_from(9, dtype, count))
        found = cnp.searchsorted(cnp.asarray(edges), cnp.asarray(elements), side)
        np.testing.assert_array_equal(found, np.searchsorted(edges, elements, side))


@pytest.mark.parametrize("most", [2, 12, 700, 40_000])
def test_each_entry_is_repeated_as_often_as_its_count_says(most):
    counts = RNG.integers(0, most, 100_000 // most + 5)
    counts[[0, 2, -1]] = 0
    matrix = RNG.integers(-99, 99, (len(counts), 3)).astype("i2")
    views = [(lambda m: m[::-1, 1], 0), (lambda m: m[:, :1].T, 1), (lambda m: m, 0)]
    for view, axis in views:
        found = cnp.repeat(view(cnp.asarray(matrix)), cnp.asarray(counts), axis)
        np.testing.assert_array_equal(found, np.repeat(view(matrix), counts, axis), strict=True)


@pytest.mark.parametrize("bins", [1, 2, 128, 129])
def test_few_bins_of_a_long_vector_get_all_their_elements(bins):
    values, weights = RNG.integers(0, bins, 300_003), RNG.integers(-9, 9, 300_003).astype("f4")
    np.testing.assert_array_equal(cnp.bincount(cnp.asarray(values)), np.bincount(values))
    found = cnp.bincount(cnp.asarray(values), cnp.asarray(weights))
    np.testing.assert_array_equal(found, np.bincount(values, weights))


@pytest.mark.parametrize("dtype", ["f4", "i8"])
@pytest.mark.parametrize("shape", [(1, 100_002), (17, 2050)])
@pytest.mark.parametrize("descending", [False, True])
def test_one_element_out_of_order_is_noticed_wherever_it_is(dtype, shape, descending):
    length, sign = shape[1], -1 if descending else 1
    for place in None, 1, 256, 257, length // 2, length // 2 + 1, length - 1:
        host = np.tile(sign * (np.arange(length) // 3 - 99), (shape[0], 1)).astype(dtype)
        if place:
            host[-1, place] = -sign * 1000
        found = cnp.argsort(cnp.asarray(host), descending=descending)
        np.testing.assert_array_equal(found, np.argsort(sign * host, kind="stable"))


def test_distinct_values_that_are_in_order_stay_where_they_are():
    host = np.arange(70_001) * 3
    values, firsts = cnp.unique(cnp.asarray(host), return_index=True)
    np.testing.assert_array_equal(values, host)
    np.testing.assert_array_equal(firsts, np.arange(len(host)))
