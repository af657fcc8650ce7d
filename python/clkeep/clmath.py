"""OpenCL C's mathematical functions on arrays.

Integer arrays are converted to floating point as in NumPy, and two operands broadcast.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from clkeep import _native
from clkeep._arrays import fuse
from clkeep._native import bessel_jn as bessel_jn
from clkeep._native import bessel_yn as bessel_yn
from clkeep._native import hankel_01 as hankel_01

if TYPE_CHECKING:
    from collections.abc import Callable

    from clkeep import CommandQueue
    from clkeep.array import Array


def _unary(name: str, operation: str | None = None) -> Callable[..., Array]:
    def function(array: Array, queue: CommandQueue | None = None) -> Array:
        return _native.elementwise(operation or name, array, queue=queue)

    function.__name__, function.__doc__ = name, f"OpenCL C's `{name}` of each element."
    return function


acos = _unary("acos")
acosh = _unary("acosh")
acospi = _unary("acospi")
asin = _unary("asin")
asinh = _unary("asinh")
asinpi = _unary("asinpi")
atan = _unary("atan")
atanh = _unary("atanh")
atanpi = _unary("atanpi")
cbrt = _unary("cbrt")
ceil = _unary("ceil")
cos = _unary("cos")
cosh = _unary("cosh")
cospi = _unary("cospi")
erf = _unary("erf")
erfc = _unary("erfc")
exp = _unary("exp")
exp2 = _unary("exp2")
exp10 = _unary("exp10")
expm1 = _unary("expm1")
floor = _unary("floor")
lgamma = _unary("lgamma")
log = _unary("log")
log1p = _unary("log1p")
log2 = _unary("log2")
log10 = _unary("log10")
logb = _unary("logb")
sin = _unary("sin")
sinh = _unary("sinh")
sinpi = _unary("sinpi")
sqrt = _unary("sqrt")
tan = _unary("tan")
tanh = _unary("tanh")
tanpi = _unary("tanpi")
tgamma = _unary("tgamma")
trunc = _unary("trunc")
fabs = _unary("fabs", "abs")
rint = _unary("rint", "round")


def round(
    array: Array,
    queue: CommandQueue | None = None,
    *,
    halves: Literal["away", "even"] | None = None,
) -> Array:
    """The nearest whole numbers. `halves` go away from zero as in C, or to even as in NumPy.

    Without `halves`, an element on which the two disagree raises `ValueError`, so the call waits
    for the device. Under the name `pyopencl` they go away from zero.
    """
    if halves not in (None, "away", "even"):
        raise ValueError(f"halves must be 'away' or 'even', not {halves!r}")
    rounded = _native.elementwise("round" if halves == "even" else "round_away", array, queue=queue)
    is_open = halves is None and rounded.dtype.kind in "fc" and not _native.has_pyopencls_name()
    if is_open:
        _native.refuse_if(
            _has_disputed_half(array, rounded._queue),
            rounded,
            "round met a half, which can go two ways: pass halves='even' to round 2.5 to 2, as in "
            "NumPy, or halves='away' to round it to 3, as in OpenCL C and PyOpenCL",
        )
    return rounded


@fuse
def _has_disputed_half(array: Array, queue: CommandQueue | None) -> Array:
    gap = round(array, queue, halves="away") - rint(array, queue)
    # Not `!=`, which holds for NaN.
    return _native.reduce("any", abs(gap) > 0)


def atan2(y: Any, x: Any, queue: CommandQueue | None = None) -> Array:
    """The angle of the point `(x, y)`."""
    return _native.elementwise("atan2", y, x, queue=queue)


def atan2pi(y: Any, x: Any, queue: CommandQueue | None = None) -> Array:
    """`atan2(y, x) / pi`."""
    return _native.elementwise("atan2pi", y, x, queue=queue)


def fmod(arg: Any, mod: Any, queue: CommandQueue | None = None) -> Array:
    """The remainder of `arg / mod`, with the sign of `arg`."""
    return _native.elementwise("fmod", arg, mod, queue=queue)


def frexp(arg: Array, queue: CommandQueue | None = None) -> tuple[Array, Array]:
    """Significands and int32 exponents such that `arg == significand * 2**exponent`."""
    significand = _native.elementwise("significand", arg, queue=queue)
    return significand, _native.elementwise("exponent", arg, queue=queue)


def ldexp(significand: Any, exponent: Any, queue: CommandQueue | None = None) -> Array:
    """`significand * 2**int(exponent)`."""
    return _native.elementwise("ldexp", significand, exponent, queue=queue)


def modf(arg: Array, queue: CommandQueue | None = None) -> tuple[Array, Array]:
    """The fractional parts and the whole parts."""
    return _native.elementwise("fraction", arg, queue=queue), trunc(arg, queue)


def ilogb(array: Array, queue: CommandQueue | None = None) -> Array:
    """The binary exponent of each element, in the array's own type."""
    return _native.elementwise("ilogb", array, queue=queue).astype(array.dtype)


def nan(array: Array, queue: CommandQueue | None = None) -> Array:
    """NaN in place of each element."""
    return array._new_like_me(np.result_type(array.dtype, np.float32), queue).fill(np.nan)
