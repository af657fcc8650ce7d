"""Sorting by keys. The order comes from the array engine's stable radix sort."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import clkeep as cl
from clkeep._builders.common import Options, queue_for
from clkeep.array import Array, argsort
from clkeep.elementwise import ElementwiseKernel
from clkeep.tools._arguments import (
    ArgumentList,
    DtypedArgument,
    ScalarArg,
    VectorArg,
    parse_arg_list,
)
from clkeep.tools._structs import declare_structs
from clkeep.typing import Allocator, WaitList


def permuted(
    queue: cl.CommandQueue,
    source: Array,
    order: Array,
    axis: int = 0,
    allocator: Allocator | None = None,
) -> Array:
    """Return `numpy.take_along_axis(source, order, axis)` for arrays of one shape."""
    result = Array(queue, source.shape, source.dtype, allocator=allocator or source.allocator)
    kernel = ElementwiseKernel(
        queue.context,
        [
            VectorArg(source.dtype, "result"),
            VectorArg(source.dtype, "source", is_const=True),
            VectorArg(order.dtype, "order", is_const=True),
            ScalarArg(np.int64, "length"),
            ScalarArg(np.int64, "stride"),
        ],
        "result[i] = source[i + (order[i] - i / stride % length) * stride]",
        "permute",
        preamble=declare_structs([source.dtype]),
    )
    if not source.flags.c_contiguous:
        source, strided = Array(queue, source.shape, source.dtype), source
        source.setitem(..., strided, queue=queue)
    stride = math.prod(source.shape[axis:][1:])
    kernel(result, source, order, source.shape[axis], stride, queue=queue)
    return result


class RadixSort:
    """Sorts the arrays named in *sort_arg_names*, stably, by the C expression *key_expr* of `i`.

    *arguments* is a C parameter list. Keys are converted to the integer type *key_dtype*, so
    negative keys need a signed one. *index_dtype* and *scan_kernel* have no effect.
    """

    def __init__(
        self,
        context: cl.Context,
        arguments: ArgumentList,
        key_expr: str,
        sort_arg_names: Sequence[str],
        bits_at_a_time: int = 2,
        index_dtype: DTypeLike = np.int32,
        key_dtype: DTypeLike = np.uint32,
        scan_kernel: type | None = None,
        options: Options = None,
    ) -> None:
        self.context = context
        self.arguments = parse_arg_list(arguments)
        self.key_expr = key_expr
        self.sort_arg_names = list(sort_arg_names)
        self.bits = bits_at_a_time
        self.key_dtype = np.dtype(key_dtype)
        self.options = options
        if self.key_dtype.kind not in "iu":
            raise TypeError(f"key_dtype must be an integer type, not {self.key_dtype}")
        arrays = [arg.name for arg in self.arguments if isinstance(arg, VectorArg)]
        if not self.sort_arg_names or not set(self.sort_arg_names) <= set(arrays):
            raise ValueError(f"sort_arg_names must be some of {arrays}, not {sort_arg_names}")

    def __call__(
        self,
        *args: Any,
        queue: cl.CommandQueue | None = None,
        allocator: Allocator | None = None,
        key_bits: int | None = None,
        wait_for: WaitList = None,
    ) -> tuple[list[Array], cl.Event]:
        """Return sorted copies and an event.

        Only the lowest *key_bits* bits of a key count, rounded up to whole *bits_at_a_time*.
        """
        names = [arg.name for arg in self.arguments]
        if len(args) != len(names):
            raise TypeError(f"this sort takes the arguments {names}, but got {len(args)}")
        arrays = [args[names.index(name)] for name in self.sort_arg_names]
        if not all(isinstance(a, Array) and a.shape == arrays[0].shape[:1] for a in arrays):
            raise ValueError(f"{self.sort_arg_names} must be 1-D device arrays of one length")
        if key_bits is not None and key_bits < 0:
            raise ValueError(f"key_bits cannot be {key_bits}")
        queue = queue_for("RadixSort", queue, args)

        key_dtype, mask = self.key_dtype, 2**64 - 1
        if key_bits is not None and key_bits + -key_bits % self.bits < 8 * key_dtype.itemsize:
            mask = 2 ** (key_bits + -key_bits % self.bits) - 1
            key_dtype = np.min_scalar_type(mask)  # Narrow keys take fewer passes.
        dtypes = (arg.dtype for arg in self.arguments if isinstance(arg, DtypedArgument))
        inputs = [
            VectorArg(arg.dtype, arg.name, is_const=True) if isinstance(arg, VectorArg) else arg
            for arg in self.arguments
        ]
        evaluate = ElementwiseKernel(
            self.context,
            [VectorArg(key_dtype, "clk_keys"), ScalarArg(np.uint64, "clk_mask"), *inputs],
            f"clk_keys[i] = (ulong) (long) ({self.key_expr}\n) & clk_mask",
            "sort_keys",
            self.options,
            preamble=declare_structs(dtypes),
        )
        keys = Array(queue, arrays[0].shape, key_dtype, allocator=allocator or arrays[0].allocator)
        evaluate(keys, mask, *args, queue=queue, wait_for=wait_for)
        order = argsort(keys)
        results = [permuted(queue, array, order, 0, allocator) for array in arrays]
        return results, cl.enqueue_marker(queue)


class KeyValueSorter:
    """Groups values by integer keys from `range(nkeys)`."""

    def __init__(self, context: cl.Context) -> None:
        self.context = context

    def __call__(
        self,
        queue: cl.CommandQueue,
        keys: Array,
        values: Array,
        nkeys: int,
        starts_dtype: DTypeLike,
        allocator: Allocator | None = None,
        wait_for: WaitList = None,
    ) -> tuple[Array, Array, cl.Event]:
        """Return `(starts, lists, event)`: key `k` owns `lists[starts[k]:starts[k + 1]]`."""
        if keys.ndim != 1 or keys.shape != values.shape:
            raise ValueError(
                f"keys and values must be 1-D and alike, not {keys.shape} and {values.shape}"
            )
        starts = Array(queue, nkeys + 1, starts_dtype, allocator=allocator or values.allocator)
        if keys.size > np.iinfo(starts.dtype).max:
            raise ValueError(f"{keys.size} values are too many for starts_dtype={starts.dtype}")
        if wait_for := list(wait_for or ()):
            cl.enqueue_barrier(queue, wait_for=wait_for)
        order = argsort(keys.with_queue(queue))
        lists = permuted(queue, values, order, 0, allocator)
        bisect = ElementwiseKernel(
            self.context,
            [
                VectorArg(starts.dtype, "starts"),
                VectorArg(keys.dtype, "keys", is_const=True),
                VectorArg(order.dtype, "order", is_const=True),
                ScalarArg(np.int64, "count"),
            ],
            """
            long low = 0, high = count;
            while (low < high) {
                const long middle = (low + high) / 2;
                if (keys[order[middle]] < i) low = middle + 1; else high = middle;
            }
            starts[i] = low;
            """,
            "group_starts",
        )
        bisect(starts, keys, order, keys.size, queue=queue)
        return starts, lists, cl.enqueue_marker(queue)
