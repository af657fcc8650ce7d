"""Choosing devices, and making a context on them."""

import os
import site
import sys
import sysconfig
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from clkeep import _native
from clkeep._native import Context, Device, Platform
from clkeep._opencl import errors
from clkeep._opencl.constants import status_code

_Named = TypeVar("_Named", Platform, Device)


def offer_cpu_runtime() -> None:
    """Make the `cpu` extra's driver, if installed, the fallback for a system with no other."""
    # Where pip puts such files: in an environment, with --user, and on Debian's own Python.
    for base in sys.prefix, site.ENABLE_USER_SITE and site.USER_BASE, sysconfig.get_path("data"):
        if base and (runtime := Path(base, "lib", "libintelocl.so")).exists():
            _native.set_fallback_library(runtime)
            return


def _default_index(choices: Sequence[Platform | Device]) -> int:
    """The index of the first choice that has OpenCL 1.2, or else zero."""
    is_old = [choice.version.startswith(("OpenCL 1.0", "OpenCL 1.1")) for choice in choices]
    return is_old.index(False) if False in is_old else 0


def _pick(what: str, choices: Sequence[_Named], answer: str) -> _Named:
    """The choice whose index is `answer`, or whose name contains it. Empty means the default."""
    answer = answer.strip().lower() or str(_default_index(choices))
    if answer.isdecimal() and int(answer) < len(choices):
        return choices[int(answer)]
    for choice in choices:
        if len(answer) > 1 and answer in choice.name.lower():
            return choice
    listed = "; ".join(f"{index}: {choice.name}" for index, choice in enumerate(choices))
    message = f"{answer!r} matches no {what}. There are: {listed or 'none'}"
    raise errors.RuntimeError(message, "choose_devices", status_code.DEVICE_NOT_FOUND)


def _ask(what: str, choices: Sequence[Platform | Device]) -> str:
    if len(choices) == 1:
        return ""
    for index, choice in enumerate(choices):
        print(f"[{index}] {choice.name}")
    return input(f"Choose a {what} [{_default_index(choices)}]: ")


def _choose(answer: Callable[[str, Sequence[Platform | Device]], str]) -> list[Device]:
    platforms = _native.get_platforms()
    devices = _pick("platform", platforms, answer("platform", platforms)).get_devices()
    return [_pick("device", devices, part) for part in answer("device", devices).split(",")]


def choose_devices(
    interactive: bool | None = None, answers: Sequence[str] | None = None
) -> list[Device]:
    """Choose devices of one platform.

    `answers` is a platform and then devices, separated by commas; each is an index or a part of a
    name. Without it the first of these decides: `CLKEEP_DEVICE`, `PYOPENCL_CTX` or `PYOPENCL_TEST`
    (both `platform:devices`), the user if `interactive`, or else the first GPU or any device.
    `interactive` defaults to whether standard input is a terminal.
    """
    if answers is None and not os.environ.get("CLKEEP_DEVICE"):
        wish = os.environ.get("PYOPENCL_CTX") or os.environ.get("PYOPENCL_TEST", "").split(";")[0]
        if interactive is None:
            interactive = sys.stdin is not None and sys.stdin.isatty()
        if wish:
            answers = wish.split(":")
        elif interactive:
            return _choose(_ask)
    if answers is None:
        return [_native.preferred_device()]
    remaining = iter(answers)
    return _choose(lambda _what, _choices: str(next(remaining, "")))


def create_some_context(
    interactive: bool | None = None, answers: Sequence[str] | None = None
) -> Context:
    """A context on the devices that `choose_devices` gives."""
    return Context(choose_devices(interactive, answers))


def get_cl_header_version() -> tuple[int, int]:
    """The version of OpenCL whose calls clkeep has. A device may have an older one."""
    return (3, 0)


def have_gl() -> bool:
    """False: clkeep does not share objects with OpenGL."""
    return False
