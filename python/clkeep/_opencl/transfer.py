"""Copying, filling, mapping and migrating device memory."""

import math
import operator
import struct
from collections.abc import Iterable, Sequence
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

from clkeep import _native
from clkeep._native import CommandQueue, Event, MemoryObjectHolder, SVMPointer
from clkeep._opencl.constants import mem_object_type
from clkeep._opencl.image import Image, Sizes, padded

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

    With `region` it copies a rectangle or a box, in bytes or for an image in pixels. The keywords
    that place it depend on the sides, and the pitches are optional:

    - buffer and host: `buffer_origin`, `host_origin`, `buffer_pitches`, `host_pitches`
    - two buffers: `src_origin`, `dst_origin`, `src_pitches`, `dst_pitches`
    - image and host: `origin`, and `pitches` or `row_pitch` and `slice_pitch`
    - image and buffer: `origin`, `offset`
    - two images: `src_origin`, `dest_origin`
    """
    if "is_blocking" in kwargs:
        kwargs["is_blocking"] = bool(kwargs["is_blocking"])
    if "region" in kwargs or isinstance(dest, Image) or isinstance(src, Image):
        target = _side_of_copy(dest, src, ("dst_origin", "dest_origin", "dst_pitches"), kwargs)
        source = _side_of_copy(src, dest, ("src_origin", "src_origin", "src_pitches"), kwargs)
        region = padded("region", _required("region", kwargs), 3, 1)
        return _native.copy_region(queue, target, source, region, **kwargs)
    if "device_offset" in kwargs:
        side = "dst_offset" if isinstance(dest, _native._Memory) else "src_offset"
        kwargs[side] = kwargs.pop("device_offset")
    if "dest_offset" in kwargs:
        kwargs["dst_offset"] = kwargs.pop("dest_offset")
    return _native.copy_memory(queue, dest, src, **kwargs)


def _required(name: str, keywords: dict[str, Any]) -> Any:
    if name not in keywords:
        raise TypeError(f"this kind of copy needs the keyword {name!r}")
    return keywords.pop(name)


def _side_of_copy(
    side: Any, other: Any, names: tuple[str, str, str], keywords: dict[str, Any]
) -> tuple[Any, list[int], list[int]]:
    """One side of a copy with its origin and pitches, whose keywords are taken from `keywords`.

    `names` are this side's keywords in a copy between two buffers or two images.
    """
    buffer_origin, image_origin, buffer_pitches = names
    on_device = isinstance(side, _native._Memory)
    if isinstance(side, Image):
        origin = _required(image_origin if isinstance(other, Image) else "origin", keywords)
        pitches = None
    elif isinstance(other, Image) and on_device:
        origin, pitches = [_required("offset", keywords)], None
    elif isinstance(other, Image):
        separate = keywords.pop("row_pitch", 0), keywords.pop("slice_pitch", 0)
        origin, pitches = None, keywords.pop("pitches", separate)
    elif on_device and isinstance(other, _native._Memory):
        origin, pitches = _required(buffer_origin, keywords), keywords.pop(buffer_pitches, None)
    else:
        if not on_device and not isinstance(other, _native._Memory):
            _native.refuse_pyopencls(side)
            _native.refuse_pyopencls(other)
        name = "buffer" if on_device else "host"
        origin, pitches = (
            _required(f"{name}_origin", keywords),
            keywords.pop(f"{name}_pitches", None),
        )
    return side, padded("origin", origin, 3, 0), padded("pitches", pitches, 2, 0)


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
    return array_over(mapped, shape, dtype, strides, order), event


def array_over(
    mapped: Any,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    strides: Sequence[int] | None,
    order: Order,
) -> NDArray[Any]:
    """An array over mapped memory. NumPy raises if it would reach outside the mapped bytes."""
    return np.ndarray(shape, dtype, mapped, strides=strides, order=order)


def enqueue_fill_image(
    queue: CommandQueue,
    mem: Image,
    color: Any,
    origin: Sizes,
    region: Sizes,
    wait_for: WaitList = None,
) -> Event:
    """Fill pixels with up to four channels: of `int32` or `uint32` for an image of plain integers,
    and else of `float32`."""
    channels = memoryview(color)
    if channels.nbytes not in (4, 8, 12, 16) or channels.format in ("d", "q", "Q", "l", "L"):
        raise ValueError("a color has up to four channels of four bytes each")
    words = struct.unpack("4I", channels.tobytes().ljust(16, b"\0"))
    place = padded("origin", origin, 3, 0), padded("region", region, 3, 1)
    return _native.fill_image(queue, mem, words, *place, wait_for)


def enqueue_map_image(
    queue: CommandQueue,
    img: Image,
    flags: int,
    origin: Sizes,
    region: Sizes,
    shape: Shape,
    dtype: DTypeLike,
    order: Order = "C",
    strides: Sequence[int] | None = None,
    wait_for: WaitList = None,
    is_blocking: bool = True,
) -> tuple[NDArray[Any], Event, int, int]:
    """Map pixels as an array, and give it with its event, the row pitch and the slice pitch.

    If `shape` starts with the region's slices and rows, the array steps over the gaps between them.
    """
    shape, dtype, box = extents(shape), plain_dtype(dtype), padded("region", region, 3, 1)
    place = padded("origin", origin, 3, 0), box
    (mapped, event), (row, slice_) = _native.map_image(
        queue, img, flags, *place, wait_for, bool(is_blocking)
    )
    if strides is None and order == "C":
        steps = [slice_, slice_ if img.type == mem_object_type.IMAGE1D_ARRAY else row]
        strides = _strides_over_gaps(shape, dtype, list(zip(box[:0:-1], steps, strict=True)))
    return array_over(mapped, shape, dtype, strides, order), event, row, slice_


def _strides_over_gaps(
    shape: tuple[int, ...], dtype: np.dtype[Any], outer: list[tuple[int, int]]
) -> list[int]:
    """C strides, except that leading axes step by the pitches of the mapped slices and rows.

    `outer` has an extent and a pitch for each of those. An axis must match the extent.
    """
    strides = [dtype.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    axes = [axis for axis, extent in enumerate(shape) if extent > 1]
    for axis, (extent, pitch) in zip(
        axes, (entry for entry in outer if entry[0] > 1), strict=False
    ):
        if shape[axis] != extent:
            break
        strides[axis] = pitch
    return strides


def enqueue_migrate_mem_objects(
    queue: CommandQueue,
    mem_objects: Iterable[MemoryObjectHolder],
    flags: int = 0,
    wait_for: WaitList = None,
) -> Event:
    """Move memory to the queue's device, or as the `mem_migration_flags` say."""
    return _native.migrate_memory(queue, list(mem_objects), flags, wait_for)


def enqueue_svm_migrate_mem(
    queue: CommandQueue, svms: Iterable[SVMPointer], flags: int, wait_for: WaitList = None
) -> Event:
    """Like `enqueue_migrate_mem_objects`, for SVM. It needs OpenCL 2.1."""
    return _native.migrate_memory(queue, list(svms), flags, wait_for)


def plain_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """A dtype that device memory can hold."""
    result = np.dtype(dtype)
    if result.hasobject:
        raise TypeError("device memory cannot hold Python objects")
    return result
