"""Visiting elements and rows one by one. Each step is an operation on the device."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from clkeep import _native
from clkeep.array_api._array import Array, Shape
from clkeep.numpy._convert import ArrayLike, asarray, beside, extents, one_axis, operands
from clkeep.numpy._creation import arange, empty
from clkeep.numpy._picking import put

__all__ = ["apply_along_axis", "apply_over_axes", "broadcast", "flatiter", "ndenumerate"]


def _is_position(key: Any) -> bool:
    return type(key) is int or isinstance(key, np.integer)


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def method(self: flatiter, other: Any) -> Any:
        return compare(self.base.ravel(), other.copy() if isinstance(other, flatiter) else other)

    return method


class flatiter:
    """`ndarray.flat`: the elements in C order."""

    def __init__(self, base: Array) -> None:
        self.base, self.index = base, 0

    @property
    def coords(self) -> tuple[int, ...]:
        """The index of the next element."""
        return tuple(map(int, np.unravel_index(self.index, self.base.shape)))

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> flatiter:
        return self

    def __next__(self) -> Array:
        if self.index == len(self):
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def __getitem__(self, key: Any) -> Array:
        if _is_position(key):
            return self.base[self._index_at(key)]
        return self.base.reshape(len(self))[key].copy()

    def __setitem__(self, key: Any, values: ArrayLike) -> None:
        if _is_position(key):
            self.base[self._index_at(key)] = values
        elif isinstance(key, slice):
            put(self.base, arange(*key.indices(len(self)), like=self.base), values)
        else:
            put(self.base, arange(len(self), like=self.base)[key], values)

    def _index_at(self, position: int) -> tuple[Any, ...]:
        if not -len(self) <= position < len(self):
            raise IndexError(f"index {position} is out of bounds for {len(self)} elements")
        return np.unravel_index(int(position) % len(self), self.base.shape)

    __eq__ = _comparison(operator.eq)
    __ne__ = _comparison(operator.ne)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return self.base.ravel().__array__(dtype, copy)

    def copy(self) -> Array:
        return self.base.flatten()

    _as_device_array = copy


class broadcast:
    """The shape that the arguments stretch to, and an iterator over their elements together."""

    def __init__(self, *arrays: ArrayLike) -> None:
        self.iters = tuple(map(flatiter, _native.broadcast_together(operands(*arrays))))
        self.shape: tuple[int, ...] = self.iters[0].base.shape if self.iters else ()
        self.size, self.numiter = math.prod(self.shape), len(self.iters)
        self.ndim = self.nd = len(self.shape)

    def __iter__(self) -> Iterator[tuple[Array, ...]]:
        return zip(*self.iters, strict=True)


def ndenumerate(arr: ArrayLike) -> Iterator[tuple[tuple[int, ...], Array]]:
    """Each index of `arr`, with its element."""
    a = asarray(arr)
    return ((index, a[index]) for index in np.ndindex(a.shape))


def apply_along_axis(
    func1d: Callable[..., ArrayLike], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any
) -> Array:
    """`func1d` of each vector along `axis`. The axes of its results take the place of that one."""
    a = asarray(arr)
    axis = one_axis(a, axis)
    rows = _native.moveaxis(a, axis, -1)
    if 0 in (stack := rows.shape[:-1]):
        raise ValueError(f"an array of shape {a.shape} has no vectors along axis {axis}")
    results = (beside(a, func1d(rows[index], *args, **kwargs)) for index in np.ndindex(stack))
    first = next(results)
    whole = empty((*stack, *first.shape), first.dtype, like=a)
    for index, result in zip(np.ndindex(stack), itertools.chain([first], results), strict=True):
        whole[index] = result
    return _native.moveaxis(whole, range(len(stack), whole.ndim), range(axis, axis + first.ndim))


def apply_over_axes(func: Callable[[Array, int], Array], a: ArrayLike, axes: Shape) -> Array:
    """`func(a, axis)` for each of `axes` in turn. An axis that it removes is put back."""
    a = asarray(a)
    for axis in extents(axes):
        result = beside(a, func(a, axis := one_axis(a, axis)))
        if result.ndim not in (a.ndim, a.ndim - 1):
            raise ValueError(f"the function made shape {result.shape} of shape {a.shape}")
        a = result if result.ndim == a.ndim else _native.expand_dims(result, axis)
    return a
