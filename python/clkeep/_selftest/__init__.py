"""`python -m clkeep selftest`: the core's self-test, with parts for what only Python has."""

import platform
import signal
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from clkeep import choose_devices
from clkeep._native import selftest
from clkeep._selftest import _builders

#: They run after the core's parts. A feature adds its own with one line.
PARTS: dict[str, Callable[[selftest.Trial], None]] = {
    "builders": _builders.check_kernels,
    "algorithms": _builders.check_algorithms,
}


def main(
    arguments: Sequence[str],
    parts: Mapping[str, Callable[[selftest.Trial], None]] = PARTS,
    child_arguments: Sequence[str] = ("-m", "clkeep", "selftest"),
) -> int:
    """Act as the command, and return its exit status.

    Each part's process is this interpreter with *child_arguments*, which must call this again.
    """
    # Ctrl-C ends this process at once, and a part's process ends with it.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        return selftest.main(
            arguments,
            child_arguments,
            list(parts.items()),
            lambda: choose_devices(interactive=False)[0],
            f"{platform.python_version()}, with NumPy {np.__version__}",
        )
    finally:
        signal.signal(signal.SIGINT, handler)
