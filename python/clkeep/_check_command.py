"""`python -m clkeep check`: runs a program under the checks, and fails if they find anything.

The program gets a process of its own. So a finding counts however that ends, and in its children
too. `src/findings/supervisor.rs` writes the files that are read here.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from clkeep._oclgrind import Oclgrind
from clkeep._runner import add_program, run_program


def set_up(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--oclgrind] (script.py | -m module) [arguments ...]"
    parser.add_argument(
        "--oclgrind",
        action="store_true",
        help="run on that simulator, which also finds reads out of bounds and races in kernels",
    )
    # How this command starts the program's process.
    parser.add_argument("--supervised", action="store_true", help=argparse.SUPPRESS)
    add_program(parser)
    parser.set_defaults(command=_check)


def _check(options: argparse.Namespace) -> None:
    if options.supervised or not options.program:
        return run_program(options)
    command = [sys.executable, *_interpreter_options(), "-m", "clkeep", "check", "--supervised"]
    command += ["-m"] * options.is_module + options.program
    with tempfile.TemporaryDirectory(prefix="clkeep-check-") as folder:
        tally = Path(folder, "tally")
        tally.touch()
        environment = {**os.environ, "CLKEEP_CHECK": "1", "CLKEEP_CHECK_TALLY": str(tally)}
        if options.oclgrind:
            with Oclgrind(Path(folder)) as oclgrind:
                status = _run(*oclgrind.wrap(command, environment))
            findings = oclgrind.reports
        else:
            status, findings = _run(command, environment), 0
        marks = tally.read_text()
    sys.exit(status or int(findings + marks.count("+") > marks.count("-")))


def _interpreter_options() -> list[str]:
    """What stood between `python` and `-m clkeep`."""
    before = sys.orig_argv[1 : -len(sys.argv)]
    if sys.orig_argv[-len(sys.argv) :][:1] == ["-mclkeep"]:
        return before
    return before[:-1] if before[-1:] == ["-m"] else []


def _run(command: list[str], environment: dict[str, str]) -> int:
    """Run a command as if it were this process, and give its status as a shell would."""
    with subprocess.Popen(command, env=environment, close_fds=False) as process:

        def pass_on(number: int, _frame: object) -> None:
            # A terminal sends Ctrl-C to both processes.
            if number != signal.SIGINT or not _has_terminal():
                process.send_signal(number)

        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            signal.signal(number, pass_on)
        status = process.wait()
    return 128 - status if status < 0 else status


def _has_terminal() -> bool:
    """Whether this process is in the foreground of one."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
