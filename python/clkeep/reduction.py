"""Kernels that combine all elements into one value."""

import builtins
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import clkeep as cl
from clkeep._builders.common import Options
from clkeep._builders.declarations import Declarations
from clkeep._native import ArrayBase, CustomReduction
from clkeep._opencl.dtypes import dtype_to_ctype
from clkeep.tools._arguments import ArgumentList, VectorArg
from clkeep.tools._templates import KernelTemplateBase, TypeAliases, Variables
from clkeep.typing import Allocator, WaitList

__all__ = ["ReductionKernel", "ReductionTemplate"]


class ReductionKernel:
    """Evaluates *map_expr* at each index `i`, and combines the results with *reduce_expr*.

    *reduce_expr* joins two values `a` and `b` of type *dtype_out*. It must be associative and
    commutative, with *neutral* as its identity. *arguments* is a C parameter list. The defaults
    reduce a single array named `in`. The same input on the same device gives the same result.
    """

    def __init__(
        self,
        ctx: cl.Context,
        dtype_out: DTypeLike,
        neutral: str,
        reduce_expr: str,
        map_expr: str | None = None,
        arguments: ArgumentList | None = None,
        name: str = "reduce_kernel",
        options: Options = None,
        preamble: str = "",
    ) -> None:
        self.context = ctx
        self.dtype_out = np.dtype(dtype_out)
        map_expr = map_expr or "in[i]"
        if arguments is None:
            arguments = [VectorArg(self.dtype_out, "in")]
        code = [map_expr], [reduce_expr, neutral]
        self._declarations = Declarations(
            ctx, name, arguments, *code, preamble, options, self.dtype_out
        )
        result = self.dtype_out, dtype_to_ctype(self.dtype_out)
        self._operation = CustomReduction(
            self._declarations, *result, map_expr, reduce_expr, neutral
        )
        self._declarations.compile(self._operation)

    def __call__(
        self,
        *args: Any,
        return_event: bool = False,
        queue: cl.CommandQueue | None = None,
        allocator: Allocator | None = None,
        wait_for: WaitList = None,
        out: ArrayBase | None = None,
        range: builtins.slice | builtins.range | None = None,
        slice: builtins.slice | None = None,
    ) -> Any:
        """Return the result as a device scalar, or with *return_event* as `(scalar, event)`.

        *out* is an array of one element that takes the result. *range* gives the values of `i`
        outright; *slice* picks them from the first array's. With none, the result is *neutral*.
        """
        both = self._operation.run(
            args, queue, allocator, wait_for, range, slice, out, bool(return_event)
        )
        return both if return_event else both[0]


class ReductionTemplate(KernelTemplateBase):
    """A `ReductionKernel` filled in by `build`. The type alias `reduction_t` is its result."""

    def __init__(
        self,
        arguments: ArgumentList,
        neutral: str,
        reduce_expr: str,
        map_expr: str | None = None,
        *,
        name_prefix: str = "reduce",
        preamble: str = "",
        template_processor: str | None = None,
    ) -> None:
        super().__init__(template_processor)
        self.arguments = arguments
        self.neutral = neutral
        self.reduce_expr = reduce_expr
        self.map_expr = map_expr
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
    ) -> ReductionKernel:
        render = self.get_renderer(type_aliases, var_values)
        arguments = render.arguments(self.arguments, more_arguments)
        return ReductionKernel(
            context,
            render.aliases["reduction_t"],
            render(self.neutral),
            render(self.reduce_expr),
            render(self.map_expr or ""),
            arguments,
            render(self.name_prefix),
            options,
            render.preamble(self.preamble, more_preamble, arguments, declare_types),
        )
