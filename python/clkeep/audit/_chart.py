"""Memory over time by site, as stacked bands in SVG."""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from clkeep.audit._markup import Markup, element, size_text, time_text
from clkeep.audit._recording import Recording

_SLICES = 400
_WIDTH, _HEIGHT = 1000, 270
_LEFT, _RIGHT, _TOP, _BOTTOM = 104, 976, 10, 246


class Sample(NamedTuple):
    time_ns: float
    bands: list[int]
    reserved: int


def sample(recording: Recording, band_of: Sequence[int], band_count: int) -> list[Sample]:
    """The fullest moment of each slice of time, so that no spike is lost, and then the end."""
    # The last level is the memory from the driver. Older changes may be gone, so work backwards.
    levels = [0] * band_count + [recording.reserved_bytes]
    for band, totals in zip(band_of, recording.sites, strict=True):
        levels[band] += totals.live_bytes
    steps = [
        (change.time_ns, -1 if change.site is None else band_of[change.site], change.bytes)
        for change in recording.changes
    ]
    for _, level, size in steps:
        levels[level] -= size

    start = steps[0][0] if steps and recording.dropped_changes else 0
    width = (recording.duration_ns - start) / _SLICES
    samples = []
    steps.reverse()
    for index in range(_SLICES):
        fullest, reserved = levels[:-1], levels[-1]
        while steps and (steps[-1][0] < start + (index + 1) * width or index == _SLICES - 1):
            _, level, size = steps.pop()
            levels[level] += size
            reserved = max(reserved, levels[-1])
            if sum(levels[:-1]) > sum(fullest):
                fullest = levels[:-1]
        samples.append(Sample(start + index * width, fullest, max(reserved, 0)))
    return [*samples, Sample(recording.duration_ns, levels[:-1], levels[-1])]


def _time_ticks(start: float, end: float) -> Iterator[float]:
    least = max(end - start, 1) / 8
    decade = 10.0 ** math.floor(math.log10(least))
    step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= least)
    return (step * index for index in range(math.ceil(start / step), int(end / step) + 1))


def draw(samples: Sequence[Sample], names: Sequence[str]) -> Markup:
    start, end = samples[0].time_ns, samples[-1].time_ns
    highest = max(max(sum(each.bands), each.reserved) for each in samples)
    step = 1 << (highest // 6).bit_length()
    ceiling = (highest // step + 1) * step

    def x(time: float) -> float:
        return round(_LEFT + (time - start) / max(end - start, 1) * (_RIGHT - _LEFT), 1)

    def y(size: int) -> float:
        return round(_BOTTOM - size / ceiling * (_BOTTOM - _TOP), 1)

    def points(heights: Sequence[int]) -> list[str]:
        return [f"{x(s.time_ns)},{y(height)}" for s, height in zip(samples, heights, strict=True)]

    shapes = []
    for size in range(0, ceiling + 1, step):
        shapes.append(element("line", x1=_LEFT, x2=_RIGHT, y1=y(size), y2=y(size)))
        shapes.append(element("text", size_text(size), x=_LEFT - 8, y=y(size) + 4, class_="y"))
    shapes += (
        element("text", time_text(t), x=x(t), y=_HEIGHT - 6) for t in _time_ticks(start, end)
    )
    edges = list(zip(*(accumulate(each.bands, initial=0) for each in samples), strict=True))
    for band in range(len(names)):
        outline = points(edges[band + 1]) + points(edges[band])[::-1]
        shapes.append(element("polygon", points=" ".join(outline), data_band=band))
    shapes.append(element("polyline", points=" ".join(points([s.reserved for s in samples]))))
    shapes.append(element("rect", id="zoomed", y=_TOP, height=_BOTTOM - _TOP))
    shapes.append(element("line", id="cursor", y1=_TOP, y2=_BOTTOM))

    readings = [
        [x(s.time_ns), time_text(s.time_ns), size_text(s.reserved), [*map(size_text, s.bands)]]
        for s in samples
    ]
    return element(
        "svg",
        shapes,
        id="chart",
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        role="img",
        aria_label="Live memory over time, stacked by the line that allocated it",
        data_axis=json.dumps([_LEFT, _RIGHT, start, end]),
        data_names=json.dumps(names),
        data_readings=json.dumps(readings),
    )
