"""Functions that are known by their samples."""

from __future__ import annotations

import math
import operator
from typing import Any

from clkeep import _native
from clkeep._arrays import Axes, plain_number
from clkeep.array_api._array import Array
from clkeep.numpy._convert import ArrayLike, asarray, axes_of, mixed, operands, with_rank

__all__ = ["convolve", "correlate", "gradient", "interp", "trapezoid", "unwrap"]


def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> Array:
    """The convolution of two vectors: all of it, the `"same"` length, or the `"valid"` part."""
    a, v = operands(a, v)
    return _native.convolve(with_rank(a, 1), with_rank(v, 1), mode, False)


def correlate(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> Array:
    """The sums of `a[n + k] * conj(v[n])`, for the shifts `k` that `mode` names."""
    a, v = operands(a, v)
    return _native.convolve(a, v, mode, True)


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike = None,
    right: ArrayLike = None,
    period: float | None = None,
) -> Array:
    """The values at `x` of the straight lines through the samples `fp` at the rising places `xp`.

    Beyond them it is `left` or `right`, by default the nearest sample, or it repeats with `period`.
    """
    x, xp, fp = operands(x, xp, fp)
    left, right = (None if end is None else mixed(x, end)[1] for end in (left, right))
    return _native.interpolate(x, xp, fp, left, right, plain_number(period))


def gradient(f: ArrayLike, *varargs: ArrayLike, axis: Axes = None, edge_order: int = 1) -> Any:
    """The derivative along each of `axis`, by central differences: one array, or a tuple.

    The spacing follows `f`: one step for all axes, or for each a step or a vector of coordinates.
    """
    f, *spacings = mixed(asarray(f), *varargs)
    axes = axes_of(f, axis)
    if len(spacings) <= 1 and not any(getattr(each, "ndim", 0) for each in spacings):
        spacings = (spacings or [1]) * len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"{len(axes)} axes cannot have {len(spacings)} spacings")
    if operator.index(edge_order) not in (1, 2):
        raise ValueError(f"edge_order must be 1 or 2, not {edge_order}")
    slopes = [_native.gradient(f, *each, edge_order) for each in zip(spacings, axes, strict=True)]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def trapezoid(y: ArrayLike, x: ArrayLike = None, dx: ArrayLike = 1.0, axis: int = -1) -> Array:
    """The integral along `axis` of samples that lie at `x`, or else `dx` apart."""
    y, spacing = mixed(y, dx) if x is None else operands(y, x)
    return _native.trapezoid(asarray(y), spacing, x is not None, axis)


def unwrap(
    p: ArrayLike, discont: float | None = None, axis: int = -1, *, period: float = 2 * math.pi
) -> Array:
    """`p` with whole periods added, so that no step above `discont` is more than half of one."""
    return _native.unwrap(asarray(p), axis, plain_number(period), plain_number(discont))
