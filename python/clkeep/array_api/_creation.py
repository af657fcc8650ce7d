"""Making arrays."""

from __future__ import annotations

import operator
from typing import Any, Literal

import numpy as np

from clkeep import _native
from clkeep import array as cl_array
from clkeep._arrays import plain_number
from clkeep.array_api import _dlpack
from clkeep.array_api._array import (
    Array,
    Number,
    Shape,
    checked,
    copy_to,
    new_array,
    template,
    upload,
    view_on,
)
from clkeep.array_api._device import Device, resolve
from clkeep.array_api._dtypes import DType
from clkeep.array_api._manipulation import stack


def asarray(
    obj: Any,
    /,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    copy: bool | None = None,
) -> Array:
    """An array from an array, a number, nested sequences, or anything else that NumPy reads.

    A `clkeep.array.Array` shares its memory with the result.
    """
    if isinstance(obj, cl_array.Array):
        if obj.queue is None and device is None:
            raise ValueError("the array has no queue: pass a device of its context")
        obj = view_on(
            obj, resolve(device) if obj.queue is None else Device(obj.queue, obj.allocator)
        )
    if isinstance(obj, Array):
        device = obj.device if device is None else resolve(device)
        dtype = device._dtype(obj.dtype if dtype is None else dtype)
        if not copy and dtype == obj.dtype and device is obj.device:
            return obj
        if copy is not False:
            twin = copy_to(obj, device, dtype)
            return twin[...] if twin._is_scalar else twin
        if dtype == obj.dtype and device.context == obj.device.context:
            return view_on(obj, device)
    if copy is False:
        raise ValueError("copy=False takes a device array of the same dtype and context")

    if isinstance(obj, list | tuple) and (first := _native.first_device_array(obj)) is not None:
        device = asarray(first).device if device is None else device
        return stack([asarray(part, dtype=dtype, device=device) for part in obj])
    device = resolve(device)
    host = _native.host_array(obj, None if dtype is None else device._dtype(dtype))
    if dtype is None and isinstance(obj, list | tuple | float | complex):
        host = np.asarray(host, device._narrowed(host.dtype))
    if host.ndim:
        return upload(host, device)
    # Unlike an upload, this does not wait for the device.
    number = new_array(device, (), device._dtype(host.dtype))
    number[...] = host[()]
    return number


def from_dlpack(x: Any, /, *, device: Device | None = None, copy: bool | None = None) -> Array:
    """An array from another library's.

    An OpenCL buffer is shared. Anything else is copied, by way of the host.
    """
    if isinstance(x, Array):
        shared = x[...]
    elif x.__dlpack_device__()[0] == _dlpack.DeviceType.OPENCL:
        tensor = _dlpack.Received(x)
        if not tensor.handle:
            return empty(tensor.shape, dtype=tensor.dtype, device=device)
        data, home = tensor.open()
        layout = {"data": data, "offset": tensor.offset, "strides": tensor.strides}
        shared = new_array(home, tensor.shape, home._dtype(tensor.dtype), **layout)
        if tensor.is_read_only and copy is False:
            raise _dlpack.CopyNeededError("a read-only tensor needs a copy")
        copy = tensor.is_read_only or copy
    elif copy is False:
        raise _dlpack.CopyNeededError("only an OpenCL buffer can be imported without a copy")
    elif isinstance(x, np.ndarray):  # DLPack can tell of neither byte order nor masks.
        return upload(_native.host_array(x), resolve(device))
    else:
        on_host = x.__dlpack_device__()[0] == _dlpack.DeviceType.CPU
        return upload(np.from_dlpack(x, device=None if on_host else "cpu"), resolve(device))
    if copy is False and device is not None and resolve(device).context != shared.device.context:
        raise _dlpack.CopyNeededError("an array cannot change its context without a copy")
    return asarray(shared, device=device, copy=copy)


def empty(shape: Shape, *, dtype: DType | None = None, device: Device | None = None) -> Array:
    """An array with arbitrary contents."""
    device = resolve(device)
    return new_array(device, shape, device._dtype(dtype))


