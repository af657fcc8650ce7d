"""Recordings, `python -m clkeep report` and `info`, and the example."""

import copy
import json
import re
from pathlib import Path

import pytest

import clkeep as cl
from clkeep import audit
from clkeep.__main__ import main
from clkeep.audit import _chart, _recording

EXAMPLE = Path(__file__).parents[2] / "examples" / "find_a_leak.py"


@pytest.fixture
def record(tmp_path):
    """Records a spike and then a leak, and gives the file."""

    def record(**options):
        ctx = cl.create_some_context(interactive=False)
        pool = cl.tools.MemoryPool(cl.tools.DeferredAllocator(ctx))
        kept = [audit.label(pool(512), "<older>")]
        audit.start_recording(**options)
        pool(1 << 20)
        for _ in range(50):
            kept.append(pool(1024))
        audit.save_recording(tmp_path / "recording.json")
        return tmp_path / "recording.json"

    yield record
    audit.stop_recording()


def own_samples(recording):
    """The chart, with this file's sites in the first band."""
    is_own = [bool(totals.site) and totals.site.file == __file__ for totals in recording.sites]
    return [each.bands[0] for each in _chart.sample(recording, [1 - own for own in is_own], 2)]


def report(path):
    main(["report", str(path), "-o", str(path.with_suffix(".html"))])
    return path.with_suffix(".html").read_text(encoding="utf-8")


def test_the_chart_starts_from_older_memory_and_loses_no_spike(record):
    audit.set_tracing(True)
    live = own_samples(_recording.load(record()))
    assert (min(live), max(live), live[-1]) == (512, 512 + (1 << 20), 512 + 50 * 1024)


def test_a_full_recording_drops_changes_but_not_totals(record):
    path = record(limit=10)
    recording = _recording.load(path)
    assert (len(recording.changes), recording.dropped_changes) == (10, 93)
    assert [totals[1:] for totals in recording.sites[-2:]] == [
        (1, 0, 0, 1 << 20),
        (50, 50, 50 * 1024, 50 * 1024),
    ]
    page = report(path)
    assert "lacks 93 older" in page
    assert "&lt;older&gt;" in page and "<older>" not in page


def test_saving_needs_a_recording(tmp_path):
    with pytest.raises(RuntimeError, match="no recording is running"):
        audit.save_recording(tmp_path / "recording.json")


