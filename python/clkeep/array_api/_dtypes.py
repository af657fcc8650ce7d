"""The standard's data types.

As in NumPy, the namespace's names are scalar types, which equal the `dtype` objects of arrays.
Those objects would not do as names: `numpy.dtype("float64")` equals `None`.
"""

from typing import Any, TypeAlias

import numpy as np

Descriptor: TypeAlias = np.dtype[Any]
DType: TypeAlias = Descriptor | type[np.generic]

ALL = tuple(map(np.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8 c8 c16".split()))  # noqa: SIM905
# Arrays can have float16 too, which the standard lacks.
HELD = (*ALL, np.dtype(np.float16))
SINGLE: dict[Descriptor, Descriptor] = {
    np.dtype(np.float64): np.dtype(np.float32),
    np.dtype(np.complex128): np.dtype(np.complex64),
}
