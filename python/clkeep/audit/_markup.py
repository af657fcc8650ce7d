"""HTML in which text stays text: a string is escaped unless `element` made it."""

import html
from collections.abc import Iterable
from pathlib import PurePath

from clkeep.audit._profile import Line
from clkeep.audit._recording import Site


class Markup(str):
    """A string that is HTML already."""


def element(name: str, *children: str | Iterable[str], **attributes: object) -> Markup:
    """Make an element. The keywords `class_` and `data_band` give `class` and `data-band`."""
    opening = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
    )
    parts = (part for each in children for part in ([each] if isinstance(each, str) else each))
    inner = "".join(part if isinstance(part, Markup) else html.escape(part) for part in parts)
    return Markup(f"<{name}{opening}>{inner}</{name}>")


def size_text(size: float) -> str:
    power = max(int(size).bit_length() - 1, 0) // 10
    return f"{size / 1024**power:.1f} {'KMGTPEZY'[power - 1]}iB" if power else f"{size:.0f} B"


def time_text(nanoseconds: float) -> str:
    for unit, name in (1e9, "s"), (1e6, "ms"):
        if nanoseconds >= unit:
            return f"{round(nanoseconds / unit, 3):g} {name}"
    return f"{round(nanoseconds / 1e3, 3):g} µs" if nanoseconds else "0"


def rough_time_text(nanoseconds: float) -> str:
    return time_text(float(f"{nanoseconds:.3g}"))


def section(name: str, heading: str, note: str, *content: str) -> Markup:
    return element("section", element("h2", heading), element("p", note), content, id=name)


def short_name(site: Site | Line | None) -> str:
    return f"{PurePath(site.file).name}:{site.line}" if site else "unknown line"


def place(site: Site | Line | None) -> Markup:
    if site is None:
        return element("code", short_name(site), title="Tracing was off when it was made")
    function = "" if site.function in ("", "<module>") else f" in {site.function}"
    return element("span", element("code", short_name(site)), function, title=site.file)
