"""Between what users pass and device arrays."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from clkeep import _native
from clkeep.array_api import _creation
from clkeep.array_api._array import Array
from clkeep.array_api._device import Device

# A device array, a number, nested sequences, or anything else that NumPy reads.
ArrayLike: TypeAlias = Any


def asarray(a: ArrayLike, dtype: DTypeLike | None = None, *, device: Device | None = None) -> Array:
    """`a` as a device array, copied only if it must be."""
    return _creation.asarray(a, dtype=None if dtype is None else np.dtype(dtype), device=device)


def asnumpy(a: ArrayLike) -> NDArray[Any]:
    """`a` on the host."""
    return np.asarray(a)


def operands(*values: ArrayLike) -> tuple[Array, ...]:
    """Each of `values` as an array, on the device of the first that is one, or else the default."""
    device = next((value.device for value in values if isinstance(value, Array)), None)
    return tuple(v if isinstance(v, Array) else asarray(v, device=device) for v in values)


def deliver(result: Array, out: Array | None) -> Array:
    """`result`, or `out` once it holds it. The shapes must match and no kind of number be lost."""
    if out is None:
        return result
    if not isinstance(out, Array):
        raise TypeError(f"out must be a device array, not {type(out).__name__}")
    if out.shape != result.shape:
        raise ValueError(f"out has shape {out.shape}, and the result {result.shape}")
    return _native.elementwise("positive", result, out=out)
