"""The methods and attributes that the array class has from `numpy.ndarray`."""

from __future__ import annotations

import contextlib
import functools
import importlib
import operator
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from clkeep import _arrays, _native
from clkeep._opencl.errors import Error

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from clkeep.array_api._array import Array
    from clkeep.numpy._iteration import flatiter


@functools.cache
def numpy_face() -> Any:
    """`clkeep.numpy`, which is built on the array class and so cannot be imported before it."""
    return importlib.import_module("clkeep.numpy")


def _function(name: str) -> Callable[..., Array]:
    def method(self: Array, *args: Any, **kwargs: Any) -> Array:
        return getattr(numpy_face(), name)(self, *args, **kwargs)

    method.__name__ = name
    method.__doc__ = f"`clkeep.numpy.{name}` of this array."
    return method


def _one_or_many(arguments: tuple[Any, ...]) -> Any:
    """What `f(2, 3)` and `f((2, 3))` both mean."""
    return arguments[0] if len(arguments) == 1 else arguments


class Flags:
    """How an array lies in memory, and whether it can be written to."""

    __slots__ = ("_array",)
    _NAMES = ("C_CONTIGUOUS", "F_CONTIGUOUS", "WRITEABLE", "ALIGNED")

    def __init__(self, array: NumPyMethods) -> None:
        self._array = array

    @property
    def c_contiguous(self) -> bool:
        return self._array._dense[0]

    @property
    def f_contiguous(self) -> bool:
        return self._array._dense[1]

    contiguous, fortran = c_contiguous, f_contiguous

    @property
    def forc(self) -> bool:
        return self.c_contiguous or self.f_contiguous

    @property
    def fnc(self) -> bool:
        return self.f_contiguous and not self.c_contiguous

    @property
    def aligned(self) -> bool:
        return self._array._offset % self._array.itemsize == 0

    @property
    def writeable(self) -> bool:
        return not self._array._is_read_only

    @writeable.setter
    def writeable(self, value: bool) -> None:
        self._array._is_read_only = not value
        if value and not self.writeable:
            raise ValueError("a broadcast view cannot be made writable: write to a copy")

    def _attribute(self, key: str) -> str:
        name = next((name for name in self._NAMES if name[0] == key), key).lower()
        if not key.isupper() or not hasattr(Flags, name):
            raise KeyError(f"a device array has no flag {key!r}")
        return name

    def __getitem__(self, key: str) -> bool:
        return getattr(self, self._attribute(key))

    def __setitem__(self, key: str, value: bool) -> None:
        setattr(self, self._attribute(key), value)

    def __repr__(self) -> str:
        return "".join(f"  {name} : {self[name]}\n" for name in self._NAMES)


