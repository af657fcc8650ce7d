"""Work on whole arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from libraries import Library
from timing import Entry, Row, measure

import clkeep
import clkeep.array


def chain(sqrt: Callable[[Any], Any], a: Any, b: Any, c: Any) -> Any:
    return sqrt(a * a + b * b) * 0.5 + c


def matches(download: Callable[[Any], Any], expected: Any, result: Any) -> bool:
    got = np.asarray(download(result))
    if got.dtype.kind != "f" or got.shape != np.shape(expected):
        return bool(np.array_equal(got, expected))
    # In pieces that fit the cache, or checking would take longer than timing.
    pieces = (np.array_split(np.ravel(x), got.size // 50_000 + 1) for x in (got, expected))
    return all((abs(x - y) <= 1e-3 * y).all() for x, y in zip(*pieces, strict=True))


def array_rows(
    libraries: dict[str, Library], size: int, wanted: Callable[[str], bool]
) -> Iterator[Row]:
    rng, side = np.random.default_rng(0), int(size**0.5)
    a, b, c = (rng.random(size, np.float32) for _ in range(3))
    m, keys = a[: side * side].reshape(side, side), rng.integers(0, 2**31, size, np.int32)
    p, q = (x[: (side // 2) ** 2].reshape(side // 2, side // 2) for x in (a, b))
    own, uploaded = libraries["clkeep"], {}

    def resident(name: str, host: Any) -> Any:
        if (name, id(host)) not in uploaded:
            uploaded[name, id(host)] = host, libraries[name].upload(host)
        return uploaded[name, id(host)][1]

    def row(
        work: str,
        operation: str | Callable[..., Any],
        inputs: list[Any],
        expected: Callable[[], Any],
        instead: Callable[[], Any] | None = None,
    ) -> Iterator[Row]:
        """`operation` is a function's name, or a function of the library's sqrt and the inputs."""
        if not wanted(work):
            return
        entries, answer = {}, expected()
        for name, library in libraries.items():
            if callable(operation):
                function: Any = partial(operation, library.functions["sqrt"])
            elif (function := library.functions.get(operation)) is None:
                continue
            run = partial(function, *(resident(name, host) for host in inputs))
            entries[name] = Entry(run, library.finish, partial(matches, library.download, answer))
        if instead:
            entries["clkeep"].run = instead()
        yield measure(work, entries)

    def add(_: object, x: Any, y: Any) -> Any:
        return x + y

    def fused() -> Any:
        return partial(
            clkeep.fuse(partial(chain, own.functions["sqrt"])), *map(own.upload, (a, b, c))
        )

    def unpooled() -> Any:
        queue = own.upload(a[:1]).queue
        return partial(add, None, *(clkeep.array.to_device(queue, x) for x in (a, b)))

    yield from row("a + b, 256 elements", add, [a[:256], b[:256]], lambda: a[:256] + b[:256])
    yield from row("sum, 256 elements", "sum", [a[:256]], a[:256].sum)
    yield from row("a + b", add, [a, b], lambda: a + b)
    yield from row("a + b, clkeep given no allocator", add, [a, b], lambda: a + b, unpooled)
    chained = partial(chain, np.sqrt, a, b, c)
    yield from row("sqrt(a*a + b*b) * 0.5 + c", chain, [a, b, c], chained)
    yield from row("The same, fused in clkeep", chain, [a, b, c], chained, fused)
    yield from row("m + m.T", lambda _, x: x + x.T, [m], lambda: m + m.T)
    yield from row("sum", "sum", [a], lambda: a.sum(dtype=float))
    yield from row("dot", "dot", [a, b], lambda: (a * b).sum(dtype=float))
    yield from row("sum(axis=0)", "sum0", [m], lambda: m.sum(0, dtype=float))
    yield from row("sum(axis=1)", "sum1", [m], lambda: m.sum(1, dtype=float))
    yield from row("argmax", "argmax", [a], a.argmax)
    yield from row("cumsum", "cumsum", [a], lambda: a.cumsum(dtype=float))
    yield from row("sort, int32", "sort", [keys], lambda: np.sort(keys))
    yield from row("matmul", "matmul", [p, q], lambda: p @ q)
    if "NumPy" not in libraries:  # which would take minutes
        hp, hq = p.astype("e"), q.astype("e")
        yield from row("matmul, float16", "matmul", [hp, hq], lambda: hp.astype("f") @ hq)
    odd = a[: size // 2 - 37].astype(float)
    if own.upload(a[:1]).queue.device.double_fp_config:
        wide = [p.astype(float), q.astype(float)]
        yield from row("matmul, float64", "matmul", wide, lambda: wide[0] @ wide[1])
        yield from row("sum, float64, odd size", "sum", [odd], odd.sum)
        yield from row("cumsum, float64, odd size", "cumsum", [odd], odd.cumsum)

    if wanted("Upload from NumPy"):
        entries = {
            name: Entry(partial(lib.upload, a), lib.finish, partial(matches, lib.download, a))
            for name, lib in libraries.items()
        }
        yield measure("Upload from NumPy", entries)
    if wanted("Download to NumPy"):
        entries = {
            name: Entry(
                partial(lib.download, lib.upload(a)), lib.finish, partial(np.array_equal, a)
            )
            for name, lib in libraries.items()
        }
        yield measure("Download to NumPy", entries)
    if wanted("Download into an existing array"):
        entries = {
            name: Entry(
                partial(lib.upload(a).get, ary=np.ones_like(a)),
                lib.finish,
                partial(np.array_equal, a),
            )
            for name, lib in libraries.items()
            if name in ("clkeep", "PyOpenCL")
        }
        yield measure("Download into an existing array", entries)
