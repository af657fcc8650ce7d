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
        if dtype is None:  # NumPy would take it for float64.
            raise ValueError("None has no C name; pass a dtype")
        name = self.dtype_to_name.get(np.dtype(dtype))
        if name is None:
            advice = "give it one with get_or_register_dtype"
            raise ValueError(f"{np.dtype(dtype)} has no C name; {advice}")
        return name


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
    others = {"intptr_t": "intp", "uintptr_t": "uintp", "half": "f2", "float": "f4", "double": "f8"}
    for name, code in others.items():
        reg.get_or_register_dtype(name, code)


def _builtin_types() -> DTypeRegistry:
    """Return a registry of OpenCL C's scalars, the complex types of clkeep's header, and bool."""
    registry = DTypeRegistry()
    fill_registry_with_opencl_c_types(registry)
    for real, code in ("float", "c8"), ("double", "c16"):
        registry.get_or_register_dtype(f"c{real}_t", code)
    # OpenCL C's own bool has no fixed size, so kernels see NumPy's as a byte.
    registry.dtype_to_name[np.dtype(bool)] = "char"
    return registry


#: The registry that all of clkeep uses. The names below are short ways to its members.
TYPE_REGISTRY = _shared = _builtin_types()
DTYPE_TO_NAME, NAME_TO_DTYPE = _shared.dtype_to_name, _shared.name_to_dtype
dtype_to_ctype, get_or_register_dtype = _shared.dtype_to_ctype, _shared.get_or_register_dtype
