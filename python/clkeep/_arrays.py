"""What the two array classes have in common, beyond their native base."""

from __future__ import annotations

import functools
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, ParamSpec, Self, TypeVar

import numpy as np

from clkeep import _native
from clkeep._opencl.errors import Error

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from clkeep import CommandQueue

Axes = int | Sequence[int] | None
A = TypeVar("A", bound="DeviceArray")
P = ParamSpec("P")
R = TypeVar("R")
_PLAIN_NUMBERS = (int, float, complex, np.generic)


def fuse(function: Callable[P, R]) -> Callable[P, R]:
    """Join the array operations of `function` into few kernels, whatever their size.

    The function runs on every call, as it would without the decorator, and gives the same results.
    Only the arrays that outlive it, or that it uses in other ways, are ever stored.
    """

    @functools.wraps(function)
    def fused(*args: P.args, **kwargs: P.kwargs) -> R:
        return _native.call_fused(function, args, kwargs)

    return fused


@contextmanager
def fusion(when: Literal["off", "auto", "always"] | bool) -> Iterator[None]:
    """Choose when this thread's array operations are fused, in place of `CLKEEP_FUSION`.

    `"off"`, or `False`, enqueues each at once, under `fuse` too. `"auto"`, or `True`, fuses those
    that are large or often repeated.
    """
    earlier = _native.choose_fusion(
        {False: "off", True: "auto"}[when] if isinstance(when, bool) else when
    )
    try:
        yield
    finally:
        _native.choose_fusion(earlier)


class DeviceArray(_native.ArrayBase):
    """Conversions to the host, `@`, and complex parts.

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

    def _on_device(self, value: Any, queue: CommandQueue | None = None) -> Any:
        """`value` if it is a device array, and otherwise a copy of it next to this one."""
        if isinstance(value, DeviceArray):
            return value
        return _native.array_from_host(self, value, None, queue)


def plain_number(value: Any) -> Any:
    """`value` as a Python or NumPy number, if it is another kind or an array that holds one."""
    if value is None or isinstance(value, _PLAIN_NUMBERS):
        return value
    if isinstance(value, DeviceArray):
        return value._item()
    if isinstance(value, np.ndarray):
        return _native.host_array(value).item()
    if hasattr(value, "__index__"):
        return operator.index(value)
    return float(value) if hasattr(value, "__float__") else value


def is_worker() -> bool:
    """Whether `multiprocessing` started this process.

    A pool's worker dies if it cannot unpickle its task, and the parent then waits for ever. So a
    failure to load must come later, when the task runs.
    """
    multiprocessing = sys.modules.get("multiprocessing")
    return multiprocessing is not None and multiprocessing.parent_process() is not None


def unusable_array(cls: type[A], host: NDArray[Any], error: Exception) -> A:
    """An array that stands for `host`, which could not be uploaded. Each use raises `error`."""
    array = cls.__new__(cls)
    _native.array_setup(array, None, None, None, host.shape, host.dtype, data=error)
    _native.array_lose(array, str(error))
    return array
