"""Products of vectors, matrices and tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from clkeep import _native
from clkeep._native import elementwise
from clkeep.array_api._array import Array
from clkeep.numpy._convert import ArrayLike, deliver, operands, with_rank
from clkeep.numpy._creation import zeros_like
from clkeep.numpy._joining import append
from clkeep.numpy._ufunc import ufunc

__all__ = [
    "cross", "dot", "inner", "kron", "matmul", "matvec", "outer", "tensordot", "vdot", "vecdot",
    "vecmat",
]  # fmt: skip


class _Product(ufunc):
    """A ufunc whose operands are vectors or matrices, in stacks that broadcast."""

    def _of_numbers(self, numbers: Sequence[Any]) -> Any:
        return self._compute(numbers)

    def _call_with(
        self,
        args: Sequence[ArrayLike],
        *,
        out: Array | None = None,
        axis: int | None = None,
        keepdims: bool = False,
        **options: Any,
    ) -> Array:
        if refused := options.keys() & {"axes", "where"}:
            raise TypeError(f"{self.__name__} does not take {refused.pop()}")
        if axis is not None or keepdims:
            if self is not vecdot:
                raise TypeError(f"{self.__name__} takes neither axis nor keepdims")
            axis = -1 if axis is None else axis
            args = [_native.moveaxis(a, axis, -1) for a in operands(*args)]
        result = super()._call_with(args, **options)
        if keepdims:
            result = _native.expand_dims(result, axis or 0)
        return deliver(result, out, options.get("casting", "same_kind"))


def _checked(x: Any, least_rank: int) -> Array:
    if np.ndim(x) < least_rank:
        raise ValueError(f"an operand of shape {np.shape(x)} has too few axes for this product")
    return x


def _matvec(x: Array, y: Array) -> Array:
    return (_checked(x, 2) @ _checked(y, 1)[..., None])[..., 0]


def _vecmat(x: Array, y: Array) -> Array:
    return (elementwise("conj", _checked(x, 1))[..., None, :] @ _checked(y, 2))[..., 0, :]


def _vecdot(x: Array, y: Array) -> Array:
    return _native.vecdot(_checked(x, 1), _checked(y, 1), -1)


matmul = _Product("matmul", lambda x, y: _checked(x, 1) @ _checked(y, 1), promotes=True)
vecdot = _Product("vecdot", _vecdot, promotes=True)
matvec = _Product("matvec", _matvec, promotes=True)
vecmat = _Product("vecmat", _vecmat, promotes=True)


def dot(a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Array:
    """The sum of products over the last axis of `a` and the last but one, or only, axis of `b`."""
    if type(a) is type(b) is Array and out is None:
        return _native.dot(a, b)
    return deliver(_native.dot(*operands(a, b)), out, "no")


def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The sum of `conj(a) * b`, with both flattened."""
    x, y = operands(a, b)
    return _native.vecdot(x.reshape(x.size), y.reshape(y.size), -1)


def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The sum of products over the last axis of each."""
    x, y = operands(a, b)
    return _native.tensordot(x, y, (-1, -1)) if x.ndim and y.ndim else x * y


def outer(a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Array:
    """The product of each element of `a` with each of `b`, as a matrix."""
    x, y = operands(a, b)
    return deliver(x.reshape(x.size, 1) * y.reshape(y.size), out)


def tensordot(a: ArrayLike, b: ArrayLike, axes: Any = 2) -> Array:
    """The sum of products over pairs of axes, or that many last ones of `a` and first of `b`."""
    x, y = operands(a, b)
    return _native.tensordot(x, y, tuple(axes) if np.iterable(axes) else axes)


def kron(a: ArrayLike, b: ArrayLike) -> Array:
    """The Kronecker product: `b`, scaled by each element of `a`, in blocks."""
    x, y = operands(a, b)
    x, y = with_rank(x, y.ndim), with_rank(y, x.ndim)
    blocks = x[(slice(None), None) * x.ndim] * y[(None, slice(None)) * y.ndim]
    return blocks.reshape([m * n for m, n in zip(x.shape, y.shape, strict=True)])


def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> Array:
    """The cross products of vectors. One of two elements has zero for its third."""
    if axis is not None:
        axisa = axisb = axisc = axis
    x, y = operands(a, b)
    x, y = _native.moveaxis(x, axisa, -1), _native.moveaxis(y, axisb, -1)
    if not {x.shape[-1], y.shape[-1]} <= {2, 3}:
        raise ValueError(
            f"vectors of {x.shape[-1]} and {y.shape[-1]} elements have no cross product"
        )
    if x.shape[-1] == y.shape[-1] == 2:
        return x[..., 0] * y[..., 1] - x[..., 1] * y[..., 0]
    x, y = (v if v.shape[-1] == 3 else append(v, zeros_like(v[..., :1]), -1) for v in (x, y))
    return _native.moveaxis(_native.cross(x, y, -1), -1, axisc)
