"""Joining, picking, ordering and viewing elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from clkeep import _native
from clkeep.array._array import Allocator, Array, WaitList
from clkeep.array._reductions import _waiting_for

if TYPE_CHECKING:
    from clkeep import CommandQueue


def as_strided(
    ary: Array, shape: Sequence[int] | None = None, strides: Sequence[int] | None = None
) -> Array:
    """A view with the given shape and strides in bytes, which must stay inside the memory."""
    shape = ary.shape if shape is None else shape
    return _native.array_strided(
        ary, shape, ary.strides if strides is None else strides, ary.offset
    )


def transpose(a: Array, axes: Sequence[int] | None = None) -> Array:
    return a.transpose(axes)


def reshape(a: Array, shape: int | Sequence[int]) -> Array:
    return a.reshape(shape)


def broadcast_to(array: Array, shape: int | Sequence[int]) -> Array:
    """A read-only view that is stretched to `shape`."""
    return _native.array_broadcast(array, shape)


def tril(m: Array, k: int = 0) -> Array:
    return _native.array_triangle(m, k, False)


def triu(m: Array, k: int = 0) -> Array:
    return _native.array_triangle(m, k, True)


def concatenate(
    arrays: Sequence[Array],
    axis: int | None = 0,
    queue: CommandQueue | None = None,
    allocator: Allocator | None = None,
) -> Array:
    """Join arrays along an existing axis, or flattened if it is `None`."""
    return _native.array_concat(list(arrays), axis, queue, allocator)


def stack(arrays: Sequence[Array], axis: int = 0, queue: CommandQueue | None = None) -> Array:
    """Join arrays of one shape along a new axis."""
    parts = list(arrays)
    # As in PyOpenCL, Fortran-ordered arrays that are stacked along a last axis stay in one piece.
    is_fortran = parts and axis in (-1, parts[0].ndim) and parts[0].flags.f_contiguous
    return _native.stack(parts, axis, "F" if is_fortran else "C", queue)


def hstack(arrays: Sequence[Array], queue: CommandQueue | None = None) -> Array:
    """Join vectors end to end, and other arrays along their second axis."""
    return _native.hstack(list(arrays), queue)


def vstack(arrays: Sequence[Array], queue: CommandQueue | None = None) -> Array:
    """Join arrays along their first axis, with vectors as rows."""
    return _native.vstack(list(arrays), queue)


def repeat(a: Array, repeats: Any, axis: int | None = None) -> Array:
    """Each entry along `axis`, or each element, as often as `repeats` says."""
    return _native.repeat(a, repeats, axis)


def diff(
    array: Array,
    queue: CommandQueue | None = None,
    allocator: Allocator | None = None,
    *,
    axis: int = -1,
) -> Array:
    """The differences of neighbours along `axis`."""
    return _native.diff(array, axis, queue=queue, allocator=allocator)


def take(
    a: Array,
    indices: Any,
    out: Array | None = None,
    queue: CommandQueue | None = None,
    wait_for: WaitList = None,
    *,
    axis: int | None = None,
) -> Array:
    """The entries at `indices` along `axis`, or of the flattened array. Indices are checked."""
    indices = a._on_device(indices, queue)
    if indices.dtype.kind == "b":
        indices = _waiting_for(indices, queue, wait_for).astype(np.int8, queue)
    taken = _native.take(a, indices, axis, queue=queue, wait_for=wait_for)
    return taken if out is None else out.fill(taken, queue)


def take_along_axis(arr: Array, indices: Array, axis: int = -1) -> Array:
    return _native.take_along_axis(arr, indices, axis)


def multi_take(
    arrays: Sequence[Array],
    indices: Array,
    out: Sequence[Array] | None = None,
    queue: CommandQueue | None = None,
) -> list[Array]:
    """`take` from each of `arrays`."""
    outs = [None] * len(arrays) if out is None else out
    return [take(a, indices, to, queue) for a, to in zip(arrays, outs, strict=True)]


def multi_put(
    arrays: Sequence[Array],
    dest_indices: Array,
    dest_shape: int | Sequence[int] | None = None,
    out: Sequence[Array] | None = None,
    queue: CommandQueue | None = None,
    wait_for: WaitList = None,
) -> list[Array]:
    """`numpy.put` each of `arrays` into one of `out`, or into new zeros of `dest_shape`."""
    if out is None:
        if dest_shape is None:
            raise ValueError("either out or dest_shape must be given")
        out = [Array(queue or a.queue, dest_shape, a.dtype, allocator=a.allocator) for a in arrays]
        for new in out:
            new._zero_fill()
    for values, target in zip(arrays, out, strict=True):
        on = queue or values.queue or target.queue
        _native.put(target, dest_indices, values, queue=on, wait_for=wait_for)
    return list(out)


def multi_take_put(
    arrays: Sequence[Array],
    dest_indices: Array,
    src_indices: Array,
    dest_shape: int | Sequence[int] | None = None,
    out: Sequence[Array] | None = None,
    queue: CommandQueue | None = None,
    src_offsets: Sequence[int] | None = None,
) -> list[Array]:
    """`out[k][dest_indices] = arrays[k][src_offsets[k] + src_indices]` for each `k`."""
    if dest_indices.shape != src_indices.shape:
        raise ValueError(f"index shapes {dest_indices.shape} and {src_indices.shape} differ")
    offsets = [0] * len(arrays) if src_offsets is None else src_offsets
    taken = [
        take(a, _native.elementwise("add", src_indices, np.int64(offset), queue=queue), queue=queue)
        for a, offset in zip(arrays, offsets, strict=True)
    ]
    return multi_put(taken, dest_indices, dest_shape, out, queue)


def sort(a: Array, axis: int | None = -1, queue: CommandQueue | None = None) -> Array:
    """A sorted copy, with NaN last."""
    return _native.sort(a, axis, queue=queue)


def argsort(a: Array, axis: int | None = -1, queue: CommandQueue | None = None) -> Array:
    """The int64 indices that sort `a`. Equal elements keep their order."""
    return _native.argsort(a, axis, queue=queue)


def searchsorted(a: Array, v: Any, side: str = "left") -> Array:
    """Where `v` would go in the sorted vector `a`."""
    return _native.searchsorted(a, a._on_device(v), side)


def nonzero(a: Array) -> tuple[Array, ...]:
    return a.nonzero()


def unique(
    ar: Array,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    equal_nan: bool = True,
) -> Any:
    """The sorted distinct values, and what else is asked for, as in NumPy.

    All NaNs are one value, unless `equal_nan` is false.
    """
    wanted = (True, return_index, return_inverse, return_counts)
    if not any(wanted[1:]):
        return _native.unique_values(ar, equal_nan)
    parts = _native.unique_all(ar, equal_nan)
    return tuple(part for part, keep in zip(parts, wanted, strict=True) if keep)
