"""Timing the whole programs, on clkeep with and without fusion, and on each peer."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from statistics import geometric_mean
from types import SimpleNamespace
from typing import Any

import numpy as np
from libraries import Library
from programs import Arrays, Program, programs
from timing import Entry, Row, measure

import clkeep
import clkeep.array_api

Loop = Callable[..., Arrays]


def plain_loop(step: Loop, steps: int) -> Loop:
    def loop(*arrays: Any) -> Arrays:
        for _ in range(steps):
            arrays = step(*arrays)
        return arrays

    return loop


@dataclass
class Way:
    """How one library runs a program."""

    xp: Any
    upload: Callable[[Any], Any]
    download: Callable[[Any], Any]
    finish: Callable[[Arrays], object]
    loop: Callable[[Loop, int], Loop] = plain_loop
    setting: Callable[[], AbstractContextManager[None]] = nullcontext

    def entry(self, program: Program, inputs: Arrays, expected: Any) -> Entry:
        arrays = [self.upload(array) for array in inputs]
        loop = self.loop(partial(program.step, self.xp), program.steps)

        def run() -> Any:
            # Each call waits with all its results alive, so none of its work can be left out.
            with self.setting():
                results = loop(*arrays)
                self.finish(results)
            return results[0]

        def is_right(result: Any) -> bool:
            error = np.abs(np.asarray(self.download(result)) - expected).max()
            return bool(error <= 1e-3 * np.abs(expected).max())

        return Entry(run, bool, is_right)


def find_ways(libraries: dict[str, Library], queue: Any) -> dict[str, Way]:
    xp = clkeep.array_api
    own = xp, partial(xp.asarray, device=xp.Device(queue)), np.asarray, lambda _: queue.finish()
    ways = {"clkeep": Way(*own), "Fusion off": Way(*own, setting=partial(clkeep.fusion, "off"))}
    for name, namespace in ("NumPy", "numpy"), ("CuPy", "cupy"), ("PyTorch", "torch"):
        if library := libraries.get(name):
            finish = partial(lambda finish, _: finish(), library.finish)
            ways[name] = Way(import_module(namespace), library.upload, library.download, finish)
    if way := ways.get("PyTorch"):
        torch = way.xp
        names = "abs", "argmin", "clip", "exp", "log", "mean", "sqrt", "sum", "where"
        same = {name: getattr(torch, name) for name in names}
        way.xp = SimpleNamespace(max=torch.amax, min=torch.amin, **same)

        def compiled(step: Loop, steps: int) -> Loop:
            # All steps look alike to it, and after eight it would quietly stop compiling.
            torch.compiler.reset()
            return plain_loop(torch.compile(step, dynamic=False), steps)

        ways["torch.compile"] = Way(way.xp, way.upload, way.download, way.finish, compiled)
    if "CuPy" in ways and find_spec("jax"):
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        jax = import_module("jax")
        jax.config.update("jax_default_matmul_precision", "highest")

        def jitted(step: Loop, steps: int) -> Loop:
            body = lambda _, arrays: step(*arrays)  # noqa: E731
            return jax.jit(
                step if steps == 1 else lambda *it: jax.lax.fori_loop(0, steps, body, it)
            )

        ways["jax.jit"] = Way(jax.numpy, jax.device_put, np.asarray, jax.block_until_ready, jitted)
    return ways


def program_rows(ways: dict[str, Way], size: int, wanted: Callable[[str], bool]) -> Iterator[Row]:
    judge = ways.get("CuPy") or Way(np, np.copy, np.copy, bool)
    for program in programs(size):
        if wanted(f"Program: {program.name}"):
            inputs = program.make_inputs()
            expected = judge.download(judge.entry(program, inputs, None).run())
            entries = {name: way.entry(program, inputs, expected) for name, way in ways.items()}
            yield measure(program.name, entries)


def geometric_means(rows: list[Row]) -> str:
    """For each kind of peer, the best one's time over clkeep's."""
    kinds = ["Fusion off"], ["NumPy"], ["CuPy", "PyTorch"], ["torch.compile", "jax.jit"]
    lines = []
    for names in kinds:
        times = [[row.results.get(name) for name in ("clkeep", *names)] for row in rows]
        times = [[time for time in line if isinstance(time, float)] for line in times]
        if times and all(len(line) > 1 for line in times):
            mean = geometric_mean(min(line[1:]) / line[0] for line in times)
            lines.append(f"Geometric mean, {' or '.join(names)}: {mean:.2f}x")
    return "\n".join(lines)
