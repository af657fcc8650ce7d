"""Polynomials as vectors of coefficients, with the highest power first."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from clkeep.array_api import linalg
from clkeep.array_api._array import Array
from clkeep.numpy import _ufuncs as uf
from clkeep.numpy._convert import (
    ArrayLike,
    asarray,
    beside,
    common_dtype,
    home,
    inexact,
    operands,
    with_rank,
)
from clkeep.numpy._creation import arange, eye, vander, zeros, zeros_like
from clkeep.numpy._inspection import isscalar
from clkeep.numpy._joining import append
from clkeep.numpy._math import array_equal
from clkeep.numpy._shapes import trim_zeros
from clkeep.numpy._signal import convolve
from clkeep.numpy._sorting import sort

__all__ = [
    "poly", "poly1d", "polyadd", "polyder", "polydiv", "polyfit", "polyint", "polymul", "polysub",
    "polyval", "roots",
]  # fmt: skip


def _coefficients(*polynomials: ArrayLike) -> list[Array]:
    plain = (p.coeffs if isinstance(p, poly1d) else p for p in polynomials)
    return [with_rank(each, 1) for each in operands(*plain)]


def _like(given: Sequence[ArrayLike], result: Array) -> Any:
    """`result`, as a `poly1d` if one was given."""
    return poly1d(result) if any(isinstance(p, poly1d) for p in given) else result


def _aligned(a1: ArrayLike, a2: ArrayLike) -> list[Array]:
    pair = _coefficients(a1, a2)
    length = max(map(len, pair))
    return [append(zeros_like(p, shape=length - len(p)), p) for p in pair]


def _trimmed(p: Array) -> Array:
    """`p` without leading zeros. This waits for the device."""
    if p.ndim != 1:
        raise ValueError(f"coefficients are a vector, not shape {p.shape}")
    rest = trim_zeros(p, "f")
    return rest if rest.size else zeros_like(p, shape=1)


def polyval(p: ArrayLike, x: ArrayLike) -> Any:
    """The polynomial's value at each of `x`, or its composition with a `poly1d`."""
    with home(p.coeffs if isinstance(p, poly1d) else p, x):
        (factors,) = _coefficients(p)
        at = x if isinstance(x, poly1d) else asarray(x)
    value: Any = 0 if isinstance(at, poly1d) else zeros_like(at)
    for number in range(len(factors)):
        value = at * value + factors[number, ...]
    return value


def polyadd(a1: ArrayLike, a2: ArrayLike) -> Any:
    """The sum of two polynomials."""
    return _like((a1, a2), uf.add(*_aligned(a1, a2)))


def polysub(a1: ArrayLike, a2: ArrayLike) -> Any:
    """The difference of two polynomials."""
    return _like((a1, a2), uf.subtract(*_aligned(a1, a2)))


def polymul(a1: ArrayLike, a2: ArrayLike) -> Any:
    """The product of two polynomials."""
    first, second = map(_trimmed, _coefficients(a1, a2))
    return _like((a1, a2), convolve(first, second))


def polydiv(u: ArrayLike, v: ArrayLike) -> tuple[Any, Any]:
    """The quotient and the remainder of two polynomials."""
    dividend, divisor = map(inexact, _coefficients(u, v))
    rest = dividend.astype(common_dtype(dividend, divisor))
    steps = len(rest) - len(divisor) + 1
    quotient = zeros_like(rest, shape=max(steps, 1))
    for step in range(steps):
        quotient[step] = rest[step] / divisor[0]
        rest[step : step + len(divisor)] -= quotient[step] * divisor
    # What the division has cancelled is only nearly zero.
    cancelled = max(steps, 0)
    rest[:cancelled] = 0
    length = len(_trimmed(abs(rest) > 1e-8))
    return _like((u, v), quotient), _like((u, v), rest[-length:])


def _times(m: int) -> range:
    if m < 0:
        raise ValueError(f"m cannot be negative, and is {m}")
    return range(m)


def polyder(p: ArrayLike, m: int = 1) -> Any:
    """The `m`th derivative."""
    (factors,) = _coefficients(p)
    for _ in _times(m):
        factors = factors[:-1] * arange(len(factors) - 1, 0, -1, like=factors)
    return _like([p], factors)


def polyint(p: ArrayLike, m: int = 1, k: ArrayLike = None) -> Any:
    """The `m`th antiderivative, with the constants `k`: one for all, or one for each."""
    factors, constants = _coefficients(p, 0.0 if k is None else k)
    if 1 != len(constants) < m:
        raise ValueError(f"{m} integrations need one constant or {m}, not {len(constants)}")
    for time in _times(m):
        powers = arange(len(factors), 0, -1, like=factors)
        factors = append(factors / powers, constants[time % len(constants)])
    return _like([p], factors)


def _eigenvalues(matrix: Array) -> Array:
    """They are real if they can be, and the matrix is."""
    values = linalg.eigvals(matrix)
    return values if matrix.dtype.kind == "c" or values.imag.any() else values.real.copy()


