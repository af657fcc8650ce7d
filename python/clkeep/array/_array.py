"""PyOpenCL's array class."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

import clkeep as cl
from clkeep import _arrays, _native
from clkeep._arrays import Axes, DeviceArray
from clkeep._native import ArrayBase
from clkeep._opencl.transfer import array_over
from clkeep.array import _reductions
from clkeep.array._events import EventList

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

Allocator = Callable[[int], Any]
Order = Literal["C", "F"]
WaitList = Sequence[cl.Event] | None
# A default that stands for the array's own queue, where None means no queue.
_copy_queue: Any = type("_copy_queue", (), {})


class ArrayHasOffsetError(ValueError):
    """The array does not start at the beginning of its memory."""

    def __init__(self, val: str = "the array has an offset: use base_data and offset") -> None:
        super().__init__(val)


class InconsistentOpenCLQueueWarning(UserWarning):
    """An array and its SVM allocation are bound to different queues."""


@dataclass(frozen=True, slots=True)
class ArrayFlags:
    """Whether an array's elements have no gaps in C order, and in Fortran order."""

    c_contiguous: bool
    f_contiguous: bool

    @property
    def forc(self) -> bool:
        return self.c_contiguous or self.f_contiguous


class _ByteCount:
    """`Array.nbytes`, which unlike a property lets a subclass store its own value."""

    def __get__(self, array: Array | None, owner: type) -> Any:
        return self if array is None else array.size * array.dtype.itemsize


