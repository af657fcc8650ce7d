"""The registry that pairs NumPy dtypes with the names of C types."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike


class TypeNameNotKnown(RuntimeError):
    """No dtype is registered under a C type name."""


class DTypeRegistry:
    """A two-way table. A dtype may have many names; generated code uses the first."""

    def __init__(self) -> None:
        self.dtype_to_name: dict[np.dtype[Any], str] = {}
        self.name_to_dtype: dict[str, np.dtype[Any]] = {}

    def get_or_register_dtype(
        self, names: str | Sequence[str], dtype: DTypeLike | None = None
    ) -> np.dtype[Any]:
        """Return the dtype that the C type *names* stand for, first registering *dtype* if given.

        Raises `TypeNameNotKnown` for an unknown name, and `RuntimeError`, with nothing
        registered, if a name already stands for another type.
        """
        names = [names] if isinstance(names, str) else list(names)
        if dtype is None:
            if names[0] not in self.name_to_dtype:
                raise TypeNameNotKnown(f"no dtype is registered for the C type '{names[0]}'")
            dtype = self.name_to_dtype[names[0]]
        dtype = np.dtype(dtype)
        for name in names:
            known = self.name_to_dtype.get(name, dtype)
            if known != dtype:
                raise RuntimeError(f"the C type '{name}' is registered as {known}, not as {dtype}")
        for name in names:
            self.name_to_dtype.setdefault(name, dtype)
        self.dtype_to_name.setdefault(dtype, names[0])
        return self.name_to_dtype[names[0]]

    def dtype_to_ctype(self, dtype: DTypeLike) -> str:
        """Return the C name of *dtype*."""
        if dtype is None:
            raise ValueError("dtype may not be None")
        dtype = np.dtype(dtype)
        if dtype not in self.dtype_to_name:
            raise ValueError(f"{dtype} has no C name; give it one with get_or_register_dtype")
        return self.dtype_to_name[dtype]


def fill_registry_with_opencl_c_types(reg: DTypeRegistry) -> None:
    """Register the scalar types of OpenCL C in each of their spellings."""
    for name, size in {"char": 1, "short": 2, "int": 4, "long": 8}.items():
        for short_name, sign, kind in [(name, "signed", "i"), ("u" + name, "unsigned", "u")]:
            names = [short_name, f"{sign} {name}"]
            if name == "int":
                names.append(sign)
            elif name != "char":
                names += [f"{sign} {name} int", f"{name} {sign} int", f"{name} {sign}"]
                names += [f"{name} int"] if sign == "signed" else []
            reg.get_or_register_dtype(names, f"{kind}{size}")
    reg.get_or_register_dtype("intptr_t", np.intp)
    reg.get_or_register_dtype("uintptr_t", np.uintp)
    reg.get_or_register_dtype("half", np.float16)
    reg.get_or_register_dtype("float", np.float32)
    reg.get_or_register_dtype("double", np.float64)


TYPE_REGISTRY = DTypeRegistry()
DTYPE_TO_NAME = TYPE_REGISTRY.dtype_to_name
NAME_TO_DTYPE = TYPE_REGISTRY.name_to_dtype
dtype_to_ctype = TYPE_REGISTRY.dtype_to_ctype
get_or_register_dtype = TYPE_REGISTRY.get_or_register_dtype

fill_registry_with_opencl_c_types(TYPE_REGISTRY)
get_or_register_dtype("cfloat_t", np.complex64)
get_or_register_dtype("cdouble_t", np.complex128)
# OpenCL C's own bool has no fixed size, so kernels see NumPy's as a byte.
DTYPE_TO_NAME[np.dtype(np.bool_)] = "char"
