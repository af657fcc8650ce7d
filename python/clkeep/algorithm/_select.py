"""Compaction: a scan counts the chosen elements, which gives each its place."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

import clkeep as cl
from clkeep._builders.common import queue_for
from clkeep._opencl.dtypes import dtype_to_ctype
from clkeep.array import Array, zeros
from clkeep.scan import GenericScanKernel
from clkeep.tools._arguments import DtypedArgument, ScalarArg, VectorArg
from clkeep.tools._structs import declare_structs
from clkeep.typing import WaitList

ExtraArguments: TypeAlias = Iterable[tuple[str, Any]] | None


def _extra_argument(name: str, value: Any) -> DtypedArgument:
    if isinstance(value, Array):
        return VectorArg(value.dtype, name, is_const=True)
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        return ScalarArg(value.dtype, name)
    raise TypeError(
        f"the extra argument '{name}' must be a device array or a NumPy scalar, "
        f"such as numpy.float32(1), not {type(value).__name__}"
    )


def _select(
    name: str,
    ary: Array,
    predicate: str,
    extra_args: ExtraArguments,
    preamble: str,
    queue: cl.CommandQueue | None,
    wait_for: WaitList,
    *,
    keep_rest: bool = False,
    helper: str = "",
) -> tuple[list[Array], Array, cl.Event]:
    """Return the chosen elements (and the rest, if *keep_rest*), their number and an event."""
    queue = queue_for(name, queue, [ary])
    extras = dict(extra_args or ())
    count = zeros(queue, (), np.uint32 if ary.size < 2**32 else np.uint64, allocator=ary.allocator)
    outputs = {
        output: Array(queue, ary.shape, ary.dtype, allocator=ary.allocator)
        for output in ["clk_chosen", "clk_rest"][: 1 + keep_rest]
    }
    values = {"ary": ary, **outputs, "clk_found": count, **extras}
    arguments = [_extra_argument(*pair) for pair in values.items()]
    scan = GenericScanKernel(
        queue.context,
        count.dtype,
        arguments,
        input_expr=f"({predicate}\n) ? 1 : 0",
        scan_expr="a + b",
        neutral="0",
        output_statement=f"""
            if (item != prev_item) clk_chosen[prev_item] = ary[i];
            {"else clk_rest[i - item] = ary[i];" if keep_rest else ""}
            if (i == clk_count - 1) *clk_found = item;
        """,
        name_prefix=name,
        preamble=declare_structs((arg.dtype for arg in arguments), preamble) + helper,
    )
    event = scan(*values.values(), queue=queue, wait_for=wait_for)
    return list(outputs.values()), count, event


def copy_if(
    ary: Array,
    predicate: str,
    extra_args: ExtraArguments = None,
    preamble: str = "",
    queue: cl.CommandQueue | None = None,
    wait_for: WaitList = None,
) -> tuple[Array, Array, cl.Event]:
    """Copy, in order, each `ary[i]` for which the C expression *predicate* holds.

    *extra_args* are pairs of a name for the predicate to use, and a NumPy scalar or device array.
    Returns `(out, count, event)`: *out* is as long as *ary*, and the device scalar *count* tells
    how much of it is filled.
    """
    (out,), count, event = _select("copy_if", ary, predicate, extra_args, preamble, queue, wait_for)
    return out, count, event


def remove_if(
    ary: Array,
    predicate: str,
    extra_args: ExtraArguments = None,
    preamble: str = "",
    queue: cl.CommandQueue | None = None,
    wait_for: WaitList = None,
) -> tuple[Array, Array, cl.Event]:
    """Like `copy_if`, for the elements for which *predicate* does not hold."""
    return copy_if(ary, f"!({predicate}\n)", extra_args, preamble, queue, wait_for)


def partition(
    ary: Array,
    predicate: str,
    extra_args: ExtraArguments = None,
    preamble: str = "",
    queue: cl.CommandQueue | None = None,
    wait_for: WaitList = None,
) -> tuple[Array, Array, Array, cl.Event]:
    """Do `copy_if` and `remove_if` at once. Returns `(out_true, out_false, count_true, event)`."""
    (chosen, rest), count, event = _select(
        "partition", ary, predicate, extra_args, preamble, queue, wait_for, keep_rest=True
    )
    return chosen, rest, count, event


def unique(
    ary: Array,
    is_equal_expr: str = "a == b",
    extra_args: ExtraArguments = None,
    preamble: str = "",
    queue: cl.CommandQueue | None = None,
    wait_for: WaitList = None,
) -> tuple[Array, Array, cl.Event]:
    """Like `copy_if`, for each element `b` that differs from the one before it, `a`."""
    ctype = dtype_to_ctype(ary.dtype)
    helper = f"""
        static inline bool clk_repeats(CLK_PARAMS long i)
        {{
            {{
                {ctype} a = ary[i - 1], b = ary[i];
                return ({is_equal_expr}
                );
            }}
        }}
    """
    predicate = "i == 0 || !clk_repeats(CLK_ARGS i)"
    (out,), count, event = _select(
        "unique", ary, predicate, extra_args, preamble, queue, wait_for, helper=helper
    )
    return out, count, event
