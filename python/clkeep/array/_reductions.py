"""Reductions and running totals. Each returns a device array."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from clkeep import _arrays, _native
from clkeep._arrays import Axes, axis_tuple

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from clkeep import CommandQueue, Event
    from clkeep.array import Array


def as_method(function: Callable[..., Array], *positional: str) -> Callable[..., Array]:
    """`function` as the method that `numpy.sum` and its kin call, with these arguments first."""

    def method(self: Array, *args: Any, out: Array | None = None, **kwargs: Any) -> Array:
        if len(args) > len(positional):
            raise TypeError(f"{function.__name__} takes at most {len(positional)} arguments")
        if kwargs.get("dtype", ...) is None:
            del kwargs["dtype"]
        result = function(self, **dict(zip(positional, args, strict=False)), **kwargs)
        return result if out is None else _native.elementwise("positive", result, out=out)

    method.__name__, method.__doc__ = function.__name__, function.__doc__
    return method


def _part(a: Array, part: slice | None, queue: CommandQueue | None) -> Array:
    return a if part is None else _arrays.reshape(a, -1, queue=queue)[part]


def _after(a: Array, wait_for: Sequence[Event] | None) -> Array:
    if wait_for:
        _native.array_add_events(a, wait_for)
    return a


def _merge(name: str, result: Array, initial: Any) -> Array:
    if initial is None:
        return result
    return _native.elementwise(name, result, result.dtype.type(initial), out=result)


def sum(
    a: Array,
    dtype: DTypeLike | None = None,
    queue: CommandQueue | None = None,
    slice: slice | None = None,
    initial: Any = None,
    *,
    axis: Axes = None,
    keepdims: bool = False,
) -> Array:
    """The sum. Integers and masks are summed in 64 bits unless `dtype` says otherwise."""
    total = _native.reduce(
        "sum", _part(a, slice, queue), axis_tuple(axis), keepdims, dtype, queue=queue
    )
    return _merge("add", total, initial)


def prod(
    a: Array,
    dtype: DTypeLike | None = None,
    queue: CommandQueue | None = None,
    *,
    axis: Axes = None,
    keepdims: bool = False,
) -> Array:
    """The product. Integers are multiplied in 64 bits unless `dtype` says otherwise."""
    return _native.reduce("prod", a, axis_tuple(axis), keepdims, dtype, queue=queue)


def _extremum(name: str, merge: str) -> Callable[..., Array]:
    def extremum(
        a: Array,
        queue: CommandQueue | None = None,
        initial: Any = None,
        *,
        axis: Axes = None,
        keepdims: bool = False,
    ) -> Array:
        if initial is not None and not a.size:
            return sum(a, a.dtype, queue, initial=initial, axis=axis, keepdims=keepdims)
        found = _native.reduce(name, a, axis_tuple(axis), keepdims, queue=queue)
        return _merge(merge, found, initial)

    extremum.__name__, extremum.__doc__ = name, f"The {merge}, which is NaN if any element is."
    return extremum


def _position(name: str, what: str) -> Callable[..., Array]:
    def position(
        a: Array,
        axis: int | None = None,
        queue: CommandQueue | None = None,
        *,
        keepdims: bool = False,
    ) -> Array:
        return _native.reduce(name, a, axis_tuple(axis), keepdims, queue=queue)

    position.__name__, position.__doc__ = name, f"The index of the first {what}."
    return position


def _truth(name: str) -> Callable[..., Array]:
    def truth(
        a: Array,
        queue: CommandQueue | None = None,
        wait_for: Sequence[Event] | None = None,
        *,
        axis: Axes = None,
        keepdims: bool = False,
        out: Array | None = None,
    ) -> Array:
        found = _native.reduce(name, _after(a, wait_for), axis_tuple(axis), keepdims, queue=queue)
        mask = found.view(np.int8)
        mask._is_mask = True
        return mask if out is None else _native.elementwise("positive", mask, out=out)

    truth.__name__, truth.__doc__ = name, f"Whether {name} of the elements are non-zero, as int8."
    return truth


min, max = _extremum("min", "minimum"), _extremum("max", "maximum")
argmin, argmax = _position("argmin", "minimum"), _position("argmax", "maximum")
any, all = _truth("any"), _truth("all")


def count_nonzero(a: Array, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _native.count_nonzero(a, axis_tuple(axis), keepdims)


def mean(
    a: Array, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    """The arithmetic mean."""
    return _arrays.mean(a, axis, keepdims, dtype)


def var(a: Array, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    """The variance, divided by the number of elements less `ddof`."""
    return _arrays.var(a, axis, keepdims, ddof)


def std(a: Array, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    """The square root of `var`."""
    return _native.elementwise("sqrt", _arrays.var(a, axis, keepdims, ddof))


def _inner(
    a: Array,
    b: Array,
    dtype: DTypeLike | None,
    queue: CommandQueue | None,
    part: slice | None,
    conjugate: bool,
) -> Array:
    if a.size != b.size:
        raise ValueError(f"shapes {a.shape} and {b.shape} do not have the same number of elements")
    if part is None and a.shape != b.shape:
        part = slice(None)
    if dtype is None and a._is_mask and b._is_mask:
        dtype = np.int64
    queue = queue or a.queue or b.queue
    a, b = _part(a, part, queue), _part(b, part, queue)
    return _native.dot(a, b, None, False, conjugate, dtype, queue=queue)


def dot(
    a: Array,
    b: Array,
    dtype: DTypeLike | None = None,
    queue: CommandQueue | None = None,
    slice: slice | None = None,
) -> Array:
    """The sum of products of two arrays of one shape, whatever their rank: use `@` for matrices.

    Matrices and vectors of different shapes are multiplied as in NumPy.
    """
    ranks_fit = a.ndim >= 1 and b.ndim in (1, 2)
    if a.shape != b.shape and slice is None and ranks_fit and a.shape[-1] == b.shape[0]:
        if dtype is not None:
            a, b = a.astype(dtype, queue), b.astype(dtype, queue)
        return _native.matmul(a, b, queue=queue)
    return _inner(a, b, dtype, queue, slice, False)


def vdot(
    a: Array,
    b: Array,
    dtype: DTypeLike | None = None,
    queue: CommandQueue | None = None,
    slice: slice | None = None,
) -> Array:
    """The sum of the products of `a`'s conjugates with `b`, both flattened."""
    return _inner(a, b, dtype, queue, slice, True)


