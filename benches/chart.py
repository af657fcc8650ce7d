"""A bar chart of clkeep's speed next to that of the fastest peer."""

from __future__ import annotations

from html import escape
from math import log2

from timing import Row, speedups

WIDTH, LINE = 760, 22
AXIS = 430  # where a bar starts: as fast as the peer
PER_DOUBLING = 55


def chart(device: str, rows: list[Row]) -> str:
    """The SVG. Bars to the right are rows where clkeep is faster, on a logarithmic scale."""
    rows = [row for row in rows if speedups(row)]
    height = LINE * (len(rows) + 3)
    title = escape(f"Speed of clkeep over that of the fastest peer: {device}")
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}"'
        ' font-family="sans-serif" font-size="12">',
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        f'<text x="10" y="{LINE}" font-weight="bold">{title}</text>',
    ]
    for line, row in enumerate(rows, 2):
        peer, ratio = min(speedups(row).items(), key=lambda item: item[1])
        length, y = max(-3, min(3.5, log2(ratio))) * PER_DOUBLING, line * LINE
        parts += [
            f'<text x="10" y="{y + 12}">{escape(row.work)}</text>',
            f'<rect x="{AXIS + min(length, 0):.0f}" y="{y}" width="{abs(length):.0f}" height="16"'
            f' fill="{"#2b7bba" if ratio >= 1 else "#e08214"}"/>',
            f'<text x="{AXIS + max(length, 0) + 6:.0f}" y="{y + 12}">{ratio:.2f}x {peer}</text>',
        ]
    parts.append(f'<path d="M{AXIS} {2 * LINE - 4}V{height - LINE}" stroke="black"/></svg>\n')
    return "\n".join(parts)
