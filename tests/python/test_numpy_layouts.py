"""Views that are so large that operations take another way through their memory."""

import numpy as np
import pytest

import clkeep.numpy as cnp

HOST = np.random.default_rng(3).integers(-99, 99, (70, 15, 41, 50)).astype(np.float32)


@pytest.mark.parametrize(
    "compute",
    [
        lambda a: a.sum(3),
        lambda a: a.max((1, 3), keepdims=True),
        lambda a: a.argmin(2),
        lambda a: a.var(1),
        lambda a: (a * a[:1]).sum(3) + a[..., 0],
    ],
)
def test_each_total_is_in_its_own_place(compute):
    device = cnp.asarray(HOST)
    for order in (3, 2, 1, 0), (1, 3, 0, 2):
        expected = compute(HOST.transpose(order))
        np.testing.assert_allclose(compute(device.transpose(order)), expected, rtol=1e-5)


def test_a_column_can_be_stretched_over_the_rows_of_a_large_array():
    host = np.random.default_rng(0).random((2100, 2100), np.float32)
    device = cnp.asarray(host)
    np.testing.assert_array_equal(device[::-1, 7] + device, host[::-1, 7] + host)
    device -= device[:, 5]
    np.testing.assert_array_equal(device, host - host[:, 5])


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_rows_that_a_cpu_reads_side_by_side_keep_their_own_totals(dtype):
    host = np.random.default_rng(4).integers(-9, 9, (3, 41, 704)).astype(dtype)
    device = cnp.asarray(host)
    for view in np.s_[...], np.s_[:, ::-1, 3:], np.s_[:, 2:, :513]:
        ours, theirs = device[view], host[view]
        np.testing.assert_array_equal(ours @ ours[0, 0], theirs @ theirs[0, 0])
        np.testing.assert_array_equal((ours - 9).max(2), (theirs - 9).max(2))


def test_a_large_product_of_matrices_with_gaps():
    host = np.random.default_rng(5).integers(-9, 9, (1030, 2062)).astype(np.float32)
    device = cnp.asarray(host)
    product = device[:, ::2] @ device[::-1, ::-2].T
    np.testing.assert_array_equal(product, host[:, ::2].copy() @ host[::-1, ::-2].T.copy())
