"""NumPy arrays in shared virtual memory, and mapping it."""

import math
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from clkeep import _native
from clkeep._native import SVM, Buffer, CommandQueue, Context, Event, SVMAllocation, SVMPointer
from clkeep._opencl.constants import map_flags, mem_flags, svm_mem_flags
from clkeep._opencl.transfer import Order, Shape, WaitList, extents, plain_dtype

_Mapped = TypeVar("_Mapped")

_COARSE = svm_mem_flags.READ_WRITE
_FINE = svm_mem_flags.READ_WRITE | svm_mem_flags.SVM_FINE_GRAIN_BUFFER


class SVMMap(Generic[_Mapped]):
    """Mapped SVM. As a context manager it gives the array, and unmaps at the end."""

    def __init__(self, mapped: _native.MemoryMap, array: _Mapped, event: Event) -> None:
        self._mapped = mapped
        self.array = array
        self.event = event

    def release(self, queue: CommandQueue | None = None, wait_for: WaitList = None) -> Event:
        """Unmap, by default on the queue that mapped."""
        return self._mapped.release(queue, wait_for)

    def __enter__(self) -> _Mapped:
        return self.array

    def __exit__(self, *exception: object) -> None:
        self._mapped.__exit__(*exception)


class _PointerMethods:
    """The methods of `SVMPointer` that are written in Python."""

    def map(
        self: Any,
        queue: CommandQueue,
        flags: int,
        is_blocking: bool = True,
        wait_for: WaitList = None,
        size: int | None = None,
    ) -> SVMMap[Any]:
        """Map the first `size` bytes, or all. The array is of bytes, or the one an `SVM` wraps."""
        size = self.size if size is None else size
        mapped, event = _native.map_memory(queue, self, flags, 0, size, wait_for, bool(is_blocking))
        array = self.mem if isinstance(self, SVM) else np.ndarray(size, np.uint8, self.buf)
        return SVMMap(mapped, array, event)

    def map_ro(self, queue: CommandQueue, *args: Any, **kwargs: Any) -> SVMMap[Any]:
        """Like `map`, for reading."""
        return self.map(queue, map_flags.READ, *args, **kwargs)

    def map_rw(self, queue: CommandQueue, *args: Any, **kwargs: Any) -> SVMMap[Any]:
        """Like `map`, for reading and writing."""
        return self.map(queue, map_flags.READ | map_flags.WRITE, *args, **kwargs)

    def as_buffer(
        self: Any, ctx: Context, flags: int | None = None, size: int | None = None
    ) -> Buffer:
        """A buffer over the same memory, which it keeps alive."""
        flags = (mem_flags.READ_WRITE if flags is None else flags) | mem_flags.USE_HOST_PTR
        return Buffer(ctx, flags, size or 0, hostbuf=self.buf)


for _name in ("map", "map_ro", "map_rw", "as_buffer"):
    setattr(SVMPointer, _name, getattr(_PointerMethods, _name))


class _ArrayAllocation(SVMAllocation):
    """The `base` of an array in SVM. It holds a view, so the array stays valid past `release()`."""

    def set_layout(self, shape: tuple[int, ...], dtype: np.dtype[Any], order: Order) -> None:
        self._view = self.buf
        layout: NDArray[Any] = np.ndarray(shape, dtype, self._view, order=order)
        # NumPy also accepts a dtype as `descr`, which keeps its padding and titles.
        self.__array_interface__ = {**layout.__array_interface__, "descr": dtype}


def svm_empty(
    ctx: Context,
    flags: int,
    shape: Shape,
    dtype: DTypeLike,
    order: Order = "C",
    alignment: int | None = None,
    queue: CommandQueue | None = None,
) -> NDArray[Any]:
    """An uninitialised array in SVM. Wrap it in `SVM` to pass it to a kernel."""
    shape, dtype = extents(shape), plain_dtype(dtype)
    memory = _ArrayAllocation(ctx, math.prod(shape) * dtype.itemsize, alignment or 0, flags, queue)
    memory.set_layout(shape, dtype, order)
    return np.asarray(memory)


def svm_empty_like(
    ctx: Context, flags: int, ary: NDArray[Any], alignment: int | None = None
) -> NDArray[Any]:
    """Like `svm_empty`, with the shape, dtype and order of `ary`."""
    return svm_empty(ctx, flags, ary.shape, ary.dtype, "F" if np.isfortran(ary) else "C", alignment)


def csvm_empty(
    ctx: Context,
    shape: Shape,
    dtype: DTypeLike,
    order: Order = "C",
    alignment: int | None = None,
    queue: CommandQueue | None = None,
) -> NDArray[Any]:
    """Like `svm_empty`, coarse-grained: map it before the host touches it."""
    return svm_empty(ctx, _COARSE, shape, dtype, order, alignment, queue)


def csvm_empty_like(ctx: Context, ary: NDArray[Any], alignment: int | None = None) -> NDArray[Any]:
    """Like `svm_empty_like`, coarse-grained."""
    return svm_empty_like(ctx, _COARSE, ary, alignment)


def fsvm_empty(
    ctx: Context,
    shape: Shape,
    dtype: DTypeLike,
    order: Order = "C",
    alignment: int | None = None,
    queue: CommandQueue | None = None,
) -> NDArray[Any]:
    """Like `svm_empty`, fine-grained: the host may touch it without mapping it."""
    return svm_empty(ctx, _FINE, shape, dtype, order, alignment, queue)


def fsvm_empty_like(ctx: Context, ary: NDArray[Any], alignment: int | None = None) -> NDArray[Any]:
    """Like `svm_empty_like`, fine-grained."""
    return svm_empty_like(ctx, _FINE, ary, alignment)


def enqueue_svm_memfill(
    queue: CommandQueue,
    dest: SVMPointer,
    pattern: Any,
    byte_count: int | None = None,
    wait_for: WaitList = None,
) -> Event:
    """Fill the first `byte_count` bytes of SVM, or all, with `pattern`."""
    size = dest.size if byte_count is None else byte_count
    return _native.fill_memory(queue, dest, pattern, 0, size, wait_for)
