"""Copying, filling and mapping device memory."""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

from clkeep import _native
from clkeep._native import CommandQueue, Event, MemoryObjectHolder, SVMPointer

WaitList = Iterable[Event] | None
Shape = SupportsIndex | Sequence[SupportsIndex]
Order = Literal["C", "F"]


def extents(shape: Shape) -> tuple[int, ...]:
    """A shape as a tuple of integers, none of them negative."""
    sizes = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    if any(size < 0 for size in sizes):
        raise ValueError(f"the shape {sizes} has a negative extent")
    return sizes


def enqueue_copy(queue: CommandQueue, dest: Any, src: Any, **kwargs: Any) -> Event:
    """Copy between device memory and either the host or other device memory.

    The keywords are `wait_for`, `is_blocking` (by default true, but never between two buffers),
    `src_offset` and `dst_offset` in bytes on a device side, and `byte_count`. Either side may be
    dropped while the copy runs.
    """
    if "device_offset" in kwargs:
        side = "dst_offset" if isinstance(dest, _native._Memory) else "src_offset"
        kwargs[side] = kwargs.pop("device_offset")
    if "dest_offset" in kwargs:
        kwargs["dst_offset"] = kwargs.pop("dest_offset")
    if "is_blocking" in kwargs:
        kwargs["is_blocking"] = bool(kwargs["is_blocking"])
    return _native.copy_memory(queue, dest, src, **kwargs)


def enqueue_fill(
    queue: CommandQueue,
    dest: MemoryObjectHolder | SVMPointer,
    pattern: Any,
    size: int,
    *,
    offset: int = 0,
    wait_for: WaitList = None,
) -> Event:
    """Fill `size` bytes with `pattern`, a buffer whose size is a power of two up to 128."""
    return _native.fill_memory(queue, dest, pattern, offset, size, wait_for)


def enqueue_fill_buffer(
    queue: CommandQueue,
    mem: MemoryObjectHolder,
    pattern: Any,
    offset: int,
    size: int,
    wait_for: WaitList = None,
) -> Event:
    """Like `enqueue_fill`."""
    return _native.fill_memory(queue, mem, pattern, offset, size, wait_for)


def enqueue_map_buffer(
    queue: CommandQueue,
    buf: MemoryObjectHolder,
    flags: int,
    offset: int,
    shape: Shape,
    dtype: DTypeLike,
    order: Order = "C",
    strides: Sequence[int] | None = None,
    wait_for: WaitList = None,
    is_blocking: bool = True,
) -> tuple[NDArray[Any], Event]:
    """Map a buffer as an array. Its `base` is a `MemoryMap`, which keeps the buffer alive."""
    shape, dtype = extents(shape), plain_dtype(dtype)
    size = math.prod(shape) * dtype.itemsize
    if strides is not None and size:
        size = dtype.itemsize + sum((n - 1) * step for n, step in zip(shape, strides, strict=True))
    mapped, event = _native.map_memory(queue, buf, flags, offset, size, wait_for, bool(is_blocking))
    return np.ndarray(shape, dtype, mapped, strides=strides, order=order), event


def plain_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """A dtype that device memory can hold."""
    result = np.dtype(dtype)
    if result.hasobject:
        raise TypeError("device memory cannot hold Python objects")
    return result
