"""Views that are so large that operations take another way through their memory."""

import numpy as np
import pytest

import clkeep as cl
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


def test_a_transposed_matrix_can_be_stretched_over_a_large_stack():
    rng = np.random.default_rng(0)
    left, right = (rng.integers(-99, 99, (rows, 2000), np.int32) for rows in (130, 17))
    expected = left.T[:, :, None] * right.T[:, None]
    a, b = cnp.asarray(left).T, cnp.asarray(right).T
    np.testing.assert_array_equal(cnp.einsum("ij,ik->ijk", a, b), expected)
    # The neighbours of this result are along its middle axis.
    out = cnp.empty((2000, 17, 130), np.int32).swapaxes(1, 2)
    np.testing.assert_array_equal(cnp.multiply(a[:, :, None], b[:, None], out=out), expected)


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


@pytest.mark.parametrize(("dtype", "columns"), [("f4", 3), ("u1", 7), ("c8", 2)])
def test_each_column_of_a_tall_narrow_matrix_keeps_its_own_total(dtype, columns):
    host = np.random.default_rng(6).integers(0, 9, (2 * 8192 + 261, columns)).astype(dtype)
    weights = host[:, 0].copy()
    for rows in np.s_[:], np.s_[4:8197]:
        found = []
        for xp in np, cnp:
            a, v = xp.asarray(host)[rows], xp.asarray(weights)[rows]
            found.append([a.sum(0), v @ a, (a * a[5]).sum(0)])
        np.testing.assert_array_equal(*found)


@pytest.mark.parametrize(("dtype", "columns"), [("f4", 3), ("u1", 4)])
def test_each_row_of_a_tall_narrow_matrix_keeps_its_own_total(dtype, columns):
    host = np.random.default_rng(6).integers(0, 9, (2 * 8192 + 3, columns)).astype(dtype)
    a = cnp.asarray(host)[2:]
    np.testing.assert_array_equal(a @ a[5], host[2:] @ host[7])
    np.testing.assert_array_equal(a.argmax(1), host[2:].argmax(1))
    np.testing.assert_allclose(a.var(1), host[2:].var(1), 1e-5)


@pytest.mark.parametrize("dtype", ["i1", "i2", "f4", "i8", "c8"])
def test_a_transposed_operand_is_turned_up_to_its_edges(dtype):
    host = np.random.default_rng(7).integers(-99, 99, (2, 139, 75)).astype(dtype)
    if dtype == "c8":
        host.imag = host.real[::-1]
    device = cnp.asarray(host)
    for view in np.s_[...], np.s_[:, :3:-1, 5:], np.s_[:, 1:130, ::2], np.s_[:, :9, 1:12]:
        ours, theirs = device[view].mT, host[view].mT
        np.testing.assert_array_equal(ours.copy(), theirs)
        np.testing.assert_array_equal(ours + cnp.asarray(theirs[0].copy()), theirs + theirs[0])


@pytest.mark.parametrize("length", [37, 1333])
@pytest.mark.parametrize("step", [2, -3])
def test_rows_with_gaps_are_reduced_to_their_ends(length, step):
    host = np.random.default_rng(8).integers(-99, 99, (9, abs(step) * length)).astype(np.float32)
    ours, theirs = cnp.asarray(host)[:, ::step], host[:, ::step]
    for name in "sum", "argmax", "var":
        expected = getattr(theirs, name)(1)
        np.testing.assert_allclose(getattr(ours, name)(1), expected, 1e-5 * (name == "var"))


def test_a_function_of_every_second_element_skips_the_others():
    host = np.arange(2 * 64 + 1, dtype=np.float32) ** 2
    for start in 0, 1, 2:
        roots = cnp.sqrt(cnp.asarray(host)[start::2])
        np.testing.assert_allclose(roots, np.arange(start, len(host), 2), 1e-6)


