"""Sorting and searching."""

from __future__ import annotations

from typing import Any

import numpy as np

from clkeep import _native
from clkeep.array_api._array import Array
from clkeep.numpy._convert import ArrayLike, as_indices, asarray, cast, operands, with_rank

__all__ = ["argsort", "searchsorted", "sort", "sort_complex"]


def _check_sort(kind: str | None, order: Any, stable: bool | None) -> None:
    """Every sort is stable, and so gives a result that each `kind` allows."""
    if order is not None:
        raise ValueError("order names the fields of structs, which a device array does not hold")
    if kind is not None and stable is not None:
        raise ValueError("kind and stable cannot both be given")
    if kind is not None and kind[:1].lower() not in ("q", "m", "h", "s"):
        raise ValueError(f"there is no kind of sort {kind!r}")


def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """A copy that is sorted along `axis`, or flattened and sorted. NaN is the greatest value."""
    _check_sort(kind, order, stable)
    return _native.sort(asarray(a), axis, descending)


def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """The indices that `sort` would pick."""
    _check_sort(kind, order, stable)
    return _native.argsort(with_rank(asarray(a), 1), axis, descending)


def sort_complex(a: ArrayLike) -> Array:
    """A sorted copy in a complex type."""
    a = sort(a)
    is_narrow = a.dtype.kind in "iu" and a.itemsize <= 2
    return a if a.dtype.kind == "c" else cast(a, np.complex64 if is_narrow else np.complex128)


def searchsorted(a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike = None) -> Array:
    """Where `v` belongs in the vector `a`, which is ascending, or is so in the order `sorter`."""
    a, values = operands(a, v)
    order = None if sorter is None else as_indices(sorter, a.device)
    return _native.searchsorted(a, values, side, order)
