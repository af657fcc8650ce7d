"""Questions about data types and devices, and conversion between them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

import clkeep as cl
from clkeep.array_api import _device, _dtypes
from clkeep.array_api._array import Array, Number, checked
from clkeep.array_api._creation import asarray
from clkeep.array_api._device import Device
from clkeep.array_api._dtypes import DType

Kind: TypeAlias = DType | str | tuple[DType | str, ...]


@dataclass(frozen=True, slots=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True, slots=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(item: Any) -> Any:
    return item.dtype if isinstance(item, Array) else item


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Device | None = None) -> Array:
    """`x` converted to `dtype`. Without `copy` it is `x` itself if nothing changes."""
    if checked(x).dtype.kind == "c" and np.dtype(dtype).kind not in "bc":
        raise TypeError(f"converting {x.dtype} to a real type drops a part: use real, imag or abs")
    return asarray(x, dtype=dtype, device=device, copy=copy or None)


def can_cast(from_: DType | Array, to: DType, /) -> bool:
    """Whether `from_` promotes to `to`, on its device if it is an array."""
    return np.can_cast(_dtype_of(from_), to) and result_type(from_, to) == to


def finfo(type: DType | Array, /) -> FloatInfo:
    """The limits of a floating-point type, or of a complex type's parts."""
    info = np.finfo(_dtype_of(type))
    limits = map(float, (info.eps, info.max, info.min, info.smallest_normal))
    eps, highest, lowest, smallest_normal = limits
    return FloatInfo(info.bits, eps, highest, lowest, smallest_normal, info.dtype)


def iinfo(type: DType | Array, /) -> IntegerInfo:
    """The limits of an integer type."""
    info = np.iinfo(_dtype_of(type))
    return IntegerInfo(info.bits, info.max, info.min, info.dtype)


def isdtype(dtype: DType, kind: Kind) -> bool:
    """Whether `dtype` is `kind`: a dtype, a name such as `"real floating"`, or any of a tuple."""
    return np.isdtype(dtype, kind)


def result_type(*arrays_and_dtypes: Array | Number | DType) -> DType:
    """The type that the arguments promote to, on the devices of those that are arrays."""
    dtype = np.result_type(*map(_dtype_of, arrays_and_dtypes))
    for item in arrays_and_dtypes:
        if isinstance(item, Array):
            dtype = item.device._narrowed(dtype)
    return dtype


class Info:
    """What this namespace and its devices can do."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 32}

    def default_device(self) -> Device:
        """That of this thread or task. At first it is the first GPU, or else the first device."""
        return _device.default_device()

    def devices(self) -> tuple[Device, ...]:
        """One device for each OpenCL device."""
        found = (each for platform in cl.get_platforms() for each in platform.get_devices())
        return tuple(map(_device.built_in, found))

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType]:
        device = _device.resolve(device)
        return {
            "real floating": device._narrowed(np.float64),
            "complex floating": device._narrowed(np.complex128),
            "integral": np.dtype(np.int64),
            "indexing": np.dtype(np.int64),
        }

    def dtypes(self, *, device: Device | None = None, kind: Kind | None = None) -> dict[str, DType]:
        device = _device.resolve(device)
        return {
            dtype.name: dtype
            for dtype in _dtypes.ALL
            if device._narrowed(dtype) == dtype and (kind is None or isdtype(dtype, kind))
        }


def __array_namespace_info__() -> Info:
    """What this namespace and its devices can do."""
    return Info()
