"""A builder's parameters, preamble and options, in the form that the array engine takes.

The engine is told what the code does with each array. PyOpenCL's parameter lists do not say, so it
is read from the code's text.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol

import numpy as np

import clkeep as cl
from clkeep._builders.common import Options
from clkeep._builders.written import Use, uses_of
from clkeep._opencl.dtypes import dtype_to_ctype
from clkeep._opencl.options import compiler_options
from clkeep._opencl.program import includes_files, wants_compiler_output
from clkeep.characterize import has_double_support
from clkeep.tools._arguments import (
    Argument,
    ArgumentList,
    DtypedArgument,
    VectorArg,
    parse_arg_list,
    strip_comments,
)
from clkeep.tools._structs import nested_dtypes, struct_synonyms


class Operation(Protocol):
    """What the engine makes of a builder."""

    def compile(self, queue: cl.CommandQueue) -> None: ...
    def kernels(self, queue: cl.CommandQueue) -> list[tuple[str, str]]: ...


@dataclass(frozen=True)
class Declared:
    """One parameter. `clkeep::array::custom::Parameter` explains its kinds and its indexing."""

    name: str
    kind: Literal["input", "output", "in_out", "value", "other"]
    #: The type's name in C, or for the kind "other" the whole declaration.
    text: str
    dtype: np.dtype[Any] | None = None
    indexing: Literal["every", "some", "free"] = "free"
    only_at_i: bool = False


class Declarations:
    """All that a builder has besides its pieces of code.

    Of those, *indexed_code* runs at each `i`. *dtype* is that of a result, if there is one.
    """

    #: Chooses the kernels for CPUs or those for GPUs, whatever the device is.
    cpu_kernels: ClassVar[bool | None] = None

    def __init__(
        self,
        context: cl.Context,
        name: str,
        arguments: ArgumentList,
        indexed_code: Sequence[str],
        other_code: Sequence[str],
        preamble: str,
        options: Options,
        dtype: np.dtype[Any] | None = None,
        devices: Sequence[cl.Device] | None = None,
    ) -> None:
        self.context, self.devices = context, devices or context.devices
        self.name = name
        self.arguments = parse_arg_list(arguments)
        self._given_options = options
        self.options, definitions = compiler_options(options, has_source=True)

        arrays = [arg.name for arg in self.arguments if isinstance(arg, VectorArg)]
        uses = uses_of(arrays, indexed_code, other_code, definitions + preamble, self.options)
        self.parameters = [_describe(arg, uses) for arg in self.arguments]
        texts = *indexed_code, *other_code, definitions, preamble, self.options
        code = "\n;".join(map(strip_comments, texts))
        self.has_fixed_headers = not includes_files(code) and "-include" not in self.options

        dtypes = [arg.dtype for arg in self.arguments if isinstance(arg, DtypedArgument)]
        dtypes += [] if dtype is None else [dtype]
        self.preamble = "\n".join(
            [
                definitions,
                *self._lines_for(dtypes, code),
                '#line 1 "preamble"',
                preamble,
                struct_synonyms(dtypes, preamble),
            ]
        )
        self.others = self._kernel_with_others()

    def _lines_for(self, dtypes: Iterable[np.dtype[Any]], code: str) -> list[str]:
        """Return the directives that let the code use *dtypes*."""
        scalars = {dtype.char for dtype in nested_dtypes(dtypes)}
        for device in self.devices if scalars & set("dD") else ():
            if not has_double_support(device):
                raise TypeError(f"{self.name} uses double precision, which {device.name} lacks")
        lines = []
        if "e" in scalars:
            lines.append(
                "#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif"
            )
        if "D" in scalars or "cdouble_" in code:
            lines.append("#ifndef PYOPENCL_DEFINE_CDOUBLE\n#define PYOPENCL_DEFINE_CDOUBLE\n#endif")
        if scalars & set("FD"):
            lines.append("#include <pyopencl-complex.h>")
        return lines

    def _kernel_with_others(self) -> cl.Kernel | None:
        """Return a kernel that can check arguments for the parameters that have no dtype."""
        others = ", ".join(it.text for it in self.parameters if it.kind == "other")
        if not others:
            return None
        macros = "#define CLK_PARAMS\n#define CLK_ARGS\n"
        source = f"{macros}{self.preamble}\n__kernel void clk_{self.name}({others}) {{}}"
        with cl.audit.caching():
            return cl.Kernel(self.build(source), f"clk_{self.name}")

    def build(self, source: str) -> cl.Program:
        """Build *source* as a program of its own, with the builder's options."""
        return cl.Program(self.context, source).build(self._given_options, list(self.devices))

    def kernels(self, operation: Operation) -> list[tuple[str, str]]:
        """Return the name and the source of each kernel of *operation*, for the first device."""
        return operation.kernels(cl.CommandQueue(self.context, self.devices[0]))

    def compile(self, operation: Operation) -> None:
        """Compile *operation* for the first device, so that faults in the code show now."""
        self.show_warnings(operation)
        operation.compile(cl.CommandQueue(self.context, self.devices[0]))

    def show_warnings(self, operation: Operation) -> None:
        """Pass on what the compiler says of *operation*, if the environment asks for that."""
        if wants_compiler_output():
            self.build(self.kernels(operation)[0][1])


def _describe(arg: Argument, uses: dict[str, Use]) -> Declared:
    """Describe a parameter by what the code does with it."""
    name = arg.name
    if not isinstance(arg, DtypedArgument):
        return Declared(name, "other", arg.declarator())
    if not isinstance(arg, VectorArg):
        return Declared(name, "value", dtype_to_ctype(arg.dtype), arg.dtype)
    use = uses[name]
    # A member that is an array can be passed on as a pointer, which the text does not show.
    may_write = use.may_write or _has_array_member(arg.dtype)
    # PyOpenCL ignores `const`, so its programs may assign to such an array.
    is_written = use.assigns if arg.is_const else may_write
    return Declared(
        name,
        "output" if use.overwrites else "in_out" if is_written else "input",
        dtype_to_ctype(arg.dtype),
        arg.dtype,
        "every" if use.at_every_i else "some" if use.at_some_i else "free",
        use.only_at_i and not _has_array_member(arg.dtype),
    )


def _has_array_member(dtype: np.dtype[Any]) -> bool:
    return bool(dtype.shape) or any(_has_array_member(dtype[name]) for name in dtype.names or ())
