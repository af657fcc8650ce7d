"""The scalar and vector types of OpenCL C as NumPy types.

Each vector type, `float4` for one, is a structured dtype with the fields `s0`, `s1`, ... (the
first four also `x`, `y`, `z`, `w`), and has the constructors `make_float4`, `filled_float4`,
`zeros_float4` and `ones_float4`.
"""

import builtins
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clkeep._opencl.dtypes import get_or_register_dtype

char = np.int8
uchar = np.uint8
short = np.int16
ushort = np.uint16
int = np.int32
uint = np.uint32
long = np.int64
ulong = np.uint64
half = np.float16
float = np.float32
double = np.float64

#: The vector dtype for a scalar dtype and a number of components.
vec_types: dict[tuple[np.dtype[Any], builtins.int], np.dtype[Any]] = {}
#: The reverse of `vec_types`.
vec_type_to_scalar_and_count: dict[np.dtype[Any], tuple[np.dtype[Any], builtins.int]] = {}


def _make(dtype: np.dtype[Any], /, *components: Any, **named: Any) -> NDArray[Any]:
    """Return a vector from its components, by position or name. Those left out are zero."""
    fields = dtype.names or ()
    if len(components) > len(fields):
        raise TypeError(f"{len(components)} components do not fit in a vector of {len(fields)}")
    vector = np.zeros((), dtype)
    for field, value in [*zip(fields, components, strict=False), *named.items()]:
        vector[field] = value
    return vector


def _filled(dtype: np.dtype[Any], value: Any) -> NDArray[Any]:
    """Return a vector whose components all equal *value*."""
    return _make(dtype, *[value] * vec_type_to_scalar_and_count[dtype][1])


def _define_vectors(scalar_name: str) -> None:
    scalar = get_or_register_dtype(scalar_name)
    for count in (2, 3, 4, 8, 16):
        fields: list[Any] = [(("xyzw"[k], f"s{k}") if k < 4 else f"s{k}") for k in range(count)]
        if count == 3:  # Takes the room of four.
            fields.append("padding0")
        name = f"{scalar_name}{count}"
        dtype = get_or_register_dtype(name, [(field, scalar) for field in fields])
        vec_types[scalar, count] = dtype
        vec_type_to_scalar_and_count[dtype] = scalar, count
        globals().update(
            {
                name: dtype,
                f"make_{name}": partial(_make, dtype),
                f"filled_{name}": partial(_filled, dtype),
                f"zeros_{name}": partial(_filled, dtype, 0),
                f"ones_{name}": partial(_filled, dtype, 1),
            }
        )


for _name in ("char", "short", "int", "long"):
    _define_vectors(_name)
    _define_vectors("u" + _name)
for _name in ("half", "float", "double"):
    _define_vectors(_name)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
