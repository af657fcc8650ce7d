"""Building many lists of different lengths: count, scan the counts, then write."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import clkeep as cl
from clkeep._builders.common import Options
from clkeep._opencl.dtypes import dtype_to_ctype
from clkeep.array import Array, zeros
from clkeep.elementwise import ElementwiseKernel
from clkeep.scan import GenericScanKernel
from clkeep.tools._arguments import Argument, ArgumentList, VectorArg, parse_arg_list
from clkeep.typing import Allocator, WaitList


def _parameter(arg: Argument) -> str:
    """Return how a function declares *arg*: an array is a single pointer."""
    return (VectorArg(arg.dtype, arg.name) if isinstance(arg, VectorArg) else arg).declarator()


@dataclass
class BuiltList:
    """Lists laid end to end: number `k` is `lists[starts[k]:starts[k + 1]]`.

    Where empty lists are eliminated, list `k` is that of the object `nonempty_indices[k]`, and
    `compressed_indices[i]` counts the lists before that of the object `i`.
    """

    count: int | None
    starts: Array | None
    lists: Array | None = None
    num_nonempty_lists: int | None = None
    nonempty_indices: Array | None = None
    compressed_indices: Array | None = None


class ListOfListsBuilder:
    """Runs a C function for each of many objects, and collects what it appends to named lists.

    *generate_template* defines `void generate(LIST_ARG_DECL USER_ARG_DECL index_type i)`, which
    calls `APPEND_<name>(value)`. It runs twice and must append the same both times. `LIST_ARGS`
    and `USER_ARGS` pass the two sets of parameters on to other functions.

    :arg arg_decls: the parameters that `USER_ARG_DECL` stands for.
    :arg count_sharing: maps a list to another, each append to which it follows with its own.
    :arg eliminate_empty_output_lists: the names whose `starts` leave out empty lists.

    *devices*, *debug* and *complex_kernel* have no effect.
    """

    def __init__(
        self,
        context: cl.Context,
        list_names_and_dtypes: Sequence[tuple[str, DTypeLike]],
        generate_template: str,
        arg_decls: ArgumentList,
        count_sharing: Mapping[str, str] | None = None,
        devices: Sequence[cl.Device] | None = None,
        name_prefix: str = "plb_build_list",
        options: Options = None,
        preamble: str = "",
        debug: bool = False,
        complex_kernel: bool = False,
        eliminate_empty_output_lists: bool | Collection[str] = False,
    ) -> None:
        self.context = context
        self.dtypes = {name: np.dtype(dtype) for name, dtype in list_names_and_dtypes}
        self.generate_template = generate_template
        self.arg_decls = parse_arg_list(arg_decls)
        self.count_sharing = dict(count_sharing or {})
        self.name_prefix = name_prefix
        self.options = options
        self.preamble = preamble
        self._counted = [name for name in self.dtypes if name not in self.count_sharing]
        if isinstance(eliminate_empty_output_lists, bool):
            eliminate_empty_output_lists = self._counted if eliminate_empty_output_lists else []
        self.eliminate_empty_output_lists = list(eliminate_empty_output_lists)
        self._require_lists([*self.count_sharing, *self.eliminate_empty_output_lists])
        for leader in self.count_sharing.values():
            if leader not in self._counted:
                raise ValueError(f"counts can be shared with {self._counted}, not with '{leader}'")

    def _require_lists(self, names: Collection[str]) -> None:
        for name in names:
            if name not in self.dtypes:
                raise ValueError(f"'{name}' is none of the lists {list(self.dtypes)}")

    def _kernel(
        self, index_dtype: np.dtype[Any], names: list[str], writes: bool
    ) -> ElementwiseKernel:
        """Return the kernel that counts or *writes* the entries of the lists *names*."""
        counted = [name for name in names if name in self._counted]
        starts = [VectorArg(index_dtype, f"clk_starts_{name}") for name in counted]
        lists = [VectorArg(self.dtypes[name], f"clk_list_{name}") for name in names if writes]
        counter = "index_type" if writes else "long"
        defines = {
            "USER_ARG_DECL": "".join(f"{_parameter(arg)}, " for arg in self.arg_decls),
            "USER_ARGS": "".join(f"{arg.name}, " for arg in self.arg_decls),
            "LIST_ARG_DECL": "".join(f"{_parameter(a)}, " for a in lists) + f"{counter} *clk_next,",
            "LIST_ARGS": "".join(f"{arg.name}, " for arg in lists) + "clk_next,",
            "PLB_WRITE_STAGE" if writes else "PLB_COUNT_STAGE": "",
        }
        for name in self.dtypes:
            statement = ""
            if name in counted:
                position = f"clk_next[{counted.index(name)}]++"
                statement = f"clk_list_{name}[{position}] = (value);" if writes else f"{position};"
            elif name in names and writes:
                position = f"clk_next[{counted.index(self.count_sharing[name])}] - 1"
                statement = f"clk_list_{name}[{position}] = (value);"
            defines[f"APPEND_{name}(value)"] = f"{{ {statement} }}"
        preamble = [
            f"typedef {dtype_to_ctype(index_dtype)} index_type;",
            *(f"#define {macro} {body}" for macro, body in defines.items()),
            '#line 1 "preamble"',
            self.preamble,
            '#line 1 "generate_template"',
            self.generate_template,
        ]

        user_first = re.search(r"\bgenerate\s*\(\s*USER_ARG_DECL", self.generate_template)
        initial = [f"{arg.name}[i]" if writes else "0" for arg in starts]
        operation = f"""
            {counter} clk_next[] = {{{", ".join([*initial, "0"])}}};
            generate({"USER_ARGS LIST_ARGS" if user_first else "LIST_ARGS USER_ARGS"} i);
        """
        if not writes:  # Saturates, so that the scan notices a count that does not fit.
            convert = f"convert_{dtype_to_ctype(index_dtype)}_sat"
            operation += "".join(
                f"{arg.name}[i] = {convert}(clk_next[{k}]);" for k, arg in enumerate(starts)
            )
        return ElementwiseKernel(
            self.context,
            [*starts, *lists, *self.arg_decls],
            operation,
            self.name_prefix + ("_write" if writes else "_count"),
            self.options,
            preamble="\n".join(preamble),
        )

    def _scan_counts(self, starts: Array) -> int:
        """Turn counts, followed by a zero, into starts. Returns the sum of the counts."""
        total = Array(starts.queue, (), np.int64)
        arguments = [VectorArg(starts.dtype, "starts"), VectorArg(np.int64, "total")]
        output = "starts[i] = prev_item; if (i == N - 1) *total = item;"
        scan = GenericScanKernel(
            self.context, np.int64, arguments, "starts[i]", "a + b", "0", output
        )
        scan(starts, total)
        count = int(total.get())
        if count >= np.iinfo(starts.dtype).max:
            raise OverflowError(f"{count} list entries are too many for starts of {starts.dtype}")
        return count

    def _without_empty_lists(self, built: BuiltList, starts: Array) -> BuiltList:
        names = "starts", "new_starts", "nonempty", "compressed"
        new_starts, nonempty, compressed = (
            Array(starts.queue, starts.shape, starts.dtype, allocator=starts.allocator)
            for _ in names[1:]
        )
        scan = GenericScanKernel(
            self.context,
            starts.dtype,
            [VectorArg(starts.dtype, name) for name in names],
            input_expr="i < N - 1 && starts[i + 1] > starts[i]",
            scan_expr="a + b",
            neutral="0",
            output_statement="""
                compressed[i] = prev_item;
                if (item != prev_item || i == N - 1) {
                    new_starts[prev_item] = starts[i];
                    nonempty[prev_item] = i;
                }
            """,
        )
        scan(starts, new_starts, nonempty, compressed)
        number = int(compressed[-1].get())
        return BuiltList(
            built.count,
            new_starts[: number + 1],
            built.lists,
            number,
            nonempty[:number],
            compressed,
        )

    def __call__(
        self,
        queue: cl.CommandQueue,
        n_objects: int,
        *args: Any,
        allocator: Allocator | None = None,
        omit_lists: Collection[str] | None = None,
        wait_for: WaitList = None,
    ) -> tuple[dict[str, BuiltList], cl.Event]:
        """Build all lists but *omit_lists*, and return them by name with an event."""
        omitted = list(omit_lists or ())
        self._require_lists(omitted)
        names = [name for name in self.dtypes if name not in omitted]
        leaders = {name: self.count_sharing.get(name, name) for name in names}
        if not set(leaders.values()) <= set(names):
            raise ValueError("a list cannot be omitted while another shares its counts")
        if len(args) != len(self.arg_decls):
            raise TypeError(f"generate takes {len(self.arg_decls)} arguments, but got {len(args)}")
        if n_objects < 0:
            raise ValueError(f"n_objects cannot be {n_objects}")

        index_dtype = np.dtype(np.int32 if n_objects < 2**31 - 1 else np.int64)
        starts = {
            name: zeros(queue, n_objects + 1, index_dtype, allocator=allocator)
            for name in names
            if name in self._counted
        }
        over: dict[str, Any] = {"range": range(n_objects), "queue": queue}
        self._kernel(index_dtype, names, writes=False)(
            *starts.values(), *args, **over, wait_for=wait_for
        )
        counts = {name: self._scan_counts(array) for name, array in starts.items()}
        lists = [
            Array(queue, counts[leaders[name]], self.dtypes[name], allocator=allocator)
            for name in names
        ]
        self._kernel(index_dtype, names, writes=True)(*starts.values(), *lists, *args, **over)

        result = {}
        for name, entries in zip(names, lists, strict=True):
            leader = leaders[name]
            result[name] = BuiltList(counts[leader], starts[leader], entries)
            if {name, leader} & set(self.eliminate_empty_output_lists):
                result[name] = self._without_empty_lists(result[name], starts[leader])
        return result, cl.enqueue_marker(queue)
