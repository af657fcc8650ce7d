"""Reductions and running totals. Each returns a device array."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

from clkeep import _native, enqueue_marker
from clkeep._arrays import Axes, plain_number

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


def _flat_slice(a: Array, part: slice | None, queue: CommandQueue | None) -> Array:
    """The slice `part` of the flattened array, or with none the array as it is."""
    return a if part is None else _native.array_reshape(a, -1, queue=queue)[part]


def _waiting_for(a: Array, queue: CommandQueue | None, wait_for: Sequence[Event] | None) -> Array:
    """`a` as it is after `wait_for`: a copy, so that their failure does not spoil `a`."""
    return a._new_like_me(queue=queue).fill(a, queue, wait_for) if wait_for else a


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
    """The sum. Integers and masks are summed in 64 bits unless `dtype` says otherwise.

    Under the name `pyopencl`, a sum of integers with no `axis` has their own type.
    """
    if _native.has_pyopencls_name() and dtype is None and axis is None and a.dtype.kind in "iu":
        dtype = a.dtype
    return wide_sum(a, dtype, queue, slice, initial, axis=axis, keepdims=keepdims)


def wide_sum(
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
    a, initial = _flat_slice(a, slice, queue), plain_number(initial)
    return _native.reduce("sum", a, axis, keepdims, dtype, initial=initial, queue=queue)


wide_sum.__name__ = "sum"  # It is the method of that name, which PyOpenCL lacks.


def prod(
    a: Array,
    dtype: DTypeLike | None = None,
    queue: CommandQueue | None = None,
    *,
    axis: Axes = None,
    keepdims: bool = False,
) -> Array:
    """The product. Integers are multiplied in 64 bits unless `dtype` says otherwise."""
    return _native.reduce("prod", a, axis, keepdims, dtype, queue=queue)


def _extremum(name: str, what: str) -> Callable[..., Array]:
    def extremum(
        a: Array,
        queue: CommandQueue | None = None,
        initial: Any = None,
        *,
        axis: Axes = None,
        keepdims: bool = False,
    ) -> Array:
        return _native.reduce(name, a, axis, keepdims, initial=plain_number(initial), queue=queue)

    extremum.__name__, extremum.__doc__ = name, f"The {what}, which is NaN if any element is."
    return extremum


def _position(name: str, what: str) -> Callable[..., Array]:
    def position(
        a: Array,
        axis: int | None = None,
        queue: CommandQueue | None = None,
        *,
        keepdims: bool = False,
    ) -> Array:
        return _native.reduce(name, a, axis, keepdims, queue=queue)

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
        found = _native.reduce(name, _waiting_for(a, queue, wait_for), axis, keepdims, queue=queue)
        return found if out is None else _native.elementwise("positive", found, out=out)

    truth.__name__, truth.__doc__ = name, f"Whether {name} of the elements are non-zero."
    return truth


min, max = _extremum("min", "minimum"), _extremum("max", "maximum")
argmin, argmax = _position("argmin", "minimum"), _position("argmax", "maximum")
any, all = _truth("any"), _truth("all")


def count_nonzero(a: Array, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _native.count_nonzero(a, axis, keepdims)


def mean(
    a: Array, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    """The arithmetic mean."""
    return _native.mean(a, axis, keepdims, dtype)


def var(a: Array, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    """The variance, divided by the number of elements less `ddof`."""
    return _native.variance(a, axis, keepdims, ddof)


def std(a: Array, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    """The square root of `var`."""
    return _native.variance(a, axis, keepdims, ddof, root=True)


def _inner(
    a: Array,
    b: Array,
    dtype: DTypeLike | None,
    queue: CommandQueue | None,
    part: slice | None,
    conjugate: bool,
) -> Array:
    """The sum of products of two arrays of one size, or of `part` of their flattened elements."""
    if part is not None and a.size == b.size:
        queue = queue or a.queue or b.queue
        a, b = _flat_slice(a, part, queue), _flat_slice(b, part, queue)
    return _native.sum_of_products(a, b, conjugate, dtype, queue=queue)


def dot(
    a: Array,
    b: Array,
    dtype: DTypeLike | None = None,
    queue: CommandQueue | None = None,
    slice: slice | None = None,
) -> Array:
    """`numpy.dot`. With `slice`, the sum of products of that part of the flattened arrays.

    PyOpenCL's is the sum of products of any two arrays of one size. Such a call gets that answer
    under the name `pyopencl`, and is otherwise refused unless NumPy's is the only one to expect.
    """
    if slice is not None or (a.ndim == b.ndim and a.ndim < 2):
        return _inner(a, b, dtype, queue, slice, False)
    if a.size == b.size:
        if _native.has_pyopencls_name():
            return _inner(a, b, dtype, queue, None, False)
        if a.shape == b.shape or not a.ndim or b.ndim > 2 or a.shape[-1:] != b.shape[:1]:
            raise ValueError(
                f"dot of shapes {a.shape} and {b.shape} can mean two things: write `a @ b` for "
                "the matrix product, as in NumPy, or `dot(a.ravel(), b.ravel())` for the sum of "
                "all products, as in PyOpenCL"
            )
    if dtype is not None:
        a, b = a.astype(dtype, queue), b.astype(dtype, queue)
    return _native.dot(a, b, queue=queue)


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
    return _native.take(a, _flat_slice(subset, part, queue), queue=queue)


def subset_dot(
    subset: Array,
    a: Array,
    b: Array,
    dtype: DTypeLike | None = None,
    queue: CommandQueue | None = None,
    slice: slice | None = None,
) -> Array:
    """`dot(a[subset], b[subset])`."""
    a, b = _subset(subset, a, queue, slice), _subset(subset, b, queue, slice)
    return _inner(a, b, dtype, None, None, False)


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
    as offsets expect. Unless the type is named, a sum of 32-bit integers that does not fit raises
    `OverflowError`, so the call waits for the device. Under the name `pyopencl` it wraps.
    """
    a = _waiting_for(a, queue, wait_for)
    dtype, own = output_dtype if dtype is None else dtype, a.dtype
    if dtype is not None or own.itemsize != 4 or own.kind not in "iu":
        sums = _native.cumulative("sum", a, axis, dtype, queue=queue)
    elif _native.has_pyopencls_name():
        sums = _native.cumulative("sum", a, axis, own, queue=queue)
    else:
        sums = _native.checked_cumulative_sum(a, axis, queue=queue)
    if not return_event:
        return sums
    # An empty result has no command.
    events = sums.events or [enqueue_marker(cast("CommandQueue", queue or sums.queue), wait_for)]
    return events[-1], sums


def cumprod(
    a: Array,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    queue: CommandQueue | None = None,
) -> Array:
    """The running product along `axis`, or of the flattened array."""
    return _native.cumulative("prod", a, axis, dtype, queue=queue)
