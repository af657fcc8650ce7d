"""NumPy's `fft`: discrete Fourier transforms of any length, on the device.

`n` and `s` are the lengths to which the input is cut, or padded with zeros. `norm` names the
direction that is divided by the length, by default "backward".
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from clkeep.array_api import fft as standard
from clkeep.array_api._array import Array
from clkeep.array_api._device import Device
from clkeep.numpy._convert import ArrayLike, asarray, deliver

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift",
    "ihfft", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

Integers = Sequence[int] | None


def _run(
    transform: Callable[..., Array], a: ArrayLike, norm: str | None, out: Array | None, **where: Any
) -> Array:
    return deliver(transform(asarray(a), norm="backward" if norm is None else norm, **where), out)


def fft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The transform along one axis."""
    return _run(standard.fft, a, norm, out, n=n, axis=axis)


def ifft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `fft`."""
    return _run(standard.ifft, a, norm, out, n=n, axis=axis)


def rfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The transform of real numbers, without the negative frequencies."""
    return _run(standard.rfft, a, norm, out, n=n, axis=axis)


def irfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `rfft`. Without `n`, the result's length is even."""
    return _run(standard.irfft, a, norm, out, n=n, axis=axis)


def hfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The real transform of a signal with conjugate symmetry, of which `a` is the first half."""
    return _run(standard.hfft, a, norm, out, n=n, axis=axis)


def ihfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `hfft`."""
    return _run(standard.ihfft, a, norm, out, n=n, axis=axis)


def fftn(
    a: ArrayLike,
    s: Integers = None,
    axes: Integers = None,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The transform along `axes`, by default all."""
    return _run(standard.fftn, a, norm, out, s=s, axes=axes)


def fft2(
    a: ArrayLike,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The transform along two axes."""
    return _run(standard.fftn, a, norm, out, s=s, axes=axes)


def ifftn(
    a: ArrayLike,
    s: Integers = None,
    axes: Integers = None,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `fftn`."""
    return _run(standard.ifftn, a, norm, out, s=s, axes=axes)


def ifft2(
    a: ArrayLike,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `fft2`."""
    return _run(standard.ifftn, a, norm, out, s=s, axes=axes)


def rfftn(
    a: ArrayLike,
    s: Integers = None,
    axes: Integers = None,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """`fftn` of real numbers, without the negative frequencies of the last of the axes."""
    return _run(standard.rfftn, a, norm, out, s=s, axes=axes)


def rfft2(
    a: ArrayLike,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """`fft2` of real numbers, without the negative frequencies of the last of the axes."""
    return _run(standard.rfftn, a, norm, out, s=s, axes=axes)


def irfftn(
    a: ArrayLike,
    s: Integers = None,
    axes: Integers = None,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `rfftn`."""
    return _run(standard.irfftn, a, norm, out, s=s, axes=axes)


def irfft2(
    a: ArrayLike,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `rfft2`."""
    return _run(standard.irfftn, a, norm, out, s=s, axes=axes)


def fftfreq(n: int, d: float = 1.0, device: Device | None = None) -> Array:
    """The frequency of each entry of `fft`, for `n` samples that are `d` apart."""
    return standard.fftfreq(n, d=d, device=device)


def rfftfreq(n: int, d: float = 1.0, device: Device | None = None) -> Array:
    """The frequency of each entry of `rfft`, for `n` samples that are `d` apart."""
    return standard.rfftfreq(n, d=d, device=device)


def fftshift(x: ArrayLike, axes: int | Integers = None) -> Array:
    """A copy with the zero frequency in the middle of `axes`, by default of all."""
    return standard.fftshift(asarray(x), axes=axes)


def ifftshift(x: ArrayLike, axes: int | Integers = None) -> Array:
    """The inverse of `fftshift`."""
    return standard.ifftshift(asarray(x), axes=axes)
