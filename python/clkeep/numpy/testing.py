"""NumPy's assertions, for device arrays and host arrays alike."""

from numpy import testing as _numpy
from numpy.testing import assert_, assert_raises, assert_raises_regex

from clkeep.numpy._files import on_host as _on_host

__all__ = [
    "assert_", "assert_allclose", "assert_almost_equal", "assert_approx_equal",
    "assert_array_almost_equal", "assert_array_almost_equal_nulp", "assert_array_equal",
    "assert_array_less", "assert_array_max_ulp", "assert_equal", "assert_raises",
    "assert_raises_regex",
]  # fmt: skip

assert_allclose = _on_host(_numpy.assert_allclose)
assert_almost_equal = _on_host(_numpy.assert_almost_equal)
assert_approx_equal = _on_host(_numpy.assert_approx_equal)
assert_array_almost_equal = _on_host(_numpy.assert_array_almost_equal)
assert_array_almost_equal_nulp = _on_host(_numpy.assert_array_almost_equal_nulp)
assert_array_equal = _on_host(_numpy.assert_array_equal)
assert_array_less = _on_host(_numpy.assert_array_less)
assert_array_max_ulp = _on_host(_numpy.assert_array_max_ulp)
assert_equal = _on_host(_numpy.assert_equal)