def test_version_1_stays_readable(tmp_path):
    site = {"file": "/a/b.py", "line": 3, "function": "f"}
    totals = {"allocations": 2, "live_allocations": 1, "live_bytes": 2048, "peak_bytes": 4096}
    buffer = {"id": 7, "kind": "Buffer", "bytes": 2048, "keeps": [1], "site": site, "label": "x"}
    buffer |= {"cached": False, "cached_kernels": 0, "stats": None}
    data = {"format": "clkeep-recording", "version": 1, "duration_ns": 90, "later_field": 1}
    data |= {"reserved_bytes": 4096, "peak_bytes": 4096, "sites": [{"site": site, **totals}]}
    data |= {"changes": [[5, "reserve", 2048], [9, "free", 2048, 0, 8]], "dropped_changes": 0}
    data |= {"alive": [buffer], "left_at_exit": [buffer]}
    (tmp_path / "old.json").write_text(json.dumps(data))
    page = report(tmp_path / "old.json")
    assert (page.count("Buffer #7"), page.count("<code>b.py:3</code>")) == (2, 3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is no clkeep recording"),
        (b"\x93NUMPY\xff", "damaged, or no clkeep recording"),
        (b'{"format": "clkeep-recording", "version": 1, "si', "damaged"),
        (b'{"a":' * 100_000, "damaged"),
        (b'{"traceEvents": []}', "Perfetto"),
        (b'{"format": "clkeep-recording", "version": 2}', "version 2, and this clkeep reads"),
        (b'{"format": "clkeep-recording", "version": 1}', "'sites' is missing"),
        (None, "cannot read .*No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_file_is_refused(tmp_path, content, cause):
    path = tmp_path / "other.json"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(SystemExit, match=cause):
        report(path)
    assert not path.with_suffix(".html").exists()


def test_any_damaged_field_gives_an_error_or_a_page(record):
    path = record(limit=3)
    whole = json.loads(path.read_text())
    whole["alive"] = whole["alive"][-55:-48]
    whole["sites"] = [{**totals, "site": whole["sites"][-1]["site"]} for totals in whole["sites"]]

    def places(value, route=()):
        for key in range(len(value)) if isinstance(value, list) else value:
            yield (*route, key)
            if isinstance(value[key], list | dict):
                yield from places(value[key], (*route, key))

    refused = 0
    for number, (*route, last) in enumerate(places(whole)):
        for wrong in [-1, "\udcff", [[]], None, 2**64 - 1, 10**400, 0][number % 3 :: 3]:
            holder = damaged = copy.deepcopy(whole)
            for key in route:
                holder = holder[key]
            holder[last] = wrong
            path.write_text(json.dumps(damaged))
            try:
                assert report(path).endswith("</html>\n")
            except SystemExit as error:
                assert str(path) in str(error)
                refused += 1
    assert refused > 100

    whole["alive"][0]["keeps"] = [whole["alive"][0]["id"]]
    path.write_text(json.dumps(whole))
    with pytest.raises(SystemExit, match="circle"):
        report(path)


def test_the_page_never_replaces_the_recording(record):
    path = record()
    with pytest.raises(SystemExit, match="overwrite"):
        main(["report", str(path), "-o", str(path)])
    with pytest.raises(SystemExit, match="cannot write"):
        main(["report", str(path), "-o", str(path / "page.html")])


def test_a_recording_at_exit_has_the_globals_and_what_outlived_them(run_python, tmp_path):
    program = """
    import ctypes, os, clkeep as cl
    ctx = cl.create_some_context(interactive=False)
    in_a_global = cl.Buffer(ctx, 0, 100)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(cl.Buffer(ctx, 0, 200)))
    print(os.getpid())
    """
    result = run_python(program, CLKEEP_AUDIT_RECORD=str(tmp_path / "%p.json"), CLKEEP_AUDIT="off")
    path = tmp_path / f"{result.stdout.strip()}.json"
    # The variable is still set, as it would be in a shell, and the recording must survive that.
    command = ["-m", "clkeep", "report", str(path), "-o", str(tmp_path / "page.html")]
    assert run_python(command, CLKEEP_AUDIT_RECORD=str(path)).returncode == 0
    recording = _recording.load(path)
    assert [each.bytes for each in recording.alive if each.bytes] == [100, 200]
    assert [(each.bytes, each.site.line) for each in recording.left_at_exit if each.bytes] == [
        (200, 5)
    ]


def test_the_example_names_both_leaks_first(run_python):
    result = run_python([str(EXAMPLE)], CLKEEP_AUDIT="fail")
    assert (result.returncode, result.stderr) == (0, "")
    source = EXAMPLE.read_text().splitlines()
    blamed = [re.search(r"find_a_leak.py:(\d+)", line) for line in result.stdout.splitlines()[1:3]]
    leak, cache = (source[int(match[1]) - 1].strip() for match in blamed)
    assert leak.startswith("error = ") and cache.startswith("ramps[length] = ")
    assert "__main__.history[0]" in result.stdout and "__main__.ramps[65536]" in result.stdout


def test_info_shows_the_devices_and_the_default(ctx, capsys):
    main(["info"])
    output = capsys.readouterr().out
    device = ctx.devices[0]
    for expected in "Loader: ", device.platform.name, "SVM ", "fp64 ", f"Default: {device.name}":
        assert expected in output


def test_info_with_no_driver_says_what_to_install(run_python, tmp_path):
    result = run_python(["-m", "clkeep", "info"], OPENCL_DYLIB_PATH=str(tmp_path / "none.so"))
    assert result.returncode == 1
    assert "Check OPENCL_DYLIB_PATH" in result.stderr and "install" in result.stderr.lower()
    assert "Traceback" not in result.stderr
