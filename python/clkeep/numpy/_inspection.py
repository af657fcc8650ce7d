"""Questions about shapes, types and memory. None reads an element."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clkeep import _native
from clkeep._arrays import plain_number
from clkeep.array_api._array import Array
from clkeep.numpy._convert import ArrayLike, asarray, home

__all__ = [
    "can_cast", "common_type", "iscomplexobj", "isfortran", "isrealobj", "isscalar",
    "may_share_memory", "min_scalar_type", "ndim", "result_type", "shape", "shares_memory", "size",
]  # fmt: skip


def _stand_in(value: Any) -> Any:
    """For a device array, a host array of its shape and type that takes no memory."""
    if isinstance(value, list | tuple) and _native.first_device_array(value) is not None:
        value = asarray(value)
    if isinstance(value, Array):
        return np.broadcast_to(np.zeros((), value.dtype), value.shape)
    return value


def shape(a: ArrayLike) -> tuple[int, ...]:
    """The extent of each axis."""
    return a.shape if isinstance(a, Array) else np.shape(_stand_in(a))


def ndim(a: ArrayLike) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: ArrayLike, axis: Any = None) -> int:
    """The number of elements, or their number along `axis`."""
    return np.size(_stand_in(a), axis)


def isscalar(element: Any) -> bool:
    """Whether `element` is a number, or a device array that stands for one of NumPy's scalars."""
    return element._is_scalar if isinstance(element, Array) else np.isscalar(element)


def iscomplexobj(x: ArrayLike) -> bool:
    """Whether the type of `x` is complex."""
    return np.iscomplexobj(_stand_in(x))


def isrealobj(x: ArrayLike) -> bool:
    """Whether the type of `x` is not complex."""
    return not iscomplexobj(x)


def isfortran(a: Array) -> bool:
    """Whether `a` has no gaps in Fortran order, and is not in C order too."""
    return a.flags.fnc


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    """The type that the arguments promote to, on the device of any that is an array."""
    met = np.result_type(*(v.dtype if isinstance(v, Array) else v for v in arrays_and_dtypes))
    devices = (value.device for value in arrays_and_dtypes if isinstance(value, Array))
    return next((device._narrowed(met) for device in devices), met)


def can_cast(from_: Any, to: DTypeLike, casting: Any = "safe") -> bool:
    """Whether the rule `casting` lets a type, or that of an array, become `to`."""
    return np.can_cast(_stand_in(from_), to, casting)


def common_type(*arrays: ArrayLike) -> type:
    """The floating-point or complex scalar type that all the arrays fit."""
    return home(*arrays)._narrowed(np.common_type(*map(_stand_in, arrays))).type


def min_scalar_type(a: ArrayLike, /) -> np.dtype[Any]:
    """The smallest type that holds a number, or the type of an array that has axes."""
    return np.min_scalar_type(_stand_in(a) if ndim(a) else plain_number(a))


def may_share_memory(a: ArrayLike, b: ArrayLike, /, max_work: int = 0) -> bool:
    """Whether the bytes that two arrays span overlap."""
    return shares_memory(a, b, max_work)


def shares_memory(a: ArrayLike, b: ArrayLike, /, max_work: Any = -1) -> bool:
    """Whether two arrays have an element in common. With `max_work=0`, whether they may."""
    if not (isinstance(a, Array) and isinstance(b, Array)):
        return not (isinstance(a, Array) or isinstance(b, Array)) and np.shares_memory(
            a, b, max_work
        )
    if not (a.size and b.size and _native.array_spans_overlap(a, b)):
        return False
    # NumPy solves for addresses and reads none, so these need not point at anything.
    origin = np.zeros(1, np.uint8).ctypes.data
    twins = [
        {
            "data": (origin + x._offset, True),
            "typestr": x.dtype.str,
            "shape": x.shape,
            "strides": x.strides,
            "version": 3,
        }
        for x in (a, b)
    ]
    first, second = (np.asarray(SimpleNamespace(__array_interface__=twin)) for twin in twins)
    return max_work == 0 or np.shares_memory(first, second, max_work)
