"""Kernels that run a piece of C once for each element."""

import builtins
from collections.abc import Iterable
from string import Template
from typing import Any, TextIO

from numpy.typing import DTypeLike

import clkeep as cl
from clkeep._builders.common import Call, Options, Program, Signature, ceil_div
from clkeep.tools._arguments import ArgumentList
from clkeep.tools._templates import KernelTemplateBase, TypeAliases, Variables
from clkeep.typing import WaitList

__all__ = ["ElementwiseKernel", "ElementwiseTemplate"]

# Some drivers count work-items in 32 bits.
_ITEMS_PER_LAUNCH = 1 << 30

_KERNEL = Template("""
#define PYOPENCL_ELWISE_CONTINUE continue

__kernel void $name(CLK_KERNEL_PARAMS long clk_start, long clk_step, long clk_count, long clk_size)
{
    CLK_UNPACK
    $declare_n
    long i = clk_start + (long) get_global_id(0) * $step;
    $loop_prep;
    if ((long) get_global_id(0) < clk_count) do {
$operation
        ;
    } while (0);
    $after_loop;
}
""")


class ElementwiseKernel:
    """Runs the C statements *operation* for each index `i` of the first array.

    *arguments* is a C parameter list, such as `"float a, const float *x, float *y"`. The
    operation also sees `n`, the size of the first array, and may end early with
    `PYOPENCL_ELWISE_CONTINUE`. *preamble* goes before the kernel; *loop_prep* and *after_loop*
    run in each work-item before and after the operation. The first call compiles the kernel.
    """

    def __init__(
        self,
        context: cl.Context,
        arguments: ArgumentList,
        operation: str,
        name: str = "elwise_kernel",
        options: Options = None,
        *,
        preamble: str = "",
        loop_prep: str = "",
        after_loop: str = "",
    ) -> None:
        self.context = context
        self.arguments = arguments
        self.operation = operation
        self.name = name
        self.options = options
        self._preamble = preamble
        self._around = {"loop_prep": loop_prep + "\n", "after_loop": after_loop + "\n"}
        self._signature: Signature | None = None
        self._programs: dict[bool, Program] = {}

    def _parse(self) -> Signature:
        """Read the arguments, at the first use: types may be registered until then."""
        other_code = ";".join([self._preamble, *self._around.values()])
        code = [self.operation], other_code, self.options
        self._signature = Signature(self.name, self.arguments, *code)
        return self._signature

    def _program(self, signature: Signature, strided: bool) -> Program:
        if strided not in self._programs:
            source = _KERNEL.substitute(
                self._around,
                name=f"clk_{self.name}",
                declare_n=signature.unless_taken("n", "const long n = clk_size;"),
                step="clk_step" if strided else "1",
                operation=self.operation,
            )
            program = signature.build(self.context, source, self._preamble, self.options)
            self._programs[strided] = program
        return self._programs[strided]

    def __call__(
        self,
        *args: Any,
        range: builtins.slice | builtins.range | None = None,
        slice: builtins.slice | None = None,
        capture_as: str | TextIO | None = None,
        queue: cl.CommandQueue | None = None,
        wait_for: WaitList = None,
    ) -> cl.Event:
        """Enqueue the kernel, by default on the queue of the first array that has one.

        *range* gives the values of `i` outright; *slice* picks them from the first array's.
        *capture_as* names a file for a program that repeats the call; see `Kernel.capture_call`.
        """
        signature = self._signature or self._parse()
        call = Call(signature, args, queue, wait_for)
        indices = call.indices(range, slice)
        size = len(indices) if call.first is None else call.first.size
        program, name = self._program(signature, indices.step != 1), f"clk_{self.name}"
        group_size = program.group_size(name, call.queue.device)
        while indices:
            part, indices = indices[:_ITEMS_PER_LAUNCH], indices[_ITEMS_PER_LAUNCH:]
            numbers = part.start, part.step, len(part), size
            groups = ceil_div(len(part), group_size)
            call.launch(program, name, groups, group_size, (), numbers, capture_as)
        return call.finish()


class ElementwiseTemplate(KernelTemplateBase):
    """An `ElementwiseKernel` whose types and text are filled in by `build`."""

    def __init__(
        self,
        arguments: ArgumentList,
        operation: str,
        name: str = "elwise",
        preamble: str = "",
        template_processor: str | None = None,
    ) -> None:
        super().__init__(template_processor)
        self.arguments = arguments
        self.operation = operation
        self.name = name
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
    ) -> ElementwiseKernel:
        render = self.get_renderer(type_aliases, var_values)
        arguments = render.arguments(self.arguments, more_arguments)
        preamble = render.preamble(f"{self.preamble}\n{more_preamble}", arguments, declare_types)
        operation, name = render(self.operation), render(self.name)
        return ElementwiseKernel(context, arguments, operation, name, options, preamble=preamble)
