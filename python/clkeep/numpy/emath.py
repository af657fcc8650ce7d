"""Functions whose result is complex if some element has no real one. They wait to find out."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from clkeep.array_api._array import Array
from clkeep.numpy import _ufuncs as uf
from clkeep.numpy._convert import ArrayLike, asarray, cast, inexact, operands

__all__ = ["arccos", "arcsin", "arctanh", "log", "log2", "log10", "logn", "power", "sqrt"]


def _widened(x: ArrayLike, is_outside: Callable[[Array], Array] = lambda a: a < 0) -> Array:
    a = asarray(x)
    if a.dtype.kind == "c" or not is_outside(a).any():
        return a
    return cast(a, np.promote_types(a.dtype, np.complex64))


def sqrt(x: ArrayLike) -> Array:
    """The square root."""
    return uf.sqrt(_widened(x))


def log(x: ArrayLike) -> Array:
    """The natural logarithm."""
    return uf.log(_widened(x))


def log2(x: ArrayLike) -> Array:
    """The logarithm to base 2."""
    return uf.log2(_widened(x))


def log10(x: ArrayLike) -> Array:
    """The logarithm to base 10."""
    return uf.log10(_widened(x))


def arccos(x: ArrayLike) -> Array:
    """The inverse cosine."""
    return uf.arccos(_widened(x, lambda a: abs(a) > 1))


def arcsin(x: ArrayLike) -> Array:
    """The inverse sine."""
    return uf.arcsin(_widened(x, lambda a: abs(a) > 1))


def arctanh(x: ArrayLike) -> Array:
    """The inverse hyperbolic tangent."""
    return uf.arctanh(_widened(x, lambda a: abs(a) > 1))


def logn(n: ArrayLike, x: ArrayLike) -> Array:
    """The logarithm of `x` to base `n`."""
    base, a = operands(n, x)
    return log(a) / log(base)


def power(x: ArrayLike, p: ArrayLike) -> Array:
    """`x` to the power `p`."""
    base, exponent = operands(x, p)
    return _widened(base) ** (inexact(exponent) if (exponent < 0).any() else exponent)
