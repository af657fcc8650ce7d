"""Integers may be divided as floats, or by reciprocals."""

import numpy as np
import pytest

import clkeep.numpy as cnp


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32])
def test_quotients_and_remainders_are_exact(dtype):
    limits = np.iinfo(dtype)
    ends = [
        np.arange(128) + start for start in (limits.min, max(limits.min, -64), limits.max - 127)
    ]
    a = np.concatenate([*ends, np.linspace(limits.min, limits.max, 256).round()]).astype(dtype)
    with np.errstate(all="ignore"):
        expected = np.divmod(a[:, None], a)
    device = cnp.asarray(a)
    np.testing.assert_array_equal(device[:, None] // device, expected[0])
    np.testing.assert_array_equal(device[:, None] % device, expected[1])


def of_every_size(rng, dtype, count):
    """Both ends of the type's range, and numbers of any count of bits."""
    info = np.iinfo(dtype)
    numbers = rng.integers(info.min, info.max, count, dtype, endpoint=True)
    numbers >>= rng.integers(0, info.bits, count, dtype)
    numbers[:4] = info.min, info.min + 1, info.max - 1, info.max
    return numbers


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_quotients_are_exact_next_to_each_multiple(dtype):
    rng = np.random.default_rng(0)
    divisors = of_every_size(rng, dtype, 300)[:, None]
    dividends = of_every_size(rng, dtype, 200)
    with np.errstate(all="ignore"):
        multiples = dividends // divisors * divisors
        near = np.hstack([multiples - 1, multiples, multiples + 1, dividends + 0 * divisors])
        expected = np.divmod(near, divisors)
    np.testing.assert_array_equal(cnp.divmod(cnp.asarray(near), cnp.asarray(divisors)), expected)


@pytest.mark.parametrize("dtype", ["i4", "i8", "u8"])
def test_divisors_that_stay_the_same_may_be_zero_or_minus_one(dtype):
    host = of_every_size(np.random.default_rng(1), dtype, 1000)
    for divisor in np.array([0, -1, 1, 7, -7]).astype(dtype):
        with np.errstate(all="ignore"):
            expected = host // divisor + host % divisor // 3
        device = cnp.asarray(host)
        np.testing.assert_array_equal(device // divisor + device % divisor // 3, expected)