class NumPyMethods(_arrays.DeviceArray):
    """Most of these call the function of the same name in `clkeep.numpy`."""

    __slots__ = ()

    all = _function("all")
    any = _function("any")
    argmax = _function("argmax")
    argmin = _function("argmin")
    argpartition = _function("argpartition")
    argsort = _function("argsort")
    choose = _function("choose")
    conj = conjugate = _function("conjugate")
    cumprod = _function("cumprod")
    cumsum = _function("cumsum")
    diagonal = _function("diagonal")
    dot = _function("dot")
    max = _function("max")
    mean = _function("mean")
    min = _function("min")
    prod = _function("prod")
    ravel = _function("ravel")
    repeat = _function("repeat")
    round = _function("round")
    searchsorted = _function("searchsorted")
    squeeze = _function("squeeze")
    std = _function("std")
    sum = _function("sum")
    swapaxes = _function("swapaxes")
    take = _function("take")
    trace = _function("trace")
    var = _function("var")

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def strides(self) -> tuple[int, ...]:
        """The step along each axis, in bytes."""
        return self._strides

    @property
    def flags(self) -> Flags:
        return Flags(self)

    @property
    def flat(self) -> flatiter:
        """The elements in C order, to iterate over, read or assign."""
        return numpy_face().flatiter(self)

    @flat.setter
    def flat(self, values: Any) -> None:
        self.flat[:] = values

    def setflags(self, write: bool | None = None) -> None:
        """Allow or forbid writes through this array, and through views that are made of it."""
        if write is not None:
            self.flags.writeable = write

    def get(self) -> NDArray[Any]:
        """A copy on the host."""
        return self._to_host()

    # Matplotlib and xarray look for this name.
    to_numpy = get

    def _item(self) -> Any:
        return _native.array_number(self) if self.size == 1 else super()._item()

    def __bool__(self) -> bool:
        return bool(_native.array_number(self)) if self.size == 1 else super().__bool__()

    def item(self, *position: Any) -> Any:
        """One element as a Python number: the only one, or that at a flat or a full index."""
        if not position:
            if self.size != 1:
                raise ValueError(f"an array of shape {self.shape} is not a single number")
            return self._item()
        key = _one_or_many(position)
        if not isinstance(key, tuple):
            key = np.unravel_index(range(self.size)[key], self.shape)
        return self[(*key, ...)]._item()

    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers."""
        return self._to_host().tolist()

    def tobytes(self, order: Any = "C") -> bytes:
        return self._to_host().tobytes(order)

    def tofile(self, fid: Any, /, sep: str = "", format: str = "%s") -> None:
        self._to_host().tofile(fid, sep, format)

    def dumps(self) -> bytes:
        return pickle.dumps(self)

    def dump(self, file: Any) -> None:
        write = file.write if hasattr(file, "write") else Path(file).write_bytes
        write(self.dumps())

    def astype(
        self,
        dtype: DTypeLike,
        order: str = "K",
        casting: Any = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Self:
        """A copy as `dtype`. Without `copy` it is this array if nothing changes."""
        wanted = self._owner._dtype(dtype)
        if casting != "unsafe" and not np.can_cast(self.dtype, wanted, casting):
            raise TypeError(f"casting={casting!r} does not let {self.dtype} become {wanted}")
        if copy and order == "K":
            return _native.array_copy(self, wanted)
        return numpy_face().asarray(self, wanted, order, copy=copy or None)

    def copy(self, order: str = "C") -> Self:
        return numpy_face().copy(self, order)

    def view(self, dtype: Any = None) -> Self:
        """A view of the same bytes, as items of `dtype` if that is given."""
        if dtype is None or dtype is type(self):
            return self[...]
        if self._owner._dtype(dtype) != np.dtype(dtype):
            raise TypeError(f"this device cannot read bytes as {np.dtype(dtype).str}")
        return _native.array_reinterpret(self, dtype)

    def byteswap(self, inplace: bool = False) -> Self:
        """The elements with the bytes of each number in reverse order."""
        width = self.real.itemsize
        backwards = self.ravel().view(np.uint8).reshape(-1, width)[:, ::-1]
        swapped: Any = backwards.flatten().view(self.dtype).reshape(self.shape)
        if inplace:
            self[...] = swapped
        return self if inplace else swapped

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Self:
        if not shape:
            raise TypeError("reshape needs a shape")
        return numpy_face().reshape(self, _one_or_many(shape), order, copy=copy)

    def transpose(self, *axes: Any) -> Self:
        return _native.array_permute(self, _one_or_many(axes) if axes else None)

    def flatten(self, order: str = "C") -> Self:
        """A copy along one axis."""
        return _native.array_copy(numpy_face().ravel(self, order))

    def fill(self, value: Any) -> None:
        if np.ndim(value):
            raise ValueError("fill takes one number: assign to array[...] instead")
        self[...] = value

    def clip(self, min: Any = None, max: Any = None, out: Any = None, **options: Any) -> Self:
        return numpy_face().clip(self, min, max, out, **options)

    def compress(self, condition: Any, axis: int | None = None, out: Any = None) -> Self:
        return numpy_face().compress(condition, self, axis, out)

    def nonzero(self) -> tuple[Self, ...]:
        return tuple(_native.nonzero(self))

    def put(self, indices: Any, values: Any, mode: str = "raise") -> None:
        numpy_face().put(self, indices, values, mode)

    def sort(self, axis: int = -1, *args: Any, **kwargs: Any) -> None:
        """Sort in place."""
        self[...] = numpy_face().sort(self, operator.index(axis), *args, **kwargs)

    def partition(self, kth: Any, axis: int = -1, *args: Any, **kwargs: Any) -> None:
        """Partition in place."""
        self[...] = numpy_face().partition(self, kth, operator.index(axis), *args, **kwargs)

    def __matmul__(self, other: Any) -> Self:
        if type(other) is type(self):
            return _native.matmul(self, other)
        return super().__matmul__(self._on_device(other) if _is_sequence(other) else other)

    def __rmatmul__(self, other: Any) -> Self:
        if _is_sequence(other):
            return _native.matmul(self._on_device(other), self)
        return super().__rmatmul__(other)

    def __divmod__(self, other: Any) -> tuple[Self, Self]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Self, Self]:
        return other // self, other % self

    def __round__(self, ndigits: int | None = None) -> Any:
        if self.ndim:
            raise TypeError("round takes a number: for an array, call its method round")
        return round(self._item()) if ndigits is None else self.round(ndigits)

    def __trunc__(self) -> int:
        return int(self)

    def is_integer(self) -> bool:
        """Whether a single real number is whole."""
        return float(self).is_integer()

    def __hash__(self) -> int:
        if not self._is_scalar:
            raise TypeError("an array is unhashable, since it can change")
        return hash(self._item())

    def __sizeof__(self) -> int:
        """It counts the elements, so that dask's memory limits do."""
        # A pending result keeps its operands alive, which no size would show. If its work cannot
        # start, reading it raises.
        if self._id == 0 and self._queue is not None:
            with contextlib.suppress(Error):
                self._queue.flush()
        return super().__sizeof__() + self.nbytes


def _is_sequence(value: Any) -> bool:
    return isinstance(value, (list, tuple, range))