def roots(p: ArrayLike) -> Array:
    """The values at which the polynomial is zero."""
    factors = inexact(_trimmed(*_coefficients(p)))
    core = trim_zeros(factors, "b")
    found = zeros(0, like=core)
    if len(core) > 1:
        companion = eye(len(core) - 1, k=-1, dtype=core.dtype, like=core)
        companion[0] = -core[1:] / core[0]
        found = _eigenvalues(companion)
    return append(found, zeros_like(found, shape=len(factors) - max(len(core), 1)))


def poly(seq_of_zeros: ArrayLike) -> Any:
    """The polynomial with these roots, or the characteristic polynomial of a square matrix."""
    given = with_rank(asarray(seq_of_zeros), 1)
    if given.ndim > 1 and not (given.size and given.shape == given.shape[:1] * 2):
        raise ValueError(f"poly takes a vector or a square matrix, not shape {given.shape}")
    found = inexact(given) if given.ndim == 1 else _eigenvalues(given)
    if not found.size:
        return 1.0
    factors = zeros_like(found, shape=len(found) + 1)
    factors[0] = 1
    for root in found:
        factors[1:] -= root * factors[:-1]
    is_real = found.dtype.kind == "c" and array_equal(sort(found), sort(found.conj()))
    return factors.real.copy() if is_real else factors


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike = None,
    cov: bool | str = False,
) -> Any:
    """The polynomial of degree `deg` that is nearest to the points, by least squares."""
    x, y = map(inexact, operands(x, y))
    if deg < 0:
        raise ValueError(f"deg cannot be negative, and is {deg}")
    if x.ndim != 1 or not x.size or y.ndim not in (1, 2) or len(x) != len(y):
        raise TypeError(f"x of shape {x.shape} and y of shape {y.shape} are not a list of points")
    count, as_rows = int(deg) + 1, (slice(None), *(None,) * (y.ndim - 1))
    rcond = len(x) * np.finfo(x.dtype).eps if rcond is None else rcond
    powers = vander(x, count)
    if w is not None:
        if (weights := beside(x, w)).shape != x.shape:
            raise TypeError(f"weights of shape {weights.shape} do not fit x of shape {x.shape}")
        powers, y = powers * weights[:, None], y * weights[as_rows]
    # Columns of equal length make the problem better conditioned.
    lengths = linalg.vector_norm(powers, axis=0)
    powers /= lengths
    solution, residuals, rank, singular = linalg.lstsq(powers, y, rtol=float(rcond))
    residuals = residuals.ravel()[: None if rank == count < len(x) else 0]
    factors = solution / lengths[as_rows]
    if full:
        return factors, residuals, rank.astype(np.int32), singular, rcond
    if rank != count:
        message = "the points do not determine a polynomial of this degree"
        warnings.warn(message, np.exceptions.RankWarning, stacklevel=2)
    if not cov:
        return factors
    spread = linalg.inv(powers.T @ powers) / (lengths[:, None] * lengths)
    spread = spread if y.ndim == 1 else spread[..., None]
    if cov == "unscaled":
        return factors, spread
    if len(x) <= count:
        raise ValueError("the covariance needs more points than coefficients")
    return factors, spread * (residuals / (len(x) - count))


class poly1d:
    """A polynomial with operators, from its coefficients or with `r` from its roots."""

    __array_ufunc__ = None

    def __init__(self, c_or_r: ArrayLike, r: bool = False, variable: str | None = None) -> None:
        self.variable: str = variable or getattr(c_or_r, "variable", "x")
        self.coeffs = self.c = self.coef = self.coefficients = _trimmed(
            *_coefficients(poly(c_or_r) if r else c_or_r)
        )
        self.order = self.o = len(self.coeffs) - 1

    @property
    def roots(self) -> Array:
        return roots(self.coeffs)

    r = roots

    def deriv(self, m: int = 1) -> poly1d:
        return polyder(self, m)

    def integ(self, m: int = 1, k: ArrayLike = 0) -> poly1d:
        return polyint(self, m, k)

    def __call__(self, val: ArrayLike) -> Any:
        return polyval(self, val)

    def __len__(self) -> int:
        return self.order

    def __iter__(self) -> Iterator[Array]:
        return iter(self.coeffs)

    def __getitem__(self, power: int) -> Any:
        return self.coeffs[self.order - power] if 0 <= power <= self.order else 0

    def _as_device_array(self) -> Array:
        return self.coeffs

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return self.coeffs.__array__(dtype, copy)

    def __repr__(self) -> str:
        return repr(np.poly1d(self.coeffs.get()))

    def __str__(self) -> str:
        return str(np.poly1d(self.coeffs.get(), variable=self.variable))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, poly1d) and array_equal(self.coeffs, other.coeffs)

    def __neg__(self) -> poly1d:
        return poly1d(-self.coeffs)

    def __add__(self, other: ArrayLike) -> poly1d:
        return polyadd(self, other)

    def __sub__(self, other: ArrayLike) -> poly1d:
        return polysub(self, other)

    def __rsub__(self, other: ArrayLike) -> poly1d:
        return polysub(other, self)

    def __mul__(self, other: ArrayLike) -> poly1d:
        return polymul(self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: ArrayLike) -> Any:
        return poly1d(self.coeffs / other) if isscalar(other) else polydiv(self, other)

    def __pow__(self, exponent: int) -> poly1d:
        with self.coeffs.device:
            return math.prod((self for _ in _times(exponent)), start=poly1d(1))
