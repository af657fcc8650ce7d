"""Reductions, running totals and differences."""

from __future__ import annotations

from clkeep import _native
from clkeep._arrays import Axes
from clkeep.array_api._array import Array, checked
from clkeep.array_api._dtypes import DType


def sum(
    x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """The sum over `axis`. Integers are widened to 64 bits unless `dtype` is given."""
    return _native.reduce("sum", x, axis, keepdims, dtype)


def prod(
    x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """The product over `axis`. Integers are widened to 64 bits unless `dtype` is given."""
    return _native.reduce("prod", x, axis, keepdims, dtype)


def max(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The greatest element over `axis`, or NaN if there is one."""
    return _native.reduce("max", x, axis, keepdims)


def min(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The least element over `axis`, or NaN if there is one."""
    return _native.reduce("min", x, axis, keepdims)


def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The position of the first greatest element along `axis`, or of the flattened array."""
    return _native.reduce("argmax", x, axis, keepdims)


def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The position of the first least element along `axis`, or of the flattened array."""
    return _native.reduce("argmin", x, axis, keepdims)


def all(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Whether no element over `axis` is zero."""
    return _native.reduce("all", x, axis, keepdims)


def any(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Whether some element over `axis` is not zero."""
    return _native.reduce("any", x, axis, keepdims)


def count_nonzero(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """How many elements over `axis` are not zero."""
    return _native.count_nonzero(x, axis, keepdims)


def mean(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The arithmetic mean over `axis`."""
    return _native.mean(checked(x), axis, keepdims)


def var(
    x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The variance of the `N` elements over `axis`, divided by `N - correction`.

    It is NaN unless that is positive.
    """
    return _native.variance(checked(x), axis, keepdims, correction)


def std(
    x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The square root of `var`."""
    return _native.variance(checked(x), axis, keepdims, correction, root=True)


def only_axis(x: Array, axis: int | None) -> int:
    """`axis`, which only a vector may leave out."""
    if axis is None and checked(x).ndim != 1:
        raise ValueError(f"an axis is needed for an array of shape {x.shape}")
    return axis or 0


def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    """The running sum along `axis`, starting with zero if `include_initial`."""
    return _native.cumulative("sum", x, only_axis(x, axis), dtype, include_initial)


def cumulative_prod(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    """The running product along `axis`, starting with one if `include_initial`."""
    return _native.cumulative("prod", x, only_axis(x, axis), dtype, include_initial)


def diff(
    x: Array,
    /,
    n: int = 1,  # The standard makes it a keyword, but scikit-learn's `roc_curve` does not.
    *,
    axis: int = -1,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Array:
    """The `n`th differences of neighbours along `axis`, after joining `prepend` and `append`."""
    if n < 0:
        raise ValueError(f"n cannot be negative, and is {n}")
    return _native.diff(checked(x), axis, n, prepend, append)
