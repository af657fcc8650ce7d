"""What earlier releases stored still opens. Add a file for each new format, and change none."""

import pickle
from pathlib import Path

import numpy as np

import clkeep.array as cla
import clkeep.array_api as xp
from clkeep.clrandom import ThreefryGenerator

STORED = Path(__file__).with_name("stored")


def test_pickles_of_format_1_load():
    arrays = pickle.loads((STORED / "arrays-1.pickle").read_bytes())
    assert [type(array) for array in arrays] == [cla.Array, xp.Array]
    for array in arrays:
        np.testing.assert_array_equal(
            np.asarray(array), np.int16([[0, 1, 2], [3, 4, 5]]), strict=True
        )


def test_marked_masks_of_format_1_become_bool_and_no_value_is_lost():
    arrays = pickle.loads((STORED / "masks-1.pickle").read_bytes())
    expected = {
        "a mask": np.bool([0, 1, 1]),
        "a sum of masks": np.int8([0, 1, 2]),
        "no mask": np.int8([0, 1, 1]),
        "the result of any": np.bool(True),
        "big-endian numbers": np.float32([1.5, 2]),
    }
    for array, (what, host) in zip(arrays, expected.items(), strict=True):
        np.testing.assert_array_equal(array.get(), host, strict=True, err_msg=what)


def test_pickles_of_format_2_load():
    values, mask = pickle.loads((STORED / "arrays-2.pickle").read_bytes())
    np.testing.assert_array_equal(values[mask].get(), np.float32([20, 30]), strict=True)


def test_a_generator_of_format_1_loads():
    generator = pickle.loads((STORED / "generator-1.pickle").read_bytes())
    assert type(generator) is ThreefryGenerator
    assert (generator.key, generator.counter) == ([1, 2, 3], [4, 5, 6, 7])
