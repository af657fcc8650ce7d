"""What the two array classes have in common, beyond their native base."""

from __future__ import annotations

import functools
import math
import operator
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from clkeep import _native
from clkeep._opencl.errors import Error

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from clkeep import CommandQueue

Axes = int | Sequence[int] | None
A = TypeVar("A", bound="DeviceArray")
P = ParamSpec("P")
R = TypeVar("R")


def fuse(function: Callable[P, R]) -> Callable[P, R]:
    """Run the elementwise operations of `function`, and a reduction of them, as one kernel.

    The function runs on every call, as it would without the decorator, and gives the same results.
    Only the arrays that outlive it, or that it uses in other ways, are ever stored.
    """

    @functools.wraps(function)
    def fused(*args: P.args, **kwargs: P.kwargs) -> R:
        return _native.call_fused(function, args, kwargs)

    return fused


class DeviceArray(_native.ArrayBase):
    """Conversions to the host, `@`, complex parts, and indexing with arrays.

    Iteration goes through `__getitem__`: dependants of PyOpenCL take whatever has `__iter__` for a
    list of arrays.
    """

    __slots__ = ()
    # Makes NumPy leave `host + device` to the device array.
    __array_priority__ = 100

    def _to_host(self, queue: CommandQueue | None = None) -> NDArray[Any]:
        source, host = self._download_pair(queue)
        _native.array_download(source, host, queue, True)
        return host

    def _download_pair(self, queue: CommandQueue | None) -> tuple[Self, NDArray[Any]]:
        """These elements with no gaps, and a host array laid out like them."""
        in_c, in_f = self._dense
        source = self if in_c or in_f else _native.array_copy(self, None, "C", queue)
        return source, np.empty(self.shape, self.dtype, "F" if in_f and not in_c else "C")

    def __repr__(self) -> str:
        """This never raises: `multiprocessing` needs it to report an array that it cannot send."""
        try:
            return self._show()
        except (Error, RuntimeError) as error:
            return f"<{type(self).__name__} that cannot be read: {error}>"

    def _show(self) -> str:
        return object.__repr__(self)

    def _item(self) -> Any:
        if self.size != 1:
            raise TypeError(f"an array of shape {self.shape} is not a single number")
        return self._to_host().item()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a device array cannot become a NumPy array without a copy")
        return np.asarray(self._to_host(), dtype)

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(
                f"the truth value of an array of shape {self.shape} is ambiguous: use any or all"
            )
        return bool(self._item())

    def __int__(self) -> int:
        return int(self._item())

    def __float__(self) -> float:
        return float(self._item())

    def __complex__(self) -> complex:
        return complex(self._item())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError(f"an array of {self.dtype} and shape {self.shape} is not an index")
        return int(self._item())

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def _part(self, imaginary: bool) -> Self:
        if self.dtype.kind == "c":
            return _native.array_part(self, imaginary)
        return _native.elementwise("imag", self) if imaginary else self

    @property
    def real(self) -> Self:
        """A view of the real parts."""
        return self._part(False)

    @real.setter
    def real(self, value: Any) -> None:
        (_native.array_part(self, False) if self.dtype.kind == "c" else self)[...] = value

    @property
    def imag(self) -> Self:
        """A view of the imaginary parts, or new zeros if the array is not complex."""
        return self._part(True)

    @imag.setter
    def imag(self, value: Any) -> None:
        _native.array_part(self, True)[...] = value

    def __matmul__(self, other: Any) -> Self:
        if not isinstance(other, DeviceArray | np.ndarray):
            _native.refuse_pyopencls(other)
            return NotImplemented
        return _native.matmul(self, self._on_device(other))

    def __rmatmul__(self, other: Any) -> Self:
        if not isinstance(other, np.ndarray):
            return NotImplemented
        return _native.matmul(self._on_device(other), self)

    def __imatmul__(self, other: Any) -> Self:
        product = self @ other
        if product.shape != self.shape:
            raise ValueError(f"a product of shape {product.shape} cannot replace {self.shape}")
        return _native.elementwise("positive", product, out=self)

    def _on_device(
        self, value: Any, dtype: DTypeLike | None = None, queue: CommandQueue | None = None
    ) -> Any:
        """`value` if it is a device array, and otherwise a copy of it next to this one."""
        if isinstance(value, DeviceArray):
            return value
        return _native.array_from_host(self, value, dtype, queue)

    def _take_advanced(self, key: Any) -> Self:
        view, axis, indices = self._resolve(key, None)
        if axis is None:
            return _native.mask_select(view, indices[0])
        return _native.gather(view, axis, indices)

    def _put_advanced(self, key: Any, value: Any, queue: CommandQueue | None = None) -> None:
        view, axis, indices = self._resolve(key, queue)
        values = self._on_device(value, self.dtype, queue)
        if axis is None:
            _native.mask_assign(view, indices[0], values, queue=queue)
        else:
            _native.scatter(view, axis, indices, values, queue=queue)

    def _resolve(self, key: Any, queue: CommandQueue | None) -> tuple[Self, int | None, list[Any]]:
        """Split `key` into a view, an axis of it, and index arrays for the axes from there on.

        For a key that is one mask, the axis is `None` and the list holds the mask.
        """
        entries = [
            entry if _is_basic(entry) else self._index_array(entry, queue)
            for entry in (key if isinstance(key, tuple) else (key,))
        ]
        if len(entries) == 1 and _is_mask(entries[0]):
            return self, None, entries

        taken = sum(map(_axes_taken, entries))
        if taken > self.ndim:
            raise IndexError(f"{taken} indices are too many for shape {self.shape}")
        basic: list[Any] = []
        indices: list[Any] = []
        axes: list[int] = []  # those of the view that the index arrays stand on
        source_axis = view_axis = 0
        for entry in entries:
            count = self.ndim - taken if entry is ... else _axes_taken(entry)
            if _is_basic(entry):
                basic.append(entry)
                view_axis += 1 if entry is None else count
            else:
                arrays = [entry]
                if _is_mask(entry):
                    if entry.shape != self.shape[source_axis : source_axis + count]:
                        raise IndexError(
                            f"a mask of shape {entry.shape} does not fit shape {self.shape} "
                            f"at axis {source_axis}"
                        )
                    arrays = _native.nonzero(entry if count else entry[None], queue=queue)
                basic += [slice(None)] * count or [None]
                indices += arrays
                axes += range(view_axis, view_axis + len(arrays))
                view_axis += len(arrays)
            source_axis += count

        view = _native.ArrayBase.__getitem__(self, tuple(basic))
        places = [place for place, entry in enumerate(entries) if not _is_basic(entry)]
        if places[-1] - places[0] < len(places):
            return view, axes[0], indices
        # As in NumPy, the shape of index arrays that are not neighbours comes first.
        others = [axis for axis in range(view.ndim) if axis not in axes]
        return _native.array_permute(view, axes + others), 0, indices

    def _index_array(self, entry: Any, queue: CommandQueue | None) -> Any:
        if not isinstance(entry, DeviceArray):
            is_empty = isinstance(entry, list | tuple) and not entry
            index = operator.index(entry) if _is_integer_like(entry) else entry
            entry = _native.host_array(index, np.int64 if is_empty else None)
        if entry.dtype.kind not in "biu":
            raise IndexError(
                f"an index is an integer, a slice, an ellipsis, None, or an array of integers "
                f"or bools, not {entry.dtype}"
            )
        return self._on_device(entry, queue=queue)


