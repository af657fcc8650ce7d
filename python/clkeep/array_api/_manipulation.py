"""Rearranging elements. Results are views wherever strides can describe them."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from clkeep import _arrays, _native
from clkeep._arrays import Axes
from clkeep.array_api._array import Array, Shape, checked, new_array


def broadcast_shapes(*shapes: Sequence[int]) -> tuple[int, ...]:
    """The shape that `shapes` stretch to together."""
    return np.broadcast_shapes(*shapes)


def broadcast_to(x: Array, /, shape: Shape) -> Array:
    """A view of `x` that is stretched to `shape`. Stretched axes cannot be written to."""
    return _native.array_broadcast(x, shape)


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    """Views of the arrays that are stretched to their common shape."""
    shape = broadcast_shapes(*(checked(x).shape for x in arrays))
    return tuple(broadcast_to(x, shape) for x in arrays)


def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    """Join arrays along an existing axis, or flattened if it is `None`."""
    parts = [reshape(x, -1) if axis is None else x for x in arrays]
    return _native.array_concat(parts, axis or 0)


def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    """Join arrays of one shape along a new axis."""
    return concat([expand_dims(x, axis) for x in arrays], axis=axis)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A view of each entry along `axis`."""
    return tuple(moveaxis(x, axis, 0))


def expand_dims(x: Array, /, axis: int | Sequence[int] = 0) -> Array:
    """A view with new axes of extent one at the given positions of the result."""
    return _arrays.expand_dims(checked(x), axis)


def squeeze(x: Array, /, axis: int | Sequence[int]) -> Array:
    """A view without the given axes, whose extent must be one."""
    return _arrays.squeeze(checked(x), axis)


def flip(x: Array, /, *, axis: Axes = None) -> Array:
    """A view with the given axes, by default all of them, backwards."""
    return _arrays.flip(checked(x), axis)


def moveaxis(x: Array, source: int | Sequence[int], destination: int | Sequence[int], /) -> Array:
    """A view with the axes `source` at `destination`, the others staying in order."""
    return _arrays.moveaxis(checked(x), source, destination)


def permute_dims(x: Array, /, axes: Sequence[int]) -> Array:
    """The view whose axis `k` is the axis `axes[k]` of `x`."""
    return _native.array_permute(x, axes)


def reshape(x: Array, /, shape: Shape, *, copy: bool | None = None) -> Array:
    """The elements, in C order, in another shape. One extent may be -1."""
    return _arrays.reshape(checked(x), shape, copy)


def roll(x: Array, /, shift: int | Sequence[int], *, axis: Axes = None) -> Array:
    """A copy with the elements shifted cyclically along `axis`, or as if flattened."""
    return _arrays.roll(checked(x), shift, axis)


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Each entry along `axis`, or each element, as often as `repeats` says."""
    if axis is None:
        x, axis = reshape(x, -1), 0
    if isinstance(repeats, Array | np.ndarray | Sequence):
        return _native.repeat(x, checked(x)._on_device(repeats), axis)
    # With one count the shape is known without asking the device.
    axis = normalize_axis_index(axis, checked(x).ndim)
    return _multiplied(x, [repeats if k == axis else 1 for k in range(x.ndim)], in_place=True)


def tile(x: Array, repetitions: Sequence[int], /) -> Array:
    """`x` laid out `repetitions[k]` times along axis `k`, both counted from the end."""
    extra = len(repetitions) - checked(x).ndim
    return _multiplied(x[(None,) * extra], [1] * -extra + list(repetitions), in_place=False)


def _multiplied(x: Array, counts: Sequence[int], in_place: bool) -> Array:
    """`counts[k]` copies along each axis `k`: of each entry if `in_place`, or of the whole axis."""
    counts = [operator.index(count) for count in counts]
    if any(count < 0 for count in counts):
        raise ValueError(f"cannot repeat anything {min(counts)} times")
    shape = [extent * count for extent, count in zip(x.shape, counts, strict=True)]
    if not math.prod(shape):
        return new_array(x.device, shape, x.dtype)
    # Each axis splits in two, one of them stretched. Leaving out ones keeps the rank in bounds.
    stretches = []
    for extent, count in zip(x.shape, counts, strict=True):
        pair = [(extent, extent), (1, count)]
        stretches += [(old, new) for old, new in (pair if in_place else pair[::-1]) if new > 1]
    split = reshape(x, [old for old, _ in stretches])
    return reshape(broadcast_to(split, [new for _, new in stretches]), shape, copy=True)
