"""The linear algebra of the main namespace."""

from __future__ import annotations

import math
from collections.abc import Sequence

from numpy.lib.array_utils import normalize_axis_tuple

from clkeep import _native
from clkeep.array_api._array import Array, checked
from clkeep.array_api._manipulation import moveaxis, permute_dims, reshape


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
    if not isinstance(axes, Sequence):
        if axes < 0:
            raise ValueError(f"cannot contract {axes} axes")
        axes = range(-axes, 0), range(axes)
    inner1 = normalize_axis_tuple(axes[0], checked(x1).ndim)
    inner2 = normalize_axis_tuple(axes[1], checked(x2).ndim)
    extents = [x1.shape[k] for k in inner1]
    if extents != [x2.shape[k] for k in inner2]:
        raise ValueError(
            f"axes {inner1} of shape {x1.shape} do not match axes {inner2} of shape {x2.shape}"
        )
    outer1 = [k for k in range(x1.ndim) if k not in inner1]
    outer2 = [k for k in range(x2.ndim) if k not in inner2]
    rows, columns = [x1.shape[k] for k in outer1], [x2.shape[k] for k in outer2]
    left = reshape(permute_dims(x1, [*outer1, *inner1]), (math.prod(rows), math.prod(extents)))
    right = reshape(permute_dims(x2, [*inner2, *outer2]), (math.prod(extents), math.prod(columns)))
    return reshape(matmul(left, right), rows + columns)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The sum of `conj(x1) * x2` along `axis` of each. The other axes broadcast."""
    left, right = moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)
    if left.shape[-1] != right.shape[-1]:
        raise ValueError(f"shapes {x1.shape} and {x2.shape} differ along axis {axis}")
    return _native.dot(left, right, [-1], conjugate=True)
