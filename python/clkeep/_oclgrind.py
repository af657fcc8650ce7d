"""Runs a command under Oclgrind, and puts each of its reports below the launch that caused it."""

import os
import shutil
import sys
import threading
from collections import Counter
from pathlib import Path
from typing import Self

#: Starts the lines that clkeep adds to Oclgrind's log: a launch's name, or nothing at its end.
_LAUNCH = "clkeep launch:"
_END = "clkeep end\n"
#: One fault is reported for each work-item that has it.
_SHOWN_FOR_A_LAUNCH = 2
#: These would choose a device that is not Oclgrind's.
_DEVICE_CHOICES = ("CLKEEP_DEVICE", "OPENCL_DYLIB_PATH", "PYOPENCL_CTX", "PYOPENCL_TEST")


class Oclgrind:
    """Within `with`, a thread reads the log. It is a pipe, since each context empties a file."""

    def __init__(self, folder: Path) -> None:
        program = shutil.which("oclgrind")
        if program is None:
            sys.exit(
                "clkeep check: --oclgrind needs the program `oclgrind` on the PATH. "
                "Debian, Homebrew and conda-forge have a package of that name"
            )
        self._program = program
        self._log = folder / "oclgrind"
        self._counts: Counter[str] = Counter()
        self._reader = threading.Thread(target=self._relay, daemon=True)

    @property
    def reports(self) -> int:
        return self._counts.total()

    def wrap(
        self, command: list[str], environment: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """The command and the environment that run *command* under Oclgrind."""
        kept = {name: value for name, value in environment.items() if name not in _DEVICE_CHOICES}
        # By default it falls silent after 1,000 reports, which one launch can use up.
        options = ["--data-races", "--max-errors", "100000", "--log", str(self._log)]
        # Its compiler counts warnings on standard error, for clkeep's own kernels too.
        options += ["--build-options", "-w"]
        return [self._program, *options, *command], {
            **kept,
            "CLKEEP_CHECK_LAUNCHES": str(self._log),
        }

    def __enter__(self) -> Self:
        os.mkfifo(self._log)
        # Open for writing too, the pipe does not end between the program's contexts.
        self._pipe = os.open(self._log, os.O_RDWR)
        self._reader.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        os.write(self._pipe, f"\n{_END}".encode())
        self._reader.join()
        for launch, count in self._counts.items():
            if count > _SHOWN_FOR_A_LAUNCH:
                _say(f"clkeep check: Oclgrind has {count} reports in all on {launch}")

    def _relay(self) -> None:
        launch = ""
        with open(self._pipe, errors="replace") as log:
            for line in iter(log.readline, _END):
                if line.startswith(_LAUNCH):
                    launch = line.removeprefix(_LAUNCH).strip()
                elif line.strip():
                    self._show(line.rstrip(), launch or "a command outside your kernels")

    def _show(self, line: str, launch: str) -> None:
        """Print a line of a report. Only the first of each has no indent."""
        if not line[0].isspace():
            self._counts[launch] += 1
            if self._counts[launch] == 1:
                _say(f"clkeep check: Oclgrind reports on {launch}")
        if self._counts[launch] <= _SHOWN_FOR_A_LAUNCH:
            _say(f"  {line.expandtabs(2)}")


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
