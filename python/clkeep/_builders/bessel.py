"""Bessel and Hankel functions of arrays, which `clkeep.clmath` offers."""

from operator import index

import numpy as np

import clkeep as cl
from clkeep._builders.common import queue_for
from clkeep.array import Array
from clkeep.characterize import has_double_support
from clkeep.elementwise import ElementwiseKernel
from clkeep.tools._arguments import ScalarArg, VectorArg


def _evaluate(
    name: str, operation: str, outputs: int, order: int, x: Array, queue: cl.CommandQueue | None
) -> list[Array]:
    """Run *operation*, which computes the doubles `y[0]`, ... from `order` and the double `z`."""
    queue = queue_for(name, queue, [x])
    if not has_double_support(queue.device):
        raise TypeError(f"{name} needs double precision, which {queue.device.name} lacks")
    dtype = x.dtype if x.dtype.kind in "fc" else np.dtype(np.float64)
    results = [Array(queue, x.shape, dtype, allocator=x.allocator) for _ in range(outputs)]
    if dtype.kind == "c":
        wide, widen = "cdouble_t", "cdouble_cast"
        narrow = "cfloat_cast" if dtype == np.complex64 else ""
    else:
        wide, widen, narrow = "double", "", ""
    stores = "".join(f"out{k}[i] = {narrow}(y[{k}]);" for k in range(outputs))
    kernel = ElementwiseKernel(
        queue.context,
        [
            *(VectorArg(dtype, f"out{k}") for k in range(outputs)),
            VectorArg(x.dtype, "x", is_const=True),
            ScalarArg(np.int32, "order"),
        ],
        f"{wide} z = {widen}(x[i]), y[2]; {operation}; {stores}",
        name,
        preamble="#include <clkeep-bessel.h>",
    )
    kernel(*results, x, index(order), queue=queue)
    return results


def bessel_jn(n: int, x: Array, queue: cl.CommandQueue | None = None) -> Array:
    """Return the Bessel function of the first kind and order *n*, for real or complex *x*."""
    real, complex_ = "y[0] = bessel_jv(order, z)", "bessel_j_complex(order, z, y, y + 1)"
    return _evaluate("bessel_jn", complex_ if x.dtype.kind == "c" else real, 1, n, x, queue)[0]


def bessel_yn(n: int, x: Array, queue: cl.CommandQueue | None = None) -> Array:
    """Return the Bessel function of the second kind and order *n*, for real *x*."""
    if x.dtype.kind == "c":
        raise TypeError(f"bessel_yn takes real numbers, not {x.dtype}")
    return _evaluate("bessel_yn", "y[0] = bessel_yn(order, z)", 1, n, x, queue)[0]


def hankel_01(x: Array, queue: cl.CommandQueue | None = None) -> tuple[Array, Array]:
    """Return the Hankel functions of the first kind and orders 0 and 1, for complex *x*."""
    if x.dtype.kind != "c":
        raise TypeError(f"hankel_01 takes complex numbers, not {x.dtype}")
    first, second = _evaluate("hankel_01", "hankel_01_complex(z, y, y + 1, 1)", 2, 0, x, queue)
    return first, second
