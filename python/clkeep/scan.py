"""Prefix sums with any associative operation."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

import clkeep as cl
from clkeep._builders.common import Options, new_array
from clkeep._builders.declarations import Declarations
from clkeep._native import ArrayBase, CustomScan
from clkeep._opencl.dtypes import dtype_to_ctype
from clkeep.tools._arguments import (
    Argument,
    ArgumentList,
    VectorArg,
    parse_arg_list,
    strip_comments,
)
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

_A = TypeVar("_A", bound=ArrayBase)


class _Pieces(NamedTuple):
    """The code of a scan, as `clkeep::array::custom::ScanCode` names it."""

    before_input: str
    input: str
    starts_segment: str | None
    combine: str
    neutral: str | None
    output: str


def _fetch(arguments: list[Argument], name: str, array: str, offset: int) -> str:
    """Return the statement for one of `input_fetch_exprs`."""
    if offset not in (0, -1):
        raise ValueError(f"the offset of the input fetch '{name}' must be 0 or -1")
    for arg in arguments:
        if arg.name == array and isinstance(arg, VectorArg):
            index = "i > 0 ? i - 1 : 0" if offset else "i"
            return f"{dtype_to_ctype(arg.dtype)} {name} = {array}[{index}];"
    raise ValueError(f"the input fetch '{name}' reads '{array}', which is no array argument")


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
        parsed = parse_arg_list(arguments)
        fetches = [_fetch(parsed, *fetch) for fetch in input_fetch_exprs or ()]
        self._declarations = Declarations(
            ctx,
            name_prefix,
            parsed,
            [*fetches, input_expr, output_statement, is_segment_start_expr or ""],
            [scan_expr, neutral or ""],
            f"{self._macros}\n#line 1\n{preamble}",
            options,
            self.dtype,
            self.devices,
        )
        pieces = _Pieces(
            " ".join(fetches),
            input_expr,
            is_segment_start_expr,
            scan_expr,
            neutral,
            output_statement,
        )
        self._operation = CustomScan(
            self._declarations,
            self.dtype,
            dtype_to_ctype(self.dtype),
            pieces,
            None if index_dtype is None else self.index_dtype,
            self._single_work_item,
        )
        self._declarations.compile(self._operation)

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
        return self._operation.run(args, queue, allocator, wait_for, size)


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
        input_ary: _A,
        output_ary: _A | str | None = None,
        allocator: Allocator | None = None,
        queue: cl.CommandQueue | None = None,
    ) -> _A:
        """Scan into *output_ary* and return it. None means in place, and "new" a new array."""
        if output_ary is None:
            output_ary = input_ary
        elif isinstance(output_ary, str):
            if output_ary != "new":
                raise ValueError(f"output_ary must be an array, None or 'new', not {output_ary!r}")
            output_ary = new_array(input_ary, queue, input_ary.shape, self.dtype, allocator)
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
            render.preamble(self.preamble, more_preamble, arguments, declare_types),
            devices,
        )
