"""`python -m clkeep report`."""

import argparse
import sys
from pathlib import Path

from clkeep._native.audit import save_file
from clkeep.audit._fields import RecordingError
from clkeep.audit._page import render
from clkeep.audit._recording import load


def set_up(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, help="a recording, from CLKEEP_AUDIT_RECORD=FILE or save_recording()"
    )
    parser.add_argument(
        "-o", "--output", type=Path, default="report.html", help="the page (default: %(default)s)"
    )
    parser.set_defaults(command=_report)


def _report(options: argparse.Namespace) -> None:
    try:
        page = render(load(options.file), options.file.name)
        if options.output.exists() and options.output.samefile(options.file):
            sys.exit(f"clkeep report: the page would overwrite the recording, {options.file}")
        save_file(options.output, page.encode(errors="replace"))
    except RecordingError as error:
        sys.exit(f"clkeep report: {error}")
    except OSError as error:
        sys.exit(f"clkeep report: cannot write {options.output}: {error.strerror}")
    print(f"Wrote {options.output}")
