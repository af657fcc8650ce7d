"""Random arrays from the counter-based generators Philox and Threefry.

Both are from Salmon, Moraes, Dror and Shaw, "Parallel Random Numbers: As Easy as 1, 2, 3" (2011).
A key and counter give the same bits on every device. Kernels can use the generators through
`<pyopencl-random123/philox.cl>` and `<pyopencl-random123/threefry.cl>`.
"""

import os
import pickle
import random
import threading
import weakref
from collections.abc import Sequence
from operator import index
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

import clkeep as cl
from clkeep import _native
from clkeep._arrays import DeviceArray, plain_number
from clkeep.array import Array
from clkeep.array._pickling import default_queue
from clkeep.cltypes import vec_type_to_scalar_and_count

__all__ = ["PhiloxGenerator", "Random123GeneratorBase", "ThreefryGenerator", "fill_rand", "rand"]

_counter_lock = threading.Lock()

_PICKLE_FORMAT = 1
_PROCESS = os.urandom(8).hex()
#: The contexts of pickled generators, for those that are loaded in this process.
_contexts: weakref.WeakValueDictionary[str, cl.Context] = weakref.WeakValueDictionary()


def _number_type(ary: Array) -> np.dtype[Any]:
    """Return the type of the numbers that the elements of *ary* are, or are vectors of."""
    if not isinstance(ary, DeviceArray):
        _native.refuse_pyopencls(ary)
        raise TypeError(f"random numbers go into a device array, not {type(ary).__name__}")
    dtype, _ = vec_type_to_scalar_and_count.get(ary.dtype, (ary.dtype, 1))
    if not dtype.isnative or not (dtype.kind in "iu" or dtype.char in "fdFD"):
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

    def _fill(
        self, ary: Array, distribution: _native.Distribution, queue: cl.CommandQueue | None
    ) -> cl.Event:
        with _counter_lock:
            start = self.counter
            self.counter = distribution.counter_after(ary, start)
        return distribution.fill(ary, self.key, start, queue)

    def fill_uniform(
        self, ary: Array, a: float = 0, b: float = 1, queue: cl.CommandQueue | None = None
    ) -> cl.Event:
        """Fill *ary* with numbers from *a* up to but not including *b*.

        For integers *b* may be one past the type's largest. Vectors and complex numbers are filled
        component by component.
        """
        uniform = _native.Distribution.uniform(plain_number(a), plain_number(b), _number_type(ary))
        return self._fill(ary, uniform, queue)

    def fill_normal(
        self, ary: Array, mu: float = 0, sigma: float = 1, queue: cl.CommandQueue | None = None
    ) -> cl.Event:
        """Fill *ary* with normally distributed numbers of mean *mu* and deviation *sigma*."""
        mu, sigma = plain_number(mu), plain_number(sigma)
        return self._fill(ary, _native.Distribution.normal(mu, sigma, _number_type(ary)), queue)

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


class ThreefryGenerator(Random123GeneratorBase):
    """Threefry4x32 with 20 rounds."""

    key_length = 4


def fill_rand(
    result: Array, queue: cl.CommandQueue | None = None, a: float = 0, b: float = 1
) -> cl.Event:
    """Fill *result* with unseeded numbers from *a* up to but not including *b*."""
    context: Any = getattr(result, "context", None)  # A generator works on any queue.
    return PhiloxGenerator(context).fill_uniform(result, a, b, queue)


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
