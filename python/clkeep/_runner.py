"""Runs the user's script or module for a command, as `python` would."""

import argparse
import os
import runpy
import sys

from clkeep._switch import HOOK_FOLDER


def add_program(parser: argparse.ArgumentParser) -> None:
    """Make *parser* end in `(script.py | -m module) [arguments ...]`."""
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module")
    parser.add_argument("program", nargs=argparse.REMAINDER, help="what to run, and its arguments")
    parser.set_defaults(parser=parser)


def run_program(options: argparse.Namespace) -> None:
    """Run the program. If it or a child process imports `pyopencl`, that turns the switch on."""
    if not options.program:
        options.parser.error("name a script, or a module after -m")
    target = options.program[0]
    search_path = filter(None, [HOOK_FOLDER, os.environ.get("PYTHONPATH")])
    os.environ["PYTHONPATH"] = os.pathsep.join(search_path)
    if HOOK_FOLDER not in sys.path:
        sys.path.insert(1, HOOK_FOLDER)
    sys.argv = options.program
    if options.is_module:
        runpy.run_module(target, run_name="__main__", alter_sys=True)
        return
    if not os.path.exists(target):
        options.parser.error(f"there is no file '{target}'")
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(target))
    runpy.run_path(os.path.abspath(target), run_name="__main__")
