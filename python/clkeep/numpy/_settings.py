"""Floating-point errors, which a device does not report, and what clkeep runs on."""

from __future__ import annotations

from typing import Any

import numpy as np

from clkeep.array_api._device import default_device
from clkeep.version import VERSION_TEXT

__all__ = ["errstate", "geterr", "seterr", "show_runtime"]


_ERRORS = ("divide", "over", "under", "invalid")


def geterr() -> dict[str, str]:
    """How floating-point errors are treated: a device ignores them all."""
    return dict.fromkeys(_ERRORS, "ignore")


def seterr(
    all: str | None = None,
    divide: str | None = None,
    over: str | None = None,
    under: str | None = None,
    invalid: str | None = None,
) -> dict[str, str]:
    """Accept `"ignore"`, and refuse every other treatment of floating-point errors."""
    if asked := {all, divide, over, under, invalid} - {None, "ignore"}:
        raise ValueError(
            f"a device does not report floating-point errors, so it cannot {asked.pop()!r}: check "
            "the result with isfinite"
        )
    return geterr()


def errstate(**treatments: Any) -> np.errstate:
    """`seterr` as a context manager. Inside it, NumPy ignores those errors too."""
    seterr(**treatments)
    return np.errstate(**treatments)


def show_runtime() -> None:
    """Print the default device, and whether it has double precision."""
    device = default_device()
    print(f"clkeep {VERSION_TEXT} on {device!r}, computing in {device._dtype(None)} by default")
