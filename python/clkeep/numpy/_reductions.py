"""Totals, extremes, means and differences along axes."""

from __future__ import annotations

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
    one_axis,
)

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "count_nonzero", "max", "min", "prod", "ptp",
    "sum",
]  # fmt: skip

# The operations that the engine has a reduction of its own for.
BY_OPERATION = {
    "add": "sum",
    "multiply": "prod",
    "maximum": "max",
    "minimum": "min",
    "logical_and": "all",
    "logical_or": "any",
}
# What a masked element is replaced by. Bools fit every type.
_NEUTRAL = {"add": False, "multiply": True, "logical_and": True, "logical_or": False}
_NEUTRAL |= dict.fromkeys(("logical_xor", "bitwise_or", "bitwise_xor", "gcd", "hypot"), False)
_LOWEST = ("logaddexp", "logaddexp2")
# For these, `initial` can be merged in any number of times.
_IDEMPOTENT = ("maximum", "minimum", "fmax", "fmin", "bitwise_and")


def widened_for(a: Array, out: Any) -> np.dtype[Any] | None:
    """The type to merge `a` in, if `out` asks for one."""
    return a.device._narrowed(np.promote_types(a.dtype, out.dtype)) if type(out) is Array else None


def _axes(a: Array, axis: Axes) -> Axes:
    """NumPy lets an array with no axes be reduced along its first."""
    return None if not a.ndim and axis in (0, -1) else axis


def reduced(
    op: str,
    a: ArrayLike,
    axis: Axes,
    dtype: DTypeLike | None,
    out: Any,
    keepdims: bool,
    initial: Any,
    where: ArrayLike,
) -> Array:
    """The elements of `a` merged by the engine's operation `op`."""
    a, name = asarray(a), BY_OPERATION.get(op)
    is_plain = where is True and dtype is out is initial is None
    if is_plain and name and a.ndim and (op not in _IDEMPOTENT or a.dtype.kind != "c"):
        return _native.reduce(name, a, axis, bool(keepdims))
    out, axis = out[0] if isinstance(out, tuple) else out, _axes(a, axis)
    if dtype is not None:
        dtype = a.device._dtype(dtype)
    elif out is not None and name in ("sum", "prod"):
        dtype = widened_for(a, out)
    if initial is not None:
        if name in ("sum", "prod") and dtype is None:
            dtype = np.add.reduce(np.zeros(1, a.dtype)).dtype
        a = a if dtype is None else cast(a, dtype)
        initial = a.dtype.type(plain_number(initial))
    if where is not True:
        mask = _native.array_broadcast(as_mask(where, a), a.shape)
        a = elementwise("where", mask, a, _neutral(op, initial))
    if name is None or (a.dtype.kind == "c" and op in _IDEMPOTENT):
        result = _folded(op, a if dtype is None else cast(a, dtype), axis, keepdims, initial)
    else:
        result = _native.reduce(name, a, axis, bool(keepdims), dtype, initial=initial)
    return deliver(result, out, "unsafe")


def _neutral(op: str, initial: Any) -> Any:
    if op in _NEUTRAL or op in _LOWEST:
        return _NEUTRAL.get(op, -math.inf)
    if op not in _IDEMPOTENT:
        raise ValueError(f"no element leaves {op} unchanged, so it cannot take where")
    if initial is None:
        raise ValueError(f"{op} has no identity, so where needs initial too")
    return initial


def _folded(op: str, a: Array, axis: Axes, keepdims: bool, initial: Any) -> Array:
    axes = sorted(axes_of(a, axis))
    # The axes become one, in the place of the first.
    at = axes[0] if axes else 0
    later = [each for each in range(at, a.ndim) if each not in axes]
    length = math.prod(a.shape[each] for each in axes)
    shape = (*a.shape[:at], length, *(a.shape[each] for each in later))
    result = _native.fold(op, a.transpose([*range(at), *axes, *later]).reshape(shape), at, initial)
    return _native.expand_dims(result, axes) if keepdims else result


def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """The sum over `axis`. Integers are widened to 64 bits unless `dtype` is given."""
    return reduced("add", a, axis, dtype, out, keepdims, initial, where)


def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """The product over `axis`. Integers are widened to 64 bits unless `dtype` is given."""
    return reduced("multiply", a, axis, dtype, out, keepdims, initial, where)


def max(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """The greatest element over `axis`, or NaN if there is one."""
    return reduced("maximum", a, axis, None, out, keepdims, initial, where)


def min(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """The least element over `axis`, or NaN if there is one."""
    return reduced("minimum", a, axis, None, out, keepdims, initial, where)


amax = max
amin = min


def ptp(a: ArrayLike, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """The greatest element over `axis` less the least."""
    a = asarray(a)
    return deliver(max(a, axis, None, keepdims) - min(a, axis, None, keepdims), out)


def all(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """Whether no element over `axis` is zero."""
    return reduced("logical_and", a, axis, None, out, keepdims, None, where)


def any(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """Whether some element over `axis` is not zero."""
    return reduced("logical_or", a, axis, None, out, keepdims, None, where)


def count_nonzero(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements over `axis` are not zero."""
    a = asarray(a)
    return _native.count_nonzero(a, _axes(a, axis), bool(keepdims))


def _position(name: str, a: Array, axis: int | None, out: Array | None, keepdims: bool) -> Array:
    if _axes(a, axis) is not None:
        axis = one_axis(a, axis or 0)
    if a.dtype.kind == "c":
        extreme = (max if name == "argmax" else min)(a, axis, keepdims=True)
        name, a = "argmax", (a == extreme) | (a != a)
    return deliver(_native.reduce(name, a, _axes(a, axis), bool(keepdims)), out)


def argmax(
    a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The position of the first greatest element along `axis`, or of the flattened array."""
    return _position("argmax", asarray(a), axis, out, keepdims)


def argmin(
    a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The position of the first least element along `axis`, or of the flattened array."""
    return _position("argmin", asarray(a), axis, out, keepdims)
