"""Elementwise functions that are not ufuncs, and comparisons of whole arrays."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from clkeep import _native
from clkeep._native import elementwise
from clkeep.array_api._array import Array
from clkeep.numpy import _ufuncs as uf
from clkeep.numpy._convert import (
    ArrayLike,
    asarray,
    beside,
    cast,
    common_dtype,
    deliver,
    home,
    inexact,
    mixed,
    operands,
)
from clkeep.numpy._creation import zeros_like

__all__ = [
    "allclose", "angle", "around", "array_equal", "array_equiv", "clip", "fix", "i0", "imag",
    "isclose", "iscomplex", "isneginf", "isposinf", "isreal", "piecewise", "real", "real_if_close",
    "round", "select", "sinc", "where",
]  # fmt: skip

_NOT_GIVEN: Any = object()


def where(condition: ArrayLike, x: ArrayLike = None, y: ArrayLike = None, /) -> Any:
    """`x` where `condition` is true and `y` elsewhere, or without them `nonzero(condition)`."""
    if x is None and y is None:
        return asarray(condition).nonzero()
    if x is None or y is None:
        raise ValueError("where takes both x and y, or neither")
    condition, x, y = mixed(condition, x, y)
    if type(condition) is not Array:
        condition = asarray(condition, device=home(x, y))
    return elementwise("where", condition, x, y)


def select(
    condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0
) -> Array:
    """For each element, the choice whose condition is the first to hold, or else `default`."""
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError("select needs at least one condition, and a choice for each")
    with home(condlist, choicelist, default):
        conditions, choices = operands(*condlist), mixed(*choicelist, default)
        result = asarray(choices[-1], common_dtype(*choices))
    for condition, choice in zip(conditions[::-1], choices[-2::-1], strict=True):
        if condition.dtype != bool:
            raise TypeError(f"a condition must hold bools, not {condition.dtype}")
        result = elementwise("where", condition, choice, result)
    return result


def piecewise(x: ArrayLike, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> Array:
    """Each function, or constant, where its condition holds. One more takes what is left."""
    x = asarray(x)
    conditions = beside(x, condlist, bool)
    if not conditions.ndim or (conditions.ndim == 1 and x.ndim):
        conditions = conditions[None]
    masks = list(conditions)
    if len(funclist) == len(masks) + 1:
        masks.append(~conditions.any(axis=0))
    if len(funclist) != len(masks):
        raise ValueError(f"{len(masks)} conditions need as many functions, or one more")
    result = zeros_like(x)
    for mask, piece in zip(masks, funclist, strict=True):
        if not callable(piece):
            result[mask] = piece
        elif (values := x[mask]).size:
            result[mask] = piece(values, *args, **kw)
    return result


def clip(
    a: ArrayLike,
    a_min: ArrayLike = _NOT_GIVEN,
    a_max: ArrayLike = _NOT_GIVEN,
    out: Array | None = None,
    *,
    min: ArrayLike = None,
    max: ArrayLike = None,
    **options: Any,
) -> Array:
    """`a` held between the bounds that are not `None`. It takes the keywords of a ufunc."""
    if (a_min is not _NOT_GIVEN and min is not None) or (
        a_max is not _NOT_GIVEN and max is not None
    ):
        raise ValueError("a bound is given under both of its names")
    bounds = min if a_min is _NOT_GIVEN else a_min, max if a_max is _NOT_GIVEN else a_max
    if type(a) is not Array:
        a = asarray(a, device=home(a, bounds, out))
    low, high = (None if bound is None else mixed(a, bound)[1] for bound in bounds)
    clipped = _native.clip(a, low, high)
    return clipped if out is None and not options else uf.positive(clipped, out=out, **options)


def round(a: ArrayLike, decimals: int = 0, out: Array | None = None) -> Array:
    """`a` rounded to `decimals` places. Halves go to the even neighbour."""
    a, decimals = asarray(a), operator.index(decimals)
    if a.dtype.kind in "iu":
        rounded = a.copy("K") if decimals >= 0 else _to_multiple(a, 10**-decimals)
    elif decimals == 0:
        rounded = uf.rint(a)
    elif a.dtype.kind == "c":
        rounded = a.copy("K")
        rounded.real, rounded.imag = round(a.real, decimals), round(a.imag, decimals)
    else:
        scale = 10.0 ** abs(decimals) if abs(decimals) < 309 else math.inf
        rounded = uf.rint(a * scale) / scale if decimals > 0 else uf.rint(a / scale) * scale
    return deliver(rounded, out)


around = round


def _to_multiple(a: Array, unit: int) -> Array:
    wide = a if a.dtype == np.uint64 else cast(a, np.int64)
    if unit > np.iinfo(wide.dtype).max:
        return zeros_like(a)
    count, rest = wide // unit, wide % unit
    goes_up = (rest > unit // 2) | ((rest == unit // 2) & (count % 2 == 1))
    return cast((count + goes_up) * unit, a.dtype)


def fix(x: ArrayLike, out: Array | None = None) -> Array:
    """`x` rounded towards zero."""
    return uf.trunc(x, out=out)


def real(val: ArrayLike) -> Array:
    """A view of the real parts."""
    return asarray(val).real


def imag(val: ArrayLike) -> Array:
    """A view of the imaginary parts, or new zeros if `val` is not complex."""
    return asarray(val).imag


def angle(z: ArrayLike, deg: bool = False) -> Array:
    """The argument of complex numbers, in radians or with `deg` in degrees."""
    z = asarray(z)
    radians = uf.arctan2(z.imag if z.dtype.kind == "c" else 0, z.real)
    return radians * (180 / math.pi) if deg else radians


def real_if_close(a: ArrayLike, tol: float = 100) -> Array:
    """The real parts if no imaginary part reaches `tol`, which above one counts epsilons."""
    a = asarray(a)
    if a.dtype.kind != "c":
        return a
    limit = tol * float(np.finfo(a.dtype).eps) if tol > 1 else tol
    return a.real if (abs(a.imag) < limit).all() else a


def isreal(x: ArrayLike) -> Array:
    """Whether each element's imaginary part is zero."""
    return imag(x) == 0


