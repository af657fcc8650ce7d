"""Kernels that combine all elements into one value."""

import builtins
from collections.abc import Iterable, Sequence
from string import Template
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import clkeep as cl
from clkeep._builders import common
from clkeep._builders.common import (
    GROUP_SIZE,
    Call,
    Options,
    Program,
    Signature,
    ceil_div,
    refuse_read_only,
)
from clkeep._native import refuse_pyopencls
from clkeep._opencl.dtypes import dtype_to_ctype
from clkeep.array import Array
from clkeep.tools._arguments import ArgumentList, VectorArg
from clkeep.tools._templates import KernelTemplateBase, TypeAliases, Variables
from clkeep.typing import Allocator, WaitList

__all__ = ["ReductionKernel", "ReductionTemplate"]

# Each pass turns spans of this many values into one. They are short enough that no accumulator
# takes in more than 256 values, which keeps the rounding error of sums small.
_CPU_SPAN = 4096
_GPU_SPAN = 32 * GROUP_SIZE

_FUNCTIONS = Template("""
typedef $ctype clk_value;

static inline clk_value clk_neutral(CLK_PARAMS int clk_unused)
{
    clk_value clk_result = $neutral
    ;
    return clk_result;
}

static inline clk_value clk_map(CLK_PARAMS long i, long clk_size)
{
    $declare_n
    return ($map_expr
    );
}

static inline clk_value clk_reduce(CLK_PARAMS clk_value clk_left, clk_value clk_right)
{
    {
        clk_value a = clk_left, b = clk_right;
        return ($reduce_expr
        );
    }
}
""")

_PASS = Template("""
#define CLK_LOAD(k) $load
__kernel void $name(
    CLK_KERNEL_PARAMS __global clk_value *clk_in, __global char *clk_out,
    __local clk_value *clk_shared, long clk_out_offset, long clk_start, long clk_step,
    long clk_count, long clk_span, long clk_size)
{
    CLK_UNPACK
    long clk_k = get_group_id(0) * clk_span;
    const long clk_end = clk_min(clk_k + clk_span, clk_count);
    __global clk_value *clk_result =
        (__global clk_value *) (clk_out + clk_out_offset) + get_group_id(0);
$body
}
#undef CLK_LOAD
""")

# One work-item, with independent accumulators that the compiler can put in SIMD lanes.
_CPU_BODY = """
    clk_value clk_lanes[16];
    for (int clk_l = 0; clk_l < 16; ++clk_l)
        clk_lanes[clk_l] = clk_neutral(CLK_ARGS 0);
    for (; clk_k + 16 <= clk_end; clk_k += 16)
        for (int clk_l = 0; clk_l < 16; ++clk_l)
            clk_lanes[clk_l] = clk_reduce(CLK_ARGS clk_lanes[clk_l], CLK_LOAD(clk_k + clk_l));
    for (int clk_l = 0; clk_k + clk_l < clk_end; ++clk_l)
        clk_lanes[clk_l] = clk_reduce(CLK_ARGS clk_lanes[clk_l], CLK_LOAD(clk_k + clk_l));
    for (int clk_width = 8; clk_width > 0; clk_width /= 2)
        for (int clk_l = 0; clk_l < clk_width; ++clk_l)
            clk_lanes[clk_l] = clk_reduce(CLK_ARGS clk_lanes[clk_l], clk_lanes[clk_l + clk_width]);
    *clk_result = clk_lanes[0];
"""

# Neighbouring work-items read neighbouring values, then meet in a tree.
_GPU_BODY = """
    const int clk_l = get_local_id(0);
    clk_value clk_sum = clk_neutral(CLK_ARGS 0);
    for (clk_k += clk_l; clk_k < clk_end; clk_k += get_local_size(0))
        clk_sum = clk_reduce(CLK_ARGS clk_sum, CLK_LOAD(clk_k));
    clk_shared[clk_l] = clk_sum;
    for (int clk_width = get_local_size(0) / 2; clk_width > 0; clk_width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (clk_l < clk_width)
            clk_shared[clk_l] =
                clk_reduce(CLK_ARGS clk_shared[clk_l], clk_shared[clk_l + clk_width]);
    }
    if (clk_l == 0)
        *clk_result = clk_shared[0];
"""


