"""What NumPy's own functions do with a device array: call their namesakes in `clkeep.numpy`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from clkeep.array_api._methods import numpy_face

# Where NumPy defines a function, if that is not where it offers it.
_OFFERED_IN = {"numpy.lib.scimath": "numpy.emath"}
# The commonest of NumPy's operators and scalars, which the engine takes as they are.
OPERATORS: dict[object, str] = {
    ufunc: ufunc.__name__ for ufunc in (np.add, np.subtract, np.multiply, np.divide)
}
REALS = frozenset({np.float32, np.float64, np.int32, np.int64})


def _broadcast_each(*args: Any, subok: bool = False) -> tuple[Any, ...]:
    """Each argument stays where it is. Matplotlib passes strings and `None` along with the data."""
    shape = np.broadcast_shapes(*map(np.shape, args))
    return tuple(np.broadcast_to(each, shape, subok) for each in args)


@functools.cache
def counterpart(function: Callable[..., Any]) -> Any:
    """What `clkeep.numpy` has for a function or a ufunc of NumPy's."""
    if function is np.broadcast_arrays:
        return _broadcast_each
    name = function.__name__
    module = "numpy" if getattr(np, name, None) is function else getattr(function, "__module__", "")
    package, *path = _OFFERED_IN.get(module, module or "").split(".")
    try:
        if package == "numpy":
            return functools.reduce(getattr, [*path, name], numpy_face())
    except AttributeError:
        pass
    raise TypeError(
        f"{module + '.' if module else ''}{name} has no counterpart on the device: to run it on "
        "the host, download the array with clkeep.numpy.asnumpy"
    )


def takes_over_ufuncs(value: Any, own: type) -> bool:
    """Whether `value` is of another library that wraps arrays, as xarray's and dask's are."""
    is_plain = isinstance(value, (own, float, int, np.generic, np.ndarray))
    return not is_plain and hasattr(type(value), "__array_ufunc__")


def call_ufunc(
    own: type, ufunc: np.ufunc, method: str, inputs: Sequence[Any], options: dict[str, Any]
) -> Any:
    for value in (*inputs, *options.get("out", ())):
        if type(value) is not own and takes_over_ufuncs(value, own):
            return NotImplemented
    return getattr(counterpart(ufunc), method)(*inputs, **options)