class Array(DeviceArray):
    """An n-dimensional array on a device, which behaves like a `numpy.ndarray`.

    `cq` is the queue that operations run on, or a context for an array with no queue. `allocator`
    maps a number of bytes to a buffer or an SVM allocation; by default the queue's own pool does.
    With `data`, the array is a view of that memory. `offset` and `strides` count bytes.
    """

    if TYPE_CHECKING:
        queue: cl.CommandQueue | None
        context: cl.Context
        allocator: Allocator | None
        base_data: Any
        offset: int
        strides: tuple[int, ...]
    else:
        queue = ArrayBase._queue
        context = ArrayBase._owner
        allocator = ArrayBase._allocator
        base_data = ArrayBase._memory
        offset = ArrayBase._offset
        strides = ArrayBase._strides
    nbytes = _ByteCount()

    def __init__(
        self,
        cq: cl.CommandQueue | cl.Context | None,
        shape: int | Sequence[int],
        dtype: DTypeLike,
        order: Order = "C",
        allocator: Allocator | None = None,
        data: Any = None,
        offset: int = 0,
        strides: Sequence[int] | None = None,
        events: WaitList = None,
        _flags: Any = None,
        _fast: bool = False,
        _size: int | None = None,
        _context: cl.Context | None = None,
        _queue: cl.CommandQueue | None = None,
    ) -> None:
        if isinstance(cq, cl.CommandQueue):
            _queue = cq
        elif isinstance(cq, cl.Context):
            _context = cq
        elif cq is not None:
            _native.refuse_pyopencls(cq)
            raise TypeError(f"an array needs a queue or a context, not {type(cq).__name__}")
        context = _context if _queue is None else _queue.context
        # A subclass that sets up state of its own must see its results being made.
        cls = type(self)
        adopts = cls is not Array and (
            cls.__init__ is not Array.__init__
            or cls._new_with_changes is not Array._new_with_changes
        )
        layout = shape, dtype, order, data, offset, strides
        _native.array_setup(self, context, _queue, allocator, *layout, True, adopts)
        if events:
            _native.array_add_events(self, events)
        if allocator is not None or data is not None:
            self._check_svm_queue()

    def _check_svm_queue(self) -> None:
        data = self.base_data
        bound = getattr(data, "_queue", None) if isinstance(data, cl.SVMPointer) else None
        if bound is not None and self.queue is not None and bound != self.queue:
            warnings.warn(
                "the array's SVM allocation is bound to another queue than the array",
                InconsistentOpenCLQueueWarning,
                stacklevel=3,
            )

    @property
    def data(self) -> Any:
        """The memory of an array that has no offset, and no gaps between all its neighbours."""
        if not self._has_plain_data:
            if self.offset:
                raise ArrayHasOffsetError
            if not _native.has_pyopencls_name():
                raise ValueError(
                    "other values lie between the elements of this view, as they do in z.real: "
                    "use copy().data for the elements alone, or base_data with strides"
                )
        return self._plain_data

    @property
    def flags(self) -> ArrayFlags:
        return ArrayFlags(*self._dense)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    # Arrays like this one

    def _new_with_changes(
        self,
        data: Any,
        offset: int | None,
        shape: Sequence[int] | None = None,
        dtype: DTypeLike | None = None,
        strides: Sequence[int] | None = None,
        queue: cl.CommandQueue | None = _copy_queue,
        allocator: Allocator | None = None,
    ) -> Self:
        """An array of this class over `data`, or over new memory if that is `None`."""
        same_items = dtype is None or np.dtype(dtype).itemsize == self.dtype.itemsize
        if (
            strides is None
            and shape is None
            and same_items
            and (data is not None or self.flags.forc)
        ):
            strides = self.strides
        shape = self.shape if shape is None else shape
        return type(self)(
            None,
            shape,
            self.dtype if dtype is None else dtype,
            allocator=self.allocator if allocator is None else allocator,
            strides=strides,
            data=data,
            offset=0 if data is None else self.offset if offset is None else offset,
            events=None,
            _fast=True,
            _context=self.context,
            _queue=self.queue if queue is _copy_queue else queue,
            _size=math.prod(shape),
        )

    def _new_like_me(
        self, dtype: DTypeLike | None = None, queue: cl.CommandQueue | None = None
    ) -> Self:
        return self._new_with_changes(None, 0, dtype=dtype, queue=queue or self.queue)

    def _adopt(self, new: Self) -> Self:
        """Make `new`, whose `__init__` has not run, again through the class's constructor."""
        return self._new_with_changes(
            new.base_data, new.offset, new.shape, new.dtype, new.strides, new.queue
        )

    def with_queue(self, queue: cl.CommandQueue | None) -> Self:
        """A view whose operations run on `queue`, which may be `None`."""
        if queue is not None and self.context is not None and queue.context != self.context:
            _native.refuse_pyopencls(queue)
            raise ValueError("the queue belongs to another context than the array")
        return self._new_with_changes(self.base_data, self.offset, queue=queue)

    def copy(self, queue: cl.CommandQueue | None = _copy_queue) -> Self:
        """A copy with no gaps, whose queue is `queue`."""
        if queue is _copy_queue:
            return _native.array_copy(self)
        copied = _native.array_copy(self, queue=queue)
        return copied.with_queue(None) if queue is None else copied

    def astype(self, dtype: DTypeLike, queue: cl.CommandQueue | None = None) -> Self:
        """A copy converted to `dtype`."""
        return _native.array_copy(self, np.dtype(dtype), None, queue)

    def __copy__(self) -> Self:
        if self.queue is None:
            return self.copy(cl.CommandQueue(self.context)).with_queue(None)
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.__copy__()

    # Transfers

    def set(
        self, ary: NDArray[Any], queue: cl.CommandQueue | None = None, async_: bool = False
    ) -> None:
        """Upload `ary`, which has this array's size, and its dtype in either byte order.

        With `async_`, it may return first, and `ary` must stay unchanged until `finish`.
        """
        host = _native.host_array(ary)
        if host.dtype != self.dtype and self._converts_from(host.dtype):
            host = host.astype(self.dtype)
        host = self._matching(host)
        in_c, in_f = self._dense
        if in_c or in_f:
            host = np.asarray(host, order="C" if in_c else "F")
            _native.array_upload(self, host, queue, not async_)
        else:
            _native.array_assign(self, ..., host, queue)

    def _converts_from(self, dtype: np.dtype[Any]) -> bool:
        """Whether a transfer takes a host array of `dtype`, which is not this array's."""
        if _native.has_pyopencls_name() and {dtype.char, self.dtype.char} == {"?", "b"}:
            return True  # PyOpenCL's masks are int8.
        return dtype.newbyteorder("=") == self.dtype.newbyteorder("=")

    def _matching(self, host: NDArray[Any]) -> NDArray[Any]:
        """`host` in this array's shape."""
        if host.dtype != self.dtype or host.size != self.size:
            raise ValueError(
                f"a host array of {host.dtype} and shape {host.shape} does not match "
                f"{self.dtype} and shape {self.shape}"
            )
        if host.shape == self.shape:
            return host
        both_fortran = self._dense[1] and host.flags.f_contiguous
        return host.reshape(self.shape, order="F" if both_fortran else "C")

    def get(
        self,
        queue: cl.CommandQueue | None = None,
        ary: NDArray[Any] | None = None,
        async_: bool = False,
    ) -> NDArray[Any]:
        """Download the elements into `ary`, or into a new NumPy array."""
        if ary is None:
            return self._to_host(queue)
        converts = ary.dtype != self.dtype and self._converts_from(ary.dtype)
        if converts or not ary.flags.forc:
            order: Order = "F" if ary.flags.fnc else "C"
            ary[...] = self.get(
                queue, np.empty(ary.shape, self.dtype if converts else ary.dtype, order)
            )
            return ary
        return self._download(queue, ary, True)[0]

    def get_async(
        self, queue: cl.CommandQueue | None = None, ary: NDArray[Any] | None = None
    ) -> tuple[NDArray[Any], cl.Event]:
        """Start a download. The host array holds the elements once the event has ended."""
        return self._download(queue, ary, False)

    def _download(
        self, queue: cl.CommandQueue | None, ary: NDArray[Any] | None, blocking: bool
    ) -> tuple[NDArray[Any], Any]:
        if ary is None:
            source, ary = self._download_pair(queue)
        elif not ary.flags.forc:
            raise ValueError("an asynchronous download needs a host array with no gaps")
        else:
            flags, (in_c, in_f) = self._matching(ary).flags, self._dense
            if (in_c and flags.c_contiguous) or (in_f and flags.f_contiguous):
                source = self
            else:
                source = _native.array_copy(self, None, "C" if flags.c_contiguous else "F", queue)
        return ary, _native.array_download(source, ary, queue, blocking)

    def map_to_host(
        self,
        queue: cl.CommandQueue | None = None,
        flags: int | None = None,
        is_blocking: bool = True,
        wait_for: WaitList = None,
    ) -> Any:
        """A NumPy array over this array's buffer, with the map's event unless `is_blocking`."""
        queue = queue or self.queue
        if queue is None or not self.flags.forc:
            raise ValueError("mapping takes a queue, and an array with no gaps")
        if flags is None:
            flags = cl.map_flags.READ | cl.map_flags.WRITE
        place = self.base_data, flags, self.offset, self.nbytes
        mapped, event = _native.map_memory(queue, *place, wait_for, bool(is_blocking), True)
        host = array_over(mapped, self.shape, self.dtype, None, "C" if self._dense[0] else "F")
        return host if is_blocking else (host, event)

    def item(self) -> Any:
        """The only element, as a Python object."""
        return self._item()

    def tolist(self) -> Any:
        return self.get().tolist()

    def __str__(self) -> str:
        return repr(self) if self.queue is None else str(self.get())

    def __format__(self, spec: str) -> str:
        return format(self.get(), spec) if spec else str(self)

    def _show(self) -> str:
        name = f"cl.{type(self).__name__}"
        if self.queue is None:
            return f"<{name} {self.shape} of {self.dtype} without queue, call with_queue()>"
        text = repr(self.get()).removeprefix("array")
        return name + text.replace("\n ", "\n " + " " * (len(name) - len("array")))

    def safely_stringify_for_pudb(self) -> str:
        return f"cl.Array {self.dtype} {self.shape}"

    # Events

    @property
    def events(self) -> list[cl.Event]:
        """Events that the contents depend on. Array operations wait for them by themselves."""
        return EventList(self)

    @events.setter
    def events(self, events: Iterable[cl.Event]) -> None:
        # After `+=` this is the array's own list, which has passed its additions on.
        if not (isinstance(events, EventList) and events.belongs_to(self)):
            _native.array_add_events(self, list(events))

    def add_event(self, evt: cl.Event) -> None:
        """Make later operations on this array wait for `evt`."""
        _native.array_add_events(self, [evt])

    def finish(self) -> None:
        """Wait for `events`."""
        _native.array_finish(self)

    # Assignment

    def fill(
        self, value: Any, queue: cl.CommandQueue | None = None, wait_for: WaitList = None
    ) -> Self:
        """Set every element to `value`, and return this array."""
        _native.array_assign(self, ..., value, queue, wait_for)
        return self

    def _zero_fill(self, queue: cl.CommandQueue | None = None, wait_for: WaitList = None) -> None:
        _native.array_clear(self, queue, wait_for)

    def setitem(
        self,
        subscript: Any,
        value: Any,
        queue: cl.CommandQueue | None = None,
        wait_for: WaitList = None,
    ) -> None:
        """`self[subscript] = value`, on `queue` and after `wait_for`."""
        _native.array_assign(self, subscript, value, queue, wait_for)

    # Views

    def reshape(self, *shape: Any, order: Order = "C") -> Self:
        """The same elements in another shape: a view if the strides allow it, or else a copy."""
        extents = shape[0] if len(shape) == 1 and isinstance(shape[0], Iterable) else shape
        return _native.array_reshape(self, extents, order)

    def ravel(self, order: Order = "C") -> Self:
        """The elements along one axis with no gaps: a view if possible."""
        flat = self.reshape(-1, order=order)
        return flat if flat._dense[0] else flat.copy()

    def flatten(self, order: Order = "C") -> Self:
        """A copy with one axis."""
        return _native.array_reshape(self, -1, order, True)

    def view(self, dtype: DTypeLike | None = None) -> Self:
        """The same bytes as items of `dtype`, which resizes the axis that has no gaps."""
        if dtype is None:
            return self[...]
        if self._dense == (False, True):
            return _native.array_reinterpret(self.T, dtype).T
        return _native.array_reinterpret(self, dtype)

    def transpose(self, axes: Any = None, *more: int) -> Self:
        """A view with the axes in the given order, by default reversed."""
        return _native.array_permute(self, (axes, *more) if more else axes)

    @property
    def T(self) -> Self:
        return _native.array_permute(self)

    def swapaxes(self, axis1: int, axis2: int) -> Self:
        return _native.swapaxes(self, axis1, axis2)

    def squeeze(self, axis: Axes = None) -> Self:
        return _native.squeeze(self, axis)

    def reverse(self, queue: cl.CommandQueue | None = None) -> Self:
        """A copy with every axis backwards."""
        return _native.array_copy(_native.flip(self), queue=queue)

    # Elementwise

    def _part(self, imaginary: bool) -> Self:
        if self.dtype.kind == "c" and _native.has_pyopencls_name():
            return _native.elementwise("imag" if imaginary else "real", self)
        return super()._part(imaginary)

    def conj(self) -> Self:
        return _native.elementwise("conj", self) if self.dtype.kind == "c" else self

    conjugate = conj

    def __divmod__(self, other: Any) -> tuple[Self, Self]:
        return self // other, self % other

    @_arrays.fuse
    def mul_add(
        self, selffac: Any, other: Any, otherfac: Any, queue: cl.CommandQueue | None = None
    ) -> Self:
        """`selffac * self + otherfac * other`, in one kernel."""
        scaled = _native.elementwise("multiply", selffac, self, queue=queue)
        if isinstance(other, Array):
            return scaled + _native.elementwise("multiply", otherfac, other, queue=scaled.queue)
        return scaled + otherfac * other

    def clip(self, min: Any = None, max: Any = None, out: Self | None = None) -> Self:
        """The elements limited to the given bounds."""
        return _native.clip(self, min, max, out)

    # Reductions and sorting. The methods take their arguments in NumPy's order.

    any = _reductions.any
    all = _reductions.all
    dot = _reductions.dot
    sum = _reductions.as_method(_reductions.wide_sum, "axis", "dtype")
    prod = _reductions.as_method(_reductions.prod, "axis", "dtype")
    min = _reductions.as_method(_reductions.min, "axis")
    max = _reductions.as_method(_reductions.max, "axis")
    argmin = _reductions.as_method(_reductions.argmin, "axis")
    argmax = _reductions.as_method(_reductions.argmax, "axis")
    mean = _reductions.as_method(_reductions.mean, "axis", "dtype")
    var = _reductions.as_method(_reductions.var, "axis")
    std = _reductions.as_method(_reductions.std, "axis")
    cumsum = _reductions.as_method(_reductions.cumsum, "axis", "dtype")
    cumprod = _reductions.as_method(_reductions.cumprod, "axis", "dtype")

    def sort(self, axis: int = -1) -> None:
        """Sort in place along `axis`."""
        _native.array_assign(self, ..., _native.sort(self, axis))

    def argsort(self, axis: int = -1) -> Self:
        return _native.argsort(self, axis)

    def nonzero(self) -> tuple[Self, ...]:
        return tuple(_native.nonzero(self))
