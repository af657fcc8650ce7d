"""Where the algorithms that are made with the builders run, and the arrays that they return."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from numpy.typing import DTypeLike

import clkeep as cl
from clkeep._native import ArrayBase, array_setup, refuse_pyopencls
from clkeep.array import Array
from clkeep.typing import Allocator

Options: TypeAlias = str | Sequence[str] | None


def piece(name: str, text: str) -> str:
    """Return the user's *text* on lines of its own, which the compiler's messages call *name*."""
    return f'\n#line 1 "{name}"\n{text}\n#line 1 "clkeep-after-{name}"\n'


def queue_for(name: str, queue: cl.CommandQueue | None, values: Sequence[Any]) -> cl.CommandQueue:
    """Return *queue*, or else that of the first array among *values* that has one."""
    for candidate in (queue, *(value._queue for value in values if isinstance(value, ArrayBase))):
        if candidate is not None:
            return candidate
    for value in values:
        refuse_pyopencls(value)
    raise ValueError(f"{name} needs queue=, as none of its arguments has a queue")


def new_array(
    like: ArrayBase,
    queue: cl.CommandQueue | None,
    shape: int | tuple[int, ...],
    dtype: DTypeLike,
    allocator: Allocator | None = None,
) -> Any:
    """Return an unfilled array of the face of *like*, by default from its allocator."""
    queue, allocator = queue or like._queue, allocator or like._allocator
    if isinstance(like, Array):
        return Array(queue or like.context, shape, dtype, allocator=allocator)
    array = ArrayBase.__new__(type(like))
    array_setup(array, like._owner, queue, allocator, shape, dtype)
    return array
