"""The linear algebra of the main namespace."""

from __future__ import annotations

from collections.abc import Sequence

from clkeep import _native
from clkeep.array_api._array import Array, checked


def matmul(x1: Array, x2: Array, /) -> Array:
    """The product of matrices or vectors. Stacks of them broadcast."""
    return _native.matmul(x1, x2)


def matrix_transpose(x: Array, /) -> Array:
    """A view with the last two axes swapped."""
    return checked(x).mT


def tensordot(
    x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Array:
    """The sum of products over pairs of axes.

    A number pairs that many last axes of `x1` with the first ones of `x2`.
    """
    return _native.tensordot(checked(x1), checked(x2), axes)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The sum of `conj(x1) * x2` along `axis` of each. The other axes broadcast."""
    return _native.vecdot(checked(x1), checked(x2), axis)