@pytest.mark.parametrize("columns", [3, 16, 31])
def test_short_rows_are_taken_several_at_a_time(columns):
    host = np.random.default_rng(7).integers(1, 99, (5, 1301, columns + 2)).astype(np.float32)
    found = []
    for xp in np, cnp:
        whole = xp.array(host)
        a = whole[..., 1:-1]
        results = [a - a[0, 0], a[::-1, :7].repeat(200, 0) % a[0, :7, :1], a.copy() // a[:, :1]]
        a += a[1, 2].copy()
        a %= a[..., :1] + 1
        found.append([*results, whole])
    for expected, got in zip(*found, strict=True):
        np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_a_running_sum_keeps_fortran_order(axis):
    found = cnp.cumulative_sum(cnp.asarray(HOST[0]).T, axis=axis, include_initial=True)
    expected = np.cumulative_sum(HOST[0].T, axis=axis, include_initial=True)
    np.testing.assert_array_equal(found, expected)
    assert found.flags.f_contiguous
    found = cnp.nancumsum(cnp.asarray(HOST[0]).T, axis)
    np.testing.assert_array_equal(found, HOST[0].T.cumsum(axis))
    assert found.flags.f_contiguous


@pytest.mark.parametrize("shifts", [(1, -1, 0), (20, 0, 64), (-3, 59, 5)])
def test_a_large_array_rolls_along_several_axes_at_once(shifts):
    host = np.arange(41 * 60 * 71, dtype=np.int32).reshape(41, 60, 71)
    for view in (lambda a: a), (lambda a: a.T), (lambda a: a[::-1, :, 1:]):
        found = cnp.roll(view(cnp.asarray(host)), shifts, (0, 1, 2))
        np.testing.assert_array_equal(found, np.roll(view(host), shifts, (0, 1, 2)))


@pytest.mark.parametrize(("dtype", "picks"), [("u1", 32), ("f4", 5), ("f8", 11)])
def test_a_few_columns_of_a_tall_matrix_are_read_and_written(dtype, picks):
    rng = np.random.default_rng(8)
    host = rng.integers(0, 200, (9001, 13)).astype(dtype)
    device, columns = cnp.asarray(host), rng.integers(-13, 13, picks)
    columns[-1] = columns[0]
    np.testing.assert_array_equal(device[::-1, columns], host[::-1, columns])
    values = rng.integers(0, 200, (9000, picks)).astype(dtype)
    device[1:, columns] = host[1:, columns] = values
    np.testing.assert_array_equal(device, host)
    with pytest.raises(IndexError, match="index 13 is out of bounds"):
        device[:, np.append(columns[1:], 13)]


@pytest.mark.parametrize("dtype", ["?", "u1", "f4", "f8"])
def test_the_first_extreme_of_each_short_row_is_found(dtype):
    host = np.random.default_rng(9).integers(0, 4, (7001, 15)).astype(dtype)
    if host.dtype.kind == "f":
        host.flat[::37] = np.nan
    device = cnp.asarray(host)
    for length in 5, 7, 8, 15:
        np.testing.assert_array_equal(device[:, :length].argmax(1), host[:, :length].argmax(1))


LINE, TABLE = (np.random.default_rng(10).integers(0, 31, shape) for shape in (50, (6, 9)))


@pytest.mark.parametrize(
    "key",
    [LINE, np.s_[:, LINE], np.s_[LINE, :, LINE], np.s_[..., TABLE], (LINE[:, None], TABLE[0])],
)
def test_the_last_value_stays_however_the_axes_lie_in_memory(key):
    rng = np.random.default_rng(11)
    for order in (2, 1, 0), (1, 2, 0), (0, 2, 1):
        host = np.zeros((31, 70, 45), np.int32)
        ours, theirs = cnp.asarray(host).transpose(order), host.transpose(order)
        values = rng.integers(1, 1 << 30, theirs[key].shape, np.int32)
        ours[key] = theirs[key] = values
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("dtype, columns", [("?", 3), ("i2", 5), ("f4", 7), ("i8", 6)])
def test_the_first_extreme_of_each_of_a_few_long_columns_is_found(dtype, columns):
    rng = np.random.default_rng(12)
    host = rng.integers(0, 3000, (20_011, columns)).astype(dtype)
    host[:, 0] = 0
    host[-1, 1] = -1 if dtype != "?" else False
    if host.dtype.kind == "f":
        host[:, 0], host[[9000, 9001, 17_000], 2] = -np.inf, np.nan
    for rows in np.s_[:], np.s_[3:8200]:
        device = cnp.asarray(host)[rows]
        np.testing.assert_array_equal(device.argmax(0), host[rows].argmax(0))
        np.testing.assert_array_equal(device.argmin(0), host[rows].argmin(0))


@pytest.mark.parametrize("shape", [(1, 300_001, 2), (3, 5001, 7), (1, 40_003, 1), (1, 600_001, 1)])
@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_running_sums_go_down_a_few_long_columns(shape, dtype):
    host = np.random.default_rng(13).integers(-9, 10, shape).astype(dtype)
    np.testing.assert_array_equal(cnp.asarray(host).cumsum(1), host.cumsum(1))


@pytest.mark.parametrize("order", [(2, 0, 1), (1, 2, 0)])
def test_many_values_are_assigned_across_their_own_order(order):
    rng = np.random.default_rng(14)
    host = np.zeros((47, 45, 2003), np.int16)
    ours, theirs = cnp.asarray(host).transpose(order), host.transpose(order)
    for picks in rng.permutation(2003), rng.integers(0, 2003, 2003):
        key = (slice(None),) * order.index(2) + (picks,)
        values = rng.integers(1, 1 << 15, theirs.shape, np.int16)
        ours[key] = theirs[key] = values
        np.testing.assert_array_equal(ours, theirs)


def test_a_cpu_assigns_to_sliding_windows_in_order():
    array, places = cnp.zeros(3000, "i4"), np.arange(3000)
    windows = cnp.lib.stride_tricks.sliding_window_view(array, 1000, writeable=True)
    windows[:, np.arange(1000)] = np.arange(windows.size, dtype="i4").reshape(windows.shape)
    window, column = np.divmod(np.asarray(array), 1000)
    np.testing.assert_array_equal(window + column, places)
    # On a GPU, any of the windows that share a place may write it last.
    if array.device.queue.device.type & cl.device_type.CPU:
        np.testing.assert_array_equal(window, np.minimum(places, 2000))
