"""Where a generator is in its random bits."""

from __future__ import annotations

import copy
import operator
import threading
from typing import Any, Self

import numpy as np
from numpy.random import SeedSequence

from clkeep.array_api._array import Array

STATE_FORMAT = 1
# How far each call moves the counter. An array has a stream for each element from there, so this
# does not depend on its size or its type.
_COUNTS_PER_CALL = 1 << 24
_COUNTS = 1 << 128


class Philox:
    """A key and a counter for Philox4x32-10. The numbers are not those of NumPy's `Philox`.

    `seed` is an integer, a sequence of them or a `SeedSequence`. `None` asks the operating system.
    """

    __module__ = "clkeep.numpy.random"

    def __init__(self, seed: Any = None) -> None:
        if isinstance(seed, np.random.Generator | np.random.BitGenerator | np.random.RandomState):
            raise TypeError(
                f"NumPy's {type(seed).__name__} cannot run on a device: give a seed, which may be "
                "an integer that it has drawn"
            )
        seed = seed.tolist() if isinstance(seed, Array) else seed
        self.seed_seq = seed if isinstance(seed, SeedSequence) else SeedSequence(seed)
        key, low, high = self.seed_seq.generate_state(3).tolist()
        self._key: int = key
        self._counter: int = (high << 32 | low) << 64
        self.lock = threading.RLock()

    def _take(self) -> tuple[int, int]:
        """The key and the counter for one call."""
        with self.lock:
            counter, self._counter = self._counter, (self._counter + _COUNTS_PER_CALL) % _COUNTS
            return self._key, counter

    @property
    def state(self) -> dict[str, Any]:
        """All that decides the numbers to come. It can be set."""
        with self.lock:
            place = {"key": self._key, "counter": self._counter}
        return {"bit_generator": "clkeep.Philox", "format": STATE_FORMAT, "state": place}

    @state.setter
    def state(self, state: dict[str, Any]) -> None:
        if not isinstance(state, dict) or state.get("bit_generator") != "clkeep.Philox":
            raise ValueError("this is not the state of a generator of clkeep's")
        if state.get("format") != STATE_FORMAT:
            raise ValueError(
                f"the state has format {state.get('format')}, and this clkeep reads {STATE_FORMAT}"
            )
        key, counter = (operator.index(state["state"][name]) for name in ("key", "counter"))
        if not (0 <= key < 1 << 32 and 0 <= counter < _COUNTS):
            raise ValueError("a key has 32 bits, and a counter 128")
        with self.lock:
            self._key, self._counter = key, counter

    def spawn(self, n_children: int) -> list[Self]:
        """New streams that are independent of this one and of each other."""
        return [type(self)(seed) for seed in self.seed_seq.spawn(n_children)]

    def jumped(self, jumps: int = 1) -> Self:
        """A copy that is `jumps` times 2**40 calls further on."""
        other = copy.deepcopy(self)
        other._counter = (other._counter + (operator.index(jumps) << 64)) % _COUNTS
        return other

    def __getstate__(self) -> tuple[dict[str, Any], SeedSequence]:
        return self.state, self.seed_seq

    def __setstate__(self, saved: tuple[dict[str, Any], SeedSequence]) -> None:
        self.lock = threading.RLock()
        self.state, self.seed_seq = saved


BitGenerator = Philox
