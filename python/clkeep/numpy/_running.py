"""Running totals, and the differences that undo them."""

from __future__ import annotations

from typing import Any

from numpy.typing import DTypeLike

from clkeep import _native
from clkeep.array_api._array import Array
from clkeep.array_api._reductions import only_axis
from clkeep.numpy._convert import (
    ArrayLike,
    asarray,
    beside,
    cast,
    check_cast,
    deliver,
    one_axis,
    with_rank,
)
from clkeep.numpy._reductions import widened_for

__all__ = ["cumprod", "cumsum", "cumulative_prod", "cumulative_sum", "diff", "ediff1d"]


def _running(
    name: str, a: ArrayLike, axis: int | None, dtype: Any, out: Array | None, initial: bool = False
) -> Array:
    a = with_rank(asarray(a), 1)
    dtype = widened_for(a, out) if dtype is None else a.device._dtype(dtype)
    return deliver(_native.cumulative(name, a, axis, dtype, bool(initial)), out, "unsafe")


def cumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Array:
    """The running sum along `axis`, or of the flattened array."""
    return _running("sum", a, axis, dtype, out)


def cumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Array:
    """The running product along `axis`, or of the flattened array."""
    return _running("prod", a, axis, dtype, out)


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """The running sum along `axis`, starting with zero if `include_initial`."""
    x = with_rank(asarray(x), 1)
    return _running("sum", x, only_axis(x, axis), dtype, out, include_initial)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """The running product along `axis`, starting with one if `include_initial`."""
    x = with_rank(asarray(x), 1)
    return _running("prod", x, only_axis(x, axis), dtype, out, include_initial)


def diff(
    a: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike = None, append: ArrayLike = None
) -> Array:
    """The `n`th differences of neighbours along `axis`, after joining `prepend` and `append`."""
    a = asarray(a)
    if n < 0:
        raise ValueError(f"n cannot be negative, and is {n}")
    if n == 0:
        return a
    axis = one_axis(a, axis)
    edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
    ends = [None if end is None else beside(a, end) for end in (prepend, append)]
    before, after = (
        end if end is None or end.ndim else _native.array_broadcast(end, edge) for end in ends
    )
    return _native.diff(a, axis, n, before, after)


def ediff1d(ary: ArrayLike, to_end: ArrayLike = None, to_begin: ArrayLike = None) -> Array:
    """The differences of neighbours in the flattened array, between `to_begin` and `to_end`."""
    flat = asarray(ary).ravel()
    parts = []
    for part in (to_begin, flat[1:] - flat[:-1], to_end):
        if part is not None:
            check_cast((part := beside(flat, part)).dtype, flat.dtype, "same_kind")
            parts.append(cast(part, flat.dtype))
    return _native.array_concat(parts, None) if len(parts) > 1 else parts[0]
