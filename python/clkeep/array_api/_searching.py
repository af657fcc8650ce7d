"""Picking, sorting and finding elements, and sets of them."""

from __future__ import annotations

from typing import Literal, NamedTuple

from clkeep import _native
from clkeep.array_api._array import Array, Number, checked
from clkeep.array_api._creation import asarray
from clkeep.array_api._inspection import result_type
from clkeep.array_api._reductions import only_axis


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    """The entries at `indices` along `axis`. An index out of bounds raises `IndexError`."""
    return _native.take(checked(x), indices, only_axis(x, axis))


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    """For each of `indices`, the element at that index of `axis`."""
    return _native.take_along_axis(x, indices, axis)


def nonzero(x: Array, /) -> tuple[Array, ...]:
    """For each axis, the indices of the elements that are not zero, in C order."""
    return tuple(_native.nonzero(x))


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """A copy that is sorted along `axis`, always stably. NaN counts as the greatest value."""
    return _native.sort(x, axis, descending)


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """The indices along `axis` that `sort` would pick."""
    return _native.argsort(x, axis, descending)


def _as_array_beside(value: Array | Number, other: Array | Number) -> Array:
    """`value` as an array. A number takes the type of the array `other` if that can hold it."""
    if isinstance(value, Array):
        return value
    if not isinstance(other, Array):
        raise TypeError("at least one of the two arguments must be an array")
    try:
        dtype = result_type(other, value) if isinstance(value, Number) else None
        return asarray(value, dtype=dtype, device=other.device)
    except OverflowError:
        return asarray(value, device=other.device)


def searchsorted(
    x1: Array,
    x2: Array | float,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: Array | None = None,
) -> Array:
    """Where `x2` belongs in the vector `x1`, which is ascending, or is so in the order `sorter`."""
    return _native.searchsorted(x1, _as_array_beside(x2, x1), side, sorter)


def isin(x1: Array | Number, x2: Array | Number, /, *, invert: bool = False) -> Array:
    """Whether each element of `x1` equals one of `x2`, or with `invert` none."""
    found = _native.isin(_as_array_beside(x1, x2), _as_array_beside(x2, x1))
    return ~found if invert else found


def unique_values(x: Array, /) -> Array:
    """The distinct values, ascending. Each NaN is distinct."""
    return _native.unique_values(x)


def unique_all(x: Array, /) -> UniqueAll:
    """`unique_values`, where each first occurs, the indices that rebuild `x`, and the counts."""
    return UniqueAll(*_native.unique_all(x))


def unique_counts(x: Array, /) -> UniqueCounts:
    """`unique_values`, and how often each occurs."""
    return UniqueCounts(*_native.unique_counts(x))


def unique_inverse(x: Array, /) -> UniqueInverse:
    """`unique_values`, and the indices into them that rebuild `x`."""
    found = unique_all(x)
    return UniqueInverse(found.values, found.inverse_indices)
