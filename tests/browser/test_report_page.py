"""The page from `python -m clkeep report`, in headless Chromium."""

import os
import subprocess
import sys

import pytest
from playwright.sync_api import expect

LABEL = '</script><img src="x" onerror="document.title=1"> & \'more\''
FILE = '/a "folder"/<b>bold & "quoted".py'
PROGRAM = """
import ctypes, time
import clkeep as cl
pool = cl.tools.MemoryPool(cl.tools.DeferredAllocator(cl.create_some_context(False)))
kept = []
for _ in range(40):
    kept.append(pool(65536))
    pool(4096)
    time.sleep(0.01)
ctypes.pythonapi.Py_IncRef(ctypes.py_object(cl.audit.label(pool(1024), LABEL)))
"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    recording = tmp_path_factory.mktemp("report") / "recording.json"
    page = recording.with_suffix(".html")
    source = f"LABEL = {LABEL!r}; exec(compile({PROGRAM!r}, {FILE!r}, 'exec'))"
    variables = {**os.environ, "CLKEEP_AUDIT": "off", "CLKEEP_AUDIT_RECORD": str(recording)}
    subprocess.run([sys.executable, "-c", source], env=variables, check=True)
    subprocess.run([sys.executable, "-m", "clkeep", "report", recording, "-o", page], check=True)
    return page


def test_the_largest_site_comes_first_and_fills_the_chart(page):
    cells = page.locator("tbody tr").first.locator("td").all_inner_texts()
    assert cells == ['<b>bold & "quoted".py:7', "2.5 MiB", "", "40", "40", "2.5 MiB"]
    band = page.locator('polygon[data-band="0"]').bounding_box()
    assert band["height"] > 0.6 * page.locator("#chart").bounding_box()["height"]


def test_labels_and_paths_stay_text(page):
    assert page.locator(".label").all_inner_texts() == [LABEL] * 3
    assert page.locator("tbody [title]").first.get_attribute("title") == FILE
    assert page.locator("img, td b").count() == 0
    assert page.title() == "recording.json · clkeep"


def test_the_pointer_reads_the_chart_and_picks_out_a_band(page):
    chart = page.locator("#chart")
    chart.hover(position={"x": chart.bounding_box()["width"] - 3, "y": 50})
    expect(page.locator("#reading")).to_contain_text('<b>bold & "quoted".py:7: 2.5 MiB')
    page.locator("tbody tr").first.hover()
    expect(page.locator("#reading")).to_be_hidden()
    expect(page.locator("polygon:not(.dimmed)")).to_have_attribute("data-band", "0")


def test_the_trees_show_owners_and_what_was_left(page):
    pool = page.locator("#owners details", has_text="MemoryPool").last
    expect(pool).to_contain_text("4.0 KiB held for reuse")
    expect(pool.get_by_text("40 Buffers")).to_be_visible()
    pool.locator("summary").click()
    expect(pool.get_by_text("40 Buffers")).to_be_hidden()
    left = [name.split()[0] for name in page.locator("#exit b").all_inner_texts()]
    assert left == ["Platform", "Device", "Context", "BufferAllocator", "MemoryPool", "Buffer"]


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
