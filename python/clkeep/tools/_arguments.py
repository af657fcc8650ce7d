"""Kernel parameters, and parsing them from C."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from clkeep._opencl.dtypes import NAME_TO_DTYPE, dtype_to_ctype


class Argument(ABC):
    """One parameter of a generated kernel."""

    name: str

    @abstractmethod
    def declarator(self) -> str:
        """Return the parameter's declaration in OpenCL C."""


@dataclass(init=False, unsafe_hash=True)
class DtypedArgument(Argument):
    """A parameter whose type is a registered dtype."""

    dtype: np.dtype[Any]
    name: str

    def __init__(self, dtype: DTypeLike, name: str) -> None:
        self.dtype = np.dtype(dtype)
        self.name = name


class ScalarArg(DtypedArgument):
    """A value."""

    def declarator(self) -> str:
        return f"{dtype_to_ctype(self.dtype)} {self.name}"


@dataclass(init=False, unsafe_hash=True)
class VectorArg(DtypedArgument):
    """A pointer to global memory. *with_offset* declares it as a base and an offset in bytes."""

    with_offset: bool
    is_const: bool = field(repr=False, compare=False)

    def __init__(
        self, dtype: DTypeLike, name: str, with_offset: bool = False, *, is_const: bool = False
    ) -> None:
        super().__init__(dtype, name)
        self.with_offset = with_offset
        self.is_const = is_const

    def declarator(self) -> str:
        pointer = f"__global {dtype_to_ctype(self.dtype)} *{self.name}"
        return f"{pointer}__base, long {self.name}__offset" if self.with_offset else pointer


@dataclass(unsafe_hash=True)
class OtherArg(Argument):
    """A parameter that is declared as *decl* and passed as it is, such as an image."""

    decl: str
    name: str

    def declarator(self) -> str:
        return self.decl


ArgumentList: TypeAlias = str | Iterable[str | Argument]

_QUALIFIERS = {"const", "volatile", "restrict", "__restrict", "__restrict__", "global", "__global"}
_DECLARATION = re.compile(
    r"(?P<type>[\w\s]+?)(?P<star>\*[\w\s]*?)?\b(?P<name>[A-Za-z_]\w*)\s*(?P<brackets>\[\s*\d*\s*\])?"
)
#: A string or a character in C.
LITERAL = r"""\"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""


def strip_comments(code: str) -> str:
    """Return C *code* with a space for each comment."""
    return re.sub(rf"(?s)({LITERAL})|//[^\n]*|/\*.*?\*/", lambda match: match[1] or " ", code)


def parse_c_arg(
    c_arg: str, with_offset: bool = False, *, aliases: Mapping[str, np.dtype[Any]] | None = None
) -> DtypedArgument:
    """Parse one declaration, such as `const float *x`. *aliases* names further types."""
    match = _DECLARATION.fullmatch(c_arg.strip())
    if match is None or (match["star"] and match["brackets"]):
        raise ValueError(f"cannot parse the kernel argument '{c_arg.strip()}'")
    words = match["type"].split()
    if {"local", "constant"} & {word.removeprefix("__") for word in words}:
        raise RuntimeError(f"'{c_arg.strip()}': pointer arguments must be to global memory")
    type_name = " ".join(word for word in words if word not in _QUALIFIERS)
    dtype = (aliases or {}).get(type_name, NAME_TO_DTYPE.get(type_name))
    if dtype is None:
        raise ValueError(
            f"unknown type '{type_name}' in the kernel argument '{c_arg.strip()}'; "
            "register it with get_or_register_dtype"
        )
    if match["star"] or match["brackets"]:
        return VectorArg(dtype, match["name"], with_offset, is_const="const" in words)
    return ScalarArg(dtype, match["name"])


def parse_arg_list(
    arguments: ArgumentList,
    with_offset: bool = False,
    *,
    aliases: Mapping[str, np.dtype[Any]] | None = None,
) -> list[Argument]:
    """Parse a C parameter list, or a sequence of declarations and `Argument` objects."""
    parsed: list[Argument] = []
    for entry in [arguments] if isinstance(arguments, str) else arguments:
        if isinstance(entry, str):
            declarations = filter(str.strip, strip_comments(entry).split(","))
            parsed += [parse_c_arg(text, with_offset, aliases=aliases) for text in declarations]
        else:
            parsed.append(entry)
    return parsed


def get_arg_list_scalar_arg_dtypes(arg_types: Sequence[Argument]) -> list[np.dtype[Any] | None]:
    """Return what `Kernel.set_scalar_arg_dtypes` needs for these parameters."""
    dtypes: list[np.dtype[Any] | None] = []
    for arg in arg_types:
        dtypes.append(arg.dtype if isinstance(arg, ScalarArg) else None)
        if isinstance(arg, VectorArg) and arg.with_offset:
            dtypes.append(np.dtype(np.int64))
    return dtypes


def get_arg_offset_adjuster_code(arg_types: Sequence[Argument]) -> str:
    """Return the statements that join each base and offset into a pointer of the given name."""
    statements = []
    for arg in arg_types:
        if isinstance(arg, VectorArg) and arg.with_offset:
            pointer = f"__global {dtype_to_ctype(arg.dtype)} *"
            address = f"(__global char *) {arg.name}__base + {arg.name}__offset"
            statements.append(f"{pointer}{arg.name} = ({pointer}) ({address});")
    return " ".join(statements)


def _process_code_for_macro(code: str) -> str:
    """Return *code* in a form fit for the body of a `#define`."""
    return strip_comments(code).replace("\n", " \\\n")
