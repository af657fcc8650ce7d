"""NumPy's functions on OpenCL devices: `import clkeep.numpy as np`.

Lists, numbers and host arrays are uploaded wherever NumPy takes them. `asnumpy` downloads.
"""

import typing as _typing

import numpy as _numpy

# What concerns no array is NumPy's own.
from numpy import (
    False_,
    ScalarType,
    True_,
    base_repr,
    binary_repr,
    bool,
    bool_,
    broadcast_shapes,
    byte,
    bytes_,
    cdouble,
    character,
    clongdouble,
    complex64,
    complex128,
    complexfloating,
    csingle,
    datetime64,
    double,
    dtype,
    dtypes,
    e,
    euler_gamma,
    exceptions,
    finfo,
    flexible,
    float16,
    float32,
    float64,
    floating,
    generic,
    get_printoptions,
    half,
    iinfo,
    index_exp,
    inexact,
    inf,
    int8,
    int16,
    int32,
    int64,
    int_,
    intc,
    integer,
    intp,
    isdtype,
    issubdtype,
    iterable,
    little_endian,
    long,
    longdouble,
    longlong,
    mintypecode,
    nan,
    ndindex,
    newaxis,
    number,
    object_,
    pi,
    printoptions,
    promote_types,
    s_,
    sctypeDict,
    set_printoptions,
    short,
    signedinteger,
    single,
    str_,
    timedelta64,
    typecodes,
    typename,
    ubyte,
    uint,
    uint8,
    uint16,
    uint32,
    uint64,
    uintc,
    uintp,
    ulong,
    ulonglong,
    unsignedinteger,
    ushort,
    void,
)  # fmt: skip

from clkeep.array_api import __array_api_version__, __array_namespace_info__, from_dlpack
from clkeep.array_api._array import Array as ndarray
from clkeep.array_api._device import Device, default_device, set_default_device
from clkeep.numpy import _neighbours, emath, fft, lib, linalg, random
from clkeep.numpy._bits import *
from clkeep.numpy._convert import *
from clkeep.numpy._creation import *
from clkeep.numpy._diagonals import *
from clkeep.numpy._einsum import *
from clkeep.numpy._files import *
from clkeep.numpy._grids import *
from clkeep.numpy._histograms import *
from clkeep.numpy._inspection import *
from clkeep.numpy._iteration import *
from clkeep.numpy._joining import *
from clkeep.numpy._math import *
from clkeep.numpy._moments import *
from clkeep.numpy._nan import *
from clkeep.numpy._padding import *
from clkeep.numpy._picking import *
from clkeep.numpy._polynomials import *
from clkeep.numpy._products import *
from clkeep.numpy._reductions import *
from clkeep.numpy._running import *
from clkeep.numpy._sets import *
from clkeep.numpy._settings import *
from clkeep.numpy._shapes import *
from clkeep.numpy._signal import *
from clkeep.numpy._sorting import *
from clkeep.numpy._statistics import *
from clkeep.numpy._ufunc import *
from clkeep.numpy._ufuncs import *
from clkeep.numpy._windows import *

_neighbours.introduce()

if _typing.TYPE_CHECKING:
    from clkeep.numpy import testing
else:

    def __getattr__(name):
        if name == "testing":  # It is slow to import.
            return __import__("clkeep.numpy.testing", fromlist=["testing"])
        if name in _numpy.__all__ and not name.startswith("_"):
            raise AttributeError(
                f"clkeep.numpy has no {name}: use NumPy's, on arrays that asnumpy has downloaded"
            )
        raise AttributeError(f"module 'clkeep.numpy' has no attribute {name!r}")
