"""What a case of the sweep is, and how its arrays are drawn."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

FLOATS = ("float32", "float32", "float64")
INEXACT = (*FLOATS, "complex64", "complex128")
REALS = (*FLOATS, "int32", "int64", "uint8", "int16")
NUMBERS = (*REALS, "float32", "float16", "complex64")


@dataclass
class Operand:
    """An array that is made only when needed, and the view of it that the operation gets."""

    label: str
    make: Callable[[], Any]
    view: Callable[[Any], Any] = lambda array: array


@dataclass
class Case:
    """`compute` takes a namespace like NumPy's and the operands, and gives one array or several."""

    name: str
    operands: Sequence[Operand]
    compute: Callable[..., Any]
    #: "equal" to NumPy's result, "near" to its result in double precision, or "alike" in law.
    check: str = "near"
    #: Turns results that are not unique, such as eigenvectors, into an array that is.
    invariant: Callable[..., Any] | None = None

    def __str__(self) -> str:
        return f"{self.name}: {', '.join(it.label for it in self.operands)}".removesuffix(": ")


class Draw:
    """The random choices of one case, whose largest array has about `size` elements."""

    def __init__(self, seed: Sequence[int], sizes: tuple[int, int], has_doubles: bool) -> None:
        self.rng = np.random.default_rng(seed)
        self.size = self.between(*sizes)
        self.has_doubles = has_doubles

    def between(self, low: float, high: float) -> int:
        """A whole number whose logarithm is uniform."""
        return round(math.exp(self.rng.uniform(math.log(low), math.log(max(low, high)))))

    def one_of(self, choices: Sequence[T]) -> T:
        return choices[self.rng.integers(len(choices))]

    def dtype(self, choices: Sequence[str]) -> str:
        name = self.one_of(choices)
        singles = {"float64": "float32", "complex128": "complex64"}
        return name if self.has_doubles else singles.get(name, name)

    def shape(self, *ranks: int) -> tuple[int, ...]:
        """A shape of one of these ranks. Long thin ones are as likely as square ones."""
        extents, left = [], self.size
        for _ in range(self.one_of(ranks) - 1):
            extents.append(self.between(2, math.sqrt(left)))
            left = max(2, left // extents[-1])
        return tuple(int(extent) for extent in self.rng.permutation([*extents, left]))

    def array(self, dtype: str, shape: Sequence[int], bound: int | None = None) -> Operand:
        """Most are contiguous. With a `bound`, it has whole numbers from zero to below that."""
        shape, seed = tuple(shape), self.rng.integers(1 << 62)
        *leading, last = shape
        layout = self.one_of([""] * 5 + ["transposed" if leading else "", "sliced", "strided"])
        stored, view = {
            "": (shape, lambda it: it),
            "transposed": ((last, *shape[1:-1], shape[0]), lambda it: it.swapaxes(0, -1)),
            "sliced": ((*leading, last + 3), lambda it: it[..., 1:-2]),
            "strided": ((*leading, 2 * last), lambda it: it[..., ::2]),
        }[layout]
        label = f"{dtype}{list(shape)} {layout}".strip() + (f" below {bound}" if bound else "")
        return Operand(label, lambda: values(seed, dtype, stored, bound), view)

    def indices(self, count: int, bound: int) -> Operand:
        return self.array(self.one_of(["int64", "int64", "int32"]), [count], bound)

    def mask(self, shape: Sequence[int]) -> Operand:
        share, seed = self.one_of([0.01, 0.1, 0.5, 0.9]), self.rng.integers(1 << 62)
        return Operand(
            f"mask of {share:.0%}", lambda: np.random.default_rng(seed).random(shape) < share
        )

    def definite(self, dtype: str, shape: Sequence[int]) -> Operand:
        """A stack of well-conditioned, positive definite matrices."""
        seed, side = self.rng.integers(1 << 62), shape[-1]

        def make() -> Any:
            root = values(seed, dtype, shape) - 0.25
            return root @ root.conj().mT / side + np.eye(side, dtype=dtype)

        return Operand(f"{dtype}{list(shape)}", make)


def values(seed: Any, dtype: str, shape: Sequence[int], bound: int | None = None) -> Any:
    """Floats are normal round 0.25, so that their sums do not cancel. Integers use all bits."""
    rng, kind = np.random.default_rng(seed), np.dtype(dtype).kind
    if bound:
        return rng.integers(0, bound, shape).astype(dtype)
    if kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    real = np.float64 if dtype in ("float64", "complex128") else np.float32
    if kind == "c":
        return rng.standard_normal((*shape, 2), real).view(dtype)[..., 0] + 0.25
    return (rng.standard_normal(shape, real) + 0.25).astype(dtype, copy=False)
