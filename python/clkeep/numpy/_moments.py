"""Means, variances and standard deviations."""

from __future__ import annotations

import builtins
import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clkeep import _native
from clkeep._arrays import Axes, plain_number
from clkeep._native import elementwise
from clkeep.array_api._array import Array
from clkeep.numpy._convert import (
    ArrayLike,
    as_mask,
    asarray,
    axes_of,
    cast,
    deliver,
    inexact,
    mixed,
)
from clkeep.numpy._reductions import count_nonzero, sum, widened_for

__all__ = ["mean", "std", "var"]


def _count(a: Array, axis: Axes, keepdims: bool, where: ArrayLike) -> Any:
    """How many elements go into each total."""
    if where is True:
        return math.prod(a.shape[each] for each in axes_of(a, axis))
    return count_nonzero(
        _native.array_broadcast(as_mask(where, a), a.shape), axis, keepdims=keepdims
    )


def _has_more_than(least: float, a: Array, axis: Axes) -> bool:
    """Whether more elements than that go into each total."""
    return (least == 0 and a.size > 0) or _count(a, axis, False, True) > least


def _working_type(a: Array, dtype: DTypeLike | None) -> np.dtype[Any]:
    """`dtype`, or else the floating-point type that sums of `a` are accurate in."""
    return a.device._dtype(dtype, np.promote_types(_result_type(a, None), np.float32))


def _result_type(a: Array, dtype: DTypeLike | None) -> np.dtype[Any]:
    return a.device._dtype(dtype, a.dtype if a.dtype.kind in "fc" else np.float64)


def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """The arithmetic mean over `axis`."""
    a = asarray(a)
    if dtype is None and out is not None:
        dtype = widened_for(inexact(a), out)
    if where is True and dtype is None:
        return deliver(_native.mean(a, axis, bool(keepdims)), out, "unsafe")
    totals = sum(a, axis, _working_type(a, dtype), None, keepdims, where=where)
    means = totals / _count(a, axis, keepdims, where)
    return deliver(cast(means, _result_type(a, dtype)), out, "unsafe")


_mean = mean


def var(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike = None,
    correction: float | None = None,
) -> Array:
    """The squared distances of `N` elements from their mean, summed and divided by `N - ddof`."""
    if correction is not None and ddof != 0:
        raise ValueError("ddof and correction mean the same: give only one")
    a, ddof = asarray(a), plain_number(ddof if correction is None else correction)
    if where is True and dtype is mean is None and _has_more_than(ddof, a, axis):
        return deliver(_native.variance(a, axis, bool(keepdims), ddof), out, "unsafe")
    count = _count(a, axis, keepdims, where)
    working = _working_type(a, dtype)
    centre = _mean(a, axis, working, keepdims=True, where=where) if mean is None else mean
    distances = a - mixed(a, centre)[1]
    squares = (distances * elementwise("conj", distances)).real
    totals = sum(squares, axis, working if dtype else None, None, keepdims, where=where)
    free = builtins.max(count - ddof, 0) if where is True else (count - ddof).clip(0)
    result = cast(totals / free, _result_type(a if dtype else a.real, dtype))
    return deliver(result, out, "unsafe")


def std(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike = None,
    correction: float | None = None,
) -> Array:
    """The square root of `var`."""
    a = asarray(a)
    is_plain = where is True and dtype is mean is correction is None and type(ddof) is int
    if is_plain and _has_more_than(ddof, a, axis):
        return deliver(_native.variance(a, axis, bool(keepdims), ddof, root=True), out, "unsafe")
    # The variance can be too large for a float16 that holds its root.
    wide = cast(a, np.float32) if a.dtype == np.float16 else a
    spread = var(
        wide, axis, dtype, None, ddof, keepdims, where=where, mean=mean, correction=correction
    )
    root = elementwise("sqrt", inexact(spread))
    return deliver(cast(root, _result_type(a if dtype else a.real, dtype)), out, "unsafe")