def _is_basic(entry: Any) -> bool:
    return entry is None or entry is ... or isinstance(entry, slice)


def _is_integer_like(entry: Any) -> bool:
    return hasattr(entry, "__index__") and not isinstance(entry, bool | np.generic | np.ndarray)


def _is_mask(entry: Any) -> bool:
    return isinstance(entry, DeviceArray) and entry.dtype.kind == "b"


def _axes_taken(entry: Any) -> int:
    return entry.ndim if _is_mask(entry) else int(entry is not None and entry is not ...)


def is_worker() -> bool:
    """Whether `multiprocessing` started this process.

    A pool's worker dies if it cannot unpickle its task, and the parent then waits for ever. So a
    failure to load must come later, when the task runs.
    """
    multiprocessing = sys.modules.get("multiprocessing")
    return multiprocessing is not None and multiprocessing.parent_process() is not None


def lost(cls: type[A], host: NDArray[Any], error: Exception) -> A:
    """An array that stands for `host`, which could not be uploaded. Each use raises `error`."""
    array = cls.__new__(cls)
    _native.array_setup(array, None, None, None, host.shape, host.dtype, data=error)
    _native.array_lose(array, str(error))
    return array


def axis_tuple(axis: Axes) -> tuple[int, ...] | None:
    """`axis` as the native reductions take it."""
    if axis is None:
        return None
    return tuple(axis) if isinstance(axis, Sequence) else (axis,)


