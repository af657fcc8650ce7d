"""Programs: OpenCL C source or binaries, and the kernels in them."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from clkeep import _errors
from clkeep._constants import program_build_info, status_code
from clkeep._native import Context, Device, Kernel, _Program

Options = str | bytes | Sequence[str | bytes] | None

HEADERS = Path(__file__).with_name("cl")


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode(errors="replace")


def _option_text(options: Options) -> str:
    """The user's options, those from the environment, and the path of clkeep's headers."""
    given = [options] if isinstance(options, str | bytes) else list(options or ())
    headers = f'"{HEADERS}"' if " " in str(HEADERS) else str(HEADERS)
    ours = [os.environ.get("PYOPENCL_BUILD_OPTIONS", ""), "-I", headers]
    return " ".join(filter(None, [*map(_text, given), *ours]))


class Program:
    """`Program(context, source)` or `Program(context, devices, binaries)`.

    Once it is built, each attribute that names one of its kernels gives a new `Kernel`.
    """

    def __init__(
        self,
        arg1: Context | _Program,
        arg2: str | bytes | Sequence[Device] | None = None,
        arg3: Sequence[bytes] | None = None,
    ) -> None:
        if isinstance(arg1, _Program):
            self._prg = arg1
        elif isinstance(arg2, str | bytes):
            self._prg = _Program.from_source(arg1, _text(arg2))
        elif arg2 is not None and arg3 is not None:
            self._prg = _Program.from_binaries(arg1, list(zip(arg2, arg3, strict=True)))
        else:
            raise TypeError("a Program takes a context and either source, or devices and binaries")

    @staticmethod
    def from_int_ptr(int_ptr_value: int, retain: bool = True) -> "Program":
        """The program behind a `cl_program`. Without `retain`, takes the caller's reference."""
        return Program(_Program.from_int_ptr(int_ptr_value, retain))

    def _get_prg(self) -> _Program:
        return self._prg

    def build(
        self,
        options: Options = None,
        devices: Sequence[Device] | None = None,
        cache_dir: str | None = None,
    ) -> Self:
        """Compile and link. An error carries the log.

        `cache_dir` is ignored: programs are cached by the driver.
        """
        self._prg.build(_option_text(options), devices)
        if os.environ.get("PYOPENCL_COMPILER_OUTPUT", "").lower() in (
            "1",
            "y",
            "yes",
            "true",
            "on",
        ):
            for device in devices or self.devices:
                if log := self.get_build_info(device, program_build_info.LOG).strip():
                    message = f"Build on {device.name} succeeded, and said:\n{log}"
                    warnings.warn(message, _errors.CompilerWarning, stacklevel=2)
        return self

    def all_kernels(self) -> list[Kernel]:
        """A new `Kernel` for each kernel of the built program."""
        return [Kernel(self._prg, name) for name in self.kernel_names.split(";") if name]

    def __getattr__(self, name: str) -> Any:
        if name == "_prg" or name.startswith("__"):
            raise AttributeError(name)
        if hasattr(_Program, name):
            return getattr(self._prg, name)
        try:
            return Kernel(self._prg, name)
        except _errors.LogicError as error:
            if error.code in (
                status_code.INVALID_KERNEL_NAME,
                status_code.INVALID_PROGRAM_EXECUTABLE,
            ):
                raise AttributeError(f"{name!r} is no attribute and no kernel: {error}") from None
            raise

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self._prg == other._prg

    def __hash__(self) -> int:
        return hash(self._prg)
