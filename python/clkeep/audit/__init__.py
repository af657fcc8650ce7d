"""What is alive, which line made it, and what keeps it so.

`CLKEEP_AUDIT=off|warn|fail` says what happens to objects that outlive the program, and `trace`
(alone, or as in `trace,fail`) makes every object note the line that made it.
"""

import atexit
import os
import typing
from collections.abc import Iterator
from contextlib import contextmanager
from functools import wraps

import numpy

from clkeep._native import CommandQueue, Context, MemoryPool, PoolStats, SVMPool
from clkeep._native import audit as _core
from clkeep._native.audit import (
    Instance,
    Site,
    SiteGroup,
    Snapshot,
    caching,
    get_mode,
    label,
    set_mode,
    set_tracing,
    snapshot,
    start_recording,
    stop_recording,
)
from clkeep.audit._leaks import LeakError, Owners, no_leaks, why_alive

__all__ = [
    "Instance",
    "LeakError",
    "Owners",
    "Site",
    "SiteGroup",
    "Snapshot",
    "caching",
    "get_mode",
    "label",
    "memory_stats",
    "no_leaks",
    "save_recording",
    "set_mode",
    "set_tracing",
    "snapshot",
    "start_recording",
    "stop_recording",
    "trace_commands",
    "why_alive",
]

# NumPy calls on clkeep's arrays for the user, and decorators come between clkeep's own frames.
_core.trace_python_outside(
    [
        os.path.dirname(os.path.dirname(__file__)),
        *numpy.__path__,
        contextmanager.__code__.co_filename,
        wraps.__code__.co_filename,
    ]
)

# `typing` caches every class that was written as `Optional[X]`, and NumPy keeps that module alive
# to the very end. The class would keep its module's globals, which would be reported as leaks.
for _clear in getattr(typing, "_cleanups", ()):
    atexit.register(_clear)


def memory_stats(owner: Context | MemoryPool | SVMPool) -> PoolStats:
    """The bytes that a context or a pool has handed out and holds, its peak, hits and misses."""
    if isinstance(owner, Context):
        return owner._memory_stats
    if isinstance(owner, MemoryPool | SVMPool):
        return owner.stats
    raise TypeError(f"contexts and pools have memory statistics, not {type(owner).__name__}")


def save_recording(path: str | os.PathLike[str]) -> None:
    """Write the recording so far as JSON, for `python -m clkeep report`, without stopping it."""
    recording = _core.recording_json()
    if recording is None:
        raise RuntimeError(
            "no recording is running: call clkeep.audit.start_recording() first, "
            "or set CLKEEP_AUDIT_RECORD"
        )
    _core.save_file(path, recording.encode())


@contextmanager
def trace_commands(
    path: str | os.PathLike[str], queue: CommandQueue, *more_queues: CommandQueue
) -> Iterator[None]:
    """Write the commands that the block puts on profiling queues as a trace that Perfetto opens.

    The end of the block waits for the queues. The latest 100,000 commands of each are kept.
    """
    trace = _core.CommandTrace([queue, *more_queues])
    try:
        yield
    finally:
        _core.save_file(path, trace.finish().encode())
