"""A recording as one HTML page that needs no other file."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from clkeep.audit import _chart, _profile_sections
from clkeep.audit._markup import (
    Markup,
    element,
    place,
    rough_time_text,
    section,
    short_name,
    size_text,
)
from clkeep.audit._recording import Object, Recording, Totals

#: How many sites get a band of their own. The page has one more colour, for the rest.
_BANDS = 7
#: The most rows of the table, and the most lines beneath one owner.
_LISTED = 100
_LABELS = 3


def render(recording: Recording, title: str) -> str:
    profile = recording.profile
    style, script, timeline_script = (
        Path(__file__).with_name(name).read_text(encoding="utf-8")
        for name in ("page.css", "page.js", "timeline.js")
    )
    script += timeline_script if profile else ""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    head = element(
        "head",
        Markup('<meta charset="utf-8">'),
        Markup('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        Markup(f'<meta http-equiv="Content-Security-Policy" content="{policy}">'),
        element("title", f"{title} · clkeep"),
        element("style", Markup(style)),
    )
    body = element(
        "body",
        element("h1", "Time and memory " if profile else "Device memory ", element("small", title)),
        _summary(recording),
        _profile_sections.timeline(profile, recording.duration_ns) if profile else "",
        _by_site(recording),
        _profile_sections.tables(profile) if profile else "",
        section(
            "owners",
            "Ownership",
            "What was alive when the recording ended. Each object keeps those above it alive.",
            _tree(recording.alive),
        ),
        _left_at_exit(recording.left_at_exit),
        element("script", Markup(script)),
    )
    return f"<!doctype html>\n{element('html', head, body, lang='en')}\n"


def _summary(recording: Recording) -> Markup:
    left = recording.left_at_exit
    figures = {
        "live at the end": size_text(sum(totals.live_bytes for totals in recording.sites)),
        "peak from the driver": size_text(recording.peak_bytes),
        "allocations": f"{sum(totals.allocations for totals in recording.sites):,}",
        "recorded": rough_time_text(recording.duration_ns),
        "objects left at exit": "not known" if left is None else f"{len(left):,}",
    }
    if recording.profile:
        kept = "recorded", "peak from the driver"
        figures = _profile_sections.figures(recording.profile) | {it: figures[it] for it in kept}
    cards = (element("li", element("b", figure), name) for name, figure in figures.items())
    return element("ul", cards, id="summary")


def _labels(objects: Iterable[Object]) -> Iterator[Markup]:
    labels = list(dict.fromkeys(each.label for each in objects if each.label))
    yield from (element("span", label, class_="label") for label in labels[:_LABELS])
    if len(labels) > _LABELS:
        yield element("span", f"and {len(labels) - _LABELS:,} more", class_="faint")


def _by_site(recording: Recording) -> Markup:
    sites = recording.sites
    ranked = sorted(range(len(sites)), key=lambda i: (-sites[i].live_bytes, -sites[i].peak_bytes))
    highest = set(sorted(ranked, key=lambda i: -sites[i].peak_bytes)[:_BANDS])
    banded = [index for index in ranked if index in highest]
    band_of = [banded.index(i) if i in highest else _BANDS for i in range(len(sites))]
    names = [short_name(sites[index].site) for index in banded]
    if len(sites) > _BANDS:
        names.append("other lines")
    samples = _chart.sample(recording, band_of, len(names))

    alive_at = defaultdict(list)
    for each in recording.alive:
        alive_at[each.site].append(each)
    most = max((totals.live_bytes for totals in sites), default=0)
    rows = (_row(sites[i], band_of[i], most, alive_at[sites[i].site]) for i in ranked[:_LISTED])
    headings = "Line", "Live at the end", "", "Still alive", "Allocations", "Peak"
    table = element(
        "table",
        element("thead", element("tr", (element("th", heading) for heading in headings))),
        element("tbody", rows),
    )

    note = (
        "Bands are live allocations, by the line that made them. The dashed line is all memory "
        "from the driver, with the blocks that pools hold for reuse."
    )
    if recording.dropped_changes:
        note += (
            f" The chart has the latest {len(recording.changes):,} changes, and lacks "
            f"{recording.dropped_changes:,} older ones; the table counts them all."
        )
    if len(sites) > _LISTED:
        note += f" The table has the largest {_LISTED} of {len(sites):,} lines."
    figure = element(
        "figure",
        _chart.draw(samples, names),
        element("div", id="reading", class_="reading", hidden=""),
    )
    return section("sites", "Memory over time", note, figure, table)


def _row(totals: Totals, band: int, most: int, alive: Sequence[Object]) -> Markup:
    share = 100 * totals.live_bytes / max(most, 1)
    cells: list[Iterable[str]] = [
        [element("i", class_="swatch"), place(totals.site), *_labels(alive)],
        size_text(totals.live_bytes),
        element("i", class_="bar", style=f"width: {share:.1f}%"),
        f"{totals.live_allocations:,}",
        f"{totals.allocations:,}",
        size_text(totals.peak_bytes),
    ]
    return element("tr", (element("td", cell) for cell in cells), data_band=band)


def _left_at_exit(left: Sequence[Object] | None) -> Markup:
    if left is None:
        note = "Not known: the recording was saved before the program ended."
    elif left:
        note = "These outlived even the program's global variables."
    else:
        note = "Nothing. Every object was gone once the program's variables were."
    return section("exit", "Left at exit", note, _tree(left or []))


def _tree(objects: Sequence[Object]) -> Markup:
    children: defaultdict[int | None, list[Object]] = defaultdict(list)
    for each in objects:
        children[each.parent].append(each)

    def branches(siblings: Iterable[Object]) -> tuple[Markup, int]:
        """Return a list with one line for each type and site, and the total of their bytes."""
        groups = defaultdict(list)
        for each in siblings:
            groups[each.kind, each.site, each.cached].append(each)
        lines = []
        for group in groups.values():
            below, size = branches(child for each in group for child in children[each.id])
            # A pool's own bytes are held for reuse, and its statistics show them.
            size += sum(each.bytes for each in group if each.stats is None)
            line = _describe(group, size)
            if any(children[each.id] for each in group):
                line = element("details", element("summary", line), below, open="")
            lines.append((size, element("li", line)))
        lines.sort(key=lambda line: -line[0])
        items = [item for _, item in lines[:_LISTED]]
        if len(lines) > _LISTED:
            items.append(element("li", f"and {len(lines) - _LISTED:,} more", class_="faint"))
        return element("ul", items, class_="tree"), sum(size for size, _ in lines)

    return branches(children[None])[0]


def _describe(group: Sequence[Object], size: int) -> Markup:
    first = group[0]
    name = f"{first.kind} #{first.id}" if len(group) == 1 else f"{len(group):,} {first.kind}s"
    remarks = ["cached"] if first.cached else []
    if kernels := sum(each.cached_kernels for each in group):
        remarks.append(f"{kernels:,} cached kernel{'s' * (kernels > 1)}")
    if stats := [each.stats for each in group if each.stats]:
        total = {key: sum(each[key] for each in stats) for key in stats[0]}
        remarks += (
            f"{size_text(total[f'{key}_bytes'])} {words}"
            for key, words in (("active", "active"), ("held", "held for reuse"), ("peak", "peak"))
        )
        remarks.append(f"{total['hits']:,} hits, {total['misses']:,} misses")
    return element(
        "span",
        element("b", name),
        element("span", size_text(size), class_="size") if size else "",
        place(first.site) if first.site else "",
        _labels(group),
        element("span", " · ".join(remarks), class_="faint figures" if stats else "faint"),
        class_="object",
    )
