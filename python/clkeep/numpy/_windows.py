"""Windows that taper a signal of `M` samples."""

from __future__ import annotations

import math
from collections.abc import Callable

from clkeep.array_api._array import Array
from clkeep.numpy import _ufuncs as uf
from clkeep.numpy._creation import arange, ones
from clkeep.numpy._math import i0

__all__ = ["bartlett", "blackman", "hamming", "hanning", "kaiser"]


def _window(M: int, shape: Callable[[Array], Array]) -> Array:
    """`shape` of `M` points from -1 to 1."""
    return ones(max(M, 0)) if M <= 1 else shape(arange(1 - M, M, 2, float) / (M - 1))


def bartlett(M: int) -> Array:
    """The triangular window."""
    return _window(M, lambda x: 1 - abs(x))


def blackman(M: int) -> Array:
    """Blackman's window."""
    return _window(M, lambda x: 0.42 + 0.5 * uf.cos(math.pi * x) + 0.08 * uf.cos(math.tau * x))


def hamming(M: int) -> Array:
    """Hamming's window."""
    return _window(M, lambda x: 0.54 + 0.46 * uf.cos(math.pi * x))


def hanning(M: int) -> Array:
    """Hann's window."""
    return _window(M, lambda x: 0.5 + 0.5 * uf.cos(math.pi * x))


def kaiser(M: int, beta: float) -> Array:
    """Kaiser's window, which narrows as `beta` grows."""
    return _window(M, lambda x: i0(beta * uf.sqrt((1 - x * x).clip(0))) / i0(beta))