def reshape(
    array: A,
    shape: int | Sequence[int],
    copy: bool | None = None,
    queue: CommandQueue | None = None,
) -> A:
    """`array` in another shape, in C order. One extent may be -1. `copy` is as in NumPy."""
    extents = [operator.index(n) for n in (shape if isinstance(shape, Iterable) else (shape,))]
    if -1 in extents:
        known = -math.prod(extents)
        if extents.count(-1) > 1 or known <= 0 or array.size % known:
            raise ValueError(f"cannot reshape an array of shape {array.shape} to {tuple(extents)}")
        extents[extents.index(-1)] = array.size // known
    view = None if copy else _native.array_reshape(array, extents)
    if view is None and copy is not False:
        view = _native.array_reshape(_native.array_copy(array, None, "C", queue), extents)
    if view is None:
        raise ValueError(f"this view cannot take shape {tuple(extents)} without a copy")
    return view


def squeeze(array: A, axis: Axes = None) -> A:
    """A view without the given axes of extent one, by default all of them."""
    ones = [k for k, extent in enumerate(array.shape) if extent == 1]
    axes = ones if axis is None else normalize_axis_tuple(axis, array.ndim)
    if not set(axes) <= set(ones):
        raise ValueError(f"axis {axis} of shape {array.shape} does not have extent one")
    return array[tuple(0 if k in axes else slice(None) for k in range(array.ndim))]


def expand_dims(array: A, axis: int | Sequence[int]) -> A:
    """A view with new axes of extent one at the given positions."""
    rank = array.ndim + len(axis_tuple(axis) or ())
    axes = normalize_axis_tuple(axis, rank)
    return array[tuple(None if k in axes else slice(None) for k in range(rank))]


def flip(array: A, axis: Axes = None) -> A:
    """A view with the given axes, by default all of them, backwards."""
    axes = range(array.ndim) if axis is None else normalize_axis_tuple(axis, array.ndim)
    return array[tuple(slice(None, None, -1 if k in axes else 1) for k in range(array.ndim))]


def moveaxis(array: A, source: int | Sequence[int], destination: int | Sequence[int]) -> A:
    """A view with the axes `source` at `destination`, the others staying in order."""
    sources = normalize_axis_tuple(source, array.ndim)
    order = [axis for axis in range(array.ndim) if axis not in sources]
    moves = zip(normalize_axis_tuple(destination, array.ndim), sources, strict=True)
    for place, axis in sorted(moves):
        order.insert(place, axis)
    return _native.array_permute(array, order)


def roll(array: A, shift: int | Sequence[int], axis: Axes = None) -> A:
    """A copy with the elements shifted cyclically along `axis`, or as if flattened."""
    if axis is None:
        return reshape(roll(reshape(array, -1), shift, 0), array.shape)
    rolled = array
    axes = normalize_axis_tuple(axis, array.ndim, allow_duplicate=True)
    for by, along in np.broadcast(shift, axes):
        before, cut = (slice(None),) * along, -int(by) % max(array.shape[along], 1)
        parts = [rolled[(*before, slice(cut, None))], rolled[(*before, slice(cut))]]
        rolled = _native.array_concat(parts, along)
    return rolled if axes else _native.array_copy(array)


def mean(array: A, axis: Axes = None, keepdims: bool = False, dtype: DTypeLike | None = None) -> A:
    """The arithmetic mean. Integers are summed in the device's widest floating-point type."""
    if dtype is None and array.dtype.kind in "biu":
        dtype = _native.array_default_float(array)
    total = _native.reduce("sum", array, axis_tuple(axis), keepdims, dtype)
    return total / (array.size // max(total.size, 1))


def var(array: A, axis: Axes = None, keepdims: bool = False, correction: float = 0) -> A:
    """The variance, with `correction` taken from the number of elements that it divides by."""
    centre = mean(array, axis, keepdims=True)
    total = _native.sum_squared_deviations(array, centre, axis_tuple(axis), keepdims)
    return total / max(array.size // max(total.size, 1) - float(correction), 0)
