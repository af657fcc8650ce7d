"""The generator that new code uses."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clkeep import _native
from clkeep.array_api._array import Array
from clkeep.numpy._convert import ArrayLike, asarray, deliver, writable
from clkeep.numpy.random._common import Common
from clkeep.numpy.random._laws import Size, shape_for
from clkeep.numpy.random._streams import Philox


class Generator(Common):
    """Draws arrays on the device of their parameters, or else on the default one.

    It belongs to no device, threads may share it, and a copy or a pickle goes on with the same
    numbers. With no `size` and no array among the parameters, a result has no axes.
    """

    __module__ = "clkeep.numpy.random"

    def __init__(self, bit_generator: Philox) -> None:
        if not isinstance(bit_generator, Philox):
            raise TypeError(
                f"a Generator takes clkeep's Philox, not {type(bit_generator).__name__}: make one "
                "with default_rng(seed)"
            )
        self._bits = bit_generator

    def __repr__(self) -> str:
        return "Generator(Philox)"

    @property
    def bit_generator(self) -> Philox:
        """What has the state."""
        return self._bits

    def spawn(self, n_children: int) -> list[Generator]:
        """New generators that are independent of this one and of each other."""
        return [Generator(bits) for bits in self._bits.spawn(n_children)]

    def _fill(
        self, law: str, size: Size, dtype: DTypeLike | None, out: Array | None, *parameters: Any
    ) -> Array:
        if out is None:
            return self._draw(law, size, *parameters, dtype=dtype)
        size = writable(out, "out").shape if size is None else size
        if out.dtype != out.device._dtype(dtype):
            raise TypeError(f"out holds {out.dtype}: pass that as dtype")
        with out.device:
            return deliver(self._draw(law, size, *parameters, dtype=dtype), out)

    def random(
        self, size: Size = None, dtype: DTypeLike | None = None, out: Array | None = None
    ) -> Array:
        """Numbers from 0 up to but not including 1, by default in the device's widest float."""
        return self._fill("uniform", size, dtype, out, 0, 1)

    def standard_normal(
        self, size: Size = None, dtype: DTypeLike | None = None, out: Array | None = None
    ) -> Array:
        """`normal` numbers with the mean 0 and the standard deviation 1."""
        return self._fill("normal", size, dtype, out, 0, 1)

    def standard_exponential(
        self,
        size: Size = None,
        dtype: DTypeLike | None = None,
        method: str = "inv",
        out: Array | None = None,
    ) -> Array:
        """`exponential` numbers with the mean 1. Both methods give the same ones, by inversion."""
        if method not in ("inv", "zig"):
            raise ValueError(f"method must be 'inv' or 'zig', not {method!r}")
        return self._fill("exponential", size, dtype, out, 1)

    def standard_gamma(
        self,
        shape: ArrayLike,
        size: Size = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
    ) -> Array:
        """`gamma` numbers with the scale 1."""
        return self._fill("gamma", size, dtype, out, shape, 1)

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike = None,
        size: Size = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> Array:
        """Integers from `low` up to `high`, or from 0 up to `low`, all equally likely."""
        return self._integers(low, high, size, dtype, bool(endpoint))

    def choice(
        self,
        a: ArrayLike,
        size: Size = None,
        replace: bool = True,
        p: ArrayLike = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Array:
        """Entries of `a` along `axis`, or integers below it, with the chances `p` or equal ones.

        Their order is random even where `shuffle` does not ask for that.
        """
        return self._choice(a, size, replace, p, axis)

    def permutation(self, x: ArrayLike, axis: int = 0) -> Array:
        """The entries of `x` along `axis`, or the integers below it, in a random order."""
        return self._permutation(x, axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Put the entries of an array or a list in a random order, in place."""
        self._shuffle(x, axis)

    def permuted(self, x: ArrayLike, *, axis: int | None = None, out: Array | None = None) -> Array:
        """`x` with each line along `axis`, or else all its elements, in an order of their own."""
        x = asarray(x)
        lines = x.ravel() if axis is None else x
        shuffled = _native.shuffled(lines, self._bits._take(), axis or 0, True)
        return deliver(shuffled.reshape(x.shape), out, "safe")

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
    ) -> Array:
        """Gaussian vectors along a last axis. The host factorises their covariance `cov`."""
        return self._multivariate_normal(mean, cov, size, check_valid, tol, method)

    def multivariate_hypergeometric(
        self, colors: ArrayLike, nsample: int, size: Size = None, method: str = "marginals"
    ) -> Array:
        """How many of each colour are among `nsample` items that are drawn and not put back."""
        colors = asarray(colors)
        if method not in ("marginals", "count"):
            raise ValueError(f"method must be 'marginals' or 'count', not {method!r}")
        if colors.ndim != 1 or operator.index(nsample) < 0:
            raise ValueError("colors must be a vector, and nsample not negative")
        return _native.sample_urn(colors, self._bits._take(), shape_for(size), nsample)


def default_rng(seed: Any = None) -> Generator:
    """A `Generator` from a seed, or with none from the operating system. One is given back."""
    if isinstance(seed, Generator):
        return seed
    if isinstance(seed, Common):
        return Generator(seed._bits)
    return Generator(seed if isinstance(seed, Philox) else Philox(seed))
