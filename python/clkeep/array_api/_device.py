"""Where arrays live: a queue, and an allocator for its context."""

from __future__ import annotations

import atexit
import os
import threading
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NoReturn, final

import numpy as np
from numpy.typing import DTypeLike

import clkeep as cl
from clkeep import _arrays, _native, audit
from clkeep.array_api import _dtypes
from clkeep.array_api._dtypes import Descriptor

Allocator = Callable[[int], Any]

_PROCESS = os.urandom(8).hex()
_alive: weakref.WeakValueDictionary[str, Device] = weakref.WeakValueDictionary()
_alive_lock = threading.RLock()
# By hardware, with the default under `None`.
_built_in: weakref.WeakValueDictionary[cl.Device | None, Device] = weakref.WeakValueDictionary()
# Python never frees a module that an extension still refers to, so these are let go of at exit.
_kept: set[Device] = set()
atexit.register(_kept.clear)
# The default of this thread or task comes last, after those that `with` blocks will restore.
_chosen: ContextVar[tuple[Device | None, ...]] = ContextVar("clkeep_device", default=(None,))
atexit.register(_chosen.set, (None,))


@final
class Device:
    """The queue that an array's operations run on, and the allocator of their results.

    `allocator` maps a number of bytes to a buffer or an SVM allocation, as a `MemoryPool` or an
    `SVMPool` does. By default the queue's own pool of buffers is used. The same queue and allocator
    give the same `Device`.

    Inside `with device:`, it is the default of the thread or the asyncio task.
    """

    __slots__ = ("__weakref__", "_allocator", "_has_fp64", "_key", "_queue")
    _allocator: Allocator | None
    _has_fp64: bool
    _key: str
    _queue: cl.CommandQueue

    def __new__(cls, queue: cl.CommandQueue, allocator: Allocator | None = None) -> Device:
        if not isinstance(queue, cl.CommandQueue):
            _native.refuse_pyopencls(queue)
            raise TypeError(f"a Device is made from a CommandQueue, not {type(queue).__name__}")
        if allocator is not None and not callable(allocator):
            raise TypeError(f"an allocator must be callable, and {type(allocator).__name__} is not")
        self = super().__new__(cls)
        self._queue, self._allocator = queue, allocator
        self._key = f"{_PROCESS}-{queue._id}-{id(allocator)}"
        self._has_fp64 = bool(queue.device.double_fp_config)
        with _alive_lock:
            return _alive.setdefault(self._key, self)

    @property
    def queue(self) -> cl.CommandQueue:
        """The queue to launch your own kernels on, so that they are ordered with the arrays'."""
        return self._queue

    @property
    def context(self) -> cl.Context:
        return self._queue.context

    @property
    def allocator(self) -> Allocator | None:
        return self._allocator

    def synchronize(self) -> None:
        """Wait until the work on this device's arrays has ended."""
        self._queue.finish()

    def __enter__(self) -> Device:
        _chosen.set((*_chosen.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _chosen.set(_chosen.get()[:-1] or (None,))

    def __repr__(self) -> str:
        return f"<Device {self._queue.device.name!r}, queue {self._queue._id}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _find, (self._key,)

    def _narrowed(self, dtype: DTypeLike) -> Descriptor:
        """`dtype`, in single precision if this device has no other."""
        dtype = np.dtype(dtype)
        return dtype if self._has_fp64 else _dtypes.SINGLE.get(dtype, dtype)

    def _dtype(self, dtype: DTypeLike | None, default: DTypeLike = np.float64) -> Descriptor:
        """`dtype` if this device has it, or for `None` the nearest to `default` that it has.

        Python's `float` and `complex` name no width, so they too mean the nearest.
        """
        if dtype is None or dtype is float or dtype is complex:
            return self._narrowed(default if dtype is None else dtype)
        dtype = np.dtype(dtype)
        if not dtype.isnative:
            dtype = dtype.newbyteorder("=")
        if dtype not in _dtypes.HELD:
            raise TypeError(
                f"{dtype} is not a dtype that a device array can have: it holds bools and numbers, "
                "and no strings, objects, dates or structs"
            )
        if (single := self._narrowed(dtype)) != dtype and not _rounds_doubles():
            raise TypeError(
                f"{self._queue.device.name} has no double precision, so no {dtype}: pass "
                f"dtype={single}, or set CLKEEP_FLOAT64=round to have every {dtype} rounded to that"
            )
        return single


def _rounds_doubles() -> bool:
    setting = os.environ.get("CLKEEP_FLOAT64") or "refuse"
    if setting not in ("refuse", "round"):
        raise ValueError(f"CLKEEP_FLOAT64 must be 'refuse' or 'round', not {setting!r}")
    return setting == "round"


def alive() -> list[Device]:
    with _alive_lock:
        return list(_alive.values())


def built_in(hardware: cl.Device) -> Device:
    """The device on `hardware` that has a context, a queue and a pool of its own."""
    device = _built_in.get(hardware)
    if device is None:
        with audit.caching():
            queue = cl.CommandQueue(cl.Context([hardware]))
            device = Device(queue, cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue)))
        with _alive_lock:
            device = _built_in.setdefault(hardware, device)
        _kept.add(device)
    return device


def default_device() -> Device:
    """Where this thread or asyncio task makes an array that is given no device."""
    return (
        _chosen.get()[-1]
        or _built_in.get(None)
        or _built_in.setdefault(None, built_in(_native.preferred_device()))
    )


def set_default_device(device: Device | None) -> None:
    """Choose the default of this thread or asyncio task, until any enclosing `with device:` ends.

    `None` goes back to the one that every thread starts with, which `CLKEEP_DEVICE` chooses.
    """
    _chosen.set((*_chosen.get()[:-1], None if device is None else resolve(device)))


def resolve(device: Device | None) -> Device:
    """What a function's `device` argument stands for."""
    if device is None:
        return default_device()
    if not isinstance(device, Device | _Unavailable):
        raise ValueError(
            f"{device!r} is not a clkeep.array_api.Device: use an array's device, Device(queue), "
            "or numpy.asarray for a copy on the host"
        )
    return device


class _Unavailable:
    """Stands for a device that a worker could not open, and raises that error when it is used."""

    def __init__(self, error: cl.Error) -> None:
        self._raised = type(error), (error.what, error.routine, error.code)

    def __getattr__(self, name: str) -> NoReturn:
        kind, details = self._raised
        raise kind(*details)


def _find(key: str) -> Device | _Unavailable:
    """The device that was pickled, if it lives in this process, and otherwise the default one."""
    try:
        return _alive.get(key) or default_device()
    except cl.Error as error:
        if not _arrays.is_worker():
            raise
        return _Unavailable(error)
