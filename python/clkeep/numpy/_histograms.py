"""Counting values by the bin that they fall in."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from clkeep import _native
from clkeep._arrays import plain_number
from clkeep.array_api._array import Array
from clkeep.numpy._convert import ArrayLike, beside, cast, common_dtype, mixed, operands, with_rank

__all__ = ["bincount", "digitize", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]


def _is_sequence(value: Any) -> bool:
    return (
        not isinstance(value, str) and hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    )


def _equal_bins(a: Array, bins: Any, range: Any, is_range_weak: bool) -> tuple[Any, Any, Any]:
    """Their rule, range and type. A range of Python's numbers may take the type of `a`."""
    bins = bins if isinstance(bins, str) else operator.index(bins)
    if range is None:
        return bins, None, None
    low, high = range
    if is_range_weak and a.dtype.kind == "f" and {type(low), type(high)} <= {int, float}:
        return bins, (low, high), None
    dtype = common_dtype(*mixed(a, low, high), *([] if is_range_weak else [np.float64]))
    return bins, (plain_number(low), plain_number(high)), dtype


def _edges(a: Array, bins: Any, range: Any, is_range_weak: bool = True) -> Array:
    """The edges that `bins` gives."""
    if not _is_sequence(bins):
        return _native.bin_edges(a, *_equal_bins(a, bins, range, is_range_weak))
    edges = beside(a, bins)
    _native.check_bin_edges(edges)
    return edges


def histogram_bin_edges(
    a: ArrayLike, bins: Any = 10, range: Any = None, weights: ArrayLike = None
) -> Array:
    """The edges of the bins that `histogram` would use."""
    if weights is not None:
        a, weights = operands(a, weights)
        if weights.shape != a.shape:
            raise ValueError(f"weights have shape {weights.shape}, and the values {a.shape}")
        if isinstance(bins, str):
            raise TypeError(f"the rule {bins!r} cannot choose bins for weighted values")
    return _edges(operands(a)[0], bins, range)


def histogram(
    a: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[Array, Array]:
    """How many of `a`, or how much of their `weights`, each bin holds, and the bins' edges.

    `bins` is their number, the name of a rule for it, or their edges.
    """
    a, weights = (operands(a)[0], None) if weights is None else operands(a, weights)
    if weights is None and not _is_sequence(bins):
        equal = _equal_bins(a, bins, range, True)
        totals, edges = _native.histogram_in_equal_bins(a, *equal, bool(density))
        return totals, edges
    edges = histogram_bin_edges(a, bins, range, weights)
    return _native.histogram([a], [edges], weights, bool(density)), edges


def _grid(
    columns: Sequence[Array], bins: Any, range: Any, density: Any, weights: ArrayLike
) -> tuple[Array, list[Array]]:
    count = len(columns)
    bins = bins if _is_sequence(bins) else [bins] * count
    ranges = [None] * count if range is None else range
    if len(bins) != count or len(ranges) != count:
        raise ValueError(f"bins and range need an entry for each of the {count} coordinates")
    if any(isinstance(each, str) for each in bins):
        raise TypeError("a rule chooses bins only for one coordinate: give their number or edges")
    edges = [_edges(*axis, False) for axis in zip(columns, bins, ranges, strict=True)]
    if weights is not None:
        weights = beside(columns[0], weights)
        if weights.dtype.kind == "c":
            raise TypeError("the weights of points in a grid must be real")
        weights = cast(weights, np.float64)
    return cast(_native.histogram(columns, edges, weights, bool(density)), np.float64), edges


def histogramdd(
    sample: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[Array, list[Array]]:
    """The `histogram` of points: the rows of a matrix, or a list of their coordinates."""
    points = operands(sample)[0]
    if points.ndim > 2:
        raise ValueError(f"points are a matrix, not shape {points.shape}")
    columns = points.T if getattr(sample, "ndim", 0) == 2 else with_rank(points, 2)
    return _grid(list(columns), bins, range, density, weights)


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[Array, Array, Array]:
    """The `histogram` of points in a plane, and the edges along `x` and along `y`."""
    x, y = operands(x, y)
    if x.ndim != 1:
        raise ValueError(f"coordinates are vectors, not shape {x.shape}")
    if _is_sequence(bins) and len(bins) > 2:
        bins = [bins, bins]
    columns = [cast(column, common_dtype(x, y)) for column in (x, y)]
    counts, (x_edges, y_edges) = _grid(columns, bins, range, density, weights)
    return counts, x_edges, y_edges


def bincount(x: ArrayLike, /, weights: ArrayLike = None, minlength: int = 0) -> Array:
    """How often each integer from zero up is in `x`, or the sum of its `weights`."""
    if operator.index(minlength) < 0:
        raise ValueError(f"minlength cannot be negative, as {minlength} is")
    if weights is None:
        return _native.bincount(operands(x)[0], None, minlength)
    x, weights = operands(x, weights)
    if weights.dtype.kind == "c":
        raise TypeError("bincount takes real weights")
    return _native.bincount(x, cast(weights, np.float64), minlength)


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    """The number of the bin that each of `x` is in. With `right`, a bin holds its greater edge."""
    x, bins = operands(x, bins)
    return _native.digitize(x, bins, bool(right))