def full(
    shape: Shape,
    fill_value: Number | Array,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Array:
    """An array with `fill_value` everywhere, by default of that value's kind."""
    if isinstance(fill_value, Array):
        fill_value = asarray(fill_value, dtype=dtype, device=device)
        dtype, device = fill_value.dtype, fill_value.device
    elif dtype is None:
        dtype = resolve(device)._narrowed(_native.host_array(fill_value).dtype)
    array = empty(shape, dtype=dtype, device=device)
    array[...] = fill_value
    return array


def zeros(shape: Shape, *, dtype: DType | None = None, device: Device | None = None) -> Array:
    """An array of zeros."""
    return full(shape, 0.0, dtype=dtype, device=device)


def ones(shape: Shape, *, dtype: DType | None = None, device: Device | None = None) -> Array:
    """An array of ones."""
    return full(shape, 1.0, dtype=dtype, device=device)


def _like(x: Array, dtype: DType | None, device: Device | None) -> dict[str, Any]:
    checked(x)
    return {"dtype": x.dtype if dtype is None else dtype, "device": device or x.device}


def empty_like(x: Array, /, *, dtype: DType | None = None, device: Device | None = None) -> Array:
    """`empty` with the shape of `x`, and by default its dtype and device."""
    return empty(**_like(x, dtype, device), shape=x.shape)


def full_like(
    x: Array,
    /,
    fill_value: Number | Array,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Array:
    """`full` with the shape of `x`, and by default its dtype and device."""
    return full(**_like(x, dtype, device), shape=x.shape, fill_value=fill_value)


def zeros_like(x: Array, /, *, dtype: DType | None = None, device: Device | None = None) -> Array:
    """`zeros` with the shape of `x`, and by default its dtype and device."""
    return full_like(x, 0, dtype=dtype, device=device)


def ones_like(x: Array, /, *, dtype: DType | None = None, device: Device | None = None) -> Array:
    """`ones` with the shape of `x`, and by default its dtype and device."""
    return full_like(x, 1, dtype=dtype, device=device)


def _count(name: str, value: int) -> int:
    if operator.index(value) < 0:
        raise ValueError(f"{name} cannot be negative, and is {value}")
    return operator.index(value)


def arange(
    start: int | float,
    /,
    stop: int | float | None = None,
    step: int | float = 1,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Array:
    """The numbers from `start` up to `stop`, or from zero up to `start`, `step` apart."""
    bounds = map(plain_number, (0, start, step) if stop is None else (start, stop, step))
    first, end, step = (n.item() if isinstance(n, np.generic) else n for n in bounds)
    device = resolve(device)
    dtype = None if dtype is None else device._dtype(dtype)
    return _native.array_arange(template(device), first, end, step, dtype)


def linspace(
    start: Number,
    stop: Number,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    endpoint: bool = True,
) -> Array:
    """`num` evenly spaced numbers from `start` to `stop`, which is the last if `endpoint`."""
    start, stop, device = plain_number(start), plain_number(stop), resolve(device)
    dtype = device._dtype(dtype, np.result_type(start, stop, np.float64))
    count = _count("num", num)
    return _native.array_linspace(template(device), start, stop, count, bool(endpoint), dtype)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Array:
    """A matrix with ones on the diagonal that is `k` above the main one, and zeros elsewhere."""
    rows, device = _count("n_rows", n_rows), resolve(device)
    columns = rows if n_cols is None else _count("n_cols", n_cols)
    dtype = device._dtype(dtype)
    return _native.array_eye(template(device), rows, columns, k, dtype)


def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    """The coordinates of the grid that the vectors span. `"xy"` swaps the first two axes."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    return tuple(_native.meshgrid([checked(x) for x in arrays], indexing == "xy"))


def tril(x: Array, /, *, k: int = 0) -> Array:
    """A copy of matrices with zeros above the diagonal that is `k` above the main one."""
    return _native.array_triangle(x, k, False)


def triu(x: Array, /, *, k: int = 0) -> Array:
    """A copy of matrices with zeros below the diagonal that is `k` above the main one."""
    return _native.array_triangle(x, k, True)
