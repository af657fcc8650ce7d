"""Type aliases for annotating code that uses clkeep."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from clkeep._opencl.transfer import WaitList as WaitList

if TYPE_CHECKING:
    import clkeep as cl

DTypeT = TypeVar("DTypeT", bound=np.dtype[Any])
HasBufferInterface: TypeAlias = bytes | bytearray | memoryview | NDArray[Any]
SVMInnerT = TypeVar("SVMInnerT", bound=HasBufferInterface)

#: What a kernel takes as an argument.
KernelArg: TypeAlias = (
    "complex | np.generic | HasBufferInterface | cl.MemoryObjectHolder | cl.SVMPointer"
    " | cl.LocalMemory | cl.Sampler | cl.CommandQueue | None"
)
#: A function from a size in bytes to device memory.
Allocator: TypeAlias = Callable[[int], "cl.MemoryObjectHolder | cl.SVMPointer"]
#: What the pytest hook passes as `ctx_factory`.
CtxFactory: TypeAlias = Callable[[], "cl.Context"]
