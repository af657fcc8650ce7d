"""Random arrays from the counter-based generators Philox and Threefry.

Both are from Salmon, Moraes, Dror and Shaw, "Parallel Random Numbers: As Easy as 1, 2, 3" (2011).
A key and counter give the same bits on every device. Kernels can use the generators through
`<pyopencl-random123/philox.cl>` and `<pyopencl-random123/threefry.cl>`.
"""

import math
import os
import pickle
import random
import threading
import weakref
from collections.abc import Sequence
from operator import index
from string import Template
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

import clkeep as cl
from clkeep import _native
from clkeep._builders.common import queue_for
from clkeep._opencl.dtypes import dtype_to_ctype
from clkeep.array import Array
from clkeep.array._pickling import default_queue
from clkeep.cltypes import make_uint4, vec_type_to_scalar_and_count
from clkeep.elementwise import ElementwiseKernel
from clkeep.tools._arguments import ScalarArg, VectorArg, parse_arg_list
from clkeep.tools._memoize import context_dependent_memoize

__all__ = ["PhiloxGenerator", "Random123GeneratorBase", "ThreefryGenerator", "fill_rand", "rand"]

_counter_lock = threading.Lock()

_PICKLE_FORMAT = 1
_PROCESS = os.urandom(8).hex()
#: The contexts of pickled generators, for those that are loaded in this process.
_contexts: weakref.WeakValueDictionary[str, cl.Context] = weakref.WeakValueDictionary()

_PREAMBLE = Template("""
#include <pyopencl-random123/$family.cl>

// Four words for a block of four elements. The block's number takes the first word of the key.
static inline uint4 draw(long block, uint4 key, uint4 counter, uint nth)
{
    const ulong low = upsample(counter.s1, counter.s0) + nth;
    const ulong high = upsample(counter.s3 ^ (uint) (block >> 32), counter.s2) + (low < nth);
    const ${family}4x32_ctr_t position = {{low, low >> 32, high, high >> 32}};
    const ${family}4x32_key_t stream = {{block, $key_words}};
    const ${family}4x32_ctr_t bits = ${family}4x32(position, stream);
    return (uint4) (bits.v[0], bits.v[1], bits.v[2], bits.v[3]);
}

#define DRAW(nth) draw(i, key, counter, nth)
#define UNIT_float (convert_float4(DRAW(0)) * 0x1p-32f)
#define UNIT_double (convert_double4(DRAW(0)) * 0x1p-32 + convert_double4(DRAW(1)) * 0x1p-64)
#define TINY_float 0x1p-33f
#define TINY_double 0x1p-65
""")

# Each recipe turns draws into `values`, given the three parameters p, q and r.
_UNIFORM_REAL = """
    // From p to r, in two steps of q since the whole width may overflow.
    const $T4 part = UNIT_$T * q;
    const $T4 values = fmin(p + part + part, r);
"""
_NORMAL = """
    // Box and Muller's transform, with mean p and deviation q.
    const $T4 unit = UNIT_$T;
    const $T2 radius = sqrt(-2 * log(fmax(unit.even, TINY_$T)));
    const $T2 x = radius * cospi(2 * unit.odd), y = radius * sinpi(2 * unit.odd);
    const $T4 values = p + q * ($T4) (x.s0, y.s0, x.s1, y.s1);
"""
_UNIFORM_INTEGER = """
    // The whole part of q times a fraction with 32 bits to spare, so that no value is measurably
    // favoured. A q of 0 stands for 2^64.
    const ulong4 fraction = upsample(DRAW(0), DRAW(1));
    ulong4 offset = q ? mul_hi(fraction, (ulong4) q) : fraction;
    if (sizeof($T) == 8) {
        const ulong4 rest = mul_hi(convert_ulong4(DRAW(2)) << 32, (ulong4) q);
        offset += as_ulong4(rest > ~(fraction * q)) & 1;
    }
    const $T4 values = convert_$T4(p + offset);
"""
_STORE = """
    if (4 * i + 4 <= count) {
        vstore4(values, i, out);
    } else {
        out[4 * i] = values.s0;
        if (4 * i + 1 < count) out[4 * i + 1] = values.s1;
        if (4 * i + 2 < count) out[4 * i + 2] = values.s2;
    }
"""


