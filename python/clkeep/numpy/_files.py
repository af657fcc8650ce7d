"""Files, buffers and text. NumPy reads and writes them, on the host."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, ParamSpec

import numpy as np
from numpy.typing import DTypeLike

from clkeep.array_api._array import Array
from clkeep.array_api._device import default_device, resolve
from clkeep.numpy._convert import ArrayLike, asarray, asked_device, asnumpy

__all__ = [
    "array2string", "array_repr", "array_str", "format_float_positional", "format_float_scientific",
    "frombuffer", "fromfile", "fromiter", "fromstring", "genfromtxt", "load", "loadtxt", "save",
    "savetxt", "savez", "savez_compressed",
]  # fmt: skip


P = ParamSpec("P")


def _reader(read: Callable[..., Any], rounds: bool = True) -> Callable[..., Array]:
    def function(*args: Any, like: ArrayLike = None, **kwargs: Any) -> Array:
        dtype = args[1] if len(args) > 1 else kwargs.get("dtype")
        host, device = read(*args, **kwargs), resolve(asked_device(None, like))
        names_no_width = rounds and (dtype is None or dtype is float or dtype is complex)
        return asarray(
            host, device._narrowed(host.dtype) if names_no_width else None, device=device
        )

    function.__name__ = function.__qualname__ = read.__name__
    function.__doc__ = f"What NumPy's `{read.__name__}` reads, on the device."
    return function


# By default it takes bytes for doubles, which a device without them has not written.
fromfile = _reader(np.fromfile, rounds=False)
fromiter = _reader(np.fromiter)
fromstring = _reader(np.fromstring)
genfromtxt = _reader(np.genfromtxt)
loadtxt = _reader(np.loadtxt)


def frombuffer(
    buffer: Any,
    dtype: DTypeLike = float,
    count: int = -1,
    offset: int = 0,
    *,
    like: ArrayLike = None,
) -> Array:
    """A copy of the bytes of `buffer`, as a vector of `dtype`."""
    return asarray(np.frombuffer(buffer, dtype, count, offset), like=like)


class NpzFile(Mapping[str, Array]):
    """The arrays of an `.npz` file, each read and uploaded when it is asked for."""

    def __init__(self, archive: Any) -> None:
        self._archive, self._device = archive, default_device()
        self.files: list[str] = archive.files

    def __getitem__(self, name: str) -> Array:
        return asarray(self._archive[name], device=self._device)

    def __contains__(self, name: object) -> bool:
        return name in self._archive

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def close(self) -> None:
        self._archive.close()

    def __enter__(self) -> NpzFile:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def load(file: Any, mmap_mode: Any = None, *args: Any, **kwargs: Any) -> Any:
    """The array of an `.npy` file, or a mapping of those of an `.npz` file."""
    if mmap_mode not in (None, "r", "c"):
        raise ValueError(f"an array is a copy, so mmap_mode={mmap_mode!r} could not write the file")
    found = np.load(file, mmap_mode, *args, **kwargs)
    return NpzFile(found) if isinstance(found, np.lib.npyio.NpzFile) else asarray(found)


def save(file: Any, arr: ArrayLike, allow_pickle: bool = True) -> None:
    """Write an `.npy` file."""
    np.save(file, asnumpy(arr), allow_pickle)


def savez(file: Any, *args: ArrayLike, **kwds: Any) -> None:
    """Write several arrays to an `.npz` file."""
    on_host(np.savez)(file, *args, **kwds)


def savez_compressed(file: Any, *args: ArrayLike, **kwds: Any) -> None:
    """Write several arrays to a compressed `.npz` file."""
    on_host(np.savez_compressed)(file, *args, **kwds)


def savetxt(fname: Any, X: ArrayLike, *args: Any, **kwargs: Any) -> None:
    """Write a vector or a matrix as text."""
    np.savetxt(fname, asnumpy(X), *args, **kwargs)


def array2string(a: ArrayLike, *args: Any, **kwargs: Any) -> str:
    """The elements as text."""
    return np.array2string(asnumpy(a), *args, **kwargs)


def array_repr(arr: ArrayLike, *args: Any, **kwargs: Any) -> str:
    """`repr`, with its own width and precision."""
    return np.array_repr(asnumpy(arr), *args, **kwargs)


def array_str(a: ArrayLike, *args: Any, **kwargs: Any) -> str:
    """`str`, with its own width and precision."""
    return np.array_str(asnumpy(a), *args, **kwargs)


def on_host(function: Callable[P, Any]) -> Callable[P, Any]:
    """`function`, with the device arrays among its arguments downloaded first."""

    def downloaded(value: Any) -> Any:
        if isinstance(value, Array):
            return value.get()[()] if value._is_scalar else value.get()
        if isinstance(value, dict):
            return {key: downloaded(item) for key, item in value.items()}
        return type(value)(map(downloaded, value)) if type(value) in (list, tuple) else value

    def call(*args: P.args, **kwargs: P.kwargs) -> Any:
        __tracebackhide__ = True
        return function(*downloaded(args), **downloaded(kwargs))

    call.__name__ = call.__qualname__ = function.__name__
    call.__doc__ = f"NumPy's `{function.__name__}`, after downloading device arrays."
    return call


format_float_positional = on_host(np.format_float_positional)
format_float_scientific = on_host(np.format_float_scientific)
