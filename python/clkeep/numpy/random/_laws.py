"""The laws of chance that `Generator` and `RandomState` share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from clkeep import _native
from clkeep.array_api._array import Array, template
from clkeep.numpy._convert import ArrayLike, extents, home, mixed
from clkeep.numpy.random._streams import Philox

Size: TypeAlias = int | Sequence[int] | None


def shape_for(size: Size, *parameters: Any) -> tuple[int, ...]:
    """`size`, or else the shape that the parameters broadcast to."""
    if type(size) is int:
        return (size,)
    if size is not None:
        return extents(size)
    return np.broadcast_shapes(*(getattr(parameter, "shape", ()) for parameter in parameters))


class Laws:
    """Each method gives an array of shape `size`, to which its parameters broadcast."""

    _bits: Philox

    def _draw(
        self, law: str, size: Size, *parameters: ArrayLike, dtype: DTypeLike | None = None
    ) -> Array:
        parameters, device = mixed(*parameters), home(*parameters)
        shape, real = shape_for(size, *parameters), device._dtype(dtype)
        return _native.sample(template(device), self._bits._take(), shape, law, parameters, real)

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None) -> Array:
        """Numbers from `low` up to but not including `high`, all equally likely."""
        return self._draw("uniform", size, low, high)

    def normal(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Gaussian numbers with the mean `loc` and the standard deviation `scale`."""
        return self._draw("normal", size, loc, scale)

    def lognormal(self, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: Size = None) -> Array:
        """The exponentials of `normal` numbers."""
        return self._draw("lognormal", size, mean, sigma)

    def exponential(self, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Waiting times with the mean `scale`."""
        return self._draw("exponential", size, scale)

    def laplace(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Numbers that are an `exponential` distance above or below `loc`."""
        return self._draw("laplace", size, loc, scale)

    def logistic(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Numbers whose distribution function is the logistic one."""
        return self._draw("logistic", size, loc, scale)

    def gumbel(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Numbers that are distributed as the greatest of many are."""
        return self._draw("gumbel", size, loc, scale)

    def pareto(self, a: ArrayLike, size: Size = None) -> Array:
        """Lomax's numbers, which exceed `x` with the chance `(1 + x) ** -a`."""
        return self._draw("pareto", size, a)

    def weibull(self, a: ArrayLike, size: Size = None) -> Array:
        """Numbers that exceed `x` with the chance `exp(-x ** a)`."""
        return self._draw("weibull", size, a)

    def power(self, a: ArrayLike, size: Size = None) -> Array:
        """Numbers from 0 to 1, which are below `x` with the chance `x ** a`."""
        return self._draw("power", size, a)

    def rayleigh(self, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """The lengths of vectors of two `normal` numbers."""
        return self._draw("rayleigh", size, scale)

    def triangular(
        self, left: ArrayLike, mode: ArrayLike, right: ArrayLike, size: Size = None
    ) -> Array:
        """Numbers whose density rises from `left` to `mode`, and falls to `right`."""
        return self._draw("triangular", size, left, mode, right)

    def standard_cauchy(self, size: Size = None) -> Array:
        """The ratios of two standard `normal` numbers."""
        return self._draw("standard_cauchy", size)

    def wald(self, mean: ArrayLike, scale: ArrayLike, size: Size = None) -> Array:
        """Inverse Gaussian numbers."""
        return self._draw("wald", size, mean, scale)

    def vonmises(self, mu: ArrayLike, kappa: ArrayLike, size: Size = None) -> Array:
        """Angles from -pi to pi, which gather round `mu` as `kappa` grows."""
        return self._draw("vonmises", size, mu, kappa)

    def gamma(self, shape: ArrayLike, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Sums of `shape` `exponential` numbers, which need not be whole."""
        return self._draw("gamma", size, shape, scale)

    def beta(self, a: ArrayLike, b: ArrayLike, size: Size = None) -> Array:
        """The share of the first of two `gamma` numbers in their sum."""
        return self._draw("beta", size, a, b)

    def chisquare(self, df: ArrayLike, size: Size = None) -> Array:
        """Sums of the squares of `df` standard `normal` numbers."""
        return self._draw("chisquare", size, df)

    def noncentral_chisquare(self, df: ArrayLike, nonc: ArrayLike, size: Size = None) -> Array:
        """`chisquare`, where the squares of the means add up to `nonc`."""
        return self._draw("noncentral_chisquare", size, df, nonc)

    def f(self, dfnum: ArrayLike, dfden: ArrayLike, size: Size = None) -> Array:
        """The ratios of two `chisquare` numbers, each divided by its degrees of freedom."""
        return self._draw("f", size, dfnum, dfden)

    def noncentral_f(
        self, dfnum: ArrayLike, dfden: ArrayLike, nonc: ArrayLike, size: Size = None
    ) -> Array:
        """`f`, with a `noncentral_chisquare` numerator."""
        return self._draw("noncentral_f", size, dfnum, dfden, nonc)

    def standard_t(self, df: ArrayLike, size: Size = None) -> Array:
        """Student's numbers, with `df` degrees of freedom."""
        return self._draw("standard_t", size, df)

    def poisson(self, lam: ArrayLike = 1.0, size: Size = None) -> Array:
        """Counts of independent events, with the mean `lam`."""
        return self._draw("poisson", size, lam)

    def binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None) -> Array:
        """The successes among `n` trials that each have the chance `p`."""
        return self._draw("binomial", size, n, p)

    def negative_binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None) -> Array:
        """The failures before `n` successes that each have the chance `p`."""
        return self._draw("negative_binomial", size, n, p)

    def geometric(self, p: ArrayLike, size: Size = None) -> Array:
        """The trials up to and including the first success."""
        return self._draw("geometric", size, p)

    def hypergeometric(
        self, ngood: ArrayLike, nbad: ArrayLike, nsample: ArrayLike, size: Size = None
    ) -> Array:
        """The good items among `nsample` that are drawn and not put back."""
        return self._draw("hypergeometric", size, ngood, nbad, nsample)

    def zipf(self, a: ArrayLike, size: Size = None) -> Array:
        """Integers `k` from 1 up, with chances in proportion to `k ** -a`."""
        return self._draw("zipf", size, a)

    def logseries(self, p: ArrayLike, size: Size = None) -> Array:
        """Integers `k` from 1 up, with chances in proportion to `p ** k / k`."""
        return self._draw("logseries", size, p)
