"""The switch, which makes the name `pyopencl` mean clkeep, and all that only that name needs."""

import importlib
import importlib.util
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any

from clkeep import _native
from clkeep.version import VERSION_TEXT

#: On the search path of another Python process, this folder has the same effect there.
HOOK_FOLDER = str(Path(__file__).with_name("hook"))
#: What the folder `modules` holds.
_EXTRA_MODULES = ("_cl", "_cluda", "capture_call", "compyte", "invoker")


def _own_name(name: str) -> str:
    """Return clkeep's name for the module *name*, which is `pyopencl` or lies within it."""
    path = name.split(".")[1:]
    is_extra = bool(path) and path[0] in _EXTRA_MODULES
    return ".".join([f"{__name__}.modules" if is_extra else "clkeep", *path])


def _distribution() -> Any:
    """Return what answers `importlib.metadata.version("pyopencl")`."""
    from importlib.metadata import Distribution  # Slow to import, and seldom needed.

    class Alias(Distribution):
        def read_text(self, filename: str) -> str | None:
            metadata = f"Metadata-Version: 2.1\nName: pyopencl\nVersion: {VERSION_TEXT}\n"
            return metadata if filename == "METADATA" else None

        def locate_file(self, path: str | PathLike[str]) -> Any:
            return Path(HOOK_FOLDER, path)

    return Alias()


class _AliasImporter:
    """Resolves `pyopencl.x` to the very module `clkeep.x`, so that no class exists twice."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] != "pyopencl":
            return None
        own = importlib.util.find_spec(_own_name(name))
        return own and ModuleSpec(name, self, origin=own.origin)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # The import returns this entry of sys.modules, and discards the empty `module`.
        sys.modules[module.__name__] = importlib.import_module(_own_name(module.__name__))

    def find_distributions(self, context: Any = None) -> Iterator[Any]:
        if (getattr(context, "name", None) or "").lower() == "pyopencl":
            yield _distribution()


_importer = _AliasImporter()


def install_as_pyopencl() -> None:
    """Make `import pyopencl` and its submodules give clkeep, even where PyOpenCL is installed.

    `clkeep.array` and `clkeep.clmath` then give PyOpenCL's answers where NumPy has others, under
    either name. This lasts for the process, and carries over to workers that `multiprocessing`
    starts. Call it before anything imports PyOpenCL.
    """
    # These need the whole package, which imports this module.
    from clkeep._switch import builder_extras, private_names

    package = sys.modules["clkeep"]
    if sys.modules.setdefault("pyopencl", package) is not package:
        raise RuntimeError(
            "PyOpenCL is already imported; call clkeep.install_as_pyopencl() before that import, "
            "or start the program with 'python -m clkeep run'"
        )
    _native.take_pyopencls_name()
    builder_extras.install()
    private_names.install()
    for name in _EXTRA_MODULES:  # As attributes, for `from pyopencl import invoker`.
        setattr(package, name, importlib.import_module(_own_name(f"pyopencl.{name}")))
    if _importer not in sys.meta_path:
        sys.meta_path.insert(0, _importer)
    if HOOK_FOLDER not in sys.path:  # multiprocessing hands sys.path to spawned workers.
        sys.path.insert(1, HOOK_FOLDER)
