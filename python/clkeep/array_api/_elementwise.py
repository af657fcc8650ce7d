"""Elementwise functions. Each is the engine's operation of the same name."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from clkeep import _native
from clkeep._native import elementwise
from clkeep.array_api._array import Array, Number, checked

F = TypeVar("F", bound=Callable[..., Array])


def _named(function: F, name: str) -> F:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"The array API standard's `{name}`, element by element."
    return function


def _unary(name: str) -> Callable[[Array], Array]:
    def function(x: Array, /) -> Array:
        return elementwise(name, x)

    return _named(function, name)


def _binary(name: str) -> Callable[[Array | Number, Array | Number], Array]:
    def function(x1: Array | Number, x2: Array | Number, /) -> Array:
        return elementwise(name, x1, x2)

    return _named(function, name)


abs = _unary("abs")
acos = _unary("acos")
acosh = _unary("acosh")
asin = _unary("asin")
asinh = _unary("asinh")
atan = _unary("atan")
atanh = _unary("atanh")
bitwise_invert = _unary("bitwise_invert")
ceil = _unary("ceil")
conj = _unary("conj")
cos = _unary("cos")
cosh = _unary("cosh")
exp = _unary("exp")
expm1 = _unary("expm1")
floor = _unary("floor")
isfinite = _unary("isfinite")
isinf = _unary("isinf")
isnan = _unary("isnan")
log = _unary("log")
log1p = _unary("log1p")
log2 = _unary("log2")
log10 = _unary("log10")
logical_not = _unary("logical_not")
negative = _unary("negative")
positive = _unary("positive")
reciprocal = _unary("reciprocal")
round = _unary("round")
sign = _unary("sign")
signbit = _unary("signbit")
sin = _unary("sin")
sinh = _unary("sinh")
sqrt = _unary("sqrt")
square = _unary("square")
tan = _unary("tan")
tanh = _unary("tanh")
trunc = _unary("trunc")

add = _binary("add")
atan2 = _binary("atan2")
bitwise_and = _binary("bitwise_and")
bitwise_left_shift = _binary("bitwise_left_shift")
bitwise_or = _binary("bitwise_or")
bitwise_right_shift = _binary("bitwise_right_shift")
bitwise_xor = _binary("bitwise_xor")
copysign = _binary("copysign")
divide = _binary("divide")
equal = _binary("equal")
floor_divide = _binary("floor_divide")
greater = _binary("greater")
greater_equal = _binary("greater_equal")
hypot = _binary("hypot")
less = _binary("less")
less_equal = _binary("less_equal")
logaddexp = _binary("logaddexp")
logical_and = _binary("logical_and")
logical_or = _binary("logical_or")
logical_xor = _binary("logical_xor")
maximum = _binary("maximum")
minimum = _binary("minimum")
multiply = _binary("multiply")
nextafter = _binary("nextafter")
not_equal = _binary("not_equal")
pow = _binary("pow")
remainder = _binary("remainder")
subtract = _binary("subtract")


def real(x: Array, /) -> Array:
    """A view of the real parts."""
    return checked(x).real


def imag(x: Array, /) -> Array:
    """A view of the imaginary parts, or new zeros if `x` is not complex."""
    return checked(x).imag


def where(condition: Array, x1: Array | Number, x2: Array | Number, /) -> Array:
    """`x1` where `condition` is true, and `x2` elsewhere."""
    return elementwise("where", condition, x1, x2)


def clip(x: Array, /, min: Array | float | None = None, max: Array | float | None = None) -> Array:
    """`x` held between `min` and `max`. A NaN in any of the three gives NaN."""
    clipped = _native.clip(checked(x), min, max)
    widened = x.dtype.kind == clipped.dtype.kind == "f" and clipped.dtype != x.dtype
    return _native.array_copy(clipped, x.dtype) if widened else clipped
