"""The page from `python -m clkeep profile -o`, in headless Chromium."""

import json
import subprocess
import sys

import pytest
from playwright.sync_api import expect

LABEL = '</script><img src="x" onerror="document.title=1">'
FILE = '<b>bold & "quoted".py'
LINE = "cl.enqueue_fill_buffer(queue, buffer, np.uint8(1), 0, 1 << 24) # </code><img src=x>"
PROGRAM = f"""
import time
import numpy as np
import clkeep as cl
queue = cl.audit.label(cl.CommandQueue(cl.create_some_context(False)), {LABEL!r})
buffer = cl.Buffer(queue.context, 0, 1 << 24)
for _ in range(5):
    {LINE}
    queue.finish()
    time.sleep(0.02)
"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profile")
    (folder / FILE).write_text(PROGRAM)
    command = [sys.executable, "-m", "clkeep", "profile", "-o", "page.html", FILE]
    subprocess.run(command, cwd=folder, check=True, timeout=120)
    return folder / "page.html"


def shown(page):
    """The first and the last time in view, in nanoseconds."""
    units = {"µs": 1e3, "ms": 1e6, "s": 1e9, "0": 0}
    times = [text.split() for text in page.locator("#shown").inner_text().split(" to ")]
    return [float(words[0]) * units[words[-1]] for words in times]


def last_fill(page):
    """Its middle: the time, and the place on the canvas."""
    canvas = page.locator("#spans")
    timeline, box = json.loads(canvas.get_attribute("data-timeline")), canvas.bounding_box()
    start, length, *_ = timeline["rows"][-1][2][-1]
    left, right, *_ = json.loads(page.locator("#chart").get_attribute("data-axis"))
    time = start + length / 2
    x = (left + time / timeline["end"] * (right - left)) * box["width"] / 1000
    return time, {"x": x, "y": box["height"] - 12}


def test_the_timeline_is_drawn_above_the_memory_chart(page):
    assert page.locator("#spans").bounding_box()["y"] < page.locator("#chart").bounding_box()["y"]
    pixels = page.locator("#spans").evaluate(
        "(canvas, {x, y}) => [...canvas.getContext('2d').getImageData(x - 1, y, 3, 1).data]",
        last_fill(page)[1],
    )
    assert any(blue > red + 50 for red, blue in zip(pixels[::4], pixels[2::4], strict=True))


def test_it_zooms_on_the_pointer_and_moves(page):
    (time, place), whole = last_fill(page), shown(page)
    page.locator("#spans").hover(position=place)
    page.mouse.wheel(0, -600)
    expect(page.locator("#zoomed")).not_to_have_attribute("width", "0")
    start, end = shown(page)
    assert start < time < end and end - start == pytest.approx(whole[1] / 8, rel=0.1)

    page.mouse.down()
    page.mouse.move(page.locator("#spans").bounding_box()["x"] + place["x"] + 40, 300, steps=2)
    page.mouse.up()
    assert shown(page)[0] < start
    page.keyboard.press("+")
    assert shown(page)[1] - shown(page)[0] == pytest.approx((end - start) / 2, rel=0.1)
    page.get_by_text("All", exact=True).click()
    assert shown(page) == whole


def test_the_pointer_names_a_span_and_the_users_text_stays_text(page):
    page.locator("#spans").hover(position=last_fill(page)[1])
    for text in "fill", LABEL, f"{FILE}:8", LINE, "16,777,216 bytes":
        expect(page.locator("#span")).to_contain_text(text)
    cells = page.locator("#lines tbody td").all_inner_texts()
    assert (cells[0], *cells[3:5]) == (f"{FILE}:8 {LINE}", "5", "80.0 MiB")
    expect(page.locator("#waits tbody")).to_contain_text("queue.finish()")
    assert page.locator("img, code b").count() == 0
    assert page.title() == f"{FILE} · clkeep"


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
