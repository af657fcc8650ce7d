"""What earlier releases stored still opens. Add a file for each new format, and change none."""

import html
import pickle
from pathlib import Path

import numpy as np

import clkeep.array as cla
import clkeep.array_api as xp
from clkeep.__main__ import main
from clkeep.audit import _recording
from clkeep.clrandom import ThreefryGenerator

STORED = Path(__file__).with_name("stored")


def test_pickles_of_format_1_load():
    arrays = pickle.loads((STORED / "arrays-1.pickle").read_bytes())
    assert [type(array) for array in arrays] == [cla.Array, xp.Array]
    for array in arrays:
        np.testing.assert_array_equal(
            np.asarray(array), np.int16([[0, 1, 2], [3, 4, 5]]), strict=True
        )


def test_marked_masks_of_format_1_become_bool_and_no_value_is_lost():
    arrays = pickle.loads((STORED / "masks-1.pickle").read_bytes())
    expected = {
        "a mask": np.bool([0, 1, 1]),
        "a sum of masks": np.int8([0, 1, 2]),
        "no mask": np.int8([0, 1, 1]),
        "the result of any": np.bool(True),
        "big-endian numbers": np.float32([1.5, 2]),
    }
    for array, (what, host) in zip(arrays, expected.items(), strict=True):
        np.testing.assert_array_equal(array.get(), host, strict=True, err_msg=what)


def test_pickles_of_format_2_load():
    values, mask = pickle.loads((STORED / "arrays-2.pickle").read_bytes())
    np.testing.assert_array_equal(values[mask].get(), np.float32([20, 30]), strict=True)


def test_a_generator_of_format_1_loads():
    generator = pickle.loads((STORED / "generator-1.pickle").read_bytes())
    assert type(generator) is ThreefryGenerator
    assert (generator.key, generator.counter) == ([1, 2, 3], [4, 5, 6, 7])


def test_a_recording_of_version_1_opens_whole(tmp_path):
    """Its program freed 1 MiB, kept three pooled blocks, and leaked one labelled buffer."""
    path, label = STORED / "recording-1.json", 'the "naïve" table'
    recording = _recording.load(path)
    assert recording.sites == [
        (("leak.py", 8, "spike"), 1, 0, 0, 1 << 20),
        (("leak.py", 15, "<listcomp>"), 3, 3, 3072, 3072),
        (("leak.py", 16, "<module>"), 1, 1, 4096, 4096),
    ]
    assert [(change.bytes, change.site) for change in recording.changes] == [
        *[(1 << 20, None), (1 << 20, 0), (-1 << 20, 0)],
        *[(1024, None), (1024, 1)] * 3,
        *[(4096, None), (4096, 2)],
    ]
    assert (recording.duration_ns, recording.dropped_changes) == (16_868_029, 0)
    assert recording.reserved_bytes == recording.peak_bytes == (1 << 20) + 3072 + 4096

    kinds = {each.id: each.kind for each in recording.alive}
    assert [(each.kind, kinds.get(each.parent)) for each in recording.alive] == [
        ("Platform", None),
        ("Device", "Platform"),
        ("Context", "Device"),
        ("Queue", "Context"),
        ("BufferAllocator", "Queue"),
        ("MemoryPool", "BufferAllocator"),
        *[("Buffer", "MemoryPool")] * 3,
        ("Buffer", "Context"),
    ]
    assert recording.alive[5].stats["held_bytes"] == 1 << 20
    *owners, leaked = recording.left_at_exit
    assert [each.kind for each in owners] == ["Platform", "Device", "Context"]
    assert (leaked.bytes, leaked.label, leaked.site.line) == (4096, label, 16)

    main(["report", str(path), "-o", str(tmp_path / "page.html")])
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    for text in html.escape(label), "leak.py:8", "leak.py:15", "leak.py:16":
        assert text in page
