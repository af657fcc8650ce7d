"""Views with strides of your own."""

from __future__ import annotations

import math
from collections.abc import Sequence

from clkeep import _native
from clkeep._arrays import Axes
from clkeep.array_api._array import Array, Shape
from clkeep.numpy._convert import ArrayLike, asarray, extents, one_axis

__all__ = ["as_strided", "sliding_window_view"]


def as_strided(
    x: ArrayLike,
    shape: Shape | None = None,
    strides: Sequence[int] | None = None,
    subok: bool = False,
    writeable: bool = True,
) -> Array:
    """Any view of the memory of `x` that stays inside it. `strides` count bytes."""
    a = asarray(x)
    shape = a.shape if shape is None else extents(shape)
    if strides is None and a._dense[0]:
        strides = [a.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    view = _native.array_strided(a, shape, a.strides if strides is None else strides, a._offset)
    if not writeable:
        view._is_read_only = True
    return view


def sliding_window_view(
    x: ArrayLike,
    window_shape: Shape,
    axis: Axes = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> Array:
    """A view of every window of `window_shape` along `axis`. The windows' own axes come last."""
    a, window = asarray(x), extents(window_shape)
    axes = range(a.ndim) if axis is None else [one_axis(a, each) for each in extents(axis)]
    if len(axes) != len(window):
        raise ValueError(f"a window of shape {window} does not fit {len(axes)} axes")
    shape = list(a.shape)
    for each, width in zip(axes, window, strict=True):
        if not 0 <= width <= shape[each]:
            raise ValueError(f"a window of shape {window} does not fit shape {a.shape}")
        shape[each] -= width - 1
    strides = (*a.strides, *(a.strides[each] for each in axes))
    return as_strided(a, (*shape, *window), strides, writeable=writeable)
