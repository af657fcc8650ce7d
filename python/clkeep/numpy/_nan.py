"""Reductions that leave out NaNs."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clkeep import _native
from clkeep._arrays import Axes, plain_number
from clkeep._native import elementwise
from clkeep.array_api._array import Array
from clkeep.numpy._convert import (
    ArrayLike,
    array,
    as_mask,
    asarray,
    beside,
    cast,
    common_dtype,
    deliver,
    mixed,
    one_axis,
    with_rank,
)
from clkeep.numpy._reductions import reduced, widened_for

__all__ = [
    "nan_to_num", "nanargmax", "nanargmin", "nancumprod", "nancumsum", "nanmax", "nanmean",
    "nanmin", "nanprod", "nanstd", "nansum", "nanvar",
]  # fmt: skip


def _mask(where: ArrayLike, a: Array) -> Array | None:
    return None if where is True else as_mask(where, a)


def _reduced(
    name: str,
    a: ArrayLike,
    axis: Axes,
    dtype: DTypeLike | None,
    out: Array | None,
    keepdims: bool,
    initial: Any,
    where: ArrayLike,
) -> Array:
    a = asarray(a)
    if a.dtype.kind == "c" and name in ("min", "max"):
        return reduced(f"f{name}", a, axis, None, out, keepdims, initial, where)
    if dtype is not None:
        dtype = a.device._dtype(dtype)
    elif name in ("sum", "prod"):
        dtype = widened_for(a, out)
    mask, initial = _mask(where, a), plain_number(initial)
    result = _native.nan_reduce(name, a, axis, bool(keepdims), dtype, mask, initial)
    return deliver(result, out, "unsafe")


def nansum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """The sum over `axis` of the elements that are not NaN."""
    return _reduced("sum", a, axis, dtype, out, keepdims, initial, where)


def nanprod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """The product over `axis` of the elements that are not NaN."""
    return _reduced("prod", a, axis, dtype, out, keepdims, initial, where)


def nanmin(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """The least element over `axis`, which is NaN only if all are."""
    return _reduced("min", a, axis, None, out, keepdims, initial, where)


def nanmax(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """The greatest element over `axis`, which is NaN only if all are."""
    return _reduced("max", a, axis, None, out, keepdims, initial, where)


def _position(name: str, a: Array, axis: int | None, out: Array | None, keepdims: bool) -> Array:
    axis = None if axis is None else one_axis(a, axis)
    return deliver(_native.nan_reduce(name, a, axis, bool(keepdims)), out)


def nanargmin(
    a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The position of `nanmin`. It waits, and raises `ValueError` for a slice of only NaNs."""
    return _position("argmin", asarray(a), axis, out, keepdims)


def nanargmax(
    a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The position of `nanmax`. It waits, and raises `ValueError` for a slice of only NaNs."""
    return _position("argmax", asarray(a), axis, out, keepdims)


def _check_holds_nan(a: Array, dtype: DTypeLike | None, out: Array | None) -> None:
    for target in (dtype, getattr(out, "dtype", None)):
        if target is not None and a.dtype.kind in "fc" and np.dtype(target).kind not in "fc":
            raise TypeError(f"a result that may be NaN cannot be of type {np.dtype(target)}")


def nanmean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """The mean over `axis` of the elements that are not NaN."""
    a = asarray(a)
    _check_holds_nan(a, dtype, out)
    return _reduced("mean", a, axis, dtype, out, keepdims, None, where)


def _spread(
    a: Array,
    axis: Axes,
    dtype: DTypeLike | None,
    out: Array | None,
    keepdims: bool,
    where: ArrayLike,
    mean: ArrayLike,
    *,
    corrections: tuple[float, float | None],
    is_root: bool,
) -> Array:
    ddof, correction = corrections
    if correction is not None and ddof != 0:
        raise ValueError("ddof and correction mean the same: give only one")
    _check_holds_nan(a, dtype, out)
    wanted = a.device._dtype(dtype, a.real.dtype if a.dtype.kind in "fc" else np.float64)
    # A variance can be too large for a float16 that holds its root.
    a = a if a.dtype.kind not in "fc" and dtype is None else cast(a, common_dtype(a, wanted, "f4"))
    mean = None if mean is None else beside(a, mean)
    lost = plain_number(ddof if correction is None else correction)
    result = _native.nan_variance(a, axis, bool(keepdims), lost, _mask(where, a), mean)
    return deliver(cast(elementwise("sqrt", result) if is_root else result, wanted), out, "unsafe")


def nanvar(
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
    """The variance over `axis` of the elements that are not NaN."""
    a, both = asarray(a), (ddof, correction)
    return _spread(a, axis, dtype, out, keepdims, where, mean, corrections=both, is_root=False)


def nanstd(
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
    """The square root of `nanvar`."""
    a, both = asarray(a), (ddof, correction)
    return _spread(a, axis, dtype, out, keepdims, where, mean, corrections=both, is_root=True)


def _running(
    name: str, a: Array, axis: int | None, dtype: DTypeLike | None, out: Array | None
) -> Array:
    dtype = widened_for(a, out) if dtype is None else a.device._dtype(dtype)
    return deliver(_native.nan_cumulative(name, with_rank(a, 1), axis, dtype), out, "unsafe")


def nancumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Array:
    """The running sum, in which a NaN counts as zero."""
    return _running("sum", asarray(a), axis, dtype, out)


def nancumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Array:
    """The running product, in which a NaN counts as one."""
    return _running("prod", asarray(a), axis, dtype, out)


def nan_to_num(
    x: ArrayLike,
    copy: bool | None = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike = None,
    neginf: ArrayLike = None,
) -> Array:
    """`x` with numbers in place of NaNs and infinities, by default zero and the type's limits."""
    result = array(x, copy=True if copy else None)
    if result.dtype.kind not in "fc":
        return result if result.ndim else result[()]
    greatest = float(np.finfo(result.dtype).max)
    posinf, neginf = greatest if posinf is None else posinf, -greatest if neginf is None else neginf
    _, nan, posinf, neginf = mixed(result, nan, posinf, neginf)
    for part in (result.real, result.imag) if result.dtype.kind == "c" else (result,):
        finite = elementwise("where", part == -np.inf, neginf, part)
        finite = elementwise("where", part == np.inf, posinf, finite)
        part[...] = elementwise("where", elementwise("isnan", part), nan, finite)
    return result if result.ndim else result[()]
