"""Prefix sums with any associative operation."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

import clkeep as cl
from clkeep._builders import common, scan_source
from clkeep._builders.common import GROUP_SIZE, Call, Options, Program, Signature, ceil_div
from clkeep._opencl.dtypes import dtype_to_ctype
from clkeep.array import Array
from clkeep.tools._arguments import ArgumentList, VectorArg, strip_comments
from clkeep.tools._templates import KernelTemplateBase, TypeAliases, Variables
from clkeep.typing import Allocator, WaitList

__all__ = [
    "ExclusiveScanKernel",
    "GenericDebugScanKernel",
    "GenericScanKernel",
    "GenericScanKernelBase",
    "InclusiveScanKernel",
    "ScanTemplate",
]

# Intervals are whole multiples of a GPU's tile, and few enough for one group to scan their totals.
_SPAN_UNIT = GROUP_SIZE * scan_source.RUN
_MAX_INTERVALS = 2048


class GenericScanKernelBase:
    """Scans *input_expr* over each index `i`, and runs *output_statement* on each result.

    :arg dtype: the type of the scanned values, `scan_type` in C.
    :arg arguments: a C parameter list. Its first array sets the number of elements, `N`.
    :arg scan_expr: joins `a` to the later `b`; associative, but not necessarily commutative. It
        also sees `across_seg_boundary`, and should then give `b` alone.
    :arg output_statement: sees the result `item`, the one before it as `prev_item` (*neutral* at
        the start of a segment), and the last of all as `last_item`. It runs only after all input
        has been read.
    :arg is_segment_start_expr: tells whether a segment starts at `i`, whose input is `a`.
    :arg input_fetch_exprs: triples `(name, array, offset)` that give the input expressions
        `name = array[i + offset]`, with an offset of 0 or -1.
    :arg index_dtype: the type of `i` and `N`, `index_type` in C. By default `int`, or `long`
        where that is too small.
    """

    _single_work_item: ClassVar[bool] = False
    #: Definitions that come before the user's preamble.
    _macros: ClassVar[str] = ""

    def __init__(
        self,
        ctx: cl.Context,
        dtype: DTypeLike,
        arguments: ArgumentList,
        input_expr: str,
        scan_expr: str,
        neutral: str | None,
        output_statement: str,
        is_segment_start_expr: str | None = None,
        input_fetch_exprs: Iterable[tuple[str, str, int]] | None = None,
        index_dtype: DTypeLike | None = None,
        name_prefix: str = "scan",
        options: Options = None,
        preamble: str = "",
        devices: Sequence[cl.Device] | None = None,
    ) -> None:
        if neutral is None and re.search(r"\bprev_item\b", strip_comments(output_statement)):
            raise ValueError("a scan that uses prev_item needs a neutral element")
        self.context = ctx
        self.dtype = np.dtype(dtype)
        self.index_dtype: np.dtype[Any] = np.dtype(np.int32 if index_dtype is None else index_dtype)
        self.devices = devices or ctx.devices
        self.is_segmented = is_segment_start_expr is not None
        # Two segment flags and their padding take no more room than a value, or two bytes.
        self._item_size = self.dtype.itemsize + self.is_segmented * max(self.dtype.itemsize, 2)
        self._may_widen = index_dtype is None
        self._options = options
        self._preamble = self._macros + preamble
        code = [input_expr, output_statement, is_segment_start_expr or ""]
        self._signature = signature = Signature(name_prefix, arguments, code, preamble, options)
        self._pieces = {
            "name": name_prefix,
            "ctype": dtype_to_ctype(self.dtype),
            "segmented": int(self.is_segmented),
            "declare_n": signature.unless_taken("N", "const index_type N = clk_count;"),
            "declare_a": signature.unless_taken("a", "const scan_type a = clk_result.value;"),
            "fetches": " ".join(self._fetch(*fetch) for fetch in input_fetch_exprs or ()),
            "input_expr": input_expr,
            "is_segment_start_expr": is_segment_start_expr or "false",
            "scan_expr": scan_expr,
            "neutral": "clk_this.value" if neutral is None else neutral,
            "output_statement": output_statement,
        }
        self._programs: dict[tuple[bool, np.dtype[Any]], Program] = {}
        self._program(self._is_sequential(self.devices[0]), self.index_dtype)

    def _fetch(self, name: str, array: str, offset: int) -> str:
        if offset not in (0, -1):
            raise ValueError(f"the offset of the input fetch '{name}' must be 0 or -1")
        for arg in self._signature.arguments:
            if arg.name == array and isinstance(arg, VectorArg):
                index = "i > 0 ? i - 1 : 0" if offset else "i"
                return f"{dtype_to_ctype(arg.dtype)} {name} = {array}[{index}];"
        raise ValueError(f"the input fetch '{name}' reads '{array}', which is no array argument")

    def _is_sequential(self, device: cl.Device) -> bool:
        """Tell whether each interval gets a single work-item."""
        tile_fits = self._item_size * (scan_source.RUN + 1) * 2 <= device.local_mem_size
        return self._single_work_item or common.is_cpu(device) or not tile_fits

    def _program(self, sequential: bool, index_dtype: np.dtype[Any]) -> Program:
        if (sequential, index_dtype) not in self._programs:
            source = scan_source.FUNCTIONS.substitute(
                self._pieces, index_ctype=dtype_to_ctype(index_dtype)
            ) + scan_source.sweeps(self._signature.name, sequential)
            self._programs[sequential, index_dtype] = self._signature.build(
                self.context, source, self._preamble, self._options, [self.dtype], self.devices
            )
        return self._programs[sequential, index_dtype]

    def __call__(
        self,
        *args: Any,
        queue: cl.CommandQueue | None = None,
        allocator: Allocator | None = None,
        size: int | None = None,
        wait_for: WaitList = None,
    ) -> cl.Event:
        """Enqueue the scan over *size* elements, by default all of the first array."""
        if size is not None and size < 0:
            raise ValueError(f"the size of a scan cannot be {size}")
        call = Call(self._signature, args, queue, wait_for, allocator)
        count = len(call.indices(None if size is None else range(size), None))
        if count == 0:
            return call.finish()
        index_dtype = self.index_dtype
        if count > np.iinfo(index_dtype).max:
            if not self._may_widen:
                raise ValueError(f"{count} elements are too many for index_dtype={index_dtype}")
            index_dtype = np.dtype(np.int64)

        device = call.queue.device
        sequential = self._is_sequential(device)
        program = self._program(sequential, index_dtype)
        span = _SPAN_UNIT * ceil_div(count, _SPAN_UNIT * _MAX_INTERVALS)
        span = count if self._single_work_item else span
        intervals = ceil_div(count, span)
        partial = call.empty(count * self._item_size, np.uint8)
        totals = call.empty(intervals * self._item_size, np.uint8) if intervals > 1 else partial

        for phase, groups in [("intervals", intervals), ("totals", 1), ("output", intervals)]:
            if phase == "totals" and intervals == 1:
                continue
            name = f"{self._signature.name}_{phase}"
            tiled = not sequential and phase != "output"
            local_bytes = self._item_size * (scan_source.RUN + 1) if tiled else 1
            group_size = 1 if sequential else program.group_size(name, device, local_bytes)
            memory = partial.base_data, totals.base_data, cl.LocalMemory(group_size * local_bytes)
            call.launch(program, name, groups, group_size, memory, (count, span))
        return call.finish()


class GenericScanKernel(GenericScanKernelBase):
    """A parallel scan. `GenericScanKernelBase` describes the parameters."""


class GenericDebugScanKernel(GenericScanKernelBase):
    """A scan in a single work-item, to tell faults in the expressions from those of parallelism."""

    _single_work_item = True


class _ArrayScanKernel(GenericScanKernel):
    """A scan from one array into another."""

    _result: ClassVar[str]

    def __init__(
        self,
        ctx: cl.Context,
        dtype: DTypeLike,
        scan_expr: str,
        neutral: str | None = None,
        name_prefix: str = "scan",
        options: Options = None,
        preamble: str = "",
        devices: Sequence[cl.Device] | None = None,
    ) -> None:
        super().__init__(
            ctx,
            dtype,
            [VectorArg(dtype, "input_ary", is_const=True), VectorArg(dtype, "output_ary")],
            "input_ary[i]",
            scan_expr,
            neutral,
            f"output_ary[i] = {self._result}",
            name_prefix=name_prefix,
            options=options,
            preamble=preamble,
            devices=devices,
        )

    def __call__(  # type: ignore[override]
        self,
        input_ary: Array,
        output_ary: Array | str | None = None,
        allocator: Allocator | None = None,
        queue: cl.CommandQueue | None = None,
    ) -> Array:
        """Scan into *output_ary* and return it. None means in place, and "new" a new array."""
        if output_ary is None:
            output_ary = input_ary
        elif isinstance(output_ary, str):
            if output_ary != "new":
                raise ValueError(f"output_ary must be an array, None or 'new', not {output_ary!r}")
            output_ary = Array(
                queue or input_ary.queue,
                input_ary.shape,
                self.dtype,
                allocator=allocator or input_ary.allocator,
            )
        elif output_ary.shape != input_ary.shape:
            raise ValueError(f"cannot scan shape {input_ary.shape} into shape {output_ary.shape}")
        super().__call__(input_ary, output_ary, queue=queue, allocator=allocator)
        return output_ary


class InclusiveScanKernel(_ArrayScanKernel):
    """Scans an array so that, with `a+b`, `[1, 2, 3]` becomes `[1, 3, 6]`."""

    _result = "item"


class ExclusiveScanKernel(_ArrayScanKernel):
    """Scans an array so that, with `a+b` and the neutral 0, `[1, 2, 3]` becomes `[0, 1, 3]`."""

    _result = "prev_item"


class ScanTemplate(KernelTemplateBase):
    """A scan filled in by `build`, with the type aliases `scan_t` and optionally `index_t`."""

    def __init__(
        self,
        arguments: ArgumentList,
        input_expr: str,
        scan_expr: str,
        neutral: str | None,
        output_statement: str,
        is_segment_start_expr: str | None = None,
        input_fetch_exprs: Iterable[tuple[str, str, int]] | None = None,
        name_prefix: str = "scan",
        preamble: str = "",
        template_processor: str | None = None,
    ) -> None:
        super().__init__(template_processor)
        self.arguments = arguments
        self.input_expr = input_expr
        self.scan_expr = scan_expr
        self.neutral = neutral
        self.output_statement = output_statement
        self.is_segment_start_expr = is_segment_start_expr
        self.input_fetch_exprs = list(input_fetch_exprs or ())
        self.name_prefix = name_prefix
        self.preamble = preamble

    def build_inner(
        self,
        context: cl.Context,
        type_aliases: TypeAliases = (),
        var_values: Variables = (),
        more_preamble: str = "",
        more_arguments: ArgumentList = (),
        declare_types: Iterable[DTypeLike] = (),
        options: Options = None,
        devices: Sequence[cl.Device] | None = None,
        scan_cls: type[GenericScanKernelBase] = GenericScanKernel,
    ) -> GenericScanKernelBase:
        render = self.get_renderer(type_aliases, var_values)
        arguments = render.arguments(self.arguments, more_arguments)
        return scan_cls(
            context,
            render.aliases["scan_t"],
            arguments,
            render(self.input_expr),
            render(self.scan_expr),
            self.neutral and render(self.neutral),
            render(self.output_statement),
            self.is_segment_start_expr and render(self.is_segment_start_expr),
            self.input_fetch_exprs,
            render.aliases.get("index_t"),
            render(self.name_prefix),
            options,
            render.preamble(f"{self.preamble}\n{more_preamble}", arguments, declare_types),
            devices,
        )