def _subset(subset: Array, a: Array, queue: CommandQueue | None, part: slice | None) -> Array:
    flat = _arrays.reshape(a, -1, queue=queue)
    return _native.gather(flat, 0, [_part(subset, part, queue)], queue=queue)


def subset_dot(
    subset: Array,
    a: Array,
    b: Array,
    dtype: DTypeLike | None = None,
    queue: CommandQueue | None = None,
    slice: slice | None = None,
) -> Array:
    """`dot(a[subset], b[subset])`."""
    return dot(_subset(subset, a, queue, slice), _subset(subset, b, queue, slice), dtype)


def subset_min(
    subset: Array, a: Array, queue: CommandQueue | None = None, slice: slice | None = None
) -> Array:
    """`min(a[subset])`."""
    return min(_subset(subset, a, queue, slice))


def subset_max(
    subset: Array, a: Array, queue: CommandQueue | None = None, slice: slice | None = None
) -> Array:
    """`max(a[subset])`."""
    return max(_subset(subset, a, queue, slice))


def _running(
    name: str, a: Array, axis: int | None, dtype: DTypeLike | None, queue: CommandQueue | None
) -> Array:
    if axis is None and a.ndim != 1:
        a = _arrays.reshape(a, -1, queue=queue)
    return _native.cumulative(name, a, axis or 0, dtype, queue=queue)


def cumsum(
    a: Array,
    output_dtype: DTypeLike | None = None,
    queue: CommandQueue | None = None,
    wait_for: Sequence[Event] | None = None,
    *,
    return_event: bool = False,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
) -> Any:
    """The running sum along `axis` or of all elements; with `return_event`, its event and it.

    Types narrower than 32 bits are summed in 64. Others are kept, as kernels that read the result
    as offsets expect.
    """
    if dtype is None:
        dtype = a.dtype if output_dtype is None and a.dtype.itemsize >= 4 else output_dtype
    sums = _running("sum", _after(a, wait_for), axis, dtype, queue)
    return (sums.events[-1], sums) if return_event else sums


def cumprod(
    a: Array,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    queue: CommandQueue | None = None,
) -> Array:
    """The running product along `axis`, or of the flattened array."""
    return _running("prod", a, axis, dtype, queue)
