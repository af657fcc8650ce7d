"""Integers of up to 32 bits may be divided as floats."""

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
