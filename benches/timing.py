"""Checking, timing and tabulating one piece of work on several libraries."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

ROUNDS = 11
ROUND_SECONDS = 0.01
SLOW_SECONDS = 0.4


class WrongResult(SystemExit):
    """clkeep's own result is wrong, which ends the program unless it is caught."""


@dataclass
class Entry:
    """One library's way to do a piece of work."""

    run: Callable[[], Any]
    finish: Callable[[], object]
    is_right: Callable[[Any], bool]


@dataclass
class Row:
    """Median microseconds by library, or a word for why there is no time."""

    work: str
    results: dict[str, float | str] = field(default_factory=dict)


def seconds_per_call(entry: Entry, calls: int) -> float:
    run = entry.run
    if calls > 1:
        run()  # the GPU may first have to switch from another library's context
    entry.finish()
    start = time.perf_counter()
    for _ in range(calls):
        run()
    entry.finish()
    return (time.perf_counter() - start) / calls


def measure(work: str, entries: dict[str, Entry]) -> Row:
    """Times the entries whose result is right. They take turns, so that drift hits all alike."""
    row, quickest = Row(work), {}
    for name, entry in entries.items():
        if entry.is_right(entry.run()):
            quickest[name] = seconds_per_call(entry, 1)
        elif name == "clkeep":
            raise WrongResult(f"clkeep's result for {work} is wrong")
        else:
            row.results[name] = "wrong"
    samples: dict[str, list[float]] = {name: [] for name in quickest}
    spent = dict.fromkeys(quickest, 0.0)
    for done in range(ROUNDS):
        for name, seen in samples.items():
            if done < 3 or spent[name] < SLOW_SECONDS:
                # An early call may compile, so each round is sized by the quickest so far.
                calls = max(1, round(ROUND_SECONDS / quickest[name]))
                seen.append(seconds_per_call(entries[name], calls))
                quickest[name] = min(quickest[name], seen[-1])
                spent[name] += calls * seen[-1]
    row.results |= {name: statistics.median(seen) * 1e6 for name, seen in samples.items()}
    return row


def speedups(row: Row) -> dict[str, float]:
    """Each peer's time over clkeep's."""
    times = {name: value for name, value in row.results.items() if isinstance(value, float)}
    own = times.pop("clkeep")
    return {name: value / own for name, value in times.items()}


def table(rows: list[Row]) -> str:
    """A Markdown table of microseconds, with each peer's time over clkeep's in brackets."""
    names = list(dict.fromkeys(["clkeep", *(name for row in rows for name in row.results)]))
    lines = [["Work", *names], ["---"] + ["---:"] * len(names)]
    for row in rows:
        cells, ratios = [row.work], speedups(row)
        for name in names:
            value = row.results.get(name, "")
            if isinstance(value, float):
                value = f"{value:.0f}" if value >= 100 else f"{value:.3g}"
            cells.append(f"{value} ({ratios[name]:.2f}x)" if name in ratios else value)
        lines.append(cells)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
