"""Reads the profile in a recording, and validates every field."""

import reprlib
from dataclasses import dataclass
from typing import Any, NamedTuple

from clkeep.audit._fields import RecordingError, field, is_count

TABLES = "lines", "kernels", "transfers", "compiles", "waits"


class Line(NamedTuple):
    file: str
    line: int
    function: str
    text: str


class Total(NamedTuple):
    name: str
    site: Line | None
    #: The other lines that launched a kernel, or were fused into it.
    sources: list[Line]
    calls: int
    ns: int
    bytes: int


class Activity(NamedTuple):
    kind: str
    name: str
    sites: list[Line]


class Row(NamedTuple):
    group: str
    name: str
    #: The start, the length, the index of the activity and the bytes of each. None overlap.
    #: A start is negative if the profile began before the recording.
    spans: list[list[int]]


@dataclass(frozen=True)
class Profile:
    #: By the names in `TABLES`.
    tables: dict[str, list[Total]]
    activities: list[Activity]
    rows: list[Row]
    dropped_spans: int
    untimed_commands: int


def parse_profile(data: object) -> Profile:
    lines = [
        Line(*(field(site, name, kind) for name, kind in Line.__annotations__.items()))
        for site in field(data, "sites", list)
    ]

    def line(index: Any) -> Line:
        if not is_count(index) or index >= len(lines):
            raise RecordingError(f"{reprlib.repr(index)} is no line of the profile")
        return lines[index]

    def total(row: object) -> Total:
        site = field(row, "site", int, optional=True)
        return Total(
            field(row, "name", str),
            None if site is None else line(site),
            [*map(line, field(row, "sources", list))],
            *(field(row, name, int) for name in ("calls", "ns", "bytes")),
        )

    activities = [
        Activity(
            field(it, "kind", str), field(it, "name", str), [*map(line, field(it, "sites", list))]
        )
        for it in field(data, "activities", list)
    ]
    return Profile(
        tables={name: [*map(total, field(data, name, list))] for name in TABLES},
        activities=activities,
        rows=[_row(row, len(activities)) for row in field(data, "rows", list)],
        dropped_spans=field(data, "dropped_spans", int),
        untimed_commands=field(data, "untimed_commands", int),
    )


def _row(row: object, activities: int) -> Row:
    spans = field(row, "spans", list)
    for span in spans:
        match span:
            case [int(start), length, activity, size] if (
                all(map(is_count, (abs(start), length, activity, size))) and activity < activities
            ):
                continue
        raise RecordingError(f"{reprlib.repr(span)} is no span of time")
    return Row(field(row, "group", str), field(row, "name", str), spans)
