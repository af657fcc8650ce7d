"""The command line: `python -m clkeep COMMAND`."""

import argparse
import os
import runpy
import sys
from collections.abc import Sequence

from clkeep._switch import HOOK_FOLDER, install_as_pyopencl
from clkeep.audit import _info_command, _report_command


def _run(options: argparse.Namespace) -> None:
    """Run a script or module as `python` would, with `pyopencl` meaning clkeep."""
    if not options.program:
        options.parser.error("name a script, or a module after -m")
    target = options.program[0]
    install_as_pyopencl()
    search_path = filter(None, [HOOK_FOLDER, os.environ.get("PYTHONPATH")])
    os.environ["PYTHONPATH"] = os.pathsep.join(search_path)
    sys.argv = options.program
    if options.is_module:
        runpy.run_module(target, run_name="__main__", alter_sys=True)
        return
    if not os.path.exists(target):
        options.parser.error(f"there is no file '{target}'")
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(target))
    runpy.run_path(os.path.abspath(target), run_name="__main__")


def _test_device(options: argparse.Namespace) -> None:
    # Imported here, so that the other commands do not load the builders.
    from clkeep import _selftest

    sys.exit(_selftest.main(options.arguments))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m clkeep")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser(
        "run",
        help="run a PyOpenCL program on clkeep, unchanged",
        usage="%(prog)s (script.py | -m module) [arguments ...]",
    )
    run.add_argument("-m", dest="is_module", action="store_true", help="run a module")
    run.add_argument("program", nargs=argparse.REMAINDER, help="what to run, and its arguments")
    run.set_defaults(command=_run, parser=run)

    _info_command.set_up(commands.add_parser("info", help="show the drivers and their devices"))
    _report_command.set_up(commands.add_parser("report", help="turn a recording into a page"))

    # The core parses these arguments. With another prefix, argparse takes none for its own option.
    selftest = commands.add_parser(
        "selftest", help="test clkeep on a device", add_help=False, prefix_chars="+"
    )
    selftest.add_argument("arguments", nargs="*")
    selftest.set_defaults(command=_test_device)

    options = parser.parse_args(arguments)
    options.command(options)


if __name__ == "__main__":
    main()
