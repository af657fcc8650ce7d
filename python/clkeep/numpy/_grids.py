"""Arrays of coordinates and indices."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clkeep import _native
from clkeep.array_api._array import Array, Shape
from clkeep.array_api._device import resolve
from clkeep.numpy._convert import (
    ArrayLike,
    as_indices,
    asarray,
    asked_device,
    cast,
    common_dtype,
    extents,
    home,
    mixed,
    operands,
    with_rank,
)
from clkeep.numpy._creation import arange, empty, linspace, ones, tri, zeros
from clkeep.numpy._picking import bounded, check_range

__all__ = [
    "c_", "diag_indices", "diag_indices_from", "fromfunction", "indices", "ix_", "mask_indices",
    "meshgrid", "mgrid", "ogrid", "r_", "ravel_multi_index", "tril_indices", "tril_indices_from",
    "triu_indices", "triu_indices_from", "unravel_index",
]  # fmt: skip


def _spread(vectors: Sequence[Array]) -> tuple[Array, ...]:
    """Each vector along an axis of its own."""
    last = len(vectors) - 1
    return tuple(v.reshape(*(1,) * k, v.size, *(1,) * (last - k)) for k, v in enumerate(vectors))


def _stacked(lines: Sequence[Array]) -> Array:
    return _native.stack(_native.broadcast_together(lines), 0)


def meshgrid(
    *xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    """The coordinates of the grid that the vectors span. `"xy"` swaps the first two axes."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    grids: Sequence[Array] = _spread(operands(*xi))
    if indexing == "xy" and len(grids) > 1:
        grids = [grid.swapaxes(0, 1) for grid in grids]
    grids = grids if sparse else _native.broadcast_together(grids)
    return tuple(grid.copy() if copy else grid for grid in grids)


def indices(dimensions: Sequence[int], dtype: DTypeLike = int, sparse: bool = False) -> Any:
    """The index along each axis of each element of an array of shape `dimensions`."""
    lines = _spread([arange(extent, dtype=dtype) for extent in dimensions])
    return lines if sparse else _stacked(lines) if lines else empty(0, dtype)


def fromfunction(
    function: Callable[..., Any],
    shape: Sequence[int],
    *,
    dtype: DTypeLike = float,
    like: ArrayLike = None,
    **kwargs: Any,
) -> Any:
    """`function`, called once with the arrays of `indices`."""
    with resolve(asked_device(None, like)):
        return function(*indices(shape, dtype), **kwargs)


def ix_(*args: ArrayLike) -> tuple[Array, ...]:
    """The subscript that picks every combination of the vectors' indices."""
    vectors = []
    for given, vector in zip(args, operands(*args), strict=True):
        if vector.ndim != 1:
            raise ValueError(f"ix_ takes vectors, not shape {vector.shape}")
        if not vector.size and not hasattr(given, "dtype"):
            vector = cast(vector, np.int64)
        vectors.append(vector.nonzero()[0] if vector.dtype == bool else vector)
    return _spread(vectors)


def _range_of(key: slice) -> Array:
    """The numbers of a slice. An imaginary step is their count, and includes the end."""
    start = 0 if key.start is None else key.start
    if isinstance(key.step, complex | np.complexfloating):
        return linspace(start, key.stop, int(abs(complex(key.step))))
    return arange(start, key.stop, key.step)


class _Grid:
    def __init__(self, sparse: bool) -> None:
        self.sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            return _range_of(key)
        vectors = [_range_of(each) for each in key]
        lines = _spread([cast(vector, common_dtype(*vectors)) for vector in vectors])
        return lines if self.sparse else _stacked(lines)


mgrid = _Grid(sparse=False)
"""Indexed with slices, it gives the coordinates of their grid, stacked."""
ogrid = _Grid(sparse=True)
"""Indexed with slices, it gives each one's numbers along an axis of its own."""


