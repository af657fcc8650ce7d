"""The array class."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from types import GenericAlias, ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias, final

import numpy as np

import clkeep as cl
from clkeep import _arrays, _native
from clkeep import array as cl_array
from clkeep.array_api import _dlpack, _protocols
from clkeep.array_api._device import Device, resolve
from clkeep.array_api._dtypes import DType
from clkeep.array_api._methods import NumPyMethods, numpy_face

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

Number: TypeAlias = bool | int | float | complex
Shape: TypeAlias = int | Sequence[int]

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
PICKLE_FORMAT = 1


@final
class Array(NumPyMethods):
    """An array on an OpenCL device: that of the array API standard, and `clkeep.numpy.ndarray`.

    Make one with `asarray` or another creation function. Calling the class is like `empty`.
    """

    __slots__ = ()
    __module__ = "clkeep.array_api"

    def __init__(self, shape: Shape, dtype: DTypeLike | None = None, *, order: str = "C") -> None:
        device = resolve(None)
        _set_up(self, device, shape, device._dtype(dtype), order=order)

    def __class_getitem__(cls, parameters: Any) -> GenericAlias:
        return GenericAlias(cls, parameters)

    @property
    def device(self) -> Device:
        return self._owner

    @property
    def T(self) -> Array:
        """A view with the axes in reverse order."""
        return _native.array_permute(self)

    @property
    def mT(self) -> Array:
        """The transposes of a stack of matrices, as a view."""
        return _native.matrix_transpose(self)

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        matches = self == value
        return matches is not False and bool(_native.reduce("any", matches))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        # This is how `np.float64(2) * x` arrives.
        name = _protocols.OPERATORS.get(ufunc)
        if name and type(inputs[0]) in _protocols.REALS and method == "__call__" and not options:
            return _native.elementwise(name, *inputs)
        return _protocols.call_ufunc(Array, ufunc, method, inputs, options)

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any],
        kwargs: dict[str, Any],
    ) -> Any:
        if not all(issubclass(kind, Array | np.ndarray) for kind in types):
            return NotImplemented
        with self.device:  # This array may be NumPy's `like`, which is not among the arguments.
            return _protocols.counterpart(function)(*args, **kwargs)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        """`clkeep.numpy`, which has the standard's names and more, or for a version only those."""
        if api_version is None:
            return numpy_face()
        if api_version not in API_VERSIONS:
            raise ValueError(f"api_version {api_version!r} is not one of {', '.join(API_VERSIONS)}")
        return sys.modules["clkeep.array_api"]

    def to_device(self, device: Device, /, *, stream: None = None) -> Array:
        """This array if it is on `device`, and otherwise a copy that is."""
        if stream is not None:
            raise ValueError("there are no streams: a Device has a queue")
        device = resolve(device)
        return self if device is self.device else copy_to(self, device, self.dtype)

    def as_cl_array(self) -> cl_array.Array:
        """A `clkeep.array.Array` over the same memory. `asarray` goes the other way."""
        return cl_array.Array(
            self.device.queue,
            self.shape,
            self.dtype,
            allocator=self.device.allocator,
            data=self._memory,
            offset=self._offset,
            strides=self._strides,
        )

    def __dlpack_device__(self, /) -> tuple[_dlpack.DeviceType, int]:
        return _dlpack.place_of(self.device)

    def __dlpack__(
        self,
        /,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if stream is not None:
            raise BufferError("there are no streams: the queue is finished before an export")
        return _dlpack.export(self, max_version, dl_device, copy)

    def __copy__(self) -> Array:
        return _native.array_copy(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Array:
        return _native.array_copy(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (PICKLE_FORMAT, self._to_host(), self.device)

    def _on_device(self, value: Any, queue: cl.CommandQueue | None = None) -> Any:
        if isinstance(value, _arrays.DeviceArray):
            return value
        if type(value) is np.ndarray and not value.ndim:
            return value[()]
        return numpy_face().asarray(value, device=self.device)

    def _show(self) -> str:
        return repr(self._to_host()[()]) if self._is_scalar else self._text(repr)

    def __str__(self) -> str:
        return self._text(str)

    def __format__(self, spec: str) -> str:
        return format(self._item(), spec) if spec and not self.ndim else super().__format__(spec)

    def _text(self, write: Callable[[NDArray[Any]], str]) -> str:
        """What `write` makes of the elements. Those that NumPy leaves out are not downloaded."""
        options = np.get_printoptions()
        if self.size <= options["threshold"]:
            return write(self._to_host())
        edge, shown = options["edgeitems"], self
        for axis, extent in enumerate(self.shape):
            if extent > 2 * edge:
                # One more than is printed makes NumPy put its dots there.
                ends = slice(edge), slice(extent - edge - 1, None)
                parts = [shown[(*[slice(None)] * axis, end)] for end in ends]
                shown = _native.array_concat(parts, axis)
        with np.printoptions(threshold=0):
            text = write(shown._to_host())
        items, has_shape, rest = text.rpartition(f"shape={shown.shape}")
        if not has_shape:
            return text
        items, rest = items.rstrip(), f"shape={self.shape}{rest}"
        fits = len(items.rpartition("\n")[2]) + 1 + len(rest) <= options["linewidth"]
        return items + (" " if fits else "\n" + " " * len("array(")) + rest


def new_array(device: Device, shape: Shape, dtype: DType, **layout: Any) -> Array:
    """An array with arbitrary contents, or with `data`, `offset` and `strides` a view of memory."""
    array = Array.__new__(Array)
    _set_up(array, device, shape, dtype, **layout)
    return array


def _set_up(array: Array, device: Device, shape: Shape, dtype: DType, **layout: Any) -> None:
    _native.array_setup(array, device, device._queue, device._allocator, shape, dtype, **layout)


def template(device: Device) -> Array:
    """An empty array for native functions to take a class, a queue and an allocator from.

    A device that kept one would be in a cycle, and free its pool only at a collection.
    """
    return new_array(device, 0, np.bool)


def upload(host: NDArray[Any], device: Device) -> Array:
    return _native.array_from_host(template(device), host, device._dtype(host.dtype))


def view_on(array: _native.ArrayBase, device: Device) -> Array:
    """The memory of `array`, as an array of `device`, which has the same context."""
    dtype = device._dtype(array.dtype)
    if dtype != array.dtype:
        raise TypeError(f"memory that holds {array.dtype.str} is not in the device's byte order")
    return new_array(
        device, array.shape, dtype, data=array._memory, offset=array._offset, strides=array._strides
    )


def copy_to(array: Array, device: Device, dtype: DType) -> Array:
    """A copy of `array` as `dtype`. Between contexts it goes through the host."""
    if device is array.device:
        return _native.array_copy(array, dtype)
    if device.context == array.device.context:
        return _native.array_copy(view_on(array, device), dtype)
    if array.dtype == dtype:
        return upload(array._to_host(), device)
    if array.device._narrowed(dtype) == dtype:
        return upload(_native.array_copy(array, dtype)._to_host(), device)
    return _native.array_copy(upload(array._to_host(), device), dtype)


def checked(x: Array) -> Array:
    """`x`, for a function that would otherwise run on the host if given a NumPy array."""
    if not isinstance(x, Array):
        kind = f"{type(x).__module__}.{type(x).__name__}"
        raise TypeError(f"expected a clkeep.array_api.Array, not {kind}: convert it with asarray")
    return x


def _unpickle(version: int, *fields: Any) -> Array:
    if version != PICKLE_FORMAT:
        raise pickle.UnpicklingError(
            f"the array was pickled in format {version}, and this clkeep reads {PICKLE_FORMAT}"
        )
    host, device = fields
    try:
        return upload(host, device)
    except (cl.Error, TypeError) as error:
        if not _arrays.is_worker():
            raise
        return _arrays.unusable_array(Array, host, error)
