"""The parts of the page that show a profile: the timeline, and the tables of time."""

import json
from collections.abc import Iterable, Iterator, Sequence

from clkeep.audit._markup import (
    Markup,
    element,
    place,
    rough_time_text,
    section,
    short_name,
    size_text,
)
from clkeep.audit._profile import Line, Profile, Total

#: The most rows of a table or of the timeline, and the most lines that one row names.
_LISTED = 100
_SOURCES = 12
#: The colour of each kind of work, among those of the memory chart's bands.
_BAND_OF = {"kernel": 2, "fill": 4, "transfer": 3, "compile": 1, "wait": 0, "marker": 7}
#: For each table, its heading, that of its first column, the kind for its colour, and a note.
_TABLES = {
    "lines": (
        "Device time by line",
        "Line",
        "kernel",
        "A fused kernel counts for the last of its lines. Bytes are those of the arrays and "
        "buffers that a command was given.",
    ),
    "kernels": ("Device time by kernel", "Kernel", "kernel", ""),
    "transfers": ("Transfers", "Transfer", "transfer", ""),
    "compiles": ("Compiling", "Build", "compile", ""),
    "waits": ("Where the host waited", "Wait for", "wait", ""),
}


def figures(profile: Profile) -> dict[str, str]:
    names = {"lines": "on the device", "compiles": "compiling", "waits": "the host waited"}
    return {
        words: rough_time_text(sum(total.ns for total in profile.tables[name]))
        for name, words in names.items()
    }


def timeline(profile: Profile, duration_ns: int) -> Markup:
    rows = [row for row in profile.rows if row.spans]
    note = "Scroll or press + and - to zoom, drag to move, and point at a span for its lines."
    if len(rows) > _LISTED:
        note += f" It has the busiest {_LISTED} of {len(rows):,} rows."
        ranked = sorted(range(len(rows)), key=lambda at: -sum(span[1] for span in rows[at].spans))
        rows = [rows[at] for at in sorted(ranked[:_LISTED])]
    if profile.dropped_spans:
        note += f" It lacks {profile.dropped_spans:,} older spans; the tables count them all."
    if profile.untimed_commands:
        note += f" Commands that failed or got no times: {profile.untimed_commands:,}."
    first = min((row.spans[0][0] for row in rows), default=0)
    last = max((row.spans[-1][0] + row.spans[-1][1] for row in rows), default=0)
    data = {
        "start": first if profile.dropped_spans else min(first, 0),
        "end": max(last, duration_ns),
        "activities": [
            [it.name, _BAND_OF.get(it.kind, 7), [*map(_quoted, it.sites[-_SOURCES:])]]
            for it in profile.activities
        ],
        "rows": rows,
    }
    kinds = {activity.kind for activity in profile.activities}
    controls = element(
        "div",
        element("button", "+", id="zoom-in", aria_label="Zoom in"),
        element("button", "\N{MINUS SIGN}", id="zoom-out", aria_label="Zoom out"),
        element("button", "All", id="zoom-all"),
        element("output", id="shown", class_="faint"),
        (
            element("span", element("i", class_="swatch"), kind, data_band=band)
            for kind, band in _BAND_OF.items()
            if kind in kinds
        ),
        id="controls",
    )
    canvas = element(
        "canvas",
        id="spans",
        tabindex=0,
        role="img",
        aria_label="Commands, builds and waits over time",
        data_timeline=json.dumps(data, separators=(",", ":")),
    )
    figure = element("figure", canvas, element("div", id="span", class_="reading", hidden=""))
    return section("timeline", "Timeline", note, controls, figure)


def _quoted(site: Line) -> str:
    return f"{short_name(site)}  {site.text}".strip()


def tables(profile: Profile) -> Iterator[Markup]:
    for name, (heading, subject, kind, note) in _TABLES.items():
        totals = profile.tables[name]
        if not totals:
            yield section(name, heading, "None.")
            continue
        if len(totals) > _LISTED:
            note += f" The table has the longest {_LISTED} of {len(totals):,} rows."
        has_bytes, longest = any(it.bytes for it in totals), max(it.ns for it in totals)
        headings = [subject, "Time", "", "Calls", *["Bytes", "Bandwidth"] * has_bytes]
        rows = (_cells(total, longest)[: len(headings)] for total in totals[:_LISTED])
        table = element(
            "table",
            element("thead", element("tr", (element("th", heading) for heading in headings))),
            element("tbody", (element("tr", (element("td", it) for it in row)) for row in rows)),
            data_band=_BAND_OF[kind],
        )
        yield section(name, heading, note.strip(), table)


def _cells(total: Total, longest: int) -> Sequence[Iterable[str]]:
    subject: list[str] = [element("b", total.name), " "] if total.name else []
    if total.site:
        subject.append(_line(total.site))
    elif not total.name:
        subject.append("unknown line")
    lead = "fused with " if total.site else ""
    subject += (element("div", lead, _line(it), class_="source") for it in total.sources[:_SOURCES])
    if len(total.sources) > _SOURCES:
        subject.append(element("div", f"and {len(total.sources) - _SOURCES} more", class_="source"))
    return [
        subject,
        rough_time_text(total.ns),
        element("i", class_="bar", style=f"width: {100 * total.ns / max(longest, 1):.1f}%"),
        f"{total.calls:,}",
        size_text(total.bytes),
        _bandwidth(total.bytes / total.ns) if total.bytes and total.ns else "",
    ]


def _bandwidth(gigabytes: float) -> str:
    return f"{gigabytes:,.2f} GB/s" if gigabytes >= 1 else f"{1000 * gigabytes:.2f} MB/s"


def _line(site: Line) -> Markup:
    return element("span", place(site), " ", element("code", site.text, class_="faint"))
