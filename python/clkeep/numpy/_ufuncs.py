"""NumPy's elementwise ufuncs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from clkeep._native import elementwise
from clkeep.array_api._array import Array
from clkeep.numpy._convert import cast
from clkeep.numpy._ufunc import ufunc

__all__ = [
    "abs", "absolute", "acos", "acosh", "add", "arccos", "arccosh", "arcsin", "arcsinh", "arctan",
    "arctan2", "arctanh", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and", "bitwise_count",
    "bitwise_invert", "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift",
    "bitwise_xor", "cbrt", "ceil", "conj", "conjugate", "copysign", "cos", "cosh", "deg2rad",
    "degrees", "divide", "divmod", "equal", "exp", "exp2", "expm1", "fabs", "float_power", "floor",
    "floor_divide", "fmax", "fmin", "fmod", "frexp", "gcd", "greater", "greater_equal", "heaviside",
    "hypot", "invert", "isfinite", "isinf", "isnan", "lcm", "ldexp", "left_shift", "less",
    "less_equal", "log", "log1p", "log2", "log10", "logaddexp", "logaddexp2", "logical_and",
    "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "mod", "modf", "multiply",
    "negative", "nextafter", "not_equal", "positive", "pow", "power", "rad2deg", "radians",
    "reciprocal", "remainder", "right_shift", "rint", "sign", "signbit", "sin", "sinh", "spacing",
    "sqrt", "square", "subtract", "tan", "tanh", "true_divide", "trunc",
]  # fmt: skip

absolute = abs = ufunc("absolute", "abs", promotes=True)
add = ufunc("add", promotes=True)
bitwise_and = ufunc("bitwise_and", promotes=True)
bitwise_or = ufunc("bitwise_or", promotes=True)
bitwise_xor = ufunc("bitwise_xor", promotes=True)
ceil = ufunc("ceil", promotes=True)
divide = true_divide = ufunc("divide", promotes=True)
equal = ufunc("equal", promotes=True)
floor = ufunc("floor", promotes=True)
floor_divide = ufunc("floor_divide", promotes=True)
fmax = ufunc("fmax", promotes=True)
fmin = ufunc("fmin", promotes=True)
fmod = ufunc("fmod", promotes=True)
gcd = ufunc("gcd", promotes=True)
greater = ufunc("greater", promotes=True)
greater_equal = ufunc("greater_equal", promotes=True)
invert = bitwise_not = bitwise_invert = ufunc("invert", "bitwise_invert", promotes=True)
isfinite = ufunc("isfinite", promotes=True)
isinf = ufunc("isinf", promotes=True)
isnan = ufunc("isnan", promotes=True)
lcm = ufunc("lcm", promotes=True)
left_shift = bitwise_left_shift = ufunc("left_shift", "bitwise_left_shift", promotes=True)
less = ufunc("less", promotes=True)
less_equal = ufunc("less_equal", promotes=True)
logical_and = ufunc("logical_and", promotes=True)
logical_not = ufunc("logical_not", promotes=True)
logical_or = ufunc("logical_or", promotes=True)
logical_xor = ufunc("logical_xor", promotes=True)
maximum = ufunc("maximum", promotes=True)
minimum = ufunc("minimum", promotes=True)
multiply = ufunc("multiply", promotes=True)
negative = ufunc("negative", promotes=True)
not_equal = ufunc("not_equal", promotes=True)
positive = ufunc("positive", promotes=True)
power = pow = ufunc("power", "pow", promotes=True)
remainder = mod = ufunc("remainder", promotes=True)
right_shift = bitwise_right_shift = ufunc("right_shift", "bitwise_right_shift", promotes=True)
sign = ufunc("sign", promotes=True)
square = ufunc("square", promotes=True)
subtract = ufunc("subtract", promotes=True)
trunc = ufunc("trunc", promotes=True)

arccos = acos = ufunc("arccos", "acos")
arccosh = acosh = ufunc("arccosh", "acosh")
arcsin = asin = ufunc("arcsin", "asin")
arcsinh = asinh = ufunc("arcsinh", "asinh")
arctan = atan = ufunc("arctan", "atan")
arctan2 = atan2 = ufunc("arctan2", "atan2")
arctanh = atanh = ufunc("arctanh", "atanh")
cbrt = ufunc("cbrt")
conjugate = conj = ufunc("conjugate", "conj")
copysign = ufunc("copysign")
cos = ufunc("cos")
cosh = ufunc("cosh")
exp = ufunc("exp")
exp2 = ufunc("exp2")
expm1 = ufunc("expm1")
fabs = ufunc("fabs", "abs")
float_power = ufunc("float_power", "pow")
heaviside = ufunc("heaviside")
hypot = ufunc("hypot")
log = ufunc("log")
log10 = ufunc("log10")
log1p = ufunc("log1p")
log2 = ufunc("log2")
logaddexp = ufunc("logaddexp")
logaddexp2 = ufunc("logaddexp2")
nextafter = ufunc("nextafter")
rint = ufunc("rint", "round")
signbit = ufunc("signbit")
sin = ufunc("sin")
sinh = ufunc("sinh")
sqrt = ufunc("sqrt")
tan = ufunc("tan")
tanh = ufunc("tanh")


def _scaled(x: Array, factor: float) -> Array:
    """`x * factor`, where a float16 is too narrow for the factor."""
    return cast(cast(x, np.promote_types(x.dtype, np.float32)) * factor, x.dtype)


def _reciprocal(x: Array) -> Array:
    if x.dtype.kind in "fc":
        return elementwise("reciprocal", x)
    return elementwise("where", elementwise("abs", x) == 1, x, 0)


def _ldexp(x: Any, exponent: Any) -> Array:
    # The engine's exponents have 32 bits, and far fewer reach zero or infinity.
    return elementwise("ldexp", x, minimum(maximum(exponent, -(2**16)), 2**16))


def _spacing(x: Array) -> Array:
    away = elementwise("where", x < 0, x.dtype.type(-math.inf), math.inf)
    return elementwise("nextafter", x, away) - x


def _frexp(x: Array) -> tuple[Array, Array]:
    return elementwise("significand", x), elementwise("exponent", x)


bitwise_count = ufunc("bitwise_count", lambda x: cast(elementwise("bitwise_count", x), np.uint8))
deg2rad = ufunc("deg2rad", lambda x: _scaled(x, math.pi / 180))
degrees = ufunc("degrees", lambda x: _scaled(x, 180 / math.pi))
divmod = ufunc("divmod", lambda x, y: (floor_divide(x, y), remainder(x, y)), promotes=True)
frexp = ufunc("frexp", _frexp)
ldexp = ufunc("ldexp", _ldexp)
modf = ufunc("modf", lambda x: (elementwise("fraction", x), elementwise("trunc", x)))
rad2deg = ufunc("rad2deg", degrees)
radians = ufunc("radians", deg2rad)
reciprocal = ufunc("reciprocal", _reciprocal)
spacing = ufunc("spacing", _spacing)
