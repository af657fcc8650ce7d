"""Borders round an array."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from clkeep import _native
from clkeep.array_api._array import Array
from clkeep.numpy._convert import ArrayLike, asarray, beside, one_axis

__all__ = ["pad"]

# The one keyword that each mode takes, if any.
_KEYWORDS = {
    "constant": "constant_values",
    "linear_ramp": "end_values",
    **dict.fromkeys(("maximum", "mean", "median", "minimum"), "stat_length"),
    **dict.fromkeys(("reflect", "symmetric"), "reflect_type"),
    **dict.fromkeys(("edge", "wrap", "empty")),
}


def _sizes(name: str, sizes: ArrayLike, a: Array) -> list[list[int]]:
    """Two integers for each axis of `a`."""
    sizes = np.asarray(sizes)
    if sizes.dtype.kind not in "iu" and sizes.size:
        raise TypeError(f"{name} must be integers, not {sizes.dtype}")
    if (sizes < 0).any():
        raise ValueError(f"{name} cannot be negative")
    return np.broadcast_to(sizes, (a.ndim, 2)).tolist() if a.ndim else []


def _widths(pad_width: Any, a: Array) -> list[list[int]]:
    if isinstance(pad_width, dict):
        named = {one_axis(a, axis): width for axis, width in pad_width.items()}
        pad_width = [np.broadcast_to(named.get(axis, 0), 2) for axis in range(a.ndim)]
    return _sizes("pad_width", pad_width, a)


def _values(values: ArrayLike, a: Array) -> list[Any]:
    """Two numbers for each axis of `a`, in one list. Those on the device stay there."""
    if _native.first_device_array([values]) is None:
        return np.broadcast_to(values, (a.ndim, 2)).ravel().tolist()
    pairs = _native.array_broadcast(beside(a, values), (a.ndim, 2))
    return [pairs[axis, side] for axis in range(a.ndim) for side in (0, 1)]


def pad(
    array: ArrayLike, pad_width: Any, mode: str | Callable[..., Any] = "constant", **kwargs: Any
) -> Array:
    """`array` with `pad_width` more entries before and after each axis.

    | `mode` | The border | Keyword |
    |---|---|---|
    | `constant`, `empty` | One value, by default zero | `constant_values` |
    | `edge` | The nearest element | |
    | `linear_ramp` | Even steps from there to a value | `end_values` |
    | `maximum`, `mean`, `median`, `minimum` | That of the nearest elements | `stat_length` |
    | `reflect`, `symmetric` | A mirror image, without or with the edge | `reflect_type` |
    | `wrap` | The other end | |
    | A function | Whatever `mode(line, widths, axis, kwargs)` writes into each line | Any |
    """
    a = asarray(array)
    widths = _widths(pad_width, a)
    if callable(mode):
        return _pad_by(mode, a, widths, kwargs)
    if mode not in _KEYWORDS:
        raise ValueError(f"mode must be a function or one of {', '.join(_KEYWORDS)}, not {mode!r}")
    keyword = _KEYWORDS[mode]
    if others := [name for name in kwargs if name != keyword]:
        raise ValueError(f"the mode {mode!r} does not take {', '.join(others)}")
    if keyword == "stat_length":
        lengths = kwargs.get(keyword)
        lengths = None if lengths is None else _sizes(keyword, np.rint(lengths).astype(int), a)
        return _native.pad(a, widths, mode, lengths=lengths)
    if keyword == "reflect_type":
        if (parity := kwargs.get(keyword, "even")) not in ("even", "odd"):
            raise ValueError(f"reflect_type must be 'even' or 'odd', not {parity!r}")
        return _native.pad(a, widths, mode, is_odd=parity == "odd")
    values = _values(kwargs.get(keyword or "", 0), a)
    return _native.pad(a, widths, "constant" if mode == "empty" else mode, values=values)


def _pad_by(
    function: Callable[..., Any], a: Array, widths: list[list[int]], kwargs: dict[str, Any]
) -> Array:
    padded = _native.pad(a, widths, "constant", values=_values(0, a))
    for axis, pair in enumerate(widths):
        for index in np.ndindex(padded.shape[:axis] + padded.shape[axis + 1 :]):
            function(padded[(*index[:axis], slice(None), *index[axis:])], tuple(pair), axis, kwargs)
    return padded
