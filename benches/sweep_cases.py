"""The operations of the sweep. Each function draws one case of its family."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sweep_inputs import FLOATS, INEXACT, NUMBERS, REALS, Case, Draw, Operand

#: The most elements of a matrix whose work grows with the cube of its side.
LARGEST_PRODUCT = 8192**2
LARGEST_FACTORISED = 2048**2
#: NumPy, which checks them, multiplies integers and halves without a BLAS.
LARGEST_PLAIN_PRODUCT = 512**2


def elementwise(draw: Draw) -> Case:
    name, dtypes, compute = draw.one_of(
        [
            ("a + b", NUMBERS, lambda xp, a, b: a + b),
            ("a * b + a", NUMBERS, lambda xp, a, b: a * b + a),
            ("a / (b * b + 1)", FLOATS, lambda xp, a, b: a / (b * b + 1)),
            ("a > b", REALS, lambda xp, a, b: a > b),
            ("maximum", REALS, lambda xp, a, b: xp.maximum(a, b)),
            ("where(a > 0, a, b)", REALS, lambda xp, a, b: xp.where(a > 0, a, b)),
            ("sqrt(a * a + b * b)", FLOATS, lambda xp, a, b: xp.sqrt(a * a + b * b)),
        ]
    )
    dtype, shape = draw.dtype(dtypes), draw.shape(1, 2, 3)
    other = draw.one_of([shape, shape, shape[-1:], (*shape[:-1], 1)])
    return Case(name, [draw.array(dtype, shape), draw.array(dtype, other)], compute)


def function(draw: Draw) -> Case:
    a = draw.array(draw.dtype(FLOATS), draw.shape(1, 2))
    name = draw.one_of(["exp", "sin", "tanh", "floor", "log1p(abs)"])
    if name == "log1p(abs)":
        return Case(name, [a], lambda xp, a: xp.log1p(abs(a)))
    return Case(name, [a], lambda xp, a: getattr(xp, name)(a))


def along_an_axis(draw: Draw, name: str, dtypes: tuple[str, ...], check: str = "near") -> Case:
    shape = draw.shape(1, 2, 2, 3)
    axis, a = draw.one_of(range(len(shape))), draw.array(draw.dtype(dtypes), shape)
    return Case(f"{name}, axis {axis}", [a], lambda xp, a: getattr(xp, name)(a, axis=axis), check)


def reduction(draw: Draw) -> Case:
    name = draw.one_of(["sum", "sum", "mean", "max", "argmax"])
    return along_an_axis(
        draw, name, {"sum": (*REALS, "complex64"), "mean": FLOATS}.get(name, REALS)
    )


def spread(draw: Draw) -> Case:
    return along_an_axis(draw, draw.one_of(["std", "var"]), FLOATS)


def scan(draw: Draw) -> Case:
    return along_an_axis(draw, "cumsum", REALS)


def sort(draw: Draw) -> Case:
    return along_an_axis(draw, "sort", REALS, "equal")


def argsort(draw: Draw) -> Case:
    """Peers use their default kind, which need not be stable, so the sorted values are compared."""
    a = draw.array(draw.dtype(REALS), draw.shape(1, 2))

    def in_order(a: Any, order: Any) -> Any:
        return np.take_along_axis(a, order, -1)

    return Case("argsort", [a], lambda xp, a: xp.argsort(a, axis=-1), "equal", in_order)


def unique(draw: Draw) -> Case:
    dtype = draw.dtype(["int32", "int64", "float32"])
    a = draw.array(dtype, [draw.size], draw.between(10, draw.size))
    if draw.one_of([True, False]):
        return Case("unique", [a], lambda xp, a: xp.unique(a), "equal")
    return Case("unique, counts", [a], lambda xp, a: xp.unique(a, return_counts=True), "equal")


def mask(draw: Draw) -> Case:
    shape = draw.shape(1, 1, 2)
    if draw.one_of([True, False, False]):
        case = Case("nonzero", [draw.mask(shape)], lambda xp, m: xp.nonzero(m), "equal")
        return replace(case, name=f"nonzero of {list(shape)}")
    operands = [draw.array(draw.dtype(NUMBERS), shape), draw.mask(draw.one_of([shape, shape[:1]]))]
    return Case("a[mask]", operands, lambda xp, a, m: a[m], "equal")


def gather(draw: Draw) -> Case:
    shape = draw.shape(1, 2, 2)
    axis, a = draw.one_of([0, 0, len(shape) - 1]), draw.array(draw.dtype(NUMBERS), shape)
    key, operands = (slice(None),) * axis, [a, draw.indices(shape[axis], shape[axis])]
    return Case("a[:, i]" if axis else "a[i]", operands, lambda xp, a, i: a[(*key, i)], "equal")


def scatter(draw: Draw) -> Case:
    """No index repeats, since the peers on a GPU let any of the values stay."""
    shape, dtype, seed = draw.shape(1, 2), draw.dtype(NUMBERS), draw.rng.integers(1 << 62)
    order = Operand("a permutation", lambda: np.random.default_rng(seed).permutation(shape[0]))

    def assign(xp: Any, a: Any, i: Any, b: Any) -> Any:
        a[i] = b
        return a

    operands = [draw.array(dtype, shape), order, draw.array(dtype, shape)]
    return Case("a[i] = b", operands, assign, "equal")


def arrangement(draw: Draw) -> Case:
    shape, dtype = draw.shape(2, 2, 3), draw.dtype(NUMBERS)
    axis, a = draw.one_of(range(len(shape))), draw.array(dtype, shape)
    name, operands, compute = draw.one_of(
        [
            ("concatenate", [a, a], lambda xp, a, b: xp.concatenate([a, b], axis=axis)),
            ("roll", [a], lambda xp, a: xp.roll(a, 1, axis)),
            ("transpose", [a], lambda xp, a: xp.copy(a.swapaxes(axis, axis - 1), order="C")),
        ]
    )
    return Case(f"{name}, axis {axis}", operands, compute, "equal")


def matmul(draw: Draw) -> Case:
    dtype = draw.dtype([*INEXACT, *FLOATS, "int32", "float16"])
    is_plain = dtype in ("int32", "float16")
    side = math.isqrt(min(draw.size, LARGEST_PLAIN_PRODUCT if is_plain else LARGEST_PRODUCT))
    rows, depth, columns = draw.rng.permutation([side, side, draw.between(side / 8, side)]).tolist()
    operands = [draw.array(dtype, [rows, depth]), draw.array(dtype, [depth, columns])]
    return Case("a @ b", operands, lambda xp, a, b: a @ b)


def thin_matmul(draw: Draw) -> Case:
    dtype, (rows, columns) = draw.dtype(INEXACT), draw.shape(2)
    narrow = draw.between(2, min(64, math.sqrt(draw.size)))
    kind = draw.one_of(["a @ v", "v @ a", "a.T @ a", "tall", "batch"])
    if kind == "a.T @ a":
        a = draw.array(dtype, [draw.size // narrow, narrow])
        return Case(kind, [a], lambda xp, a: a.T @ a)
    shapes = {
        "a @ v": [(rows, columns), (columns,)],
        "v @ a": [(rows,), (rows, columns)],
        "tall": [(draw.size // narrow, narrow), (narrow, narrow)],
        "batch": [(draw.size // narrow**2 + 1, narrow, narrow)] * 2,
    }[kind]
    return Case("a @ b", [draw.array(dtype, shape) for shape in shapes], lambda xp, a, b: a @ b)


def einsum(draw: Draw) -> Case:
    dtype, extents = draw.dtype(FLOATS), dict(zip("ijk", draw.shape(3), strict=True))
    subscripts = draw.one_of(["ijk,ijk->i", "ijk,ik->ij", "ijk,j->ik", "ij,ik->ijk"])
    terms = subscripts.split("->")[0].split(",")
    operands = [draw.array(dtype, [extents[letter] for letter in term]) for term in terms]
    return Case(f"einsum {subscripts}", operands, lambda xp, a, b: xp.einsum(subscripts, a, b))


def fft(draw: Draw) -> Case:
    name = draw.one_of(["fft", "rfft", "fftn"])
    shape = draw.shape(1, 2)
    if draw.one_of([True, True, False]):
        shape = tuple(1 << round(math.log2(extent)) for extent in shape)
    a = draw.array(draw.dtype(FLOATS if name == "rfft" else ["complex64", "complex128"]), shape)
    return Case(name, [a], lambda xp, a: getattr(xp.fft, name)(a))


def linalg(draw: Draw) -> Case:
    dtype, size = draw.dtype(FLOATS), min(draw.size, LARGEST_FACTORISED)
    side = draw.one_of([math.isqrt(size), draw.between(2, 32)])
    shape = [size // side**2, side, side] if size >= 2 * side**2 else [side, side]
    name, a = draw.one_of(["solve", "inv", "cholesky", "qr", "eigh"]), draw.definite(dtype, shape)
    operands = [a, draw.array(dtype, [*shape[:-1], 1])] if name == "solve" else [a]
    invariant = {
        "qr": lambda a, q, r: q @ np.triu(r) + q.mT @ q,
        "eigh": lambda a, w, v: v * w[..., None, :] @ v.mT + v.mT @ v,
    }.get(name)
    return Case(name, operands, lambda xp, *it: getattr(xp.linalg, name)(*it), "near", invariant)


def median(draw: Draw) -> Case:
    return along_an_axis(draw, "median", FLOATS)


def counting(draw: Draw) -> Case:
    bins = draw.between(8, min(draw.size, 100_000))
    name = draw.one_of(["histogram", "bincount", "searchsorted"])
    if name == "bincount":
        return Case(name, [draw.indices(draw.size, bins)], lambda xp, a: xp.bincount(a), "equal")
    if name == "histogram":
        # Whole numbers lie in the middle of these bins, so no rounding can move one.
        a, ends = draw.array(draw.dtype(FLOATS), [draw.size], bins), (-0.5, bins - 0.5)
        return Case(name, [a], lambda xp, a: xp.histogram(a, bins, ends)[0])
    dtype = draw.dtype([*FLOATS, "int64"])
    table = draw.array(dtype, [bins])
    table = Operand(f"{bins} sorted", lambda make=table.make: np.sort(make()[:bins]))
    operands = [table, draw.array(dtype, [draw.size])]
    return Case(name, operands, lambda xp, table, a: xp.searchsorted(table, a), "equal")


def random(draw: Draw) -> Case:
    name, parameters = draw.one_of(
        [
            ("random", ()),
            ("standard_normal", ()),
            ("integers", (0, draw.between(2, 1e9))),
            ("exponential", (2.0,)),
            ("gamma", (draw.one_of([0.5, 3.0]), 1.0)),
            ("poisson", (draw.between(1, 1000),)),
        ]
    )
    generators: dict[str, Any] = {}

    def sample(xp: Any) -> Any:
        if xp.__name__ not in generators:
            generators[xp.__name__] = xp.random.default_rng(0)
        return getattr(generators[xp.__name__], name)(*parameters, size=draw.size)

    return Case(f"{name}{list(parameters) or ''}, {draw.size} draws", [], sample, "alike")


#: The sweep takes these in turn. One that is listed twice gets twice the cases.
FAMILIES: list[Callable[[Draw], Case]] = [
    *(elementwise, reduction, sort, gather, matmul, thin_matmul, function, spread, scan, argsort),
    *(unique, mask, scatter, arrangement, einsum, fft, linalg, median, counting, random),
    *(elementwise, reduction, thin_matmul),
]
