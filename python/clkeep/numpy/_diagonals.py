"""Reading, summing and writing diagonals."""

from __future__ import annotations

from numpy.typing import DTypeLike

from clkeep import _native
from clkeep.array_api._array import Array
from clkeep.numpy._convert import ArrayLike, asarray, beside, writable
from clkeep.numpy._creation import zeros
from clkeep.numpy._joining import resize

__all__ = ["diag", "diagflat", "diagonal", "fill_diagonal", "trace"]


def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A read-only view of the diagonal that is `offset` above the main one, as the last axis."""
    view = _native.diagonal(asarray(a), offset, axis1, axis2)
    view._is_read_only = True
    return view


def trace(
    a: ArrayLike,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Array:
    """The sum of `diagonal`."""
    return diagonal(a, offset, axis1, axis2).sum(-1, dtype, out)


def diag(v: ArrayLike, k: int = 0) -> Array:
    """The diagonal `k` of a matrix, or the matrix that has a vector there."""
    a = asarray(v)
    if a.ndim not in (1, 2):
        raise ValueError(f"diag takes a vector or a matrix, not shape {a.shape}")
    return diagflat(a, k) if a.ndim == 1 else diagonal(a, k)


def diagflat(v: ArrayLike, k: int = 0) -> Array:
    """The matrix with the elements of `v` on its diagonal `k`, and zeros elsewhere."""
    a = asarray(v)
    matrix = zeros((a.size + abs(k),) * 2, a.dtype, like=a)
    _native.diagonal(matrix, k, 0, 1)[...] = a.reshape(a.size)
    return matrix


def fill_diagonal(a: Array, val: ArrayLike, wrap: bool = False) -> None:
    """Assign `val`, repeated as needed, to the main diagonal. `wrap` goes on down a tall matrix."""
    if writable(a, "a").ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError(f"shape {a.shape} is neither a matrix nor a cube")
    values = beside(a, val, a.dtype)
    if wrap and a.ndim == 2:
        a.flat[:: a.shape[1] + 1] = values
    elif values.size:
        for _ in range(a.ndim - 1):
            a = _native.diagonal(a, 0, 0, 1)
        a[...] = resize(values, a.shape) if values.ndim else values
