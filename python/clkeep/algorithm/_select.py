"""Compaction: a scan counts the chosen elements, which gives each its place."""

from collections.abc import Iterable
from typing import Any, TypeAlias, TypeVar

import numpy as np

import clkeep as cl
from clkeep._builders.common import new_array, piece, queue_for
from clkeep._native import ArrayBase, array_clear
from clkeep.scan import GenericScanKernel
from clkeep.tools._arguments import DtypedArgument, ScalarArg, VectorArg
from clkeep.tools._structs import declare_structs
from clkeep.typing import WaitList

ExtraArguments: TypeAlias = Iterable[tuple[str, Any]] | None
_A = TypeVar("_A", bound=ArrayBase)


def _extra_argument(name: str, value: Any) -> DtypedArgument:
    if isinstance(value, ArrayBase):
        return VectorArg(value.dtype, name, is_const=True)
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        return ScalarArg(value.dtype, name)
    raise TypeError(
        f"the extra argument '{name}' must be a device array or a NumPy scalar, "
        f"such as numpy.float32(1), not {type(value).__name__}"
    )


def _select(
    name: str,
    ary: _A,
    is_chosen: str,
    extra_args: ExtraArguments,
    preamble: str,
    queue: cl.CommandQueue | None,
    wait_for: WaitList,
    *,
    keep_rest: bool = False,
    fetches: Iterable[tuple[str, str, int]] = (),
) -> tuple[list[_A], _A, cl.Event]:
    """Return the chosen elements (and the rest, if *keep_rest*), their number and an event."""
    queue = queue_for(name, queue, [ary])
    extras = dict(extra_args or ())
    count = new_array(ary, queue, (), np.uint32 if ary.size < 2**32 else np.uint64)
    if ary.size == 0:
        array_clear(count)
    outputs = {
        output: new_array(ary, queue, ary.shape, ary.dtype)
        for output in ["clk_chosen", "clk_rest"][: 1 + keep_rest]
    }
    results = {**outputs, "clk_found": count}
    values = {"ary": ary, **results, **extras}
    arguments = [
        VectorArg(value.dtype, name) if name in results else _extra_argument(name, value)
        for name, value in values.items()
    ]
    scan = GenericScanKernel(
        queue.context,
        count.dtype,
        arguments,
        input_expr=f"({is_chosen}) ? 1 : 0",
        scan_expr="a + b",
        neutral="0",
        output_statement=f"""
            if (item != prev_item) clk_chosen[prev_item] = ary[i];
            {"else clk_rest[i - item] = ary[i];" if keep_rest else ""}
            if (i == clk_count - 1) *clk_found = item;
        """,
        input_fetch_exprs=fetches,
        name_prefix=name,
        preamble=declare_structs((arg.dtype for arg in arguments), preamble),
    )
    event = scan(*values.values(), queue=queue, wait_for=wait_for)
    return list(outputs.values()), count, event


def copy_if(
    ary: _A,
    predicate: str,
    extra_args: ExtraArguments = None,
    preamble: str = "",
    queue: cl.CommandQueue | None = None,
    wait_for: WaitList = None,
) -> tuple[_A, _A, cl.Event]:
    """Copy, in order, each `ary[i]` for which the C expression *predicate* holds.

    *extra_args* are pairs of a name for the predicate to use, and a NumPy scalar or device array.
    Returns `(out, count, event)`: *out* is as long as *ary*, and the device scalar *count* tells
    how much of it is filled.
    """
    is_chosen = piece("predicate", predicate)
    (out,), count, event = _select("copy_if", ary, is_chosen, extra_args, preamble, queue, wait_for)
    return out, count, event


def remove_if(
    ary: _A,
    predicate: str,
    extra_args: ExtraArguments = None,
    preamble: str = "",
    queue: cl.CommandQueue | None = None,
    wait_for: WaitList = None,
) -> tuple[_A, _A, cl.Event]:
    """Like `copy_if`, for the elements for which *predicate* does not hold."""
    is_kept = f"!({piece('predicate', predicate)})"
    (out,), count, event = _select("remove_if", ary, is_kept, extra_args, preamble, queue, wait_for)
    return out, count, event


def partition(
    ary: _A,
    predicate: str,
    extra_args: ExtraArguments = None,
    preamble: str = "",
    queue: cl.CommandQueue | None = None,
    wait_for: WaitList = None,
) -> tuple[_A, _A, _A, cl.Event]:
    """Do `copy_if` and `remove_if` at once. Returns `(out_true, out_false, count_true, event)`."""
    is_chosen = piece("predicate", predicate)
    (chosen, rest), count, event = _select(
        "partition", ary, is_chosen, extra_args, preamble, queue, wait_for, keep_rest=True
    )
    return chosen, rest, count, event


def unique(
    ary: _A,
    is_equal_expr: str = "a == b",
    extra_args: ExtraArguments = None,
    preamble: str = "",
    queue: cl.CommandQueue | None = None,
    wait_for: WaitList = None,
) -> tuple[_A, _A, cl.Event]:
    """Like `copy_if`, for each element `b` that differs from the one before it, `a`."""
    is_new = f"i == 0 || !({piece('is_equal_expr', is_equal_expr)})"
    neighbours = [("a", "ary", -1), ("b", "ary", 0)]
    (out,), count, event = _select(
        "unique", ary, is_new, extra_args, preamble, queue, wait_for, fetches=neighbours
    )
    return out, count, event
