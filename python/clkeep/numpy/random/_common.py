"""Integers, choices, orders and vectors, as `Generator` and `RandomState` both draw them."""

from __future__ import annotations

import builtins
import math
import operator
import warnings
from collections.abc import MutableSequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from clkeep import _native
from clkeep.array_api._array import Array, template
from clkeep.numpy._convert import (
    ArrayLike,
    asarray,
    beside,
    extents,
    home,
    mixed,
    one_axis,
)
from clkeep.numpy.random._laws import Laws, Size, shape_for


def _is_count(a: Any) -> bool:
    """Whether `a` stands for the integers below it."""
    return not hasattr(a, "__len__") or getattr(a, "ndim", 1) == 0


def _root_of(cov: NDArray[Any], method: str, check_valid: str, tol: float) -> NDArray[Any]:
    """A matrix whose product with its transpose is `cov`.

    The host finds it, since the signs that a factorisation picks could differ between devices.
    """
    if check_valid not in ("warn", "raise", "ignore"):
        raise ValueError(f"check_valid must be 'warn', 'raise' or 'ignore', not {check_valid!r}")
    if method == "cholesky":
        return np.linalg.cholesky(cov)
    if method not in ("svd", "eigh"):
        raise ValueError(f"method must be 'svd', 'eigh' or 'cholesky', not {method!r}")
    values, vectors = np.linalg.eigh(cov) if method == "eigh" else np.linalg.svd(cov)[1::-1]
    root = vectors * np.sqrt(abs(values))
    if check_valid != "ignore" and not np.allclose(root @ root.T, cov, tol, tol):
        message = "cov is no covariance: it is not symmetric, or has a negative eigenvalue"
        if check_valid == "raise":
            raise ValueError(message)
        warnings.warn(message, RuntimeWarning, stacklevel=4)
    return root


class Common(Laws):
    def _integers(
        self, low: ArrayLike, high: ArrayLike, size: Size, dtype: DTypeLike, endpoint: bool
    ) -> Array:
        given = mixed(0, low) if high is None else mixed(low, high)
        bounds = [bound if isinstance(bound, Array) else int(bound) for bound in given]
        like, shape = template(home(*bounds)), shape_for(size, *bounds)
        return _native.sample_integers(like, self._bits._take(), shape, bounds, endpoint, dtype)

    def _positions(self, like: Array, count: int, among: int, p: ArrayLike, replace: bool) -> Array:
        if among < 0 or count < 0:
            raise ValueError(f"cannot choose {count} of {among} entries")
        chances = None if p is None else beside(like, p)
        return _native.sample_positions(like, self._bits._take(), count, among, chances, replace)

    def _choice(self, a: ArrayLike, size: Size, replace: bool, p: ArrayLike, axis: int) -> Array:
        shape, device = shape_for(size), home(a, p)
        count, replace = math.prod(shape), bool(replace)
        if _is_count(a):
            picks = self._positions(template(device), count, operator.index(a), p, replace)
            return picks[0] if size is None else picks.reshape(shape)
        a = beside(template(device), a)
        picks = self._positions(a, count, a.shape[one_axis(a, axis)], p, replace)
        return _native.take(a, picks.reshape(shape), axis)

    def _permutation(self, x: ArrayLike, axis: int) -> Array:
        if not _is_count(x):
            return _native.shuffled(asarray(x), self._bits._take(), axis, False)
        count = max(operator.index(x), 0)
        return self._positions(template(home(x)), count, count, None, False)

    def _shuffle(self, x: Any, axis: int) -> None:
        if isinstance(x, Array):
            x[...] = _native.shuffled(x, self._bits._take(), axis, False)
        elif isinstance(x, np.ndarray):
            x[...] = x.take(self._permutation(np.size(x, axis), 0)._to_host(), axis)
        elif isinstance(x, MutableSequence) and axis == 0:
            for at, item in enumerate([x[at] for at in self._permutation(len(x), 0).tolist()]):
                x[at] = item
        else:
            raise TypeError(f"cannot shuffle axis {axis} of a {type(x).__name__} in place")

    def _multivariate_normal(
        self, mean: ArrayLike, cov: ArrayLike, size: Size, check_valid: str, tol: float, method: str
    ) -> Array:
        centre = beside(template(home(mean, cov)), mean)
        matrix = cov._to_host() if isinstance(cov, Array) else np.asarray(cov)
        if "c" in (centre.dtype.kind, matrix.dtype.kind):
            raise TypeError("mean and cov must be real")
        if centre.ndim != 1 or matrix.shape != 2 * centre.shape:
            raise ValueError(f"a mean of shape {centre.shape} has no cov of shape {matrix.shape}")
        root = _root_of(matrix.astype(np.float64), method, check_valid, tol)
        with centre.device:
            noise = self.normal(size=shape_for(size) + centre.shape)
        return noise @ beside(noise, root.T.astype(noise.dtype)) + centre

    def bytes(self, length: int) -> builtins.bytes:
        """Random bytes, on the host."""
        return self._integers(0, 256, length, np.uint8, False)._to_host().tobytes()

    def dirichlet(self, alpha: ArrayLike, size: Size = None) -> Array:
        """Shares that add up to one along a last axis, in proportion to `gamma(alpha)`."""
        alpha = asarray(alpha)
        if alpha.ndim != 1:
            raise ValueError(f"alpha is a vector, not shape {alpha.shape}")
        return _native.sample_dirichlet(alpha, self._bits._take(), shape_for(size))

    def multinomial(self, n: ArrayLike, pvals: ArrayLike, size: Size = None) -> Array:
        """How many of `n` trials fall in each category. The last has the chance that is left."""
        n, chances = mixed(n, beside(template(home(n, pvals)), pvals))
        cases = np.broadcast_shapes(shape_for(None, n), chances.shape[:-1])
        shape = cases if size is None else extents(size)
        return _native.sample_multinomial(chances, self._bits._take(), shape, n)
