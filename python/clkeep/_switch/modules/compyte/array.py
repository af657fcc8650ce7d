"""Arithmetic on shapes and strides."""

from collections.abc import Sequence
from itertools import accumulate
from operator import mul

from numpy.lib.stride_tricks import as_strided

__all__ = [
    "as_strided",
    "c_contiguous_strides",
    "equal_strides",
    "f_contiguous_strides",
    "is_c_contiguous_strides",
    "is_f_contiguous_strides",
]


def f_contiguous_strides(itemsize: int, shape: Sequence[int]) -> tuple[int, ...]:
    """Return the byte strides of a column-major array."""
    return tuple(accumulate((max(length, 1) for length in shape), mul, initial=itemsize))[:-1]


def c_contiguous_strides(itemsize: int, shape: Sequence[int]) -> tuple[int, ...]:
    """Return the byte strides of a row-major array."""
    return f_contiguous_strides(itemsize, shape[::-1])[::-1]


def equal_strides(strides1: Sequence[int], strides2: Sequence[int], shape: Sequence[int]) -> bool:
    """Tell whether two sets of strides agree on every axis whose length is not 1."""
    return len(strides1) == len(strides2) == len(shape) and all(
        length == 1 or first == second
        for first, second, length in zip(strides1, strides2, shape, strict=True)
    )


def is_f_contiguous_strides(strides: Sequence[int], itemsize: int, shape: Sequence[int]) -> bool:
    """Tell whether *strides* are column-major with no gaps."""
    return equal_strides(strides, f_contiguous_strides(itemsize, shape), shape)


def is_c_contiguous_strides(strides: Sequence[int], itemsize: int, shape: Sequence[int]) -> bool:
    """Tell whether *strides* are row-major with no gaps."""
    return equal_strides(strides, c_contiguous_strides(itemsize, shape), shape)
