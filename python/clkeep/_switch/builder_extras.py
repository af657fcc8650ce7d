"""Undocumented parts of PyOpenCL's kernel builders, which clkeep's gain along with its name.

Dependants read the generated source from the kernels that these give. The kernels take clkeep's
own parameters besides the user's, so only their builder can launch them.
"""

from functools import cached_property
from typing import Any

import clkeep as cl
from clkeep._builders.declarations import Declarations
from clkeep._switch.modules._cluda import CLUDA_PREAMBLE
from clkeep.elementwise import ElementwiseKernel
from clkeep.reduction import ReductionKernel
from clkeep.scan import GenericScanKernelBase
from clkeep.tools import Argument


class GeneratedKernel:
    """Stands for a builder's kernel. It is compiled only if more than its text is asked for."""

    def __init__(self, declarations: Declarations, name: str, source: str) -> None:
        self._declarations = declarations
        self.function_name = name
        self.program = cl.Program(declarations.context, source)

    @cached_property
    def _kernel(self) -> cl.Kernel:
        return cl.Kernel(self._declarations.build(self.program.source), self.function_name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._kernel, name)


class Stage:
    """One of the kernels that a builder runs in turn."""

    def __init__(
        self, builder: ElementwiseKernel | ReductionKernel | GenericScanKernelBase, position: int
    ) -> None:
        name, self.source = builder._declarations.kernels(builder._operation)[position]
        self.kernel = GeneratedKernel(builder._declarations, name, self.source)
        self.program = self.kernel.program


def _get_kernel(self: ElementwiseKernel, use_range: bool) -> tuple[GeneratedKernel, list[Argument]]:
    return Stage(self, 0).kernel, list(self._declarations.arguments)


def _stage(position: int) -> property:
    return property(lambda builder: Stage(builder, position))


def install() -> None:
    """Add the extras to the builders' classes."""
    for builder, name, value in [
        (ElementwiseKernel, "get_kernel", _get_kernel),
        (ReductionKernel, "stage_1_inf", _stage(0)),
        (ReductionKernel, "stage_2_inf", _stage(1)),
        (GenericScanKernelBase, "first_level_scan_info", _stage(0)),
        (GenericScanKernelBase, "second_level_scan_info", _stage(1)),
        (GenericScanKernelBase, "final_update_info", _stage(2)),
        (GenericScanKernelBase, "_macros", CLUDA_PREAMBLE),
    ]:
        setattr(builder, name, value)
