"""Fourier transforms and factorisations, which every peer spells the same way."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from libraries import Library
from timing import Entry, Row, measure

import clkeep.array_api

PACKAGES = {"clkeep": "clkeep.array_api", "NumPy": "numpy", "CuPy": "cupy", "PyTorch": "torch"}


def noise(*shape: int) -> Any:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def waves(*shape: int) -> Any:
    return noise(*shape, 2).view(np.complex64)[..., 0]


def definite(*shape: int) -> Any:
    a = noise(*shape, shape[-1])
    return a @ a.mT / shape[-1] + np.eye(shape[-1], dtype=np.float32)


def near(found: Any, expected: Any, tolerance: float = 1e-4) -> bool:
    return bool(np.linalg.norm(found - expected) <= tolerance * np.linalg.norm(expected))


def transform(name: str, make: Callable[[], Any]) -> tuple[Any, ...]:
    def is_right(x: Any, result: Any) -> bool:
        return near(result, getattr(np.fft, name)(x))

    return lambda: [make()], lambda xp, x: getattr(xp.fft, name)(x), is_right


def eigh(*shape: int) -> tuple[Any, ...]:
    def is_right(a: Any, w: Any, v: Any) -> bool:
        return near(v * w[..., None, :] @ v.mT, a)

    return lambda: [definite(*shape)], lambda xp, a: xp.linalg.eigh(a), is_right


#: For each piece of work: how to make its inputs, do it in a namespace, and judge the results.
WORK = {
    "FFT of 2^24": transform("fft", lambda: waves(1 << 24)),
    "FFT of 10,000 rows of 1,000": transform("fft", lambda: waves(10_000, 1000)),
    "FFT of 1,000 rows of 4,099": transform("fft", lambda: waves(1000, 4099)),
    "FFT of a real 3,000 x 4,000": transform("rfftn", lambda: noise(3000, 4000)),
    "FFT of 256^3": transform("fftn", lambda: waves(256, 256, 256)),
    "100,000 inverses of 6 x 6": (
        lambda: [definite(100_000, 6)],
        lambda xp, a: xp.linalg.inv(a),
        lambda a, x: near(a @ x @ a, a),
    ),
    "20,000 eigh of 3 x 3": eigh(20_000, 3),
    "solve at 2,000": (
        lambda: [noise(2000, 2000), noise(2000)],
        lambda xp, a, b: xp.linalg.solve(a, b),
        lambda a, b, x: near(a @ x, b, 1e-2),
    ),
    "cholesky at 2,000": (
        lambda: [definite(2000)],
        lambda xp, a: xp.linalg.cholesky(a),
        lambda a, lower: near(lower @ lower.T, a),
    ),
    "QR of 20,000 x 100": (
        lambda: [noise(20_000, 100)],
        lambda xp, a: xp.linalg.qr(a),
        lambda a, q, r: near(q @ r, a) and near(q.T @ q, np.eye(100)),
    ),
    "SVD of 20,000 x 100": (
        lambda: [noise(20_000, 100)],
        lambda xp, a: xp.linalg.svd(a, full_matrices=False),
        lambda a, u, s, vh: near(u * s @ vh, a) and near(u.T @ u, np.eye(100), 1e-3),
    ),
    "eigh at 1,000": eigh(1000),
}


def judge(library: Library, is_right: Callable[..., bool], results: Any) -> bool:
    return is_right(*map(library.download, results if isinstance(results, tuple) else [results]))


def decomposition_rows(
    libraries: dict[str, Library], queue: Any, wanted: Callable[[str], bool]
) -> Iterator[Row]:
    upload = partial(clkeep.array_api.asarray, device=clkeep.array_api.Device(queue))
    libraries = {name: library for name, library in libraries.items() if name in PACKAGES}
    libraries["clkeep"] = replace(libraries["clkeep"], upload=upload, download=np.asarray)
    for work, (make, compute, is_right) in WORK.items():
        if not wanted(work):
            continue
        inputs, entries = make(), {}
        for name, library in libraries.items():
            run = partial(compute, import_module(PACKAGES[name]), *map(library.upload, inputs))
            check = partial(judge, library, partial(is_right, *inputs))
            entries[name] = Entry(run, library.finish, check)
        yield measure(work, entries)
