"""Partitions of rows that are long enough for a CPU to select in."""

import numpy as np
import pytest

import clkeep.numpy as cnp

LENGTH = 9001


def rows(dtype):
    """Random elements, few distinct ones, equal ones, and orders that mislead a simple pivot."""
    rng = np.random.default_rng(1)
    random = rng.integers(0, 256, (LENGTH, np.dtype(dtype).itemsize), np.uint8).view(dtype)[:, 0]
    ordered = np.sort(random)
    pipes = np.concatenate([ordered[::2], ordered[-2::-2]])
    few, greatest = rng.choice(random[:3], LENGTH), np.full(LENGTH, ordered[-1])
    return np.stack([random, few, greatest, ordered, ordered[::-1], pipes, np.zeros_like(few)])


def check(found, host, places):
    expected = np.sort(host)
    np.testing.assert_array_equal(found[:, places], expected[:, places])
    parts = np.split(found, np.sort(np.mod(places, LENGTH)), axis=1)
    np.testing.assert_array_equal(np.hstack([np.sort(part) for part in parts]), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.uint8])
def test_each_place_has_its_element_and_the_rest_are_on_their_sides(dtype):
    # Random bits include NaNs of either sign. NumPy's sort can lose those that signal.
    with np.errstate(invalid="ignore"):
        host = rows(dtype) * dtype(1)
    for places in [[0], [-1], [4500], [8990, 7, 7], [1, 2, 3, 5000]]:
        check(cnp.asnumpy(cnp.partition(cnp.asarray(host), places)), host, places)


def test_positions_along_another_axis_leave_the_input_alone():
    host = rows(np.int16)
    columns = cnp.asarray(host.T.copy())
    order = cnp.asnumpy(cnp.argpartition(columns, [100, -100], axis=0)).T
    check(np.take_along_axis(host, order, 1), host, [100, -100])
    assert (np.sort(order) == np.arange(LENGTH)).all()
    np.testing.assert_array_equal(columns, host.T)
