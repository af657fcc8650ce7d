"""Elementwise functions. Operands broadcast, and may be numbers."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from clkeep import _arrays, _native
from clkeep.array._array import Array
from clkeep.characterize import has_double_support

if TYPE_CHECKING:
    from clkeep import CommandQueue


def _apply(name: str, *operands: Any, out: Array | None, queue: CommandQueue | None) -> Any:
    """The operation `name`, which NumPy does if there is no device array at all."""
    if out is None and not any(isinstance(operand, _arrays.DeviceArray) for operand in operands):
        for operand in operands:
            _native.refuse_pyopencls(operand)
        return getattr(np, name)(*operands)
    return _native.elementwise(name, *operands, out=out, queue=queue)


def _unary(name: str) -> Callable[..., Any]:
    def function(x: Any, /, out: Array | None = None, queue: CommandQueue | None = None) -> Any:
        return _apply(name, x, out=out, queue=queue)

    function.__name__, function.__doc__ = name, f"`numpy.{name}` on the device."
    return function


def _binary(name: str) -> Callable[..., Any]:
    def function(
        a: Any, b: Any, out: Array | None = None, queue: CommandQueue | None = None
    ) -> Any:
        return _apply(name, a, b, out=out, queue=queue)

    function.__name__, function.__doc__ = name, f"`numpy.{name}` on the device."
    return function


abs, sign, logical_not = map(_unary, ("abs", "sign", "logical_not"))
isnan, isinf, isfinite = map(_unary, ("isnan", "isinf", "isfinite"))
maximum, minimum = map(_binary, ("maximum", "minimum"))
logical_and, logical_or, logical_xor = map(_binary, ("logical_and", "logical_or", "logical_xor"))


def where(condition: Any, x: Any = None, y: Any = None, queue: CommandQueue | None = None) -> Any:
    """`x` where `condition` is non-zero and `y` elsewhere; with neither, `nonzero(condition)`."""
    if x is None and y is None:
        return condition.nonzero()
    return _apply("where", condition, x, y, out=None, queue=queue)


@_arrays.fuse
def if_positive(
    criterion: Any,
    then_: Any,
    else_: Any,
    out: Array | None = None,
    queue: CommandQueue | None = None,
) -> Any:
    """`then_` where `criterion` is greater than zero, and `else_` elsewhere."""
    arrays = [a for a in (criterion, then_, else_, out) if isinstance(a, Array)]
    queue = queue or next((a.queue for a in arrays if a.queue is not None), None)
    is_positive = _apply("greater", criterion, 0, out=None, queue=queue)
    return _apply("where", is_positive, then_, else_, out=out, queue=queue)


def clip(a: Array, a_min: Any = None, a_max: Any = None, out: Array | None = None) -> Array:
    return a.clip(a_min, a_max, out)


def outer(a: Array, b: Array) -> Array:
    """The product of each element of `a` with each of `b`."""
    return _native.outer(a, b)


def matmul(a: Array, b: Array, queue: CommandQueue | None = None) -> Array:
    """`a @ b`."""
    return _native.matmul(a, b, queue=queue)


def _get_common_dtype(obj1: Any, obj2: Any, queue: CommandQueue) -> np.dtype[Any]:
    """The type in which two arrays or numbers meet on the queue's device."""
    dtype = np.result_type(*(getattr(obj, "dtype", obj) for obj in (obj1, obj2)))
    if dtype.char in "dD" and not has_double_support(queue.device):
        return np.dtype(dtype.char.replace("d", "f").replace("D", "F"))
    return dtype
