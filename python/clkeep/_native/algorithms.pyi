from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from numpy.typing import DTypeLike

from clkeep import CommandQueue
from clkeep._native.arrays import ArrayBase

_A = TypeVar("_A", bound=ArrayBase)
_Allocator = Callable[[int], Any]

def reduce(
    name: str,
    x: _A,
    axes: Sequence[int] | None = None,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    *,
    queue: CommandQueue | None = None,
    allocator: _Allocator | None = None,
) -> _A: ...
def dot(
    x: _A,
    y: ArrayBase,
    axes: Sequence[int] | None = None,
    keepdims: bool = False,
    conjugate: bool = False,
    dtype: DTypeLike | None = None,
    *,
    queue: CommandQueue | None = None,
    allocator: _Allocator | None = None,
) -> _A: ...
def count_nonzero(
    x: _A,
    axes: Sequence[int] | None = None,
    keepdims: bool = False,
    *,
    queue: CommandQueue | None = None,
    allocator: _Allocator | None = None,
) -> _A: ...
def sum_squared_deviations(
    x: _A,
    mean: ArrayBase,
    axes: Sequence[int] | None = None,
    keepdims: bool = False,
    *,
    queue: CommandQueue | None = None,
    allocator: _Allocator | None = None,
) -> _A: ...
def cumulative(
    name: str,
    x: _A,
    axis: int,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
    *,
    queue: CommandQueue | None = None,
    allocator: _Allocator | None = None,
) -> _A: ...
def checked_cumulative_sum(
    x: _A, axis: int, *, queue: CommandQueue | None = None, allocator: _Allocator | None = None
) -> _A: ...
def refuse_if(is_wrong: ArrayBase, result: ArrayBase, message: str) -> None: ...
def sort(
    x: _A,
    axis: int = -1,
    descending: bool = False,
    *,
    queue: CommandQueue | None = None,
    allocator: _Allocator | None = None,
) -> _A: ...
def argsort(
    x: _A,
    axis: int = -1,
    descending: bool = False,
    *,
    queue: CommandQueue | None = None,
    allocator: _Allocator | None = None,
) -> _A: ...
def searchsorted(
    x: _A,
    values: ArrayBase,
    right: bool = False,
    *,
    queue: CommandQueue | None = None,
    allocator: _Allocator | None = None,
) -> _A: ...
def gather(
    x: _A,
    axis: int,
    indices: Sequence[ArrayBase],
    *,
    queue: CommandQueue | None = None,
    allocator: _Allocator | None = None,
) -> _A: ...
def scatter(
    x: ArrayBase,
    axis: int,
    indices: Sequence[ArrayBase],
    values: ArrayBase,
    *,
    queue: CommandQueue | None = None,
    allocator: _Allocator | None = None,
) -> None: ...
def take_along_axis(
    x: _A,
    indices: ArrayBase,
    axis: int,
    *,
    queue: CommandQueue | None = None,
    allocator: _Allocator | None = None,
) -> _A: ...
def mask_select(
    x: _A,
    mask: ArrayBase,
    *,
    queue: CommandQueue | None = None,
    allocator: _Allocator | None = None,
) -> _A: ...
def mask_assign(
    x: ArrayBase,
    mask: ArrayBase,
    values: ArrayBase,
    *,
    queue: CommandQueue | None = None,
    allocator: _Allocator | None = None,
) -> None: ...
def nonzero(
    x: _A, *, queue: CommandQueue | None = None, allocator: _Allocator | None = None
) -> list[_A]: ...
def repeat(
    x: _A,
    counts: ArrayBase,
    axis: int,
    *,
    queue: CommandQueue | None = None,
    allocator: _Allocator | None = None,
) -> _A: ...
def unique_values(
    x: _A,
    equal_nan: bool = False,
    *,
    queue: CommandQueue | None = None,
    allocator: _Allocator | None = None,
) -> _A: ...
def unique_all(
    x: _A,
    equal_nan: bool = False,
    *,
    queue: CommandQueue | None = None,
    allocator: _Allocator | None = None,
) -> list[_A]: ...
def isin(
    x: _A,
    test: ArrayBase,
    *,
    queue: CommandQueue | None = None,
    allocator: _Allocator | None = None,
) -> _A: ...
def matmul(
    x: _A, y: ArrayBase, *, queue: CommandQueue | None = None, allocator: _Allocator | None = None
) -> _A: ...
