"""The standard's `linalg` extension, and `lstsq`, `lu_factor`, `lu_solve` and `solve_triangular`.

A matrix is the last two axes of an array, and any others make a stack. A matrix for which there is
no answer raises `LinAlgError`, which is NumPy's.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from numpy.linalg import LinAlgError

from clkeep import _native
from clkeep.array_api._array import Array, checked
from clkeep.array_api._creation import asarray
from clkeep.array_api._dtypes import DType
from clkeep.array_api._products import matmul, matrix_transpose, tensordot, vecdot

__all__ = [
    "LinAlgError", "cholesky", "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh",
    "inv", "lstsq", "lu_factor", "lu_solve", "matmul", "matrix_norm", "matrix_power", "matrix_rank",
    "matrix_transpose", "outer", "pinv", "qr", "slogdet", "solve", "solve_triangular", "svd",
    "svdvals", "tensordot", "trace", "vecdot", "vector_norm",
]  # fmt: skip


class EigResult(NamedTuple):
    """Eigenvalues, and an eigenvector for each in the columns of a matrix."""

    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    """Orthonormal columns and an upper triangle, whose product is the matrix."""

    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    """A determinant is `sign * exp(logabsdet)`."""

    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    """The matrix is `U @ diag(S) @ Vh`."""

    U: Array
    S: Array
    Vh: Array


class LUResult(NamedTuple):
    """The two triangles in one matrix, and the row that each row was swapped with, as in SciPy."""

    lu: Array
    pivots: Array


class LstsqResult(NamedTuple):
    """The solution, each column's sum of squared errors, and the matrix's rank and values."""

    x: Array
    residuals: Array
    rank: Array
    s: Array


def _tolerance(rtol: float | Array | None, x: Array) -> Array | None:
    if rtol is None or isinstance(rtol, Array):
        return rtol
    return asarray(float(rtol), device=checked(x).device)


def solve(x1: Array, x2: Array, /) -> Array:
    """The `x` for which `x1 @ x == x2`. `x2` is one vector, or matrices."""
    return _native.solve(checked(x1), checked(x2))


def solve_triangular(
    a: Array, b: Array, /, *, lower: bool = False, unit_diagonal: bool = False
) -> Array:
    """`solve` for the upper triangle of `a`, or the lower. With `unit_diagonal` that has ones."""
    return _native.solve_triangular(checked(a), checked(b), not lower, bool(unit_diagonal))


def inv(x: Array, /) -> Array:
    """The inverse of each matrix."""
    return _native.inv(checked(x))


def lu_factor(x: Array, /) -> LUResult:
    """The factors with which `lu_solve` solves for any number of right-hand sides."""
    return LUResult(*_native.lu_factor(checked(x)))


def lu_solve(factors: tuple[Array, Array], b: Array, /) -> Array:
    """`solve` for a result of `lu_factor`."""
    lu, pivots = factors
    return _native.lu_solve(checked(lu), checked(pivots), checked(b))


def det(x: Array, /) -> Array:
    """The determinant of each matrix."""
    return _native.det(checked(x))


def slogdet(x: Array, /) -> SlogdetResult:
    """The sign of each determinant, and the natural logarithm of its size."""
    return SlogdetResult(*_native.slogdet(checked(x)))


def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    """The triangular factor of each positive definite matrix, from the same triangle of `x`."""
    return _native.cholesky(checked(x), bool(upper))


def qr(x: Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """The QR factors. `Q` is square if they are complete."""
    if mode not in ("reduced", "complete"):
        raise ValueError(f"mode must be 'reduced' or 'complete', not {mode!r}")
    return QRResult(*_native.qr(checked(x), mode == "complete"))


def eigh(x: Array, /) -> EigResult:
    """The ascending eigenvalues and the eigenvectors of Hermitian matrices, from the lower half."""
    return EigResult(*_native.eigh(checked(x), False))


def eigvalsh(x: Array, /) -> Array:
    """The eigenvalues of `eigh` alone."""
    return _native.eigvalsh(checked(x), False)


def eig(x: Array, /) -> EigResult:
    """The complex eigenvalues and eigenvectors of any square matrices. This runs on the host."""
    return EigResult(*_native.eig(checked(x)))


def eigvals(x: Array, /) -> Array:
    """The eigenvalues of `eig` alone. This runs on the host."""
    return _native.eigvals(checked(x))


def svd(x: Array, /, *, full_matrices: bool = True) -> SVDResult:
    """The singular values, descending, and their vectors. Full matrices of those are square."""
    return SVDResult(*_native.svd(checked(x), bool(full_matrices)))


def svdvals(x: Array, /) -> Array:
    """The singular values alone."""
    return _native.svdvals(checked(x))


def matrix_rank(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """How many singular values are more than `rtol` times the largest.

    By default that is the dtype's epsilon times the longer side.
    """
    return _native.matrix_rank(checked(x), _tolerance(rtol, x))


def pinv(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """The pseudo-inverse, from the singular values that `matrix_rank` counts."""
    return _native.pinv(checked(x), _tolerance(rtol, x))


def lstsq(a: Array, b: Array, /, *, rtol: float | Array | None = None) -> LstsqResult:
    """The shortest `x` that brings `a @ x` nearest to `b`. `rtol` is as for `matrix_rank`."""
    return LstsqResult(*_native.lstsq(checked(a), checked(b), _tolerance(rtol, a)))


def vector_norm(
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
    ord: float = 2,
) -> Array:
    """`sum(abs(x) ** ord) ** (1 / ord)`, or its limit. Order zero counts what is not zero."""
    return _native.vector_norm(checked(x), ord, axis, bool(keepdims))


def matrix_norm(
    x: Array, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro"
) -> Array:
    """A norm of each matrix: 'fro', 'nuc', or 1, 2, infinity or their negative."""
    norms = _native.matrix_norm(checked(x), "fro" if ord is None else ord)
    return norms[..., None, None] if keepdims else norms


def matrix_power(x: Array, n: int, /) -> Array:
    """Each matrix to an integer power. A negative one is that of the inverse."""
    return _native.matrix_power(checked(x), n)


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """A view of the diagonal that is `offset` above the main one."""
    return _native.diagonal(checked(x), offset, -2, -1)


def trace(x: Array, /, *, offset: int = 0, dtype: DType | None = None) -> Array:
    """The sum of `diagonal`."""
    return _native.trace(checked(x), offset, dtype)


def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The cross products of the vectors of three elements along `axis` of each."""
    return _native.cross(checked(x1), checked(x2), axis)


def outer(x1: Array, x2: Array, /) -> Array:
    """The matrix of the products of each element of one vector with each of another."""
    if checked(x1).ndim != 1 or checked(x2).ndim != 1:
        raise ValueError(f"outer needs two vectors, not shapes {x1.shape} and {x2.shape}")
    return _native.outer(x1, x2)
