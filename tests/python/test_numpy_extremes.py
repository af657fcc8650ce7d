"""The least and the greatest elements of many rows, and where they are."""

import numpy as np
import pytest

import clkeep.numpy as cnp


@pytest.mark.parametrize("dtype", [np.float32, np.uint64, np.int8])
def test_the_first_extreme_or_nan_of_each_row_is_found(dtype):
    rng = np.random.default_rng(3)
    # Ties are common, and the unsigned numbers use their top bit.
    host = rng.integers(-20, 20, (3, 800, 70)).astype(dtype)
    if dtype is np.float32:
        host[0][rng.random((800, 70)) < 0.02] = np.nan
        host[1] = rng.choice([0.0, -0.0], (800, 70))
        host[2, :2] = [[np.inf], [-np.inf]]
    array = cnp.asarray(host)
    for view in [np.s_[...], np.s_[..., 3:19], np.s_[::-1, ::-1, 1:34]]:
        for name in ("argmin", "argmax"):
            found = getattr(cnp, name)(array[view], axis=-1)
            np.testing.assert_array_equal(found, getattr(np, name)(host[view], axis=-1))


def test_all_true_bytes_are_equal():
    host = np.random.default_rng(0).integers(0, 5, (2000, 40), np.uint8)
    found = cnp.asarray(host).view(bool).argmax(1)
    np.testing.assert_array_equal(found, (host != 0).argmax(1))


@pytest.mark.filterwarnings("ignore:All-NaN")
@pytest.mark.parametrize("name", ["nanmin", "nanmax"])
def test_only_a_slice_of_nothing_but_nans_has_no_extreme_number(name):
    rng = np.random.default_rng(1)
    host = rng.choice([np.nan, np.nan, np.inf, -np.inf, 1, 2], (600, 700)).astype(np.float32)
    host[3] = host[:, 4] = np.nan
    host[5, 5:], host[6, 5:], host[5:7, :5] = np.inf, -np.inf, np.nan
    for view, axis in (host, 0), (host, 1), (host[:, :3], 1), (host, None):
        found = getattr(cnp, name)(cnp.asarray(view), axis)
        np.testing.assert_array_equal(found, getattr(np, name)(view, axis))


def test_a_mask_is_read_as_far_as_its_first_deciding_element():
    # Each row has its first true element elsewhere, and the last row has none.
    firsts = np.array([0, 63, 255, 256, 257, 511, 513, 5000, 16_384, 39_999, 40_000])
    rng, places = np.random.default_rng(0), np.arange(40_000)
    host = (places == firsts[:, None]) | (places > firsts[:, None]) & (rng.random(40_000) < 0.5)
    mask = cnp.asarray(host)
    for view in np.s_[:], np.s_[7:8], np.s_[9:10], np.s_[10:], np.s_[:, 1::3]:
        ours, theirs = mask[view], host[view]
        for axis in 1, None:
            np.testing.assert_array_equal(ours.any(axis), theirs.any(axis))
            np.testing.assert_array_equal(ours.argmax(axis), theirs.argmax(axis))
            np.testing.assert_array_equal((~ours).all(axis), (~theirs).all(axis))


@pytest.mark.parametrize("dtype", ["f4", "i2"])
@pytest.mark.parametrize("name", ["add", "maximum", "fmin"])
def test_runs_of_every_length_are_merged_whole(name, dtype):
    starts = np.cumsum([0, *range(1, 70), 300, 1000, 31, 4000])
    host = np.random.default_rng(0).integers(-50, 50, starts[-1] + 33).astype(dtype)
    if dtype == "f4":
        host[[40, 2000, 3000, -1]] = np.nan
    found = getattr(cnp, name).reduceat(cnp.asarray(host), starts)
    np.testing.assert_array_equal(found, getattr(np, name).reduceat(host, starts), strict=True)


def test_neighbours_in_a_run_make_up_for_one_another():
    factors, terms = np.tile(np.float32([1e10, 1e-10]), 100), np.tile(np.float16([3e4, -3e4]), 100)
    np.testing.assert_allclose(cnp.multiply.reduceat(cnp.asarray(factors), [0]), [1], rtol=1e-4)
    np.testing.assert_array_equal(cnp.add.reduceat(cnp.asarray(terms), [0]), [0])
