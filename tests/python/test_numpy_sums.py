"""Float sums and thin products that are large enough for a CPU to take them in vectors."""

import numpy as np
import pytest

import clkeep
import clkeep.numpy as cnp

#: Around each length of vector, and past the end of a run, a block and a chunk.
SIDES = [4, 5, 8, 15, 16, 17, 33, 513, 2051, 4097, 40_001]


def whole_numbers(shape, dtype):
    """Their sums are exact in any order."""
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_matrix_times_a_vector_on_either_side(dtype):
    for side in SIDES:
        host = whole_numbers((140_000 // side + 2, side + 3), dtype)
        device = cnp.asarray(host)
        for view in np.s_[:, 1:-2], np.s_[::-1, 3:]:
            a, m = device[view], host[view]
            np.testing.assert_array_equal(a @ a[0], m @ m[0])
            np.testing.assert_array_equal(a[:, 0] @ a, m[:, 0] @ m)


@pytest.mark.parametrize("axis", [0, 1, 2, (0, 1)])
def test_a_stack_with_every_second_element_and_steps_around_the_sum(axis):
    def compute(a, b):
        return (abs(a[..., ::2] - b) * 2).sum(axis) + 1

    host, other = whole_numbers((7, 301, 41), np.float32), whole_numbers((7, 301, 1), np.float32)
    found = clkeep.fuse(compute)(cnp.asarray(host), cnp.asarray(other))
    np.testing.assert_array_equal(found, compute(host, other))


@pytest.mark.parametrize("axis", [0, 1])
def test_an_infinity_or_a_nan_reaches_only_its_own_sum_and_once(axis):
    host = whole_numbers((2001, 21), np.float32)
    host[np.arange(21) * 100, np.arange(21)] = [np.inf, -np.inf, np.nan] * 7
    host[:, 20] = 1
    np.testing.assert_array_equal(cnp.asarray(host).sum(axis), host.sum(axis))


@pytest.mark.parametrize(
    ("shape", "axis"), [((3, 3_000_001), 1), ((1_000_001, 9), 0), ((4000, 520), 0)]
)
def test_long_sums_keep_their_precision(shape, axis):
    sums = cnp.asarray(np.full(shape, 0.1, np.float32)).sum(axis)
    np.testing.assert_allclose(sums, shape[axis] * float(np.float32(0.1)), rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64])
def test_products_of_a_few_long_lines(dtype):
    host = whole_numbers((70, 20_011), dtype)
    if dtype == np.complex64:
        host.imag = host.real[::-1]
    device = cnp.asarray(host)
    for rows, columns, depth in (3, 3, 20_011), (9, 70, 3079), (67, 6, 259), (8, 8, 20_000):
        a, m = device[:rows, :depth], host[:rows, :depth]
        b, n = device[-columns:, -depth:].T, host[-columns:, -depth:].T
        np.testing.assert_array_equal(a @ b, m @ n)
        np.testing.assert_array_equal(a.T.copy().T @ b.copy(), m @ n)


def test_an_infinity_at_the_end_of_a_line_counts_once_in_a_product():
    host = np.ones((9, 1001), np.float32)
    host[4, -12] = np.inf
    device = cnp.asarray(host)
    np.testing.assert_array_equal(device @ device.T, host @ host.T)
