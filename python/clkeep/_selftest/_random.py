"""Random numbers, against the same generators in NumPy.

Each block of four elements comes from one counter, and from a key whose first word is the block's
number. The constants are those of Salmon and others' paper, which `clkeep.clrandom` cites.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from clkeep._native.selftest import Trial
from clkeep.characterize import has_double_support
from clkeep.clrandom import PhiloxGenerator, ThreefryGenerator

#: A row for each word, and a column for each block.
_Words: TypeAlias = NDArray[np.uint32]

_LENGTHS = (1, 3, 4, 257, 20_001)
_COUNTER = (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344)
_KEY = (0xA4093822, 0x299F31D0, 0x082EFA98)
_THREEFRY_TURNS = ((10, 26), (11, 21), (13, 27), (23, 5), (6, 20), (17, 11), (25, 10), (18, 20))


def _philox(x: _Words, key: _Words) -> _Words:
    for _ in range(10):
        products = x[::2] * np.array([[0xD2511F53], [0xCD9E8D57]], np.uint64)
        high, low = (products >> 32).astype(np.uint32), products.astype(np.uint32)
        x = np.stack([high[1] ^ x[1] ^ key[0], low[1], high[0] ^ x[3] ^ key[1], low[0]])
        key = key + np.array([[0x9E3779B9], [0xBB67AE85]], np.uint32)
    return x


def _threefry(x: _Words, key: _Words) -> _Words:
    schedule = np.vstack([key, np.bitwise_xor.reduce(key) ^ 0x1BD11BDA])
    x = x + key
    for step in range(20):
        partners = (3, 1) if step % 2 else (1, 3)
        for a, b, turn in zip((0, 2), partners, _THREEFRY_TURNS[step % 8], strict=True):
            x[a] += x[b]
            x[b] = (x[b] << turn | x[b] >> 32 - turn) ^ x[a]
        if step % 4 == 3:
            injection = step // 4 + 1
            x += np.roll(schedule, -injection, axis=0)[:4]
            x[3] += injection
    return x


def _draw(
    cipher: Callable[[_Words, _Words], _Words], key: Sequence[int], length: int, nth: int = 0
) -> NDArray[np.uint32]:
    """The *nth* word that is drawn for each element of enough blocks for *length* elements."""
    blocks = np.arange((length + 3) // 4)

    def words(*rows: int | NDArray[np.int_]) -> _Words:
        return np.array([np.broadcast_to(row, blocks.shape) for row in rows], np.uint32)

    return cipher(words(_COUNTER[0] + nth, *_COUNTER[1:]), words(blocks, *key)).T.ravel()


def check(trial: Trial) -> None:
    for generator, cipher in (PhiloxGenerator, _philox), (ThreefryGenerator, _threefry):
        key = _KEY[: generator.key_length - 1]
        for length in _LENGTHS:
            trial.case(f"{generator.__name__}'s bits, uint32[{length}]")
            stream = generator(trial.queue.context, key, _COUNTER)
            bits = stream.uniform(trial.queue, length, np.uint32, b=2**32)
            trial.compare(bits.get(), _draw(cipher, key, length)[:length])
    for length in _LENGTHS:
        _distributions(trial, length)


def _distributions(trial: Trial, length: int) -> None:
    queue, key = trial.queue, _KEY[:1]
    first, second = (_draw(_philox, key, length, nth) for nth in range(2))

    def stream() -> PhiloxGenerator:
        return PhiloxGenerator(queue.context, key, _COUNTER)

    trial.case(f"uniform int16[{length}]")
    fractions = [a << 32 | b for a, b in zip(first.tolist(), second.tolist(), strict=True)]
    expected = [(1007 * fraction >> 64) - 7 for fraction in fractions[:length]]
    trial.compare(stream().uniform(queue, length, np.int16, a=-7, b=1000).get(), expected)

    trial.case(f"uniform float32[{length}]")
    unit = first.astype(np.float32).astype(np.float64) / 2**32
    trial.compare(stream().uniform(queue, length, np.float32).get(), unit[:length], 2e-7)

    trial.case(f"normal float32[{length}]")
    points = np.sqrt(-2 * np.log(unit[::2])) * np.exp(2j * np.pi * unit[1::2])
    normal = stream().normal(queue, length, np.float32)
    trial.compare(normal.get(), points.view(np.float64)[:length], 1e-5)

    if not has_double_support(queue.device):
        trial.leave_out("doubles, which the device lacks")
        return
    trial.case(f"uniform float64[{length}]")
    uniform = stream().uniform(queue, length, np.float64)
    trial.compare(uniform.get(), (first / 2**32 + second / 2**64)[:length], 1e-15)
