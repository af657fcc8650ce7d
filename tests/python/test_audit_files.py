"""What the audit writes is whole, or the file stays as it was."""

import json
import os

import pytest

import clkeep as cl

FULL_DISK = """
import resource, runpy, sys
import clkeep as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
path, recording = sys.argv[1:]
cl.audit.start_recording()
cl.audit.save_recording(recording)
resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))
"""


@pytest.mark.parametrize(
    "writing",
    [
        "cl.audit.save_recording(path)",
        "cl.audit.start_recording(path); cl.Buffer(context, 0, 4)",
        "with cl.audit.trace_commands(path, queue): pass",
        "from clkeep.__main__ import main; main(['report', recording, '-o', path])",
    ],
    ids=["recording", "at exit", "trace", "report"],
)
def test_a_failed_write_leaves_the_old_file(run_python, tmp_path, writing):
    path = tmp_path / "old"
    path.write_text("as it was")
    result = run_python(["-Bc", FULL_DISK + writing, str(path), str(tmp_path / "recording")])
    assert "too large" in result.stderr
    assert str(path) in result.stderr
    assert path.read_text() == "as it was"
    assert sorted(os.listdir(tmp_path)) == ["old", "recording"]


def test_saving_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "file", tmp_path / "link"
    link.symlink_to("file")
    cl.audit.start_recording()
    try:
        cl.audit.save_recording(link)
        path.chmod(0o600)
        cl.audit.save_recording(link)
        cl.audit.save_recording(os.devnull)
        with pytest.raises(FileNotFoundError, match="no such folder"):
            cl.audit.save_recording(tmp_path / "no such folder" / "file")
    finally:
        cl.audit.stop_recording()
    assert json.loads(path.read_text())["version"] == 1
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o600)
    assert not os.path.isfile(os.devnull)
