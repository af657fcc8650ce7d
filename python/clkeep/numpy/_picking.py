"""Reading and writing the elements that indices or masks pick."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from clkeep import _native
from clkeep._native import elementwise
from clkeep.array_api._array import Array
from clkeep.numpy._convert import (
    ArrayLike,
    as_indices,
    as_mask,
    asarray,
    beside,
    cast,
    check_cast,
    common_dtype,
    deliver,
    home,
    mixed,
    one_axis,
    operands,
    with_rank,
    writable,
)
from clkeep.numpy._creation import arange
from clkeep.numpy._joining import resize

__all__ = [
    "argwhere", "choose", "compress", "copyto", "extract", "flatnonzero", "nonzero", "place", "put",
    "put_along_axis", "putmask", "take", "take_along_axis",
]  # fmt: skip


def bounded(indices: Array, length: int, mode: str) -> Array:
    """`indices`, wrapped or clipped into `range(length)`, or for `"raise"` as they are."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    if mode == "raise" or not length:
        return indices
    indices = cast(indices, np.int64)
    return indices % length if mode == "wrap" else indices.clip(0, length - 1)


def check_range(indices: Array, length: int) -> None:
    """Wait, and raise unless all of `indices` are in `range(length)`."""
    if ((indices < 0) | (indices >= length)).any():
        raise ValueError(f"an index is negative, or is not below {length}")


def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    out: Array | None = None,
    mode: str = "raise",
) -> Array:
    """The entries at `indices` along `axis`, or of the flattened array."""
    a = with_rank(a if type(a) is Array else asarray(a, device=home(a, indices)), 1)
    length = a.size if axis is None else a.shape[one_axis(a, axis)]
    picks = bounded(as_indices(indices, a.device), length, mode)
    return deliver(_native.take(a, picks, axis), out)


def put(a: Array, ind: ArrayLike, v: ArrayLike, mode: str = "raise") -> None:
    """Assign `v`, repeated as needed, to the positions `ind` of the flattened array."""
    picks = bounded(as_indices(ind, writable(a, "a").device), a.size, mode)
    if (values := beside(a, v, a.dtype)).size:
        _native.put(a, picks, values)


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> Array:
    """For each of `indices`, the element at that index of `axis`."""
    a, picks = operands(arr, indices)
    return _native.take_along_axis(a.ravel() if axis is None else a, picks, axis or 0)


def put_along_axis(arr: Array, indices: ArrayLike, values: ArrayLike, axis: int | None) -> None:
    """Assign `values` to the elements that `take_along_axis` would read."""
    picks = beside(writable(arr, "arr"), indices)
    if picks.dtype.kind not in "iu":
        raise IndexError(f"indices must be integers, not {picks.dtype}")
    if picks.ndim != (1 if axis is None else arr.ndim):
        raise ValueError(f"indices of shape {picks.shape} do not fit shape {arr.shape}")
    if axis is None:
        put(arr, picks, _native.array_broadcast(beside(arr, values, arr.dtype), picks.shape))
        return
    key = [arange(n, like=arr).reshape(n, *(1,) * k) for k, n in enumerate(arr.shape[::-1])][::-1]
    key[one_axis(arr, axis)] = picks
    arr[tuple(key)] = values


def choose(
    a: ArrayLike, choices: Sequence[ArrayLike], out: Array | None = None, mode: str = "raise"
) -> Array:
    """For each element `k` of `a`, the element of `choices[k]` at that place."""
    if not len(choices):
        raise ValueError("there is nothing to choose from")
    with home(a, choices):
        picks, options = bounded(as_indices(a), len(choices), mode), mixed(*choices)
        result = asarray(options[0], common_dtype(*options))
    if mode == "raise":
        check_range(picks, len(options))
    for number, option in enumerate(options):
        result = elementwise("where", picks == number, option, result)
    return deliver(result, out, "unsafe")


def compress(
    condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: Array | None = None
) -> Array:
    """The entries along `axis`, or the elements, for which the vector `condition` is true."""
    mask, a = operands(condition, a)
    if mask.ndim != 1:
        raise ValueError(f"the condition must be a vector, not shape {mask.shape}")
    return take(a, flatnonzero(mask), axis, out)


def extract(condition: ArrayLike, arr: ArrayLike) -> Array:
    """The elements for which `condition` is true, with both flattened."""
    mask, a = operands(condition, arr)
    return compress(mask.ravel(), a)


def _mask_for(a: Array, mask: ArrayLike) -> Array:
    mask = beside(a, mask, bool)
    if mask.size != a.size:
        raise ValueError(f"a mask of shape {mask.shape} does not fit shape {a.shape}")
    return mask.reshape(a.shape)


def place(arr: Array, mask: ArrayLike, vals: ArrayLike) -> None:
    """Assign `vals`, one after another and repeated as needed, where `mask` is true."""
    picks = flatnonzero(_mask_for(writable(arr, "arr"), mask))
    values = beside(arr, vals, arr.dtype)
    if picks.size and not values.size:
        raise ValueError("there are no values to place")
    put(arr, picks, values)


def putmask(a: Array, /, mask: ArrayLike, values: ArrayLike) -> None:
    """Where `mask` is true, assign the element of `values`, repeated to the size of `a`."""
    mask, values = _mask_for(writable(a, "a"), mask), beside(a, values, a.dtype)
    if values.size:
        filler = resize(values, a.shape) if values.ndim else values
        a[...] = elementwise("where", mask, filler, a)


def copyto(dst: Array, src: ArrayLike, casting: str = "same_kind", where: ArrayLike = True) -> None:
    """Assign `src` to the elements of `dst` for which `where` is true."""
    source = mixed(writable(dst, "dst"), src)[1]
    has_width = type(source) not in (int, float, complex)
    check_cast(common_dtype(source, *([] if has_width else [dst])), dst.dtype, casting)
    if where is not True:
        source = elementwise("where", as_mask(where, dst), beside(dst, source, dst.dtype), dst)
    dst[...] = source


def nonzero(a: ArrayLike) -> tuple[Array, ...]:
    """For each axis, the indices of the elements that are not zero."""
    return asarray(a).nonzero()


def flatnonzero(a: ArrayLike) -> Array:
    """The positions in the flattened array of the elements that are not zero."""
    return asarray(a).ravel().nonzero()[0]


def argwhere(a: ArrayLike) -> Array:
    """The index of each element that is not zero, as a row."""
    a = asarray(a)
    rows = _native.stack(with_rank(a, 1).nonzero(), 1)
    return rows if a.ndim else rows[:, :0]
