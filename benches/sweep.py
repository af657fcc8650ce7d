"""Times random operations on clkeep and its peers, and lists the worst first. `make sweep` runs it.

A seed gives the same cases on every run. CLKEEP_DEVICE chooses the device.
"""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from statistics import geometric_mean, median
from typing import Any

import numpy as np
from libraries import Library, find_libraries, opencl_queues
from sweep_cases import FAMILIES
from sweep_inputs import Case, Draw
from sweep_torch import as_numpy
from timing import Entry, Row, WrongResult, measure, speedups, table

import clkeep
import clkeep.numpy

#: The greatest error over the greatest value, by the bits of the operands' floats.
TOLERANCES = {16: 4e-3, 32: 5e-4, 64: 1e-9}
#: Draws of cases after which a filter is taken to match nothing.
MOST_MISSES = 10_000


@dataclass
class Peer:
    xp: Any
    library: Library
    #: Starts the work that the library has put off.
    start: Callable[[], object] = bool


def find_peers(device: clkeep.Device) -> dict[str, Peer]:
    """clkeep, on the device that it makes the default, and the array libraries for that device."""
    queue = opencl_queues(device.name)["clkeep"]
    libraries = find_libraries({"clkeep": queue}, device.type == clkeep.device_type.CPU)
    clkeep.numpy.set_default_device(clkeep.numpy.Device(queue))
    own = replace(libraries.pop("clkeep"), upload=clkeep.numpy.array, download=clkeep.numpy.asnumpy)
    peers = {"clkeep": Peer(clkeep.numpy, own, queue.flush)}
    for name, library in libraries.items():
        xp = as_numpy(import_module("torch"), "cuda") if name == "PyTorch" else None
        peers[name] = Peer(xp or import_module(name.lower()), library)
    if len(peers) == 1:
        peers["NumPy"] = Peer(np, Library(np.__version__, np.copy, np.copy, bool))
    return peers


def cases(seed: int, sizes: tuple[int, int], only: str, has_doubles: bool) -> Iterator[Case]:
    """Each case has a generator of its own, so a filter does not change those that it lets by."""
    number = misses = 0
    while misses < MOST_MISSES:
        family = FAMILIES[number % len(FAMILIES)]
        case = family(Draw([seed, number], sizes, has_doubles))
        number, misses = number + 1, misses + 1
        if re.search(only, f"{family.__name__} {case}"):
            misses = 0
            yield case


def as_list(results: Any) -> list[Any]:
    return list(results) if isinstance(results, tuple) else [results]


def agrees(check: str, tolerance: float, found: Any, expected: Any) -> bool:
    if found.shape != expected.shape:
        return False
    if check == "alike":
        # The two samples' shares below each of nine values differ by less than six sigmas.
        marks = np.quantile(expected[:10_000], np.linspace(0.1, 0.9, 9))
        gaps = [np.mean(found <= mark) - np.mean(expected <= mark) for mark in marks]
        return bool(np.max(np.abs(gaps)) < 6 * np.sqrt(0.5 / found.size))
    if check == "equal" or expected.dtype.kind not in "fc":
        return bool(np.array_equal(found, expected))
    return bool(np.abs(found - expected).max() <= tolerance * np.abs(expected).max())


