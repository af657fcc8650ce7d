"""Medians, quantiles, weighted means and covariances."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clkeep import _native
from clkeep._arrays import Axes
from clkeep.array_api._array import Array
from clkeep.numpy._convert import (
    ArrayLike,
    asarray,
    axes_of,
    beside,
    cast,
    common_dtype,
    deliver,
    operands,
    with_rank,
)
from clkeep.numpy._creation import full_like

__all__ = [
    "average", "corrcoef", "cov", "median", "nanmedian", "nanpercentile", "nanquantile",
    "percentile", "quantile",
]  # fmt: skip


def median(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """The middle element over `axis`, or the mean of the middle two. `a` is never changed."""
    return deliver(_native.median(asarray(a), axis, bool(keepdims), False), out, "unsafe")


def nanmedian(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """The `median` of the elements that are not NaN."""
    return deliver(_native.median(asarray(a), axis, bool(keepdims), True), out, "unsafe")


def _quantiles(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes,
    out: Array | None,
    method: str,
    keepdims: bool,
    weights: ArrayLike,
    *,
    whole: int,
    skips_nan: bool,
) -> Array:
    """The quantiles at `q` parts of `whole`. The host needs `q`, to check it and find positions."""
    a, parts = asarray(a), q._to_host() if isinstance(q, Array) else np.asarray(q)
    if parts.dtype.kind not in "biuf":
        raise TypeError(f"q must be real numbers, not {parts.dtype}")
    if not ((parts >= 0) & (parts <= whole)).all():
        raise ValueError(f"q must be from 0 to {whole}")
    if weights is not None and method != "inverted_cdf":
        raise ValueError(f"weights need method='inverted_cdf', not {method!r}")
    if whole == 1 and parts.dtype.kind != "f" and method == "linear":
        method = "lower"  # The least and the greatest element keep their type.
    fractions = parts / whole
    dtype = None if type(q) in (int, float) else common_dtype(a, fractions.dtype)
    weights = None if weights is None else beside(a, weights)
    listed = fractions.ravel().tolist()
    found = _native.quantiles(a, listed, method, weights, axis, bool(keepdims), skips_nan, dtype)
    return deliver(found.reshape(parts.shape + found.shape[1:])[()], out)


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike = None,
) -> Array:
    """The values below which the fractions `q` of the elements over `axis` lie.

    The axes of `q` come first in the result. `a` is never changed.
    """
    return _quantiles(a, q, axis, out, method, keepdims, weights, whole=1, skips_nan=False)


def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike = None,
) -> Array:
    """`quantile`, with `q` from 0 to 100."""
    return _quantiles(a, q, axis, out, method, keepdims, weights, whole=100, skips_nan=False)


def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike = None,
) -> Array:
    """The `quantile` of the elements that are not NaN."""
    return _quantiles(a, q, axis, out, method, keepdims, weights, whole=1, skips_nan=True)


def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike = None,
) -> Array:
    """The `percentile` of the elements that are not NaN."""
    return _quantiles(a, q, axis, out, method, keepdims, weights, whole=100, skips_nan=True)


def average(
    a: ArrayLike,
    axis: Axes = None,
    weights: ArrayLike = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The mean over `axis`, perhaps weighted. If `returned`, the sum of the weights comes too."""
    if weights is None:
        a = asarray(a)
        mean = _native.mean(a, axis, bool(keepdims))
        count = math.prod(a.shape[each] for each in axes_of(a, axis))
        return (mean, full_like(mean, count)) if returned else mean
    a, weights = operands(a, weights)
    mean, total = _native.average(a, weights, axis, bool(keepdims))
    if not total.all():
        raise ZeroDivisionError("the weights add up to zero")
    return (mean, total) if returned else mean


def _variables(m: ArrayLike, y: ArrayLike, rowvar: bool, dtype: DTypeLike | None) -> Array:
    """A matrix with a row for each variable of `m` and of `y`."""
    given = operands(m) if y is None else operands(m, y)
    if any(each.ndim > 2 for each in given):
        raise ValueError("variables are vectors or matrices, with no more axes")
    dtype = common_dtype(*given, np.float64) if dtype is None else given[0].device._dtype(dtype)
    if dtype.kind not in "fc":
        raise TypeError(f"covariances cannot be of type {dtype}")
    rows = [cast(with_rank(each if rowvar else each.T, 2), dtype) for each in given]
    return rows[0] if y is None else _native.array_concat(rows, 0)


def cov(
    m: ArrayLike,
    y: ArrayLike = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike = None,
    aweights: ArrayLike = None,
    *,
    dtype: DTypeLike | None = None,
) -> Array:
    """The covariance of each variable with each other. They are the rows of `m` and of `y`, or
    without `rowvar` their columns."""
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"ddof must be a whole number, not {ddof}")
    variables = _variables(m, y, rowvar, dtype)
    counts, weights = (None if it is None else beside(variables, it) for it in (fweights, aweights))
    correction = int(not bias) if ddof is None else int(ddof)
    return _native.covariance(variables, correction, counts, weights).squeeze()


def corrcoef(
    x: ArrayLike, y: ArrayLike = None, rowvar: bool = True, *, dtype: DTypeLike | None = None
) -> Array:
    """Pearson's correlation of each variable with each other, which are given as to `cov`."""
    return _native.correlation(_variables(x, y, rowvar, dtype)).squeeze()[()]
