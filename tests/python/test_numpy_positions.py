"""Indexing with positions that a sort or a mask gave, which need no check unless they change."""

import numpy as np
import pytest

import clkeep.numpy as cnp

HOST = np.random.default_rng(2).permutation(600).astype(np.float32)


def test_they_are_checked_against_a_shorter_axis():
    values = cnp.asarray(HOST)
    for positions in cnp.argsort(values), cnp.nonzero(values + 1)[0]:
        with pytest.raises(IndexError, match="index 599 is out of bounds"):
            values[:-1][positions]
        with pytest.raises(IndexError, match="index 599 is out of bounds"):
            values[:-1][positions] = 0
    np.testing.assert_array_equal(values, HOST)


def test_they_are_checked_once_they_have_been_written():
    values = cnp.asarray(HOST)
    order = cnp.argsort(values)
    order[7] = 600
    with pytest.raises(IndexError, match="index 600 is out of bounds"):
        values[order]
    with pytest.raises(IndexError, match="index 600 is out of bounds"):
        values[order[:8]] = 0


@pytest.mark.parametrize(
    "positions",
    [
        lambda xp, a: xp.argsort(a)[::-3],
        lambda xp, a: xp.argsort(a.reshape(60, 10)).ravel(),
        lambda xp, a: xp.broadcast_to(xp.argsort(a)[:3], (200, 3)),
        lambda xp, a: xp.nonzero(a.reshape(60, 10) > 9)[1],
        lambda xp, a: xp.argsort(a).view(np.int32),
    ],
)
def test_the_last_of_those_that_repeat_wins(positions):
    def assigned(xp):
        target = xp.asarray(HOST.copy())
        picks = positions(xp, target)
        target[picks] = xp.arange(picks.size, dtype=np.float32).reshape(picks.shape)
        return target

    np.testing.assert_array_equal(assigned(cnp), assigned(np))
