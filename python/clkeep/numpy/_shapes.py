"""Other shapes and orders of axes. Results are views wherever strides can describe them."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from clkeep import _native
from clkeep._arrays import Axes
from clkeep.array_api._array import Array, Shape
from clkeep.numpy._convert import (
    ArrayLike,
    along,
    asarray,
    asnumpy,
    axes_of,
    one_axis,
    operands,
    order_for,
    with_rank,
)

__all__ = [
    "array_split", "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays", "broadcast_to",
    "dsplit", "expand_dims", "flip", "fliplr", "flipud", "hsplit", "matrix_transpose", "moveaxis",
    "permute_dims", "ravel", "reshape", "rollaxis", "rot90", "split", "squeeze", "swapaxes",
    "transpose", "trim_zeros", "unstack", "vsplit",
]  # fmt: skip


def reshape(
    a: ArrayLike, /, shape: Shape, order: str | None = "C", *, copy: bool | None = None
) -> Array:
    """The elements, taken in `order`, in another shape. One extent may be -1."""
    a = asarray(a)
    if order in ("K", "k"):
        raise ValueError("reshape takes order 'C', 'F' or 'A', not 'K'")
    return _native.array_reshape(
        a, shape, "C" if order in ("C", None) else order_for(a, order), copy
    )


def ravel(a: ArrayLike, order: str | None = "C") -> Array:
    """The elements along one axis with no gaps, copied only if they must be."""
    a = asarray(a)
    if order in ("K", "k"):
        strides = a.strides
        a, order = a.transpose(sorted(range(a.ndim), key=lambda axis: -abs(strides[axis]))), "C"
    flat = reshape(a, a.size, order)
    return flat if flat._dense[0] else flat.copy()


def transpose(a: ArrayLike, axes: Sequence[int] | None = None) -> Array:
    """The view whose axis `k` is the axis `axes[k]` of `a`. By default they are reversed."""
    return _native.array_permute(asarray(a), axes)


permute_dims = transpose


def matrix_transpose(x: ArrayLike, /) -> Array:
    """A view with the last two axes swapped."""
    return asarray(x).mT


def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> Array:
    """A view in which two axes have changed places."""
    return _native.swapaxes(asarray(a), axis1, axis2)


def moveaxis(a: ArrayLike, source: Shape, destination: Shape) -> Array:
    """A view with the axes `source` at `destination`, the others staying in order."""
    return _native.moveaxis(asarray(a), source, destination)


def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> Array:
    """A view with `axis` just before the axis that is now at `start`."""
    a = asarray(a)
    axis, before = one_axis(a, axis), start if start == a.ndim else one_axis(a, start)
    return _native.moveaxis(a, axis, before - (axis < before))


def squeeze(a: ArrayLike, axis: Axes = None) -> Array:
    """A view without the given axes of extent one, by default all of them."""
    return _native.squeeze(asarray(a), axis)


def expand_dims(a: ArrayLike, axis: Shape) -> Array:
    """A view with new axes of extent one at the given positions of the result."""
    return _native.expand_dims(asarray(a), axis)


def _one_or_all(arrays: Iterable[Array]) -> Any:
    results = tuple(arrays)
    return results[0] if len(results) == 1 else results


def atleast_1d(*arys: ArrayLike) -> Any:
    """Each argument with at least one axis."""
    return _one_or_all(with_rank(a, 1) for a in operands(*arys))


def atleast_2d(*arys: ArrayLike) -> Any:
    """Each argument with at least two axes. A vector becomes a row."""
    return _one_or_all(with_rank(a, 2) for a in operands(*arys))


def atleast_3d(*arys: ArrayLike) -> Any:
    """Each argument with at least three axes. A matrix gains its new one at the end."""
    return _one_or_all(a if a.ndim > 2 else with_rank(a, 2)[..., None] for a in operands(*arys))


def broadcast_to(array: ArrayLike, shape: Shape, subok: bool = False) -> Array:
    """A read-only view that is stretched to `shape`."""
    view = _native.array_broadcast(asarray(array), shape)
    view._is_read_only = True
    return view


def broadcast_arrays(*args: ArrayLike, subok: bool = False) -> tuple[Array, ...]:
    """Views of the arguments that are stretched to their common shape."""
    return tuple(_native.broadcast_together(operands(*args)))


def flip(m: ArrayLike, axis: Axes = None) -> Array:
    """A view with the given axes, by default all of them, backwards."""
    return _native.flip(asarray(m), axis)


def fliplr(m: ArrayLike) -> Array:
    """A view with the second axis backwards."""
    return flip(m, 1)


def flipud(m: ArrayLike) -> Array:
    """A view with the first axis backwards."""
    return flip(m, 0)


def rot90(m: ArrayLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    """A view that is turned `k` quarters, from the first of `axes` towards the second."""
    a = asarray(m)[...]
    first, second = axes_of(a, axes)
    for _ in range(k % 4):
        a = swapaxes(flip(a, second), first, second)
    return a


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A view of each entry along `axis`."""
    return tuple(_native.unstack(asarray(x), axis))


def array_split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Views of the parts between some indices, or of a number of nearly equal parts."""
    a = asarray(ary)
    axis = one_axis(a, axis)
    if np.ndim(indices_or_sections):
        cuts = asnumpy(indices_or_sections).tolist()
    elif (count := int(indices_or_sections)) > 0:
        length, longer = divmod(a.shape[axis], count)
        cuts = [part * length + min(part, longer) for part in range(1, count)]
    else:
        raise ValueError(f"cannot split an array into {count} parts")
    return [a[along(axis, slice(*ends))] for ends in itertools.pairwise([0, *cuts, None])]


def split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Like `array_split`, but a number of parts must divide the axis."""
    parts = array_split(ary, indices_or_sections, axis)
    if not np.ndim(indices_or_sections) and parts[0].shape != parts[-1].shape:
        raise ValueError(f"the axis cannot be split into {len(parts)} equal parts")
    return parts


def hsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` along the second axis, or a vector's only one."""
    a = asarray(ary)
    return split(a, indices_or_sections, int(a.ndim > 1))


def vsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` along the first of two or more axes."""
    if (a := asarray(ary)).ndim < 2:
        raise ValueError(f"vsplit needs two axes or more, not shape {a.shape}")
    return split(a, indices_or_sections)


def dsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` along the third axis."""
    return split(ary, indices_or_sections, 2)


def trim_zeros(filt: ArrayLike, trim: str = "fb", axis: Axes = None) -> Array:
    """A view without the zeros at the front (`"f"`) and the back (`"b"`) of each of `axis`."""
    a, sides = asarray(filt), trim.lower()
    if sides not in ("fb", "bf", "f", "b"):
        raise ValueError(f"trim must be 'f', 'b' or 'fb', not {trim!r}")
    key = [slice(None)] * a.ndim
    for each in axes_of(a, axis):
        (used,) = a.any(axis=tuple(other for other in range(a.ndim) if other != each)).nonzero()
        key[each] = slice(0)
        if used.size:
            key[each] = slice(
                used[0] if "f" in sides else 0, used[-1] + 1 if "b" in sides else None
            )
    return a[(*key, ...)]
