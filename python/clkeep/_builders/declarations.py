"""A builder's parameters, preamble and options, in the form that the array engine takes.

The engine is told what the code does with each array. PyOpenCL's parameter lists do not say, so it
is read from the code's text.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol

import numpy as np

import clkeep as cl
from clkeep._builders.common import Options
from clkeep._builders.written import names_assigned, names_overwritten, names_written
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

_MAY_SKIP_INDEX = re.compile(
    r"\b(if|for|while|switch|goto|return|continue|break|sizeof|[A-Z][A-Z0-9_]+)\b"
    r"|[?#&]|\|\||\bi\s*([-+*/%|^]?=[^=]|<<=|>>=|\+\+|--)|(\+\+|--)\s*i\b"
)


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

        flags = [options] if isinstance(options, str) else map(str, options or ())
        # Each option gets a line of its own.
        texts = *indexed_code, *other_code, preamble, " ".join(flags).replace(" -", "\n-")
        code = strip_comments("\n;".join(texts))
        self.parameters = _describe(self.arguments, indexed_code, code)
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


def _describe(arguments: list[Argument], indexed_code: Sequence[str], code: str) -> list[Declared]:
    """Describe each parameter by what *code*, which is all of it, does."""
    indexed, always_indexed = set(), set()
    snippets = [strip_comments(snippet) for snippet in indexed_code]
    for snippet in snippets:
        names = re.findall(r"(?<![\w.])(\w+)\s*\[\s*i\s*\]", snippet)
        indexed.update(names)
        if not _MAY_SKIP_INDEX.search(snippet):
            always_indexed.update(names)
    arrays = [arg for arg in arguments if isinstance(arg, VectorArg)]
    written = names_written((arg.name for arg in arrays if not arg.is_const), code)
    # PyOpenCL ignores `const`, so its programs may assign to such an array.
    written |= names_assigned((arg.name for arg in arrays if arg.is_const), ";".join(snippets))
    # A member that is an array can be passed on as a pointer, which the text does not show.
    written |= {arg.name for arg in arrays if not arg.is_const and _has_array_member(arg.dtype)}
    overwritten = names_overwritten(always_indexed, code)

    def describe(arg: Argument) -> Declared:
        name = arg.name
        if not isinstance(arg, DtypedArgument):
            return Declared(name, "other", arg.declarator())
        if not isinstance(arg, VectorArg):
            return Declared(name, "value", dtype_to_ctype(arg.dtype), arg.dtype)
        return Declared(
            name,
            "output" if name in overwritten else "in_out" if name in written else "input",
            dtype_to_ctype(arg.dtype),
            arg.dtype,
            "every" if name in always_indexed else "some" if name in indexed else "free",
        )

    return [describe(arg) for arg in arguments]


def _has_array_member(dtype: np.dtype[Any]) -> bool:
    return bool(dtype.shape) or any(_has_array_member(dtype[name]) for name in dtype.names or ())
