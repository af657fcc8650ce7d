"""Sums of products in Einstein's notation."""

from __future__ import annotations

import operator
import string
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clkeep import _native
from clkeep.array_api._array import Array
from clkeep.numpy import _convert
from clkeep.numpy._convert import asarray, check_cast, common_dtype, deliver, order_for, writable

__all__ = ["einsum", "einsum_path"]

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def _letters(numbers: Sequence[Any]) -> str:
    def letter(number: Any) -> str:
        if not 0 <= operator.index(number) < len(_LETTERS):
            raise ValueError(f"a subscript is a number from 0 to 51, not {number}")
        return _LETTERS[number]

    return "".join("..." if number is ... else letter(number) for number in numbers)


def _equation(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """The subscripts and the operands, also where lists of numbers follow each operand."""
    if len(arguments) < 2:
        raise ValueError("einsum takes subscripts and at least one operand")
    if isinstance(arguments[0], str):
        return arguments[0], arguments[1:]
    subscripts = ",".join(map(_letters, arguments[1::2]))
    if len(arguments) % 2:
        return f"{subscripts}->{_letters(arguments[-1])}", arguments[:-1:2]
    return subscripts, arguments[::2]


def _order(optimize: Any) -> tuple[str | list[list[int]], int | None]:
    """How the steps are chosen, and the most elements of an intermediate result."""
    if optimize is None or isinstance(optimize, bool | np.bool):
        return "auto", None
    if isinstance(optimize, str):
        return optimize, None
    if isinstance(optimize, list | tuple) and len(optimize) > 1 and isinstance(optimize[0], str):
        if optimize[0] == "einsum_path":
            return [list(step) for step in optimize[1:]], None
        if len(optimize) == 2:
            return optimize[0], int(optimize[1])
    raise TypeError(f"optimize is a bool, a name, a name and a size, or a path, not {optimize!r}")


def einsum(
    *operands: Any,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    order: str = "K",
    casting: str = "safe",
    optimize: Any = False,
) -> Array:
    """The sum of products that subscripts such as `"ij,jk->ik"` describe.

    Operands are always taken in pairs, in a cheap order unless `optimize` gives one.
    """
    subscripts, values = _equation(operands)
    arrays = _convert.operands(*values)
    if dtype is None and out is not None:
        dtype = common_dtype(*arrays, writable(out, "out"))
    if dtype is not None or casting != "safe":
        dtype = common_dtype(*arrays) if dtype is None else arrays[0].device._dtype(dtype)
        for array in arrays:
            check_cast(array.dtype, dtype, casting)
    result = _native.einsum(subscripts, arrays, *_order(optimize), dtype)
    if out is not None or order in ("K", "k"):
        return deliver(result, out, casting)
    layouts = {order_for(array, order) for array in arrays}
    return asarray(result, order="F" if layouts == {"F"} else "C")


def einsum_path(*operands: Any, optimize: Any = "greedy") -> tuple[list[Any], str]:
    """An order of steps to pass to `einsum` as `optimize`, and a description of its cost."""
    subscripts, values = _equation(operands)
    shapes = [value.shape if hasattr(value, "shape") else np.shape(value) for value in values]
    at_once = [list(range(len(shapes)))], None
    order = at_once if optimize is False or optimize is None else _order(optimize)
    steps, terms, largest = _native.einsum_path(subscripts, shapes, *order)
    path = [tuple(step) for step in steps]
    lines = [
        f"Subscripts: {subscripts}",
        f"Terms in one step: {_native.einsum_path(subscripts, shapes, *at_once)[1]:.4g}",
        f"Terms on this path: {terms:.4g}",
        f"Elements of the largest result: {largest:.4g}",
        f"Steps: {', '.join(map(str, path))}",
    ]
    return ["einsum_path", *path], "\n".join(lines)