class _Joiner:
    """The settings are the axis to join along, the least rank, and where a lesser one's axes go."""

    def __init__(self, *settings: int) -> None:
        self._settings = settings

    def __getitem__(self, key: Any) -> Array:
        items, settings = list(key) if isinstance(key, tuple) else [key], list(self._settings)
        if items and isinstance(items[0], str):
            if items[0] in ("r", "c"):
                raise ValueError("there is no matrix class on the device")
            given = [int(number) for number in items.pop(0).split(",")]
            settings[: len(given)] = given
        axis, rank, position = settings
        with home(items):
            values = mixed(*(_range_of(it) if isinstance(it, slice) else it for it in items))
            dtype = common_dtype(*values)
            parts = [asarray(value, dtype) for value in values]
        for number, part in enumerate(parts):
            added = max(rank - part.ndim, 0)
            first = position if position >= 0 else position + added + 1
            moved = range(first, first + part.ndim) if added else range(part.ndim)
            parts[number] = _native.moveaxis(with_rank(part, rank), range(-part.ndim, 0), moved)
        return _native.array_concat(parts, axis)


r_ = _Joiner(0, 1, -1)
"""Indexed with numbers, arrays and slices, it joins them along the first axis."""
c_ = _Joiner(-1, 2, 0)
"""Indexed with numbers, arrays and slices, it joins them as columns."""


def _strides_in(shape: Sequence[int], order: str) -> list[int]:
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    return [math.prod(shape[k + 1 :] if order == "C" else shape[:k]) for k in range(len(shape))]


def unravel_index(indices: ArrayLike, shape: Shape, order: str = "C") -> tuple[Array, ...]:
    """For each axis of `shape`, the index of the elements at the flat positions `indices`."""
    positions, shape = cast(as_indices(indices), np.int64), extents(shape)
    check_range(positions, math.prod(shape))
    steps = _strides_in(shape, order)
    return tuple(positions // step % extent for step, extent in zip(steps, shape, strict=True))


def ravel_multi_index(
    multi_index: Sequence[ArrayLike],
    dims: Shape,
    mode: str | Sequence[str] = "raise",
    order: str = "C",
) -> Array:
    """The flat positions, in an array of shape `dims`, of the elements at `multi_index`."""
    shape, device = extents(dims), home(multi_index)
    modes = [mode] * len(shape) if isinstance(mode, str) else mode
    if not len(multi_index) == len(modes) == len(shape):
        raise ValueError(f"shape {shape} needs an index and a mode for each axis")
    positions = zeros((), np.int64, device=device)
    for given, extent, step, each in zip(
        multi_index, shape, _strides_in(shape, order), modes, strict=True
    ):
        index = bounded(cast(as_indices(given, device), np.int64), extent, each)
        if each == "raise" or not extent:
            check_range(index, extent)
        positions = positions + index * step
    return positions


def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    """The subscript of the main diagonal of an array with `ndim` axes of extent `n`."""
    return (arange(n),) * ndim


def diag_indices_from(arr: ArrayLike) -> tuple[Array, ...]:
    """`diag_indices` for `arr`."""
    if (a := asarray(arr)).ndim < 2 or len(set(a.shape)) > 1:
        raise ValueError(f"shape {a.shape} is not two or more axes of one extent")
    return (arange(len(a), like=a),) * a.ndim


def mask_indices(n: int, mask_func: Callable[..., Array], k: int = 0) -> tuple[Array, ...]:
    """The indices that a function such as `triu` keeps of a square matrix."""
    return asarray(mask_func(ones((n, n), int), k)).nonzero()


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, ...]:
    """The indices that `tril` keeps of a matrix with `n` rows and `m` columns."""
    return tri(n, m, k, bool).nonzero()


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, ...]:
    """The indices that `triu` keeps of a matrix with `n` rows and `m` columns."""
    return (~tri(n, m, k - 1, bool)).nonzero()


def _indices_from(find: Callable[..., Any], arr: ArrayLike, k: int) -> tuple[Array, ...]:
    if (a := asarray(arr)).ndim != 2:
        raise ValueError(f"expected a matrix, not shape {a.shape}")
    with a.device:
        return find(a.shape[0], k, a.shape[1])


def tril_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, ...]:
    """`tril_indices` for the matrix `arr`."""
    return _indices_from(tril_indices, arr, k)


def triu_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, ...]:
    """`triu_indices` for the matrix `arr`."""
    return _indices_from(triu_indices, arr, k)
