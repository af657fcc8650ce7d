"""Undocumented parts of PyOpenCL's kernel builders, which clkeep's gain along with its name.

Dependants read the generated source from the kernels that these give. The kernels take clkeep's
own parameters after the user's, so only their builder can launch them.
"""

from dataclasses import dataclass

import clkeep as cl
from clkeep._builders import common
from clkeep._switch.modules._cluda import CLUDA_PREAMBLE
from clkeep.elementwise import ElementwiseKernel
from clkeep.reduction import ReductionKernel
from clkeep.scan import GenericScanKernelBase
from clkeep.tools import Argument


@dataclass(frozen=True)
class Stage:
    """One of the kernels that a reduction or a scan runs in turn."""

    kernel: cl.Kernel

    @property
    def program(self) -> cl.Program:
        return self.kernel.program

    @property
    def source(self) -> str:
        return str(self.program.source)


def _get_kernel(self: ElementwiseKernel, use_range: bool) -> tuple[cl.Kernel, list[Argument]]:
    signature = self._signature or self._parse()
    program = self._program(signature, strided=bool(use_range))
    return program.kernels[f"clk_{self.name}"], list(signature.arguments)


def _reduction_stage(number: int) -> property:
    def stage(self: ReductionKernel) -> Stage:
        program = self._program(common.is_cpu(self.context.devices[0]), strided=False)
        return Stage(program.kernels[self._names[number - 1]])

    return property(stage)


def _scan_stage(phase: str) -> property:
    def stage(self: GenericScanKernelBase) -> Stage:
        program = self._program(self._is_sequential(self.devices[0]), self.index_dtype)
        return Stage(program.kernels[f"{self._signature.name}_{phase}"])

    return property(stage)


def install() -> None:
    """Add the extras to the builders' classes."""
    for builder, name, value in [
        (ElementwiseKernel, "get_kernel", _get_kernel),
        (ReductionKernel, "stage_1_inf", _reduction_stage(1)),
        (ReductionKernel, "stage_2_inf", _reduction_stage(2)),
        (GenericScanKernelBase, "first_level_scan_info", _scan_stage("intervals")),
        (GenericScanKernelBase, "second_level_scan_info", _scan_stage("totals")),
        (GenericScanKernelBase, "final_update_info", _scan_stage("output")),
        (GenericScanKernelBase, "_macros", CLUDA_PREAMBLE),
    ]:
        setattr(builder, name, value)
