"""The generator behind NumPy's older functions."""

from __future__ import annotations

from typing import Any

from numpy.typing import DTypeLike

from clkeep.array_api._array import Array
from clkeep.numpy._convert import ArrayLike, asarray
from clkeep.numpy.random._common import Common
from clkeep.numpy.random._laws import Size
from clkeep.numpy.random._streams import Philox


class RandomState(Common):
    """A `Generator` under the older names. A seed gives the numbers that it gives there."""

    __module__ = "clkeep.numpy.random"

    def __init__(self, seed: Any = None) -> None:
        self.seed(seed)

    def __repr__(self) -> str:
        return "RandomState(Philox)"

    def seed(self, seed: Any = None) -> None:
        """Start again from `seed`, or with none from the operating system's randomness."""
        self._bits = seed if isinstance(seed, Philox) else Philox(seed)

    def get_state(self) -> dict[str, Any]:
        """What `set_state` takes to come back to this place."""
        return self._bits.state

    def set_state(self, state: dict[str, Any]) -> None:
        """Go on from where `get_state` gave `state`."""
        self._bits.state = state

    def random_sample(self, size: Size = None) -> Array:
        """Numbers from 0 up to but not including 1."""
        return self.uniform(size=size)

    random = random_sample

    def rand(self, *shape: int) -> Array:
        """`random_sample`, with one argument for each extent."""
        return self.uniform(size=shape)

    def standard_normal(self, size: Size = None) -> Array:
        """`normal` numbers with the mean 0 and the standard deviation 1."""
        return self.normal(size=size)

    def randn(self, *shape: int) -> Array:
        """`standard_normal`, with one argument for each extent."""
        return self.normal(size=shape)

    def standard_exponential(self, size: Size = None) -> Array:
        """`exponential` numbers with the mean 1."""
        return self.exponential(size=size)

    def standard_gamma(self, shape: ArrayLike, size: Size = None) -> Array:
        """`gamma` numbers with the scale 1."""
        return self.gamma(shape, size=size)

    def randint(
        self, low: ArrayLike, high: ArrayLike = None, size: Size = None, dtype: DTypeLike = int
    ) -> Array:
        """Integers from `low` up to but not including `high`, or from 0 up to `low`."""
        return self._integers(low, high, size, dtype, False)

    def choice(
        self, a: ArrayLike, size: Size = None, replace: bool = True, p: ArrayLike = None
    ) -> Array:
        """Elements of the vector `a`, or integers below it, with the chances `p` or equal ones."""
        if hasattr(a, "__len__") and (a := asarray(a)).ndim > 1:
            raise ValueError(f"a is a vector or an integer, not shape {a.shape}")
        return self._choice(a, size, replace, p, 0)

    def permutation(self, x: ArrayLike) -> Array:
        """The entries of `x`, or the integers below it, in a random order."""
        return self._permutation(x, 0)

    def shuffle(self, x: Any) -> None:
        """Put the entries of an array or a list in a random order, in place."""
        self._shuffle(x, 0)

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
    ) -> Array:
        """Gaussian vectors along a last axis. The host factorises their covariance `cov`."""
        return self._multivariate_normal(mean, cov, size, check_valid, tol, "svd")
