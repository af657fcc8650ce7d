"""Structured dtypes as OpenCL C structs."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clkeep._native import Context, Device
from clkeep._opencl.dtypes import NAME_TO_DTYPE, dtype_to_ctype
from clkeep.cltypes import vec_type_to_scalar_and_count
from clkeep.tools._arguments import strip_comments


def is_struct(dtype: np.dtype[Any]) -> bool:
    """Tell whether *dtype* has fields and is not one of the built-in vectors."""
    return dtype.names is not None and dtype not in vec_type_to_scalar_and_count


def _fields(dtype: np.dtype[Any]) -> list[tuple[str, np.dtype[Any], int]]:
    """Return each field's name, type and offset, in memory order."""
    table: Any = dtype.fields
    fields = [(name, table[name][0], table[name][1]) for name in dtype.names or ()]
    return sorted(fields, key=lambda field: field[2])


def nested_dtypes(dtypes: Iterable[np.dtype[Any]]) -> Iterator[np.dtype[Any]]:
    """Yield *dtypes* and the types that they are made of, parts first."""
    for dtype in dtypes:
        yield from nested_dtypes(part.base for _, part, _ in _fields(dtype))
        yield dtype


def _alignment(dtype: np.dtype[Any]) -> int:
    """OpenCL C aligns each built-in type to its size, and a struct like its widest member."""
    if is_struct(dtype):
        return max(_alignment(part.base) for _, part, _ in _fields(dtype))
    return dtype.itemsize // 2 if dtype.kind == "c" else dtype.itemsize


def _round_up(size: int, multiple: int) -> int:
    return size + -size % multiple


def _c_layout(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return a dtype with the fields of *dtype* at the offsets that OpenCL C gives them."""
    names, formats, offsets, end = [], [], [], 0
    for name, part, _ in _fields(dtype):
        if is_struct(part.base):
            _require_c_layout(part.base)
        names.append(name)
        formats.append(part)
        offsets.append(_round_up(end, _alignment(part.base)))
        end = offsets[-1] + part.itemsize
    size = _round_up(end, _alignment(dtype))
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})


def _require_c_layout(dtype: np.dtype[Any]) -> None:
    layout = _c_layout(dtype)
    if layout.itemsize != dtype.itemsize or _fields(layout) != _fields(dtype):
        raise ValueError(
            f"OpenCL C lays out {dtype} as {layout}; "
            "use the dtype that match_dtype_to_c_struct returns"
        )


def _declaration(name: str, dtype: np.dtype[Any]) -> str:
    members = "".join(
        f"  {dtype_to_ctype(part.base)} {member}{''.join(f'[{n}]' for n in part.shape)};\n"
        for member, part, _ in _fields(dtype)
    )
    return f"typedef struct {{\n{members}}} {name};\n\n"


def match_dtype_to_c_struct(
    device: Device, name: str, dtype: DTypeLike, context: Context | None = None
) -> tuple[np.dtype[Any], str]:
    """Return *dtype* padded as OpenCL C pads it, and its declaration as the struct *name*.

    Register the returned dtype, not the original, with `get_or_register_dtype`. The layout
    follows from the language's alignment rules, so *device* and *context* are not consulted.
    """
    dtype = np.dtype(dtype)
    if not dtype.names:
        raise ValueError(f"{dtype} has no fields, so it cannot be a struct")
    for identifier in (name, *dtype.names):
        if not identifier.isidentifier():
            raise ValueError(f"{identifier!r} is not a valid name in C")
    declaration = _declaration(name, dtype)
    return _c_layout(dtype), declaration


def dtype_to_c_struct(device: Device | None, dtype: DTypeLike) -> str:
    """Return the declaration of a registered struct dtype, or "" for a built-in type."""
    dtype = np.dtype(dtype)
    if not is_struct(dtype):
        return ""
    _require_c_layout(dtype)
    return _declaration(dtype_to_ctype(dtype), dtype)


def _declared_name(dtype: np.dtype[Any], code: str) -> str | None:
    """Return a registered name of *dtype* for which *code* has a typedef, if there is one."""
    code = strip_comments(code)
    for name, known in list(NAME_TO_DTYPE.items()):
        if known == dtype and re.search(rf"(\}}|\btypedef)[^;{{}}]*\b{name}\s*;", code):
            return name
    return None


def declare_structs(dtypes: Iterable[np.dtype[Any]], preamble: str = "") -> str:
    """Return *preamble*, preceded by the structs among *dtypes* that it does not declare."""
    structs = dict.fromkeys(filter(is_struct, nested_dtypes(dtypes)))
    missing = [dtype for dtype in structs if _declared_name(dtype, preamble) is None]
    declarations = "".join(dtype_to_c_struct(None, dtype) for dtype in missing)
    return f"{declarations}\n#line 1\n{preamble}"


def struct_synonyms(dtypes: Iterable[np.dtype[Any]], preamble: str) -> str:
    """Return typedefs for the structs that *preamble* declares under a later registered name.

    Structs with the same fields are one dtype, which generated code calls by its first name.
    """
    typedefs = ""
    for dtype in dict.fromkeys(filter(is_struct, dtypes)):
        declared, first = _declared_name(dtype, preamble), dtype_to_ctype(dtype)
        if declared not in (None, first):
            typedefs += f"typedef {declared} {first};\n"
    return typedefs
