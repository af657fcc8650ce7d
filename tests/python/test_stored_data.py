"""What earlier releases stored still opens. Add a file for each new format, and change none."""

import pickle
from pathlib import Path

import numpy as np

import clkeep.array as cla
import clkeep.array_api as xp

STORED = Path(__file__).with_name("stored")


def test_pickles_of_format_1_load():
    arrays = pickle.loads((STORED / "arrays-1.pickle").read_bytes())
    assert [type(array) for array in arrays] == [cla.Array, xp.Array]
    for array in arrays:
        np.testing.assert_array_equal(
            np.asarray(array), np.int16([[0, 1, 2], [3, 4, 5]]), strict=True
        )
