"""Between what users pass and device arrays."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike, NDArray

from clkeep import _native
from clkeep._arrays import DeviceArray
from clkeep.array_api import _creation, _dtypes
from clkeep.array_api._array import Array
from clkeep.array_api._device import Device, resolve

__all__ = [
    "array", "asanyarray", "asarray", "asarray_chkfinite", "ascontiguousarray", "asfortranarray",
    "asnumpy", "astype", "copy", "require",
]  # fmt: skip

# A device array, a number, nested sequences, or anything else that NumPy reads.
ArrayLike: TypeAlias = Any

_PYTHON_NUMBERS = frozenset({bool, int, float, complex})
NUMBERS = _PYTHON_NUMBERS | {np.dtype(code).type for code in "?bhilqBHILQefdFD"}
_NUMBERS_AND_ARRAYS = NUMBERS | {Array}


def asarray(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: Device | None = None,
    copy: bool | None = None,
    like: ArrayLike = None,
) -> Array:
    """`a` as a device array, copied only if it must be."""
    if type(a) is Array and dtype is order is device is copy is like is None:
        return a
    if hasattr(a, "_as_device_array"):  # As `flatiter` and `poly1d` have.
        a = a._as_device_array()
    wanted: Any = dtype
    result = _creation.asarray(a, dtype=wanted, device=asked_device(device, like), copy=copy)
    layout = None if order is None else order_for(result, order)
    if layout is None or order in ("A", "K", "a", "k") or result._dense[layout == "F"]:
        return result
    if copy is False:
        raise ValueError(f"the array cannot be put in order {order!r} without a copy")
    return _native.array_copy(result, None, layout)


asanyarray = asarray


def array(
    object: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    like: ArrayLike = None,
    device: Device | None = None,
) -> Array:
    """A new device array with the elements of `object`, and at least `ndmin` axes."""
    return with_rank(asarray(object, dtype, order, device=device, copy=copy, like=like), ndmin)


def ascontiguousarray(
    a: ArrayLike, dtype: DTypeLike | None = None, *, like: ArrayLike = None
) -> Array:
    """`a` in C order with no gaps, and with at least one axis."""
    return array(a, dtype, copy=None, order="C", ndmin=1, like=like)


def asfortranarray(
    a: ArrayLike, dtype: DTypeLike | None = None, *, like: ArrayLike = None
) -> Array:
    """`a` in Fortran order with no gaps, and with at least one axis."""
    return array(a, dtype, copy=None, order="F", ndmin=1, like=like)


def asarray_chkfinite(
    a: ArrayLike, dtype: DTypeLike | None = None, order: str | None = None
) -> Array:
    """`asarray`, which waits and raises if an element is infinite or NaN."""
    a = asarray(a, dtype, order)
    if not _native.reduce("all", _native.elementwise("isfinite", a)):
        raise ValueError("the array holds an infinity or a NaN")
    return a


def require(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    requirements: Iterable[str] | None = None,
    *,
    like: ArrayLike = None,
) -> Array:
    """`a`, or a copy if it lacks one of the flags in `requirements`."""
    known = "C C_CONTIGUOUS CONTIGUOUS F F_CONTIGUOUS FORTRAN A ALIGNED W WRITEABLE O OWNDATA E "
    names = {name.upper() for name in requirements or ()}
    if unknown := names.difference((known + "ENSUREARRAY").split()):
        raise ValueError(f"there are no requirements {sorted(unknown)}")
    needs = {name[0] for name in names}
    if {"C", "F"} <= needs:
        raise ValueError("an array cannot be required to have both orders")
    a = asarray(a, dtype, next(iter(needs & {"C", "F"}), None), like=like)
    falls_short = "O" in needs or not all(a.flags[flag] for flag in needs & {"A", "W"})
    return copy(a, "F" if "F" in needs else "A") if falls_short else a


def copy(a: ArrayLike, order: str = "K", subok: bool = False) -> Array:
    """A copy of `a`."""
    a = asarray(a)
    return _native.array_copy(a, None, order_for(a, order))


def astype(
    x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: Device | None = None
) -> Array:
    """`x` converted to `dtype`. Without `copy` it is `x` itself if nothing changes."""
    return asarray(x, dtype, device=device, copy=copy or None)


def asnumpy(a: ArrayLike) -> NDArray[Any]:
    """`a` on the host."""
    return np.asarray(a)


def asked_device(device: Device | None, like: ArrayLike) -> Device | None:
    """The device that a function's `device` and `like` ask for."""
    if like is None:
        return device
    if not isinstance(like, Array):
        raise TypeError(f"like must be a device array, not {type(like).__name__}")
    return like.device if device is None else device


def home(*values: ArrayLike) -> Device:
    """The device of the first array among `values` or nested in them, or else the default."""
    first = _native.first_device_array(values)
    return resolve(None) if first is None else asarray(first).device


