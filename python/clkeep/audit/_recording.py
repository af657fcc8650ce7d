"""Reads a saved recording, and validates every field."""

import json
import reprlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from clkeep.audit._fields import RecordingError, field, is_count
from clkeep.audit._profile import Profile, parse_profile

VERSION = 1

#: Whether a change adds or removes bytes: a site's for the first two, the driver's for the rest.
_SIGNS = {"allocate": 1, "free": -1, "reserve": 1, "release": -1}
_STATS = "requested_bytes", "active_bytes", "held_bytes", "peak_bytes", "hits", "misses"
#: A longer chain of owners is taken for a cycle. Real ones are under half as long.
_MAX_DEPTH = 32


class Site(NamedTuple):
    file: str
    line: int
    function: str


class Totals(NamedTuple):
    site: Site | None
    allocations: int
    live_allocations: int
    live_bytes: int
    peak_bytes: int


class Change(NamedTuple):
    time_ns: int
    #: Negative when memory goes.
    bytes: int
    #: An index into the totals, or None for memory that came from the driver or went back.
    site: int | None


class Object(NamedTuple):
    id: int
    kind: str
    bytes: int
    #: The id of its parent in the ownership tree, which it keeps alive. None if that is not listed.
    parent: int | None
    site: Site | None
    label: str | None
    cached: bool
    cached_kernels: int
    stats: dict[str, int] | None


@dataclass(frozen=True)
class Recording:
    duration_ns: int
    reserved_bytes: int
    peak_bytes: int
    sites: list[Totals]
    changes: list[Change]
    dropped_changes: int
    alive: list[Object]
    #: None if the recording was saved before the program ended.
    left_at_exit: list[Object] | None
    profile: Profile | None


def load(path: Path) -> Recording:
    try:
        with path.open(encoding="utf-8-sig") as file:
            # A large file of another kind is not worth reading to its end.
            start = file.read(4096)
            data = json.loads(start + file.read()) if start.lstrip().startswith("{") else None
    except OSError as error:
        raise RecordingError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise RecordingError(f"{path} is damaged, or no clkeep recording: {error}") from None
    if not isinstance(data, dict) or data.get("format") != "clkeep-recording":
        is_trace = isinstance(data, dict) and "traceEvents" in data
        advice = "; it is a trace of commands, which Perfetto opens" if is_trace else ""
        raise RecordingError(f"{path} is no clkeep recording{advice}")
    if data.get("version") != VERSION:
        raise RecordingError(
            f"{path} is a recording of version {reprlib.repr(data.get('version'))}, "
            f"and this clkeep reads version {VERSION}"
        )
    try:
        return parse(data)
    except RecordingError as error:
        raise RecordingError(f"{path} is damaged: {error}") from None


def parse(data: dict[str, Any]) -> Recording:
    sites = [
        Totals(_site(totals), *(field(totals, name, int) for name in Totals._fields[1:]))
        for totals in field(data, "sites", list)
    ]
    left = field(data, "left_at_exit", list, optional=True)
    recording = Recording(
        duration_ns=field(data, "duration_ns", int),
        reserved_bytes=field(data, "reserved_bytes", int),
        peak_bytes=field(data, "peak_bytes", int),
        sites=sites,
        changes=[_change(change, len(sites)) for change in field(data, "changes", list)],
        dropped_changes=field(data, "dropped_changes", int),
        alive=_objects(field(data, "alive", list)),
        left_at_exit=None if left is None else _objects(left),
        profile=None if data.get("profile") is None else parse_profile(data["profile"]),
    )
    later, live = recording.duration_ns, [totals.live_bytes for totals in sites]
    for change in reversed(recording.changes):
        if change.time_ns > later:
            raise RecordingError("its changes are not in the order of time")
        later = change.time_ns
        if change.site is not None:
            live[change.site] -= change.bytes
            if live[change.site] < 0:
                raise RecordingError("its changes do not add up to its totals")
    return recording


def _site(owner: object) -> Site | None:
    site = field(owner, "site", dict, optional=True)
    if site is None:
        return None
    return Site(field(site, "file", str), field(site, "line", int), field(site, "function", str))


def _change(change: Any, site_count: int) -> Change:
    match change:
        case [time, "reserve" | "release" as what, size] if is_count(time) and is_count(size):
            return Change(time, _SIGNS[what] * size, None)
        case [time, "allocate" | "free" as what, size, site, _] if (
            all(map(is_count, (time, size, site))) and site < site_count
        ):
            return Change(time, _SIGNS[what] * size, site)
    raise RecordingError(f"{reprlib.repr(change)} is no change")


def _objects(records: list[object]) -> list[Object]:
    ids = {field(record, "id", int) for record in records}
    objects = [_object(record, ids) for record in records]
    parents = {each.id: each.parent for each in objects}
    if len(parents) != len(objects):
        raise RecordingError("an object is listed twice")
    above = set(parents)
    for _ in range(_MAX_DEPTH):
        above = {parent for number in above if (parent := parents[number]) is not None}
    if above:
        raise RecordingError("its objects keep each other alive in a circle")
    return objects


def _object(record: object, ids: set[int]) -> Object:
    keeps, stats = field(record, "keeps", list), field(record, "stats", dict, optional=True)
    if not all(map(is_count, keeps)):
        raise RecordingError(f"'keeps' cannot be {reprlib.repr(keeps)}")
    kind = field(record, "kind", str)
    # An allocator keeps its context and then perhaps a queue, which keeps the context too.
    nearest = keeps[-1:] if kind.endswith("Allocator") else keeps[:1]
    return Object(
        id=field(record, "id", int),
        kind=kind,
        bytes=field(record, "bytes", int),
        parent=next((number for number in nearest if number in ids), None),
        site=_site(record),
        label=field(record, "label", str, optional=True),
        cached=field(record, "cached", bool),
        cached_kernels=field(record, "cached_kernels", int),
        stats=None if stats is None else {name: field(stats, name, int) for name in _STATS},
    )
