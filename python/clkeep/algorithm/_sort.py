"""Sorting by keys. The order comes from the array engine's stable radix sort."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import clkeep as cl
from clkeep._builders.common import Options, new_array, piece, queue_for
from clkeep._native import (
    ArrayBase,
    array_arange,
    array_assign,
    array_copy,
    searchsorted,
    sort_by_keys,
)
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
    ) -> tuple[list[Any], cl.Event]:
        """Return sorted copies and an event.

        Only the lowest *key_bits* bits of a key count, rounded up to whole *bits_at_a_time*.
        """
        names = [arg.name for arg in self.arguments]
        if len(args) != len(names):
            raise TypeError(f"this sort takes the arguments {names}, but got {len(args)}")
        arrays = [args[names.index(name)] for name in self.sort_arg_names]
        if not all(isinstance(a, ArrayBase) and a.shape == arrays[0].shape[:1] for a in arrays):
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
            f"clk_keys[i] = (ulong) (long) ({piece('key_expr', self.key_expr)}) & clk_mask",
            "sort_keys",
            self.options,
            preamble=declare_structs(dtypes),
        )
        keys = new_array(arrays[0], queue, arrays[0].shape, key_dtype, allocator)
        evaluate(keys, mask, *args, queue=queue, wait_for=wait_for)
        return sort_by_keys(arrays, keys, 0, queue, allocator), cl.enqueue_marker(queue)


class KeyValueSorter:
    """Groups values by integer keys from `range(nkeys)`."""

    def __init__(self, context: cl.Context) -> None:
        self.context = context

    def __call__(
        self,
        queue: cl.CommandQueue,
        keys: ArrayBase,
        values: ArrayBase,
        nkeys: int,
        starts_dtype: DTypeLike,
        allocator: Allocator | None = None,
        wait_for: WaitList = None,
    ) -> tuple[Any, Any, cl.Event]:
        """Return `(starts, lists, event)`: key `k` owns `lists[starts[k]:starts[k + 1]]`."""
        if keys.ndim != 1 or keys.shape != values.shape:
            raise ValueError(
                f"keys and values must be 1-D and alike, not {keys.shape} and {values.shape}"
            )
        starts = new_array(values, queue, nkeys + 1, starts_dtype, allocator)
        if keys.size > np.iinfo(starts.dtype).max:
            raise ValueError(f"{keys.size} values are too many for starts_dtype={starts.dtype}")
        lists, ordered = sort_by_keys([values, keys], keys, 0, queue, allocator, wait_for)
        wide = array_copy(ordered, np.int64)
        array_assign(starts, ..., searchsorted(wide, array_arange(wide, 0, nkeys + 1, 1, np.int64)))
        return starts, lists, cl.enqueue_marker(queue)
