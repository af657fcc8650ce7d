"""`python -m clkeep profile`."""

import argparse
import atexit
import contextlib
import json
import multiprocessing.util
import os
import sys
from collections.abc import Callable
from pathlib import Path

from clkeep._native import audit as _core
from clkeep._runner import add_program, run_program
from clkeep.audit._page import render
from clkeep.audit._recording import parse


def set_up(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [-o PAGE] [--trace FILE] (script.py | -m module) [arguments ...]"
    parser.add_argument(
        "-o", "--output", type=Path, metavar="PAGE", help="write an HTML page with a timeline"
    )
    parser.add_argument("--trace", type=Path, metavar="FILE", help="write a trace for Perfetto")
    add_program(parser)
    parser.set_defaults(command=_profile)


def _profile(options: argparse.Namespace) -> None:
    title = os.path.basename("".join(options.program[:1]))
    files: dict[Path, Callable[[], str]] = {}
    # The page comes first, or its run would include the writing of the trace.
    for path, contents in (
        (options.output, lambda: _page(title)),
        (options.trace, lambda: _core.profile_trace() or ""),
    ):
        if path is None:
            continue
        if objection := _objection(path, [*files, *map(Path, options.program[:1])]):
            options.parser.error(f"cannot write {path}: {objection}")
        # The program may change the working directory.
        files[path.absolute()] = contents

    _core.start_profile()
    if options.output and _core.recording_json() is None:
        _core.start_recording()
    # Each child process prints a summary of its own. Those that `multiprocessing` forks run no
    # exit handlers but its own.
    os.environ["CLKEEP_PROFILE"] = "1"
    multiprocessing.util.register_after_fork(_core, _end_with_child)
    # This runs after the program's threads have ended, and after its own handlers.
    if options.program and (options.is_module or os.path.exists(options.program[0])):
        atexit.register(_conclude, os.getpid(), files)
    run_program(options)


def _objection(path: Path, taken: list[Path]) -> str | None:
    """Say why *path* will not do, before the program has spent its time."""
    if os.path.realpath(path) in map(os.path.realpath, taken):
        return "it is named twice"
    if path.suffix == ".py":
        return "that names a Python file"
    if os.path.isdir(path):
        return "it is a folder"
    if not os.path.isdir(path.parent):
        return f"there is no folder {path.parent}"
    if os.path.exists(path):
        return None if os.access(path, os.W_OK) else "permission denied"
    trial = Path(os.path.realpath(path))
    try:
        trial.touch(exist_ok=False)
        trial.unlink()
    except OSError as error:
        return str(error.strerror).lower()
    return None


def _end_with_child(_: object) -> None:
    multiprocessing.util.Finalize(None, _core.end_profile, exitpriority=0)


def _conclude(process: int, files: dict[Path, Callable[[], str]]) -> None:
    if os.getpid() != process:
        return
    # The summary comes after the program's output, unless that has been closed or taken away.
    with contextlib.suppress(AttributeError, OSError, ValueError):
        sys.stdout.flush()
    if not _core.end_profile():
        _say("clkeep profile: this process gave no work to a device")
    for path, contents in files.items():
        try:
            _core.save_file(path, contents().encode(errors="replace"))
        except OSError as error:
            _say(f"clkeep profile: cannot write {path}: {error.strerror}")
        else:
            _say(f"Wrote {path}")


def _say(text: str) -> None:
    """Print where the summary goes, whatever the program has done to `sys.stderr`."""
    with contextlib.suppress(OSError):
        os.write(2, os.fsencode(f"{text}\n"))


def _page(title: str) -> str:
    recording = _core.recording_json()
    if recording is None:
        # The program has stopped the recording. A new one lacks only the memory's history.
        _core.start_recording()
        recording = _core.recording_json()
    return render(parse(json.loads(recording or "")), title)
