"""Pickles of arrays, which hold the elements but no device.

An array that is loaded by the process that stored it returns to its queue, if that is still alive.
All others share one queue on the default device.
"""

from __future__ import annotations

import os
import pickle
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

import clkeep as cl
from clkeep import _arrays
from clkeep.array._array import Array
from clkeep.array._creation import to_device

VERSION = 2
_PROCESS = os.urandom(8).hex()
_queues: weakref.WeakValueDictionary[str, cl.CommandQueue] = weakref.WeakValueDictionary()


def default_queue() -> cl.CommandQueue:
    """The queue for what has been loaded and has no other."""
    queue = _queues.get("default")
    if queue is None:
        queue = _queues["default"] = cl.CommandQueue(cl.create_some_context(interactive=False))
    return queue


def reduce(array: Array) -> tuple[Any, ...]:
    queue = array.queue or cl.CommandQueue(array.context)
    name = f"{_PROCESS}-{hash(queue)}"
    _queues[name] = queue
    return restore, (VERSION, array.get(queue), name)


def restore(version: int, *fields: Any) -> Array:
    if version not in (1, VERSION):
        raise pickle.UnpicklingError(
            f"the array was pickled in format {version}, and this clkeep reads up to {VERSION}"
        )
    host, queue_name = _from_version_1(*fields) if version == 1 else fields
    try:
        return to_device(_queues.get(queue_name) or default_queue(), host)
    except cl.Error as error:
        if not _arrays.is_worker():
            raise
        return _arrays.unusable_array(Array, host, error)


def _from_version_1(host: NDArray[Any], is_mask: bool, queue_name: str) -> tuple[NDArray[Any], str]:
    """Format 1 has masks as int8 with a mark. A sum of masks has the mark too, and stays int8."""
    if is_mask and np.isin(host, (0, 1)).all():
        host = host.astype(np.bool)
    return host, queue_name


Array.__reduce__ = reduce  # type: ignore[assignment]