def operands(*values: ArrayLike) -> tuple[Array, ...]:
    """Each of `values` as an array. Those that were none are put on the `home` of them all."""
    for value in values:
        if type(value) is not Array:
            break
    else:
        return values
    device = home(*values)
    return tuple(asarray(v, device=None if isinstance(v, DeviceArray) else device) for v in values)


def mixed(*values: ArrayLike) -> tuple[Any, ...]:
    """Like `operands`, but numbers stay numbers, so that Python's adapt to the arrays' types."""
    if _NUMBERS_AND_ARRAYS.issuperset(map(type, values)):
        return values
    values = tuple(v[()] if type(v) is np.ndarray and not v.ndim else v for v in values)
    others = iter(operands(*(value for value in values if type(value) not in NUMBERS)))
    return tuple(value if type(value) in NUMBERS else next(others) for value in values)


def beside(a: Array, value: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """`value` as an array, on the device of `a` unless it has one."""
    return asarray(value, dtype, device=None if isinstance(value, DeviceArray) else a.device)


def as_indices(value: ArrayLike, device: Device | None = None) -> Array:
    """`value` as an array of integers."""
    indices = asarray(value, device=None if isinstance(value, DeviceArray) else device)
    if indices.dtype.kind in "iu":
        return indices
    if indices.dtype.kind != "b" and (indices.size or hasattr(value, "dtype")):
        raise TypeError(f"indices must be integers, not {indices.dtype}")
    return cast(indices, np.int64)


def as_mask(where: ArrayLike, a: Array) -> Array:
    """The keyword `where`, as an array of bools for `a`."""
    mask = beside(a, where, None if hasattr(where, "dtype") else bool)
    if mask.dtype != bool:
        raise TypeError(f"where must hold bools, not {mask.dtype}")
    return mask


def cast(a: Array, dtype: DTypeLike) -> Array:
    """`a`, or a copy of it, as the nearest type to `dtype` that its device has."""
    dtype = a.device._narrowed(dtype)
    return a if a.dtype == dtype else _native.array_copy(a, dtype)


def inexact(a: Array) -> Array:
    """`a`, in the default floating-point type if it holds integers or bools."""
    return a if a.dtype.kind in "fc" else cast(a, np.float64)


def common_dtype(*values: Any) -> _dtypes.Descriptor:
    """The type in which arrays, numbers and dtypes meet on their device."""
    met = np.result_type(*(v.dtype if isinstance(v, Array) else v for v in values))
    return home(*values)._narrowed(met)


def check_cast(source: DTypeLike, target: DTypeLike, casting: Any) -> None:
    if not np.can_cast(source, target, casting):
        source, target = np.dtype(source), np.dtype(target)
        raise TypeError(f"casting={casting!r} does not let {source} become {target}")


def writable(a: Any, name: str) -> Array:
    """`a`, which a function is to change, and which therefore cannot be converted."""
    if not isinstance(a, Array):
        raise TypeError(
            f"{name} is written to, so it must be a device array, not {type(a).__name__}. To "
            "compute on the host, download the other arrays with asnumpy"
        )
    return a


def deliver(result: Array, out: Array | None, casting: str = "same_kind") -> Array:
    """`result`, or `out` once it holds it. Their shapes must match."""
    if isinstance(out, tuple) and len(out) == 1:
        (out,) = out
    if out is None:
        return result
    if writable(out, "out").shape != result.shape:
        raise ValueError(f"out has shape {out.shape}, and the result {result.shape}")
    check_cast(result.dtype, out.dtype, casting)
    out[...] = result
    return out


def order_for(a: Array | NDArray[Any], order: str | None) -> Literal["C", "F"]:
    """The order that `order` names, where `"A"` and `"K"` mean that of `a`."""
    letter = order.upper() if isinstance(order, str) else order or "K"
    if letter not in ("C", "F", "A", "K"):
        raise ValueError(f"order must be 'C', 'F', 'A' or 'K', not {order!r}")
    return "F" if letter == "F" or (letter != "C" and a.flags.fnc) else "C"


def with_rank(a: Array, ndim: int) -> Array:
    """`a`, with leading axes of extent one until it has at least `ndim` axes."""
    return a if a.ndim >= ndim else a[(*(None,) * (ndim - a.ndim), ...)]


def extents(shape: Any) -> tuple[int, ...]:
    """An integer or a sequence of them, as a tuple."""
    is_one = not isinstance(shape, Iterable) or getattr(shape, "ndim", 1) == 0
    return tuple(map(operator.index, [shape] if is_one else shape))


def axes_of(a: Array, axis: Any) -> tuple[int, ...]:
    """The axes of `a` that `axis` names, counted from the start. `None` names them all."""
    return tuple(range(a.ndim)) if axis is None else normalize_axis_tuple(axis, a.ndim)


def one_axis(a: Array, axis: int) -> int:
    return axes_of(a, operator.index(axis))[0]


def along(axis: int, key: Any) -> tuple[Any, ...]:
    """The subscript that applies `key` to `axis`, which is not negative."""
    return (*(slice(None),) * axis, key)