def _takes_cpu_body(device: cl.Device) -> bool:
    """Mesa's compilers get that body wrong: 25.0 loses structs, and 26.1 loads beyond the end."""
    return common.is_cpu(device) and not device.name.startswith("llvmpipe")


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
        self._signature = Signature(name, arguments, [map_expr], preamble, options)
        self._names = f"{name}_stage1", f"{name}_stage2"
        self._options = options
        self._preamble = preamble
        self._functions = _FUNCTIONS.substitute(
            ctype=dtype_to_ctype(self.dtype_out),
            neutral=neutral,
            declare_n=self._signature.unless_taken("n", "const long n = clk_size;"),
            map_expr=map_expr,
            reduce_expr=reduce_expr,
        )
        self._programs: dict[tuple[bool, bool], Program] = {}
        self._program(_takes_cpu_body(ctx.devices[0]), strided=False)

    def _program(self, on_cpu: bool, strided: bool) -> Program:
        if (on_cpu, strided) not in self._programs:
            step = "clk_step" if strided else "1"
            loads = f"clk_map(CLK_ARGS clk_start + (k) * {step}, clk_size)", "clk_in[k]"
            source = self._functions + "".join(
                _PASS.substitute(name=name, load=load, body=_CPU_BODY if on_cpu else _GPU_BODY)
                for name, load in zip(self._names, loads, strict=True)
            )
            self._programs[on_cpu, strided] = self._signature.build(
                self.context, source, self._preamble, self._options, [self.dtype_out]
            )
        return self._programs[on_cpu, strided]

    def __call__(
        self,
        *args: Any,
        return_event: bool = False,
        queue: cl.CommandQueue | None = None,
        allocator: Allocator | None = None,
        wait_for: WaitList = None,
        out: Array | None = None,
        range: builtins.slice | builtins.range | None = None,
        slice: builtins.slice | None = None,
    ) -> Any:
        """Return the result as a device scalar, or with *return_event* as `(scalar, event)`.

        *out* is an array of one element that takes the result. *range* gives the values of `i`
        outright; *slice* picks them from the first array's. With none, the result is *neutral*.
        """
        if out is not None and not isinstance(out, Array):
            refuse_pyopencls(out)
            raise TypeError(f"out must be a device array, not {type(out).__name__}")
        if out is not None and (out.size != 1 or out.dtype != self.dtype_out):
            raise ValueError(
                f"out must be one element of {self.dtype_out}, not {out.size} of {out.dtype}"
            )
        call = Call(self._signature, args, queue, wait_for, allocator, read_only=True)
        indices = call.indices(range, slice)
        size = len(indices) if call.first is None else call.first.size
        device, itemsize = call.queue.device, self.dtype_out.itemsize
        on_cpu = _takes_cpu_body(device)
        program = self._program(on_cpu, indices.step != 1)
        span = _CPU_SPAN if on_cpu else _GPU_SPAN
        refuse_read_only(out, "out")
        result = call.empty((), self.dtype_out) if out is None or out._is_shifted else out

        name, source, count = self._names[0], None, len(indices)
        while True:
            groups = max(ceil_div(count, span), 1)
            target = result if groups == 1 else call.empty(groups, self.dtype_out)
            group_size = 1 if on_cpu else program.group_size(name, device, itemsize)
            shared = cl.LocalMemory(group_size * itemsize)
            memory = None if source is None else source.base_data, target.base_data, shared
            numbers = target.offset, indices.start, indices.step, count, span, size
            call.launch(program, name, groups, group_size, memory, numbers)
            if groups == 1:
                break
            name, source, count = self._names[1], target, groups
        if out is not None and out is not result:
            call.write_back(out, result)
            event = call.finish()
            return (out, event) if return_event else out
        return (result, call.finish()) if return_event else result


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
            render.preamble(f"{self.preamble}\n{more_preamble}", arguments, declare_types),
        )