def iscomplex(x: ArrayLike) -> Array:
    """Whether each element's imaginary part is not zero."""
    return imag(x) != 0


def _real_only(x: ArrayLike, name: str) -> Array:
    a = asarray(x)
    if a.dtype.kind == "c":
        raise TypeError(f"{name} is not defined for {a.dtype}")
    return a


def isposinf(x: ArrayLike, out: Array | None = None) -> Array:
    """Whether each element is positive infinity."""
    return uf.equal(_real_only(x, "isposinf"), math.inf, out=out)


def isneginf(x: ArrayLike, out: Array | None = None) -> Array:
    """Whether each element is negative infinity."""
    return uf.equal(_real_only(x, "isneginf"), -math.inf, out=out)


def sinc(x: ArrayLike) -> Array:
    """`sin(pi * x) / (pi * x)`, which is one at zero."""
    turned = inexact(asarray(x)) * math.pi
    return elementwise("where", turned == 0, 1, uf.sin(turned) / turned)


def i0(x: ArrayLike) -> Array:
    """The modified Bessel function of the first kind and order zero."""
    return elementwise("i0", inexact(_real_only(x, "i0")))


def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> Array:
    """Whether each `abs(a - b)` is at most `atol + rtol * abs(b)`."""
    a, b, rtol, atol = mixed(a, b, rtol, atol)
    if type(a) is not Array and type(b) is not Array:
        a = asarray(a, common_dtype(a, b), device=home(rtol, atol))
    b = inexact(b) if type(b) is Array else b * 1.0
    close = ((abs(a - b) <= atol + rtol * abs(b)) & uf.isfinite(b)) | (a == b)
    return close | (uf.isnan(a) & uf.isnan(b)) if equal_nan else close


def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether the two have the same shape and the same elements."""
    if a1 is None or a2 is None:  # As a loop's previous result is at first.
        return a1 is a2
    a, b = operands(a1, a2)
    if a.shape != b.shape:
        return False
    return bool(((a == b) | ((a != a) & (b != b)) if equal_nan else a == b).all())


def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    """Whether the two can be broadcast together, and then have the same elements."""
    a, b = operands(a1, a2)
    pairs = zip(a.shape[::-1], b.shape[::-1], strict=False)
    return all(m == n or 1 in (m, n) for m, n in pairs) and bool((a == b).all())
