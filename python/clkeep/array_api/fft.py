"""The standard's `fft` extension: discrete Fourier transforms of any length.

`n` and `s` are the lengths to which the input is cut, or padded with zeros. `norm` names the
direction that is divided by the length; "ortho" divides both by its square root.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from clkeep import _native
from clkeep.array_api._array import Array, checked, template
from clkeep.array_api._device import Device, resolve
from clkeep.array_api._dtypes import DType

__all__ = [
    "fft", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifftn", "ifftshift", "ihfft", "irfft",
    "irfftn", "rfft", "rfftfreq", "rfftn",
]  # fmt: skip

Norm = Literal["backward", "ortho", "forward"]
Integers = Sequence[int] | None


def _along_one(name: str, x: Array, n: int | None, axis: int, norm: Norm) -> Array:
    return _native.fourier(name, checked(x), None if n is None else [n], (axis,), norm)


def _along_several(name: str, x: Array, s: Integers, axes: Integers, norm: Norm) -> Array:
    lengths = None if s is None else list(s)
    if lengths is not None and -1 in lengths:
        # That stands for the input's own length.
        named = range(-len(lengths), 0) if axes is None else axes
        for at, axis in zip(range(len(lengths)), named, strict=False):
            if lengths[at] == -1 and -checked(x).ndim <= axis < x.ndim:
                lengths[at] = x.shape[axis]
    return _native.fourier(name, checked(x), lengths, None if axes is None else tuple(axes), norm)


def fft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The transform along one axis."""
    return _along_one("fft", x, n, axis, norm)


def ifft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `fft`."""
    return _along_one("ifft", x, n, axis, norm)


def rfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The transform of real numbers, without the negative frequencies."""
    return _along_one("rfft", x, n, axis, norm)


def irfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `rfft`. Without `n`, the result's length is even."""
    return _along_one("irfft", x, n, axis, norm)


def hfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The real transform of a signal with conjugate symmetry, of which `x` is the first half."""
    return _along_one("hfft", x, n, axis, norm)


def ihfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `hfft`."""
    return _along_one("ihfft", x, n, axis, norm)


def fftn(
    x: Array, /, *, s: Integers = None, axes: Integers = None, norm: Norm = "backward"
) -> Array:
    """The transform along `axes`, by default all."""
    return _along_several("fft", x, s, axes, norm)


def ifftn(
    x: Array, /, *, s: Integers = None, axes: Integers = None, norm: Norm = "backward"
) -> Array:
    """The inverse of `fftn`."""
    return _along_several("ifft", x, s, axes, norm)


def rfftn(
    x: Array, /, *, s: Integers = None, axes: Integers = None, norm: Norm = "backward"
) -> Array:
    """`fftn` of real numbers, without the negative frequencies of the last of the axes."""
    return _along_several("rfft", x, s, axes, norm)


def irfftn(
    x: Array, /, *, s: Integers = None, axes: Integers = None, norm: Norm = "backward"
) -> Array:
    """The inverse of `rfftn`. Without `s`, the last of the axes gets an even length."""
    return _along_several("irfft", x, s, axes, norm)


def _frequencies(
    n: int, d: float, is_real: bool, dtype: DType | None, device: Device | None
) -> Array:
    device = resolve(device)
    return _native.fft_frequencies(template(device), n, d, is_real, device._dtype(dtype))


def fftfreq(
    n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: Device | None = None
) -> Array:
    """The frequency of each entry of `fft`, for `n` samples that are `d` apart."""
    return _frequencies(n, d, False, dtype, device)


def rfftfreq(
    n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: Device | None = None
) -> Array:
    """The frequency of each entry of `rfft`, for `n` samples that are `d` apart."""
    return _frequencies(n, d, True, dtype, device)


def fftshift(x: Array, /, *, axes: int | Integers = None) -> Array:
    """A copy with the zero frequency in the middle of `axes`, by default of all."""
    return _native.fft_shift(checked(x), axes, False)


def ifftshift(x: Array, /, *, axes: int | Integers = None) -> Array:
    """The inverse of `fftshift`."""
    return _native.fft_shift(checked(x), axes, True)
