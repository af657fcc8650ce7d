"""Kernels that run a piece of C once for each element."""

import builtins
from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any, TextIO

from numpy.typing import DTypeLike

import clkeep as cl
from clkeep._builders.common import Options
from clkeep._builders.declarations import Declarations
from clkeep._native import CustomElementwise
from clkeep.tools._arguments import ArgumentList
from clkeep.tools._templates import KernelTemplateBase, TypeAliases, Variables
from clkeep.typing import WaitList

__all__ = ["ElementwiseKernel", "ElementwiseTemplate"]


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
        self._around = loop_prep, after_loop

    @cached_property
    def _declarations(self) -> Declarations:
        """The arguments are read at the first use: types may be registered until then."""
        preamble = f"#define PYOPENCL_ELWISE_CONTINUE continue\n#line 1\n{self._preamble}"
        code = [self.operation], self._around
        return Declarations(self.context, self.name, self.arguments, *code, preamble, self.options)

    @cached_property
    def _operation(self) -> CustomElementwise:
        operation = CustomElementwise(self._declarations, self.operation, *self._around)
        self._declarations.show_warnings(operation)
        return operation

    def _capture(
        self,
        file: str | TextIO,
        wait_for: WaitList,
        queue: cl.CommandQueue,
        name: str,
        source: str,
        sizes: tuple[int, int],
        values: list[Any],
    ) -> None:
        # Memory that is passed twice must be one object.
        values = [values[values.index(value)] for value in values]
        kernel = cl.Kernel(self._declarations.build(source), name)
        kernel.capture_call(file, queue, sizes[:1], sizes[1:], *values, wait_for=wait_for)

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
        capture = None
        if capture_as is not None:
            wait_for = list(wait_for or ())
            capture = partial(self._capture, capture_as, wait_for)
        return self._operation.run(args, queue, wait_for, range, slice, capture)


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
        preamble = render.preamble(self.preamble, more_preamble, arguments, declare_types)
        operation, name = render(self.operation), render(self.name)
        return ElementwiseKernel(context, arguments, operation, name, options, preamble=preamble)
