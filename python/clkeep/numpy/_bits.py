"""Eight bools to a byte, and back."""

from __future__ import annotations

import numpy as np

from clkeep import _native
from clkeep.array_api._array import Array
from clkeep.numpy._convert import ArrayLike, asarray, ascontiguousarray, cast, with_rank
from clkeep.numpy._creation import zeros

__all__ = ["packbits", "unpackbits"]

#: A word whose eight bytes are one.
ONES = 0x0101_0101_0101_0101


def _shifts(bitorder: str) -> range:
    """How far each bit of a byte is from the lowest."""
    if bitorder not in ("big", "little"):
        raise ValueError(f"bitorder must be 'big' or 'little', not {bitorder!r}")
    return range(8)[:: -1 if bitorder == "big" else 1]


def _truths(words: Array) -> Array:
    """The words with each byte replaced by its highest bit."""
    return (words >> 7) & ONES


def _rows(a: Array, axis: int | None) -> Array:
    return a.ravel() if axis is None else _native.moveaxis(with_rank(a, 1), axis, -1)


def _with_length(rows: Array, length: int) -> Array:
    """The rows cut off at `length`, or filled up with zeros."""
    if length <= rows.shape[-1]:
        return rows[..., :length]
    padding = zeros((*rows.shape[:-1], length - rows.shape[-1]), rows.dtype, like=rows)
    return _native.array_concat([rows, padding], -1)


def packbits(a: ArrayLike, /, axis: int | None = None, bitorder: str = "big") -> Array:
    """The truth of each element along `axis` as a bit of a `uint8`."""
    if (a := asarray(a)).dtype.kind not in "biu":
        raise TypeError(f"packbits takes bools or integers, not {a.dtype}")
    rows = _rows(cast(a, bool), axis)
    count = -(-rows.shape[-1] // 8)
    rows = ascontiguousarray(_with_length(rows, 8 * count))
    try:
        words = rows.view(np.uint64)
    except ValueError:  # it starts inside a word
        words = rows.copy().view(np.uint64)
    # A view can have any byte for true.
    words = _truths((words & 0x7F * ONES) + 0x7F * ONES | words)
    # The product has the lowest bit of each of a word's bytes in its highest byte.
    factor = sum(1 << (56 - 8 * at + shift) for at, shift in enumerate(_shifts(bitorder)))
    return _native.moveaxis(cast((words * factor) >> 56, np.uint8), -1, axis or 0)


def unpackbits(
    a: ArrayLike, /, axis: int | None = None, count: int | None = None, bitorder: str = "big"
) -> Array:
    """The bits of each `uint8` along `axis`: `count` of them, or all but that many if negative."""
    if (a := asarray(a)).dtype != np.uint8:
        raise TypeError(f"unpackbits takes uint8, not {a.dtype}")
    rows = _rows(a, axis)
    length = 8 * rows.shape[-1]
    # Each byte of a word gets a copy and keeps its own bit, which the sum carries to its highest.
    places = sum(1 << (8 * at + shift) for at, shift in enumerate(_shifts(bitorder)))
    words = _truths((cast(rows, np.uint64) * ONES & places) + 0x7F * ONES)
    bits = ascontiguousarray(words).view(np.uint8)
    if count is not None and count < -length:
        raise ValueError(f"cannot leave out {-count} of {length} bits")
    return _native.moveaxis(bits if count is None else _with_length(bits, count), -1, axis or 0)
