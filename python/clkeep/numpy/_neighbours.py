"""Introduces the array class to libraries that only take the classes they have been told of.

Neither is imported for that. It happens when both it and `clkeep.numpy` have been, in any order.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from clkeep.array_api._array import Array
from clkeep.array_api._methods import numpy_face

# einops finds its backends among the living subclasses of its own.
_einops_backends: list[type] = []


def _meet_dask(dask_array: ModuleType) -> None:
    dask_array.register_chunk_type(Array)


def _meet_einops(backends: ModuleType) -> None:
    def use_devices(backend: Any) -> None:
        backend.np = numpy_face()

    members = {
        "framework_name": "clkeep",
        "__init__": use_devices,
        "from_numpy": staticmethod(numpy_face().asarray),
        "to_numpy": staticmethod(Array.get),
    }
    _einops_backends.append(type("ClkeepBackend", (backends.NumpyBackend,), members))


_INTRODUCTIONS: dict[str, Callable[[ModuleType], None]] = {
    "dask.array": _meet_dask,
    "einops._backends": _meet_einops,
}


class _AfterImport:
    """Finds those modules as the other finders do, and has each introduced once it has run."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _INTRODUCTIONS:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_introduce(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:  # An archive has one loader for all its modules.
                _INTRODUCTIONS[name](module)

        spec.loader.exec_module = execute_and_introduce  # type: ignore[method-assign]
        return spec


def introduce() -> None:
    for name in _INTRODUCTIONS.keys() & sys.modules.keys():
        _INTRODUCTIONS[name](sys.modules[name])
    sys.meta_path.insert(0, _AfterImport())
