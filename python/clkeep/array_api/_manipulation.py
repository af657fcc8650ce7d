"""Rearranging elements. Results are views wherever strides can describe them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from clkeep import _native
from clkeep._arrays import Axes
from clkeep.array_api._array import Array, Shape, checked


def broadcast_shapes(*shapes: Sequence[int]) -> tuple[int, ...]:
    """The shape that `shapes` stretch to together."""
    return np.broadcast_shapes(*shapes)


def broadcast_to(x: Array, /, shape: Shape) -> Array:
    """A view of `x` that is stretched to `shape`. Stretched axes cannot be written to."""
    return _native.array_broadcast(x, shape)


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    """Views of the arrays that are stretched to their common shape."""
    return tuple(_native.broadcast_together([checked(x) for x in arrays]))


def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    """Join arrays along an existing axis, or flattened if it is `None`."""
    return _native.array_concat(list(arrays), axis)


def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    """Join arrays of one shape along a new axis."""
    return _native.stack([checked(x) for x in arrays], axis)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A view of each entry along `axis`."""
    return tuple(_native.unstack(checked(x), axis))


def expand_dims(x: Array, /, axis: int | Sequence[int] = 0) -> Array:
    """A view with new axes of extent one at the given positions of the result."""
    return _native.expand_dims(checked(x), axis)


def squeeze(x: Array, /, axis: int | Sequence[int]) -> Array:
    """A view without the given axes, whose extent must be one."""
    return _native.squeeze(checked(x), axis)


def flip(x: Array, /, *, axis: Axes = None) -> Array:
    """A view with the given axes, by default all of them, backwards."""
    return _native.flip(checked(x), axis)


def moveaxis(x: Array, source: int | Sequence[int], destination: int | Sequence[int], /) -> Array:
    """A view with the axes `source` at `destination`, the others staying in order."""
    return _native.moveaxis(checked(x), source, destination)


def permute_dims(x: Array, /, axes: Sequence[int]) -> Array:
    """The view whose axis `k` is the axis `axes[k]` of `x`."""
    return _native.array_permute(x, axes)


def reshape(x: Array, /, shape: Shape, *, copy: bool | None = None) -> Array:
    """The elements, in C order, in another shape. One extent may be -1."""
    return _native.array_reshape(checked(x), shape, "C", copy)


def roll(x: Array, /, shift: int | Sequence[int], *, axis: Axes = None) -> Array:
    """A copy with the elements shifted cyclically along `axis`, or as if flattened."""
    return _native.roll(checked(x), shift, axis)


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Each entry along `axis`, or each element, as often as `repeats` says."""
    return _native.repeat(checked(x), repeats, axis)


def tile(x: Array, repetitions: Sequence[int], /) -> Array:
    """`x` laid out `repetitions[k]` times along axis `k`, both counted from the end."""
    return _native.tile(checked(x), repetitions)
