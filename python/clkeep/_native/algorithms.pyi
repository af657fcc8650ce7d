"""The array engine's algorithms. Results have the class, queue and allocator of the first array."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from numpy.typing import DTypeLike

from clkeep import CommandQueue, Event
from clkeep._native.arrays import ArrayBase

_A = TypeVar("_A", bound=ArrayBase)
_Integers = int | Iterable[int]
_Axes = _Integers | None
_DType = DTypeLike | None
_Queue = CommandQueue | None
_WaitList = Sequence[Event] | None

# Reductions and running totals
def reduce(
    name: str,
    x: _A,
    axis: _Axes = None,
    keepdims: bool = False,
    dtype: _DType = None,
    *,
    initial: Any = None,
    queue: _Queue = None,
) -> _A: ...
def count_nonzero(x: _A, axis: _Axes = None, keepdims: bool = False) -> _A: ...
def mean(x: _A, axis: _Axes = None, keepdims: bool = False, dtype: _DType = None) -> _A: ...
def variance(
    x: _A, axis: _Axes, keepdims: bool, correction: float, *, root: bool = False
) -> _A: ...
def cumulative(
    name: str,
    x: _A,
    axis: int | None,
    dtype: _DType = None,
    include_initial: bool = False,
    *,
    queue: _Queue = None,
) -> _A: ...
def checked_cumulative_sum(x: _A, axis: int | None, *, queue: _Queue = None) -> _A: ...
def refuse_if(is_wrong: ArrayBase, result: ArrayBase, message: str) -> None: ...

# Products
def matmul(x: _A, y: ArrayBase, *, queue: _Queue = None) -> _A: ...
def dot(x: _A, y: ArrayBase, *, queue: _Queue = None) -> _A: ...
def vecdot(x: _A, y: ArrayBase, axis: int) -> _A: ...
def tensordot(x: _A, y: ArrayBase, axes: int | Sequence[_Integers]) -> _A: ...
def sum_of_products(
    x: _A, y: ArrayBase, conjugate: bool = False, dtype: _DType = None, *, queue: _Queue = None
) -> _A: ...
def outer(x: _A, y: ArrayBase) -> _A: ...

# Sorting, searching and sets
def sort(x: _A, axis: int | None = -1, descending: bool = False, *, queue: _Queue = None) -> _A: ...
def argsort(
    x: _A, axis: int | None = -1, descending: bool = False, *, queue: _Queue = None
) -> _A: ...
def searchsorted(
    x: _A, values: ArrayBase, side: str = "left", sorter: ArrayBase | None = None
) -> _A: ...
def unique_values(x: _A, equal_nan: bool = False) -> _A: ...
def unique_all(x: _A, equal_nan: bool = False) -> list[_A]: ...
def isin(x: _A, test: ArrayBase) -> _A: ...

# Picking by indices
def take(
    x: _A,
    indices: Any,
    axis: int | None = None,
    *,
    queue: _Queue = None,
    wait_for: _WaitList = None,
) -> _A: ...
def put(
    x: ArrayBase,
    indices: ArrayBase,
    values: ArrayBase,
    *,
    queue: _Queue = None,
    wait_for: _WaitList = None,
) -> None: ...
def take_along_axis(x: _A, indices: ArrayBase, axis: int) -> _A: ...
def nonzero(x: _A) -> list[_A]: ...

# New arrangements
def stack(arrays: Sequence[_A], axis: int, order: str = "C", queue: _Queue = None) -> _A: ...
def hstack(arrays: Sequence[_A], queue: _Queue) -> _A: ...
def vstack(arrays: Sequence[_A], queue: _Queue) -> _A: ...
def meshgrid(vectors: Sequence[_A], cartesian: bool) -> list[_A]: ...
def roll(array: _A, shift: _Integers, axis: _Axes = None) -> _A: ...
def tile(x: _A, counts: _Integers) -> _A: ...
def repeat(x: _A, counts: Any, axis: int | None) -> _A: ...
def diff(
    x: _A,
    axis: int,
    times: int = 1,
    prepend: ArrayBase | None = None,
    append: ArrayBase | None = None,
    *,
    queue: _Queue = None,
    allocator: Callable[[int], Any] | None = None,
) -> _A: ...