@context_dependent_memoize
def _kernel(
    context: cl.Context, family: str, key_length: int, recipe: str, dtype: np.dtype[Any]
) -> ElementwiseKernel:
    ctype = dtype_to_ctype(dtype)
    key_words = ", ".join(f"key.s{k}" for k in range(key_length))
    return ElementwiseKernel(
        context,
        [
            VectorArg(dtype, "out"),
            *parse_arg_list("long count, uint4 key, uint4 counter"),
            *(ScalarArg(dtype if dtype.kind == "f" else np.uint64, name) for name in "pqr"),
        ],
        recipe.replace("$T", ctype) + _STORE,
        f"{family}_{ctype}",
        preamble=_PREAMBLE.substitute(family=family, key_words=key_words),
    )


def _component(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the number type that elements of *dtype* are made of."""
    if dtype in vec_type_to_scalar_and_count:
        dtype = vec_type_to_scalar_and_count[dtype][0]
    elif dtype.kind == "c":
        dtype = np.finfo(dtype).dtype
    if dtype.kind not in "iu" and dtype not in (np.float32, np.float64):
        raise TypeError(f"cannot generate random numbers of type {dtype}")
    return dtype


def _words(name: str, given: Sequence[int], count: int) -> list[int]:
    words = [index(word) for word in given]
    if len(words) != count or not all(-(2**31) <= word < 2**32 for word in words):
        raise ValueError(f"{name} must be {count} integers of 32 bits, not {given}")
    return words


class Random123GeneratorBase:
    """A stream of random numbers, fixed by a *seed*, or by a *key* and a *counter*.

    The key has `key_length - 1` words of 32 bits, and the counter four. What is not given is drawn
    from the seed, or else from the system's entropy.

    A copy or a pickle goes on with the same numbers as the original, on any queue.
    """

    key_length: ClassVar[int]
    _family: ClassVar[str]

    def __init__(
        self,
        context: cl.Context,
        key: Sequence[int] | None = None,
        counter: Sequence[int] | None = None,
        seed: int | None = None,
    ) -> None:
        if all(given is not None for given in (seed, key, counter)):
            raise TypeError("a seed has no use when both key and counter are given")
        source = random.Random(int(seed) if isinstance(seed, np.integer) else seed)
        if key is None:
            key = [source.randrange(-(2**31), 2**31) for _ in range(self.key_length - 1)]
        if counter is None:
            counter = [source.randrange(-(2**31), 2**31) for _ in range(4)]
        self._context: cl.Context | None = context
        self.key = _words("key", key, self.key_length - 1)
        self.counter = _words("counter", counter, 4)

    @property
    def context(self) -> cl.Context:
        """The context it was made for. Where that is gone, the one that arrays are loaded into."""
        if self._context is None:
            self._context = default_queue().context
        return self._context

    @context.setter
    def context(self, context: cl.Context) -> None:
        self._context = context

    def __getstate__(self) -> tuple[int, str, dict[str, Any]]:
        fields = {**vars(self), "key": list(self.key), "counter": list(self.counter)}
        context, name = fields.pop("_context"), ""
        if context is not None:
            name = f"{_PROCESS}-{context._id}"
            _contexts[name] = context
        return _PICKLE_FORMAT, name, fields

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        if state[0] != _PICKLE_FORMAT:
            raise pickle.UnpicklingError(
                f"the generator was pickled in format {state[0]}, and this clkeep reads format "
                f"{_PICKLE_FORMAT}"
            )
        _, context_name, fields = state
        vars(self).update(fields, _context=_contexts.get(context_name))

    def _advance(self, steps: int) -> list[int]:
        """Add *steps* to the counter, and return its words from before."""
        with _counter_lock:
            before = [word % 2**32 for word in self.counter]
            value = sum(word << 32 * k for k, word in enumerate(before)) + steps
            self.counter = [(value >> 32 * k) % 2**32 for k in range(4)]
        return before

    def _fill(
        self, ary: Array, recipe: str, parameters: Sequence[float], queue: cl.CommandQueue | None
    ) -> cl.Event:
        queue = queue_for("filling with random numbers", queue, [ary])
        dtype = _component(ary.dtype)
        count = ary.nbytes // dtype.itemsize
        draws = (1 if dtype.kind == "f" else 2) + (dtype.itemsize == 8)
        key = make_uint4(*(word % 2**32 for word in self.key))
        counter = make_uint4(*self._advance(draws * max(count, 1)))
        kernel = _kernel(queue.context, self._family, len(self.key), recipe, dtype)
        blocks = range((count + 3) // 4)
        _native.array_discard(ary)
        return kernel(ary, count, key, counter, *parameters, range=blocks, queue=queue)

    def fill_uniform(
        self, ary: Array, a: float = 0, b: float = 1, queue: cl.CommandQueue | None = None
    ) -> cl.Event:
        """Fill *ary* with numbers from *a* up to but not including *b*.

        For integers *b* may be one past the type's largest. Vectors and complex numbers are filled
        component by component.
        """
        dtype = _component(ary.dtype)
        if dtype.kind == "f":
            largest = float(np.finfo(dtype).max)
            if not (abs(float(a)) <= largest and abs(float(b)) <= largest):
                raise ValueError(f"the bounds {a} and {b} must be finite in {dtype}")
            if b < a:
                a, b = b, a
            low, high = dtype.type(a), dtype.type(b)
            parameters = low, high / 2 - low / 2, np.nextafter(high, low)
            return self._fill(ary, _UNIFORM_REAL, parameters, queue)

        first, end = (int(v) if isinstance(v, np.integer) else math.ceil(v) for v in (a, b))
        limits = np.iinfo(dtype)
        if not limits.min <= first < end <= limits.max + 1:
            raise ValueError(f"[{a}, {b}) is not a range of {dtype} with something in it")
        return self._fill(ary, _UNIFORM_INTEGER, (first % 2**64, (end - first) % 2**64, 0), queue)

    def fill_normal(
        self, ary: Array, mu: float = 0, sigma: float = 1, queue: cl.CommandQueue | None = None
    ) -> cl.Event:
        """Fill *ary* with normally distributed numbers of mean *mu* and deviation *sigma*."""
        if _component(ary.dtype).kind != "f":
            raise TypeError(f"normally distributed numbers cannot be of type {ary.dtype}")
        return self._fill(ary, _NORMAL, (mu, sigma, 0), queue)

    def uniform(self, *args: Any, a: float = 0, b: float = 1, **kwargs: Any) -> Array:
        """Return a new array after `fill_uniform`. The other arguments are those of `Array`."""
        result = Array(*args, **kwargs)
        self.fill_uniform(result, a, b)
        return result

    def normal(self, *args: Any, mu: float = 0, sigma: float = 1, **kwargs: Any) -> Array:
        """Return a new array after `fill_normal`. The other arguments are those of `Array`."""
        result = Array(*args, **kwargs)
        self.fill_normal(result, mu, sigma)
        return result


class PhiloxGenerator(Random123GeneratorBase):
    """Philox4x32 with 10 rounds."""

    key_length = 2
    _family = "philox"


class ThreefryGenerator(Random123GeneratorBase):
    """Threefry4x32 with 20 rounds."""

    key_length = 4
    _family = "threefry"


def fill_rand(
    result: Array, queue: cl.CommandQueue | None = None, a: float = 0, b: float = 1
) -> cl.Event:
    """Fill *result* with unseeded numbers from *a* up to but not including *b*."""
    queue = queue_for("fill_rand", queue, [result])
    return PhiloxGenerator(queue.context).fill_uniform(result, a, b, queue)


def rand(
    queue: cl.CommandQueue,
    shape: int | tuple[int, ...],
    dtype: DTypeLike,
    luxury: None = None,
    a: float = 0,
    b: float = 1,
) -> Array:
    """Return a new array after `fill_rand`. *luxury* has no effect."""
    result = Array(queue, shape, dtype)
    fill_rand(result, queue, a, b)
    return result
