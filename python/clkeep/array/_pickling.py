"""Pickles of arrays, which hold the elements but no device.

An array that is loaded by the process that stored it returns to its queue, if that is still alive.
All others share one queue on the default device.
"""

from __future__ import annotations

import os
import pickle
import weakref
from typing import Any

from numpy.typing import NDArray

import clkeep as cl
from clkeep.array._array import Array
from clkeep.array._creation import to_device

VERSION = 1
_PROCESS = os.urandom(8).hex()
_queues: weakref.WeakValueDictionary[str, cl.CommandQueue] = weakref.WeakValueDictionary()


def reduce(array: Array) -> tuple[Any, ...]:
    queue = array.queue or cl.CommandQueue(array.context)
    name = f"{_PROCESS}-{hash(queue)}"
    _queues[name] = queue
    return restore, (VERSION, array.get(queue), array._is_mask, name)


def restore(version: int, *fields: Any) -> Array:
    if version != VERSION:
        raise pickle.UnpicklingError(
            f"the array was pickled in format {version}, and this clkeep reads format {VERSION}"
        )
    return _restore(*fields)


def _restore(host: NDArray[Any], is_mask: bool, queue_name: str) -> Array:
    queue = _queues.get(queue_name) or _queues.get("default")
    if queue is None:
        queue = _queues["default"] = cl.CommandQueue(cl.create_some_context(interactive=False))
    array = to_device(queue, host)
    array._is_mask = is_mask
    return array


Array.__reduce__ = reduce  # type: ignore[assignment]
