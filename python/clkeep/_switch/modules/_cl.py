"""The name of PyOpenCL's extension module, through which dependants reach its classes."""

from typing import Any

import clkeep


def __getattr__(name: str) -> Any:
    for module in (clkeep, clkeep.tools):
        if not name.startswith("__") and hasattr(module, name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
