"""The command line: `python -m clkeep COMMAND`."""

import argparse
import sys
from collections.abc import Sequence

from clkeep import _check_command, _tune_command
from clkeep._runner import add_program, run_program
from clkeep._switch import install_as_pyopencl
from clkeep.audit import _info_command, _profile_command, _report_command


def _run(options: argparse.Namespace) -> None:
    """Run a script or module as `python` would, with `pyopencl` meaning clkeep."""
    install_as_pyopencl()
    run_program(options)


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
    add_program(run)
    run.set_defaults(command=_run)

    _check_command.set_up(
        commands.add_parser("check", help="find the faults that drivers let pass")
    )
    _profile_command.set_up(commands.add_parser("profile", help="show where a program's time goes"))
    _tune_command.set_up(commands.add_parser("tune", help="fit the kernels to a device"))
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
