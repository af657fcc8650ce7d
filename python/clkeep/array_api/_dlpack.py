"""DLPack: host copies, and OpenCL buffers without a copy.

NumPy makes the capsules, so their lifetime rules are its business. A tensor on a device passes
through it with a `cl_mem` where the address would be and is relabelled on the way. Such a NumPy
array must never be read, so none is bound to a name or kept. Another library's tensor is only read.
"""

from __future__ import annotations

import ctypes
import enum
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np

import clkeep as cl
from clkeep import _native
from clkeep.array_api import _dtypes
from clkeep.array_api._device import Device, alive

if TYPE_CHECKING:
    from clkeep.array_api._array import Array


class DeviceType(enum.IntEnum):
    """DLPack's numbers for the kinds of device that matter here."""

    CPU = 1
    OPENCL = 4


class CopyNeededError(BufferError, ValueError):
    """`copy=False` cannot be met. The standard asks for each of these classes in one place."""


class _Tensor(ctypes.Structure):
    """`DLTensor`."""

    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("type_code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Unversioned(ctypes.Structure):
    """`DLManagedTensor`."""

    _fields_ = (("tensor", _Tensor), ("manager", ctypes.c_void_p), ("deleter", ctypes.c_void_p))


class _Versioned(ctypes.Structure):
    """`DLManagedTensorVersioned`."""

    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_READ_ONLY, _IS_COPIED = 1, 2
# NumPy's letters for DLPack's type codes.
_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
# A capsule keeps only the address of its name, so these must stay.
_USED_NAMES = {b"dltensor": b"used_dltensor", b"dltensor_versioned": b"used_dltensor_versioned"}
_Deleter = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)
_rename_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_SetName", ctypes.pythonapi)
)
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
# The arrays that capsules hold, by `cl_mem`. One that comes back keeps its record of uses.
_exported: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()


def _open(capsule: Any) -> tuple[_Tensor, _Versioned]:
    """The tensor in a capsule and its header, which is a blank before DLPack 1.0."""
    name = _capsule_name(capsule)
    address = _capsule_pointer(capsule, name)
    if name == b"dltensor":
        return _Tensor.from_address(address), _Versioned()
    if name != b"dltensor_versioned":
        raise BufferError(f"a capsule named {name!r} holds no unused DLPack tensor")
    header = _Versioned.from_address(address)
    if header.major != 1:
        raise BufferError(f"DLPack {header.major}.{header.minor} is not supported")
    return header.tensor, header


def _consume(capsule: Any, owner: object) -> None:
    """Take over the tensor in `capsule`, and give it back to its producer when `owner` dies."""
    name = _capsule_name(capsule)
    address = _capsule_pointer(capsule, name)
    deleter = (_Unversioned if name == b"dltensor" else _Versioned).from_address(address).deleter
    _rename_capsule(capsule, _USED_NAMES[name])
    if deleter:
        weakref.finalize(owner, _Deleter(deleter), address)


def _dtype_of(tensor: _Tensor) -> np.dtype[Any]:
    kind = _KINDS.get(tensor.type_code)
    for dtype in _dtypes.HELD:
        if (dtype.kind, 8 * dtype.itemsize, 1) == (kind, tensor.bits, tensor.lanes):
            return dtype
    raise BufferError(
        f"DLPack type {tensor.type_code} with {tensor.bits} bits and {tensor.lanes} lanes is not a "
        "dtype of the array API standard"
    )


def place_of(device: Device) -> tuple[DeviceType, int]:
    """DLPack's name for a device: its number is the position in its platform."""
    hardware = device.queue.device
    siblings = hardware.platform.get_devices()
    return DeviceType.OPENCL, siblings.index(hardware) if hardware in siblings else 0


class _Disguise:
    """A device array that NumPy takes for host memory, and keeps alive."""

    def __init__(self, array: Array, handle: int) -> None:
        # Every export of a buffer holds the one that `_exported` knows, so the entry outlives them.
        # NumPy frees no tensor during shutdown, whereas a finaliser lets go at exit.
        weakref.finalize(self, lambda *held: None, array, _exported.setdefault(handle, array))
        self.__array_interface__ = {
            "version": 3,
            "data": (handle, False),
            "shape": array.shape,
            "strides": array._strides,
            "typestr": array.dtype.str,
        }


def export(
    array: Array,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    """`array.__dlpack__`."""
    own = place_of(array.device)
    place = own if dl_device is None else tuple(getattr(n, "value", n) for n in dl_device)
    if place == (DeviceType.CPU, 0):
        if copy is False:
            raise CopyNeededError("a device array cannot reach the host without a copy")
        capsule = array._to_host().__dlpack__(max_version=max_version)
        _open(capsule)[1].flags |= _IS_COPIED
        return capsule
    if place != own:
        raise BufferError(f"cannot export to DLPack device {place}: only to (1, 0) or its own")

    is_svm = isinstance(array._memory, cl.SVMPointer)
    if is_svm and copy is False:
        raise CopyNeededError("DLPack takes OpenCL buffers, so an array in SVM needs a copy")
    if is_svm:
        array = array.to_device(Device(array.device.queue))
    else:
        array = _native.array_copy(array) if copy else array[...]
    # The consumer's queue is unknown, so earlier reads and writes must have ended.
    _native.array_finish(array)
    array.device.queue.finish()
    handle = array._memory.int_ptr if array.size else 0
    capsule = np.asarray(
        _Disguise(array, handle) if handle else np.empty(array.shape, array.dtype)
    ).__dlpack__(max_version=max_version)
    tensor, header = _open(capsule)
    tensor.data, tensor.byte_offset = handle, array._offset if handle else 0
    tensor.device_type, tensor.device_id = own
    header.flags |= _IS_COPIED if copy or is_svm else 0
    return capsule


class Received:
    """The tensor that `producer` exports from an OpenCL device. It lives as long as this does."""

    def __init__(self, producer: Any) -> None:
        try:
            capsule = producer.__dlpack__(max_version=(1, 0))
        except TypeError:
            capsule = producer.__dlpack__()
        tensor, header = _open(capsule)
        if tensor.device_type != DeviceType.OPENCL:
            raise BufferError(f"expected an OpenCL tensor, not device type {tensor.device_type}")
        self.handle: int = tensor.data
        self.offset: int = tensor.byte_offset
        self.is_read_only = bool(header.flags & _READ_ONLY)
        self.exporter = _exported.get(self.handle)
        self.dtype = _dtype_of(tensor)
        self.shape = tuple(tensor.shape[axis] for axis in range(tensor.ndim))
        self.strides: list[int] | None = None  # for C order with no gaps
        if tensor.strides:
            self.strides = [step * self.dtype.itemsize for step in tensor.strides[: tensor.ndim]]
        _consume(capsule, self)

    def open(self) -> tuple[Any, Device]:
        """The memory, which keeps the tensor alive, and a device of its context."""
        if self.exporter is not None:
            return self.exporter._memory, self.exporter.device
        buffer = cl.Buffer.from_int_ptr(self.handle)
        context = buffer.context
        device = next((known for known in alive() if known.context == context), None)
        device = device or Device(cl.CommandQueue(context, context.devices[0]))
        # The producer may reuse the buffer as soon as it is told that the tensor is free.
        weakref.finalize(buffer, lambda tensor: device.queue.finish(), self)
        return buffer, device
