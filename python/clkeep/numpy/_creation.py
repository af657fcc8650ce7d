"""New arrays: constants, ranges and triangles."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clkeep import _native, array_api
from clkeep._arrays import plain_number
from clkeep.array_api._array import Array, Shape, new_array
from clkeep.array_api._device import Device, resolve
from clkeep.numpy import _ufuncs as uf
from clkeep.numpy._convert import (
    NUMBERS,
    ArrayLike,
    asarray,
    asked_device,
    cast,
    common_dtype,
    home,
    mixed,
    operands,
    order_for,
    with_rank,
)

__all__ = [
    "arange", "empty", "empty_like", "eye", "full", "full_like", "geomspace", "identity",
    "linspace", "logspace", "ones", "ones_like", "tri", "tril", "triu", "vander", "zeros",
    "zeros_like",
]  # fmt: skip


def empty(
    shape: Shape,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    *,
    device: Device | None = None,
    like: ArrayLike = None,
) -> Array:
    """An array with arbitrary contents."""
    device = resolve(asked_device(device, like))
    return new_array(device, shape, device._dtype(dtype), order=order or "C")


def full(
    shape: Shape,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    *,
    device: Device | None = None,
    like: ArrayLike = None,
) -> Array:
    """An array of `fill_value`, which is broadcast, and by default gives the type."""
    device = resolve(asked_device(device, like) or home(fill_value))
    if type(fill_value) not in NUMBERS:
        fill_value = asarray(fill_value, dtype, device=device)
    if dtype is None:
        dtype = device._narrowed(np.result_type(getattr(fill_value, "dtype", fill_value)))
    result = empty(shape, dtype, order, device=device)
    result[...] = fill_value
    return result


def zeros(
    shape: Shape,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    *,
    device: Device | None = None,
    like: ArrayLike = None,
) -> Array:
    """An array of zeros."""
    result = empty(shape, dtype, order, device=device, like=like)
    result[...] = 0.0
    return result


def ones(
    shape: Shape,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    *,
    device: Device | None = None,
    like: ArrayLike = None,
) -> Array:
    """An array of ones."""
    result = empty(shape, dtype, order, device=device, like=like)
    result[...] = 1.0
    return result


def empty_like(
    prototype: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: str | None = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: Device | None = None,
) -> Array:
    """`empty`, by default with the shape, type, order and device of `prototype`."""
    a = prototype if type(prototype) is np.ndarray else asarray(prototype)
    shape, dtype = a.shape if shape is None else shape, a.dtype if dtype is None else dtype
    return empty(shape, dtype, order_for(a, order), device=device or home(a))


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str | None = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: Device | None = None,
) -> Array:
    """`full`, by default with the shape, type, order and device of `a`."""
    result = empty_like(a, dtype, order, subok, shape, device=device)
    result[...] = fill_value
    return result


def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str | None = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: Device | None = None,
) -> Array:
    """`zeros`, by default with the shape, type, order and device of `a`."""
    return full_like(a, 0, dtype, order, subok, shape, device=device)


def ones_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str | None = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: Device | None = None,
) -> Array:
    """`ones`, by default with the shape, type, order and device of `a`."""
    return full_like(a, 1, dtype, order, subok, shape, device=device)


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: Any = float,
    order: str = "C",
    *,
    device: Device | None = None,
    like: ArrayLike = None,
) -> Array:
    """A matrix with ones on the diagonal that is `k` above the main one, and zeros elsewhere."""
    return asarray(
        array_api.eye(N, M, k=k, dtype=dtype, device=asked_device(device, like)), order=order
    )


def identity(n: int, dtype: DTypeLike | None = None, *, like: ArrayLike = None) -> Array:
    """The identity matrix with `n` rows."""
    return eye(n, dtype=dtype, like=like)


def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = None,
    dtype: Any = None,
    *,
    device: Device | None = None,
    like: ArrayLike = None,
) -> Array:
    """The numbers from `start` up to `stop`, or from zero up to `start`, `step` apart."""
    if start is None and stop is None:
        raise TypeError("arange needs a number to stop at")
    device = asked_device(device, like) or home(start, stop, step)
    start, step = 0 if start is None else start, 1 if step is None else step
    if dtype is not None and np.dtype(dtype).kind in "iu":
        start, stop = (0, start) if stop is None else (start, stop)
        start, stop, step = map(plain_number, (start, stop, step))
        if step and (start % 1 or step % 1):
            # NumPy converts the first two numbers, and goes on in their distance.
            first, count = int(start), math.ceil((stop - start) / step)
            counts = array_api.arange(count, dtype=np.int64, device=device)
            return cast(counts * (int(start + step) - first) + first, dtype)
    return array_api.arange(start, stop, step, dtype=dtype, device=device)


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: Device | None = None,
) -> Any:
    """`num` evenly spaced values from `start` to `stop`, and with `retstep` their distance."""
    if (num := operator.index(num)) < 0:
        raise ValueError(f"num cannot be negative, and is {num}")
    with resolve(device or home(start, stop)) as device:
        start, stop = mixed(start, stop)
        working = common_dtype(start, stop, 1.0)
        dtype, gaps = device._dtype(dtype, working), num - bool(endpoint)
        if type(start) in NUMBERS and type(stop) in NUMBERS:
            values = array_api.linspace(start, stop, num, dtype=dtype, endpoint=endpoint)
            distance = working.type(stop) - working.type(start)
        else:
            start, stop = (asarray(end, working, device=device) for end in (start, stop))
            distance = stop - start
            counts = arange(num, dtype=working).reshape(num, *(1,) * distance.ndim)
            values = counts * (distance / max(gaps, 1)) + start
            if endpoint and num > 1:
                values[-1] = stop
            values = cast(uf.floor(values) if dtype.kind in "iu" else values, dtype)
    values = _native.moveaxis(values, 0, axis)
    return (values, distance / gaps if gaps > 0 else math.nan) if retstep else values


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Array:
    """`base` to the power of each value of `linspace`."""
    start, stop, base = mixed(start, stop, base)
    if isinstance(base, Array) and base.ndim:
        ends = operands(start, stop, base)
        start, stop, base = (with_rank(end, max(each.ndim for each in ends)) for end in ends)
    powers = base ** linspace(start, stop, num, endpoint)
    return asarray(_native.moveaxis(powers, 0, axis), dtype)


def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Array:
    """`num` values from `start` to `stop`, each a constant multiple of the one before."""
    start, stop = operands(start, stop)
    if ((start == 0) | (stop == 0)).any():
        raise ValueError("a geometric sequence cannot start or stop at zero")
    working = common_dtype(start, stop, start.device._dtype(dtype), 1.0)
    start, stop = cast(start, working), cast(stop, working)
    direction = uf.sign(start)
    values = logspace(uf.log10(start / direction), uf.log10(stop / direction), num, endpoint)
    values *= direction
    values[:1] = start
    if endpoint and num > 1:
        values[-1] = stop
    return asarray(_native.moveaxis(values, 0, axis), dtype)


def tri(
    N: int, M: int | None = None, k: int = 0, dtype: Any = float, *, like: ArrayLike = None
) -> Array:
    """A matrix with ones up to the diagonal that is `k` above the main one, and zeros beyond."""
    return asarray(
        arange(N, like=like)[:, None] >= arange(N if M is None else M, like=like) - k, dtype
    )


def _matrices(m: ArrayLike) -> Array:
    a = asarray(m)
    return _native.array_broadcast(a, a.shape * 2) if a.ndim == 1 else a


def tril(m: ArrayLike, k: int = 0) -> Array:
    """A copy with zeros above the diagonal that is `k` above the main one."""
    return _native.array_triangle(_matrices(m), k, False)


def triu(m: ArrayLike, k: int = 0) -> Array:
    """A copy with zeros below the diagonal that is `k` above the main one."""
    return _native.array_triangle(_matrices(m), k, True)


def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> Array:
    """The first `N` powers of each element of a vector, as a row."""
    x = asarray(x)
    if x.ndim != 1:
        raise ValueError(f"vander takes a vector, not shape {x.shape}")
    dtype, count = common_dtype(x, np.int64), len(x) if N is None else N
    if count == 0:
        return empty((len(x), 0), dtype, like=x)
    factors = _native.array_broadcast(x[:, None], (len(x), count - 1))
    powers = _native.cumulative("prod", factors, 1, dtype, True)
    return powers if increasing else powers[:, ::-1].copy()
