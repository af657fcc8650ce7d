"""Running pytest tests once for each device."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from clkeep._native import Context, Device, Platform, get_platforms

Choice = TypeVar("Choice", Platform, Device)


def _choose(candidates: Sequence[Choice], wanted: str) -> Choice:
    """Pick by position, or by a part of the name or vendor."""
    wanted = wanted.strip().lower()
    if wanted.isdecimal() and int(wanted) < len(candidates):
        return candidates[int(wanted)]
    for candidate in candidates:
        # A lone digit is a position, though it may also be in a name.
        if not re.fullmatch(r"\d", wanted) and (
            wanted in f"{candidate.name} {candidate.vendor}".lower()
        ):
            return candidate
    names = [candidate.name for candidate in candidates]
    raise RuntimeError(f"PYOPENCL_TEST asks for '{wanted}', which is none of {names}")


def get_test_platforms_and_devices(
    plat_dev_string: str | None = None,
) -> list[tuple[Platform, list[Device]]]:
    """Return the devices chosen by a string such as `0:0,1;intel:i5`.

    The default is `PYOPENCL_TEST`, or else every device.
    """
    choices = plat_dev_string or os.environ.get("PYOPENCL_TEST")
    platforms = get_platforms()
    if not choices:
        return [(platform, platform.get_devices()) for platform in platforms]
    chosen = []
    for choice in filter(str.strip, choices.split(";")):
        platform_name, _, device_names = choice.replace("=", ":").partition(":")
        platform = _choose(platforms, platform_name)
        devices = platform.get_devices()
        if device_names:
            devices = [_choose(devices, name) for name in device_names.split(",")]
        chosen.append((platform, devices))
    return chosen


@dataclass(unsafe_hash=True)
class _ContextFactory:
    """Makes contexts on one device. Dependants subclass this."""

    device: Device

    def __call__(self) -> Context:
        return Context([self.device])

    def __str__(self) -> str:
        return f"<context factory for {self.device.name.strip()}>"


def get_pyopencl_fixture_arg_names(
    metafunc: Any, extra_arg_names: Sequence[str] | None = None
) -> list[str]:
    """Return the names among a test's parameters that depend on the device."""
    names = ["platform", "device", "ctx_factory", "ctx_getter", *(extra_arg_names or ())]
    return [name for name in names if name in metafunc.fixturenames]


def get_pyopencl_fixture_arg_values() -> tuple[list[dict[str, Any]], Callable[[Any], str]]:
    """Return those parameters' values for each device, and a function that labels a value."""
    values = [
        {"platform": platform, "device": device}
        | dict.fromkeys(["ctx_factory", "ctx_getter"], _ContextFactory(device))
        for platform, devices in get_test_platforms_and_devices()
        for device in devices
    ]
    # Labels hold no addresses, so that they are the same in every process.
    return values, lambda value: str(getattr(value, "name", value)).strip()


def pytest_generate_tests_for_pyopencl(metafunc: Any) -> None:
    """Run tests that take `ctx_factory`, `device` or `platform` once for each device.

    Import this into a test module as `pytest_generate_tests`.
    """
    names = get_pyopencl_fixture_arg_names(metafunc)
    if names:
        values, label = get_pyopencl_fixture_arg_values()
        rows = dict.fromkeys(tuple(value[name] for name in names) for value in values)
        metafunc.parametrize(names, list(rows), ids=label)
