"""Making arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from clkeep import _native
from clkeep._arrays import plain_number
from clkeep.array._array import Allocator, Array, Order, _copy_queue

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

    from clkeep import CommandQueue

empty = Array


def to_device(
    queue: CommandQueue,
    ary: ArrayLike,
    allocator: Allocator | None = None,
    async_: bool = False,
    array_queue: CommandQueue | None = _copy_queue,
) -> Array:
    """A copy of the host array `ary`, uploaded on `queue`, whose own queue is `array_queue`."""
    host = _native.host_array(ary)
    order: Order = "F" if host.flags.fnc else "C"
    array = Array(queue, host.shape, host.dtype, order, allocator)
    array.set(host, async_=async_)
    return array if array_queue is _copy_queue else array.with_queue(array_queue)


def zeros(
    queue: CommandQueue,
    shape: int | Sequence[int],
    dtype: DTypeLike,
    order: Order = "C",
    allocator: Allocator | None = None,
) -> Array:
    array = Array(queue, shape, dtype, order, allocator)
    array._zero_fill()
    return array


def ones(
    queue: CommandQueue,
    shape: int | Sequence[int],
    dtype: DTypeLike,
    order: Order = "C",
    allocator: Allocator | None = None,
) -> Array:
    return Array(queue, shape, dtype, order, allocator).fill(1)


def full(
    queue: CommandQueue,
    shape: int | Sequence[int],
    fill_value: Any,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    allocator: Allocator | None = None,
) -> Array:
    dtype = np.result_type(fill_value) if dtype is None else dtype
    return Array(queue, shape, dtype, order, allocator).fill(fill_value)


def empty_like(
    ary: Array, queue: CommandQueue | None = _copy_queue, allocator: Allocator | None = None
) -> Array:
    """An array with the shape, type and order of `ary`, and arbitrary contents."""
    if not isinstance(ary, Array):
        _native.refuse_pyopencls(ary)
    return ary._new_with_changes(None, 0, queue=queue, allocator=allocator)


def zeros_like(ary: Array) -> Array:
    array = empty_like(ary)
    array._zero_fill()
    return array


def ones_like(ary: Array) -> Array:
    return empty_like(ary).fill(1)


def full_like(ary: Array, fill_value: Any) -> Array:
    return empty_like(ary).fill(fill_value)


def _template(queue: CommandQueue, allocator: Allocator | None) -> Array:
    return Array(queue, 0, np.uint8, allocator=allocator)


def arange(queue: CommandQueue, *args: Any, **kwargs: Any) -> Array:
    """`arange(queue, [start,] stop[, step], dtype=..., allocator=None)`, as in NumPy."""
    if args and isinstance(args[-1], np.dtype | type):
        return arange(queue, *args[:-1], dtype=args[-1], **kwargs)
    if len(args) == 1 and "stop" not in kwargs:
        return _arange(queue, stop=args[0], **kwargs)
    return _arange(queue, *args, **kwargs)


def _integer_bounds(start: Any, stop: Any, step: Any) -> tuple[Any, Any, Any]:
    """The bounds for a range of an integer type, which libraries round at different stages."""
    if _native.has_pyopencls_name():
        return int(start), int(stop), int(step)
    if step % 1 or (start % 1 and (start < 0) != (stop < 0)):
        raise ValueError(
            f"integers cannot count from {start} in steps of {step}: pass whole numbers for even "
            "steps, or use arange(...).astype(dtype) to round each value"
        )
    return start, stop, step


def _arange(
    queue: CommandQueue,
    start: Any = 0,
    stop: Any = None,
    step: Any = 1,
    *,
    dtype: DTypeLike | None = None,
    allocator: Allocator | None = None,
) -> Array:
    if stop is None:
        raise ValueError("arange needs a stop")
    start, stop, step = map(plain_number, (start, stop, step))
    if dtype is not None and np.dtype(dtype).kind in "iu":
        start, stop, step = _integer_bounds(start, stop, step)
    return _native.array_arange(_template(queue, allocator), start, stop, step, dtype)


def linspace(
    queue: CommandQueue,
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    allocator: Allocator | None = None,
) -> Array:
    """`num` evenly spaced numbers, by default of the device's widest floating-point type."""
    like = _template(queue, allocator)
    if dtype is None:
        dtype = np.result_type(_native.array_default_float(like), start, stop)
    return _native.array_linspace(like, start, stop, num, endpoint, dtype)


def eye(
    queue: CommandQueue,
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    allocator: Allocator | None = None,
) -> Array:
    """An `N` by `M` matrix with ones on the diagonal that is `k` above the main one."""
    like = _template(queue, allocator)
    dtype = _native.array_default_float(like) if dtype is None else dtype
    return _native.array_eye(like, N, N if M is None else M, k, dtype)