def entries(case: Case, peers: dict[str, Peer], is_queued: bool = False) -> dict[str, Entry]:
    stored = [operand.make() for operand in case.operands]

    def operands(upload: Any) -> list[Any]:
        return [it.view(upload(array)) for it, array in zip(case.operands, stored, strict=True)]

    def widened(array: Any) -> Any:
        is_rounded = case.check == "near" and array.dtype.kind in "fc"
        return array.astype(np.result_type(array, np.float64) if is_rounded else array.dtype)

    def comparable(results: list[Any]) -> list[Any]:
        arrays = [np.asarray(result) for result in results]
        return [case.invariant(*operands(np.asarray), *arrays)] if case.invariant else arrays

    expected = comparable(as_list(case.compute(np, *operands(widened))))
    bits = min((np.finfo(it.dtype).bits for it in stored if it.dtype.kind in "fc"), default=64)

    def run(peer: Peer, arrays: list[Any]) -> Any:
        # The work starts while its results are alive, so none of it can be left out.
        results = case.compute(peer.xp, *arrays)
        (peer.start if is_queued else peer.library.finish)()
        return results

    def is_right(peer: Peer, results: Any) -> bool:
        found = comparable([peer.library.download(result) for result in as_list(results)])
        pairs = zip(found, expected, strict=True)
        return all(agrees(case.check, TOLERANCES[bits], *pair) for pair in pairs)

    return {
        name: Entry(
            partial(run, it, operands(it.library.upload)), it.library.finish, partial(is_right, it)
        )
        for name, it in peers.items()
    }


def time_case(case: Case, peers: dict[str, Peer], is_queued: bool = False) -> Row:
    """A peer that cannot do the work, such as PyTorch's product of integers, is left out."""
    able, lacking = entries(case, peers, is_queued), {}
    for name in [name for name in able if name != "clkeep"]:
        try:
            able[name].run()
        except (RuntimeError, TypeError, ValueError) as error:
            print(f"{name} lacks {case}: {error}", file=sys.stderr)
            lacking[name] = "lacks it"
            del able[name]
    row = measure(str(case), able)
    row.results |= lacking
    return row


def report(rows: list[Row]) -> str:
    """The table, worst first, and a summary of clkeep's time over that of the fastest peer."""
    ratios = [(1 / min(speedups(row).values()), row) for row in rows if speedups(row)]
    ratios.sort(key=lambda pair: -pair[0])
    ranked = [Row(f"**{ratio:.2f}** {row.work}", row.results) for ratio, row in ratios]
    text = table(ranked + [row for row in rows if not speedups(row)])
    if not ratios:
        return text
    values = [ratio for ratio, _ in ratios]
    summary = f"geometric mean {geometric_mean(values):.2f}, median {median(values):.2f}"
    return f"{text}\n\n{len(values)} cases: {summary}, worst {values[0]:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=4 * len(FAMILIES), help="how many cases")
    parser.add_argument("--least", type=float, default=1e3, help="the fewest elements (1e3)")
    parser.add_argument("--most", type=float, default=1e8, help="the most elements (1e8)")
    parser.add_argument("--only", default="", help="a regular expression for families and cases")
    parser.add_argument("--queued", action="store_true", help="wait for rounds, not for each call")
    options = parser.parse_args()
    if not 1000 <= options.least <= options.most:
        parser.error("--least must be from 1000 to --most")

    device = clkeep._native.preferred_device()
    peers, sizes = find_peers(device), (int(options.least), int(options.most))
    drawn = cases(options.seed, sizes, options.only, bool(device.double_fp_config))
    rows, wrong = [], []
    for _, case in zip(range(options.count), drawn, strict=False):
        try:
            rows.append(time_case(case, peers, options.queued))
            print(table(rows[-1:]).splitlines()[-1], file=sys.stderr)
        except WrongResult as error:
            wrong.append(str(error))
    if not rows and not wrong:
        parser.error("no case was chosen")

    units, driver = device.max_compute_units, device.driver_version
    print(f"{device.name}, {units} compute units, driver {driver}")
    print(", ".join(f"{name} {peer.library.version}" for name, peer in peers.items()))
    calls = "queued calls" if options.queued else "calls that each wait"
    print(
        f"Seed {options.seed}, {sizes[0]} to {sizes[1]} elements. Median microseconds of {calls}."
    )
    print(f"In bold, clkeep's time over the fastest peer's.\n\n{report(rows)}")
    if wrong:
        raise SystemExit("\n".join(wrong))


if __name__ == "__main__":
    main()
