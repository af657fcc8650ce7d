"""New arrays that are made of others: joined, repeated, lengthened or shortened."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clkeep import _native
from clkeep._arrays import Axes
from clkeep._native import elementwise
from clkeep.array_api._array import Array, Shape
from clkeep.numpy._convert import (
    ArrayLike,
    along,
    as_indices,
    asarray,
    beside,
    cast,
    check_cast,
    common_dtype,
    deliver,
    extents,
    home,
    one_axis,
    operands,
    with_rank,
    writable,
)
from clkeep.numpy._creation import arange, empty, ones, zeros
from clkeep.numpy._shapes import atleast_3d

__all__ = [
    "append", "block", "column_stack", "concat", "concatenate", "delete", "dstack", "hstack",
    "insert", "repeat", "resize", "roll", "row_stack", "stack", "tile", "vstack",
]  # fmt: skip


def _parts(arrays: Sequence[ArrayLike]) -> tuple[Array, ...]:
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(f"the arrays to join must be in a sequence, not a {type(arrays).__name__}")
    return operands(*arrays)


def concatenate(
    arrays: Sequence[ArrayLike],
    /,
    axis: int | None = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Array:
    """Join arrays along an existing axis, or flattened if it is `None`."""
    parts = _parts(arrays)
    if out is not None and dtype is not None:
        raise TypeError("out and dtype cannot both be given")
    if parts and (out is not None or dtype is not None or casting != "same_kind"):
        asked = dtype if out is None else writable(out, "out").dtype
        dtype = parts[0].device._dtype(asked, common_dtype(*parts))
        for part in parts:
            check_cast(part.dtype, dtype, casting)
        parts = tuple(cast(part, dtype) for part in parts)
    return deliver(_native.concat_keeping_order(parts, axis), out)


concat = concatenate


def stack(
    arrays: Sequence[ArrayLike],
    axis: int = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Array:
    """Join arrays of one shape along a new axis."""
    parts = _parts(arrays)
    if len(shapes := {part.shape for part in parts}) > 1:
        raise ValueError(f"cannot stack arrays of different shapes: {sorted(shapes)}")
    layers = [_native.expand_dims(part, axis) for part in parts]
    return concatenate(layers, axis, out, dtype=dtype, casting=casting)


def hstack(
    tup: Sequence[ArrayLike], *, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> Array:
    """Join numbers and vectors end to end, and other arrays along their second axis."""
    parts = [with_rank(part, 1) for part in _parts(tup)]
    return concatenate(parts, int(bool(parts) and parts[0].ndim > 1), dtype=dtype, casting=casting)


def vstack(
    tup: Sequence[ArrayLike], *, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> Array:
    """Join arrays along their first axis, with numbers and vectors as rows."""
    return concatenate([with_rank(part, 2) for part in _parts(tup)], dtype=dtype, casting=casting)


row_stack = vstack


def dstack(tup: Sequence[ArrayLike]) -> Array:
    """Join arrays along their third axis, after `atleast_3d`."""
    return concatenate([atleast_3d(part) for part in _parts(tup)], 2)


def column_stack(tup: Sequence[ArrayLike]) -> Array:
    """Join arrays along their second axis, with vectors as columns."""
    return concatenate([a if a.ndim > 1 else with_rank(a, 2).T for a in _parts(tup)], 1)


def block(arrays: Any) -> Array:
    """Join nested lists of blocks: the innermost along the last axis, and so on outwards."""

    def join(item: Any) -> tuple[Array, int]:
        """The array, and how deep the lists were."""
        if isinstance(item, tuple):
            raise TypeError("blocks are arranged in lists, not in tuples")
        if not isinstance(item, list):
            return asarray(item), 0
        joined = [join(each) for each in item]
        if len(depths := {depth for _, depth in joined}) != 1:
            raise ValueError("the lists of blocks must all be equally deep, and none empty")
        depth = depths.pop() + 1
        rank = max(depth, *(part.ndim for part, _ in joined))
        return concatenate([with_rank(part, rank) for part, _ in joined], -depth), depth

    with home(arrays):
        result, depth = join(arrays)
    return result if depth else result.copy("K")


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Array:
    """A copy with `values` at the end of `axis`, or with both flattened."""
    return concatenate((arr, values), axis)


def _with_axis(arr: ArrayLike, axis: int | None) -> tuple[Array, int]:
    a = asarray(arr)
    return (a.ravel(), 0) if axis is None else (a, one_axis(a, axis))


def delete(arr: ArrayLike, obj: Any, axis: int | None = None) -> Array:
    """A copy without the entries along `axis` that `obj` picks."""
    a, axis = _with_axis(arr, axis)
    if isinstance(obj, int | np.integer) and not isinstance(obj, bool):
        a[(*along(axis, obj), ...)]  # It checks the bounds.
        at = obj % a.shape[axis]
        return concatenate([a[along(axis, slice(at))], a[along(axis, slice(at + 1, None))]], axis)
    stays = ones(a.shape[axis], bool, like=a)
    stays[list(obj) if isinstance(obj, tuple) else obj] = False
    return a[along(axis, stays)]


def _longer(a: Array, axis: int, count: int) -> Array:
    """A new array like `a`, with room for `count` more entries along `axis`."""
    return empty((*a.shape[:axis], a.shape[axis] + count, *a.shape[axis + 1 :]), a.dtype, like=a)


def _insert_together(a: Array, axis: int, place: int, values: Array) -> Array:
    """A copy with all the entries of `values` before one place, which may count from the end."""
    start, count = place + a.shape[axis] if place < 0 else place, values.shape[axis]
    result = _longer(a, axis, count)
    result[along(axis, slice(start))] = a[along(axis, slice(start))]
    result[along(axis, slice(start, start + count))] = values
    result[along(axis, slice(start + count, None))] = a[along(axis, slice(start, None))]
    return result


def insert(arr: ArrayLike, obj: Any, values: ArrayLike, axis: int | None = None) -> Array:
    """A copy with `values` before the entries along `axis` that `obj` picks."""
    a, axis = _with_axis(arr, axis)
    length, values = a.shape[axis], beside(a, values, a.dtype)
    if isinstance(obj, slice):
        obj = arange(*obj.indices(length), like=a)
    elif (picks := beside(a, obj)).dtype == bool:
        (obj,) = picks.nonzero()
    places = cast(as_indices(obj, a.device), np.int64)
    if places.ndim > 1:
        raise ValueError(f"the places to insert at must be a vector, not shape {places.shape}")
    where = places.item() if places.size == 1 else places
    if np.any((where < -length) | (where > length)):
        raise IndexError(f"a place to insert at is outside axis {axis} with size {length}")
    if places.size == 1:
        values = with_rank(values, a.ndim)
        values = values if places.ndim else _native.moveaxis(values, 0, axis)
        return _insert_together(a, axis, int(where), values)
    places = elementwise("where", places < 0, places + length, places)
    # Each moves up by the number of those that go before it.
    places += _native.argsort(_native.argsort(places))
    result, is_old = _longer(a, axis, places.size), ones(length + places.size, bool, like=a)
    is_old[places] = False
    result[along(axis, places)], result[along(axis, is_old)] = values, a
    return result


def tile(A: ArrayLike, reps: Shape) -> Array:
    """`A` laid out `reps[k]` times along axis `k`, both counted from the end."""
    return _native.tile(asarray(A), extents(reps))


def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> Array:
    """Each entry along `axis`, or each element, as often as `repeats` says."""
    a = with_rank(a if type(a) is Array else asarray(a, device=home(a, repeats)), 1)
    is_number = isinstance(repeats, int | np.integer)
    return _native.repeat(a, repeats if is_number else as_indices(repeats, a.device), axis)


def resize(a: ArrayLike, new_shape: Shape) -> Array:
    """A copy in another shape, with the elements repeated or cut off as needed."""
    flat, shape = asarray(a).ravel(), extents(new_shape)
    if not flat.size or min(shape, default=1) <= 0:
        return zeros(shape, flat.dtype, like=flat)
    size = math.prod(shape)
    return tile(flat[:size], -(-size // flat.size))[:size].reshape(shape)


def roll(a: ArrayLike, shift: Shape, axis: Axes = None) -> Array:
    """A copy with the elements shifted cyclically along `axis`, or as if flattened."""
    return _native.roll(asarray(a), shift, axis, keeps_order=True)
