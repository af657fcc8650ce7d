"""NumPy's `linalg`, on the device.

NumPy computes single precision in double. Here only `pinv` and `lstsq` do, to find the same rank.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clkeep import _native
from clkeep.array_api import linalg as standard
from clkeep.array_api._array import Array
from clkeep.array_api._creation import tril
from clkeep.array_api.linalg import EigResult, LinAlgError, QRResult, SlogdetResult, SVDResult
from clkeep.numpy._convert import (
    ArrayLike,
    asarray,
    axes_of,
    beside,
    cast,
    deliver,
    inexact,
    operands,
)
from clkeep.numpy._einsum import einsum

__all__ = [
    "LinAlgError", "cholesky", "cond", "cross", "det", "diagonal", "eig", "eigh", "eigvals",
    "eigvalsh", "inv", "lstsq", "matmul", "matrix_norm", "matrix_power", "matrix_rank",
    "matrix_transpose", "multi_dot", "norm", "outer", "pinv", "qr", "slogdet", "solve", "svd",
    "svdvals", "tensordot", "tensorinv", "tensorsolve", "trace", "vecdot", "vector_norm",
]  # fmt: skip

Order = float | str | None


def solve(a: ArrayLike, b: ArrayLike) -> Array:
    """The `x` for which `a @ x == b`. `b` is one vector, or matrices."""
    return standard.solve(*operands(a, b))


def inv(a: ArrayLike) -> Array:
    """The inverse of each matrix."""
    return standard.inv(asarray(a))


def det(a: ArrayLike) -> Array:
    """The determinant of each matrix."""
    return standard.det(asarray(a))


def slogdet(a: ArrayLike) -> SlogdetResult:
    """The sign of each determinant, and the natural logarithm of its size."""
    return standard.slogdet(asarray(a))


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Array:
    """The triangular factor of each positive definite matrix, from the same triangle of `a`."""
    return standard.cholesky(asarray(a), upper=upper)


def qr(a: ArrayLike, mode: Any = "reduced") -> QRResult | Array:
    """The QR factors, 'reduced' or 'complete', or for 'r' the triangle alone."""
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"mode must be 'reduced', 'complete' or 'r', not {mode!r}")
    return _native.qr_triangle(asarray(a)) if mode == "r" else standard.qr(asarray(a), mode=mode)


def _is_upper(triangle: str) -> bool:
    if triangle.upper() not in ("L", "U"):
        raise ValueError(f"UPLO must be 'L' or 'U', not {triangle!r}")
    return triangle.upper() == "U"


def eigh(a: ArrayLike, UPLO: str = "L") -> EigResult:
    """The ascending eigenvalues and the eigenvectors of Hermitian matrices, from one triangle."""
    return EigResult(*_native.eigh(asarray(a), _is_upper(UPLO)))


def eigvalsh(a: ArrayLike, UPLO: str = "L") -> Array:
    """The eigenvalues of `eigh` alone."""
    return _native.eigvalsh(asarray(a), _is_upper(UPLO))


def _are_real(a: Array, values: Array) -> bool:
    return a.dtype.kind != "c" and not values.imag.any()


def eig(a: ArrayLike) -> EigResult:
    """The eigenvalues and eigenvectors of any square matrices, from the host: real if all are."""
    values, vectors = found = standard.eig(a := asarray(a))
    return EigResult(values.real.copy(), vectors.real.copy()) if _are_real(a, values) else found


def eigvals(a: ArrayLike) -> Array:
    """The eigenvalues of `eig` alone."""
    values = standard.eigvals(a := asarray(a))
    return values.real.copy() if _are_real(a, values) else values


def _matrices(a: ArrayLike, hermitian: bool) -> Array:
    """`a`, or the Hermitian matrices that have its lower triangles."""
    a = inexact(asarray(a))
    return tril(a) + tril(a, k=-1).mT.conj() if hermitian else a


def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult | Array:
    """The singular values, descending, and with `compute_uv` their vectors."""
    a = _matrices(a, hermitian)
    return standard.svd(a, full_matrices=full_matrices) if compute_uv else standard.svdvals(a)


def svdvals(x: ArrayLike, /) -> Array:
    """The singular values alone."""
    return standard.svdvals(asarray(x))


def matrix_rank(
    A: ArrayLike, tol: ArrayLike = None, hermitian: bool = False, *, rtol: ArrayLike = None
) -> Array | int:
    """How many singular values are more than `tol`, or than `rtol` times the largest."""
    if tol is not None and rtol is not None:
        raise ValueError("give tol or rtol, not both")
    if (a := asarray(A)).ndim < 2:
        return int(a.any())
    a = _matrices(a, hermitian)
    if tol is None:
        return standard.matrix_rank(a, rtol=_tolerance(a, rtol))
    return (standard.svdvals(a) > _tolerance(a, tol)[..., None]).sum(axis=-1)


def _tolerance(a: Array, value: ArrayLike) -> Any:
    return None if value is None else beside(a, value, np.finfo(a.dtype).dtype)


def _in_double(a: Array, tolerance: float) -> tuple[Array, float]:
    """`a` in double precision, for which NumPy's default `tolerance` is meant. A device that has
    none needs one that is above the rounding of single precision.
    """
    a = cast(a, np.promote_types(a.dtype, np.float64))
    if np.finfo(a.dtype).bits == 64:
        return a, tolerance
    shorter, longer = sorted((0, 0, *a.shape)[-2:])
    return a, 2.0**-23 * max(8, min(longer, max(shorter, 4096)) / 4)


def pinv(
    a: ArrayLike, rcond: ArrayLike = None, hermitian: bool = False, *, rtol: ArrayLike = ...
) -> Array:
    """The pseudo-inverse, from the singular values above `rcond` or `rtol` times the largest."""
    if rcond is not None and rtol is not ...:
        raise ValueError("give rcond or rtol, not both")
    wide, default = _in_double(a := _matrices(a, hermitian), 1e-15)
    if rtol is ...:
        rtol = default if rcond is None else rcond
    elif rtol is None:
        rtol = float(np.finfo(a.dtype).eps) * max(a.shape[-2:], default=0)
    return cast(standard.pinv(wide, rtol=_tolerance(wide, rtol)), a.dtype)


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[Array, Array, Array, Array]:
    """The shortest `x` that brings `a @ x` nearest to `b`; its squared errors, if `a` is tall and
    has full rank; that rank; and the singular values.
    """
    a, b = map(inexact, operands(a, b))
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise LinAlgError(
            f"shapes {a.shape} and {b.shape} are not a matrix and its right-hand sides"
        )
    dtype = np.result_type(a.dtype, b.dtype)
    a, default = _in_double(a, 2.0**-52 * max(a.shape) if rcond is None else 2.0**-53)
    rtol = rcond if rcond is not None and 0 < rcond < 1 else default
    x, residuals, rank, values = standard.lstsq(a, b, rtol=rtol)
    real = np.finfo(dtype).dtype
    residuals = residuals if int(rank) == a.shape[1] < len(a) else residuals[:0]
    return cast(x, dtype), cast(residuals, real), cast(rank, np.int32), cast(values, real)


def norm(x: ArrayLike, ord: Order = None, axis: Any = None, keepdims: bool = False) -> Array:
    """The norm of vectors along one axis, or of matrices along two. With neither `ord` nor `axis`,
    it is the length of all elements.
    """
    axes = axes_of(x := asarray(x), axis)
    if (ord is None and axis is None) or (len(axes) == 1 and not isinstance(ord, str)):
        return vector_norm(x, axis=axis, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2:
        raise ValueError(f"there is no norm of order {ord!r} along {len(axes)} axes")
    norms = matrix_norm(_native.moveaxis(x, axes, (-2, -1)), ord="fro" if ord == "f" else ord)
    return (
        norms.reshape([1 if k in axes else n for k, n in enumerate(x.shape)]) if keepdims else norms
    )


def vector_norm(
    x: ArrayLike, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2
) -> Array:
    """`sum(abs(x) ** ord) ** (1 / ord)`, or its limit. Order zero counts what is not zero."""
    return standard.vector_norm(asarray(x), axis=axis, keepdims=keepdims, ord=ord)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: Any = "fro") -> Array:
    """A norm of each matrix: 'fro', 'nuc', or 1, 2, infinity or their negative."""
    return standard.matrix_norm(asarray(x), keepdims=keepdims, ord=ord)


def cond(x: ArrayLike, p: Order = None) -> Array:
    """The norm of each matrix times that of its inverse."""
    return _native.cond(asarray(x), 2 if p is None else p)


def matrix_power(a: ArrayLike, n: int) -> Array:
    """Each matrix to an integer power. A negative one is that of the inverse."""
    return standard.matrix_power(asarray(a), n)


def multi_dot(arrays: Sequence[ArrayLike], *, out: Array | None = None) -> Array:
    """The product of matrices, in a cheap order. The first and the last may be vectors."""
    factors = operands(*arrays)
    if len(factors) < 2:
        raise ValueError("multi_dot needs at least two arrays")
    if len(factors) == 2:
        return deliver(_native.dot(*factors), out)
    labels = [[k, k + 1] for k in range(len(factors))]
    ends = [0] * (factors[0].ndim > 1) + [len(factors)] * (factors[-1].ndim > 1)
    labels[0], labels[-1] = labels[0][-factors[0].ndim :], labels[-1][: factors[-1].ndim]
    sizes: dict[int, int] = {}
    for factor, own in zip(factors, labels, strict=True):
        if factor.ndim != len(own) or factor.shape != tuple(
            map(sizes.setdefault, own, factor.shape)
        ):
            raise LinAlgError(f"shapes {[it.shape for it in factors]} cannot be multiplied in turn")
    pairs = [part for pair in zip(factors, labels, strict=True) for part in pair]
    return einsum(*pairs, ends, out=out, optimize=True)


def tensorinv(a: ArrayLike, ind: int = 2) -> Array:
    """The inverse of `a` as a matrix whose rows are its first `ind` axes."""
    if ind <= 0:
        raise ValueError(f"ind must be positive, not {ind}")
    rows, columns = (a := asarray(a)).shape[:ind], a.shape[ind:]
    return inv(a.reshape(math.prod(rows), math.prod(columns))).reshape(columns + rows)


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Sequence[int] | None = None) -> Array:
    """The `x` for which `tensordot(a, x, x.ndim) == b`, once `axes` of `a` have been put last."""
    a, b = operands(a, b)
    if axes is not None:
        a = _native.moveaxis(a, axes, range(-len(axes), 0))
    shape = a.shape[b.ndim :]
    matrix = a.reshape(math.prod(a.shape[: b.ndim]), math.prod(shape))
    return solve(matrix, b.ravel()).reshape(shape)


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The cross products of the vectors of three elements along `axis` of each."""
    return standard.cross(*operands(x1, x2), axis=axis)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """A view of the diagonal of the last two axes that is `offset` above the main one."""
    return standard.diagonal(asarray(x), offset=offset)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Array:
    """The sum of `diagonal`."""
    return _native.trace(asarray(x), offset, dtype)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The matrix of the products of each element of one vector with each of another."""
    return standard.outer(*operands(x1, x2))


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The product of matrices or vectors. Stacks of them broadcast."""
    return standard.matmul(*operands(x1, x2))


def matrix_transpose(x: ArrayLike, /) -> Array:
    """A view with the last two axes swapped."""
    return asarray(x).mT


def tensordot(x1: ArrayLike, x2: ArrayLike, /, *, axes: Any = 2) -> Array:
    """The sum of products over pairs of axes."""
    return standard.tensordot(*operands(x1, x2), axes=axes)


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The sum of `conj(x1) * x2` along `axis` of each."""
    return standard.vecdot(*operands(x1, x2), axis=axis)
