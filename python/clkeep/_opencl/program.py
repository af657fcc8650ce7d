"""Programs: OpenCL C source, SPIR-V or binaries, and the kernels in them."""

import os
import re
import sys
import traceback
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, Self

from clkeep._native import Context, Device, Kernel, Platform, _Program, refuse_pyopencls
from clkeep._opencl import errors
from clkeep._opencl.constants import status_code
from clkeep._opencl.options import Options, compiler_options, linker_options

_SPIRV_MAGIC = (b"\x07\x23\x02\x03", b"\x03\x02\x23\x07")
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def _source_text(source: str | bytes) -> str:
    """Return the source as valid Unicode. Bad characters, legal only in comments, are replaced."""
    if isinstance(source, str):
        return source.encode(errors="replace").decode()
    return source.decode("utf-16" if source.startswith(_UTF16_MARKS) else "utf-8", "replace")


def includes_files(source: str) -> bool:
    """Tell whether *source* includes other headers than clkeep's, which never change."""
    return bool(re.search(r"#\s*include\s*(?![\s<\"]*(pyopencl|clkeep)-)", source))


def compiler_output(text: str) -> None:
    """Pass on what a compiler said as a warning, if `PYOPENCL_COMPILER_OUTPUT` asks for that."""
    if wants_compiler_output():
        warnings.warn(text, errors.CompilerWarning, stacklevel=2)


def _users_level() -> int:
    """Return the `stacklevel` at which the caller's warning names the user's line."""
    # Builders compile in cached properties.
    own = "clkeep", "functools"
    for level, (frame, _) in enumerate(traceback.walk_stack(sys._getframe(1)), 1):
        if frame.f_globals.get("__name__", "").partition(".")[0] not in own:
            return level
    return 1


def wants_compiler_output() -> bool:
    answer = os.environ.get("PYOPENCL_COMPILER_OUTPUT", "").lower()
    return answer in ("1", "y", "yes", "t", "true", "on")


class Program:
    """`Program(context, source_or_spirv)` or `Program(context, devices, binaries)`.

    Once it is built, each attribute that names one of its kernels gives a new `Kernel`.
    """

    #: The user's source, and the `#define` lines that precede it in the driver's copy.
    _source: str | None = None
    _definitions = ""

    def __init__(
        self,
        arg1: Context | _Program,
        arg2: str | bytes | Sequence[Device] | None = None,
        arg3: Sequence[bytes] | None = None,
    ) -> None:
        if isinstance(arg1, _Program):
            self._prg = arg1
        elif isinstance(arg2, bytes) and arg2.startswith(_SPIRV_MAGIC):
            self._prg = _Program._from_spirv(arg1, arg2)
        elif isinstance(arg2, str | bytes):
            self._source = _source_text(arg2)
            self._prg = _Program.from_source(arg1, self._source)
        elif arg2 is not None and arg3 is not None:
            devices, binaries = list(arg2), list(arg3)
            if len(devices) != len(binaries):
                raise ValueError(f"{len(devices)} devices cannot take {len(binaries)} binaries")
            self._prg = _Program.from_binaries(arg1, devices, binaries)
        else:
            refuse_pyopencls(arg1)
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
        text = self._take_options(options)
        self._prg.build(text, devices)
        if includes_files(self._source or ""):
            # Learn the parameters' types at once: the headers may change before the first call.
            self._prg._learn_types()
        return self._report(devices)

    def compile(
        self,
        options: Options = None,
        devices: Sequence[Device] | None = None,
        headers: Iterable[tuple[str, "Program"]] | None = None,
    ) -> Self:
        """Compile for `link_program`. `headers` are programs, with the names to include them by."""
        included = [(name, header._prg) for name, header in headers or ()]
        text = self._take_options(options)
        self._prg._compile(text, devices or self.devices, included)
        return self._report(devices)

    def _take_options(self, options: Options) -> str:
        """Put what the driver cannot take as options before the source, and return the rest."""
        text, definitions = compiler_options(options, has_source=self._source is not None)
        if self._source is not None and definitions != self._definitions:
            self._prg = _Program.from_source(self._prg.context, definitions + self._source)
            self._definitions = definitions
        return text

    def _report(self, devices: Sequence[Device] | None) -> Self:
        for device in (devices or self.devices) if wants_compiler_output() else ():
            if log := self._prg._build_log(device).strip():
                message = f"Build on {device.name} succeeded, and said:\n{log}"
                warnings.warn(message, errors.CompilerWarning, stacklevel=_users_level())
        return self

    def set_specialization_constant(self, spec_id: int, buffer: Any) -> None:
        """Give a constant of a SPIR-V program its value, such as a NumPy scalar, before `build`."""
        self._prg._specialise(spec_id, memoryview(buffer).tobytes())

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
        except errors.LogicError as error:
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


def link_program(
    context: Context,
    programs: Iterable[Program],
    options: Options = None,
    devices: Sequence[Device] | None = None,
) -> Program:
    """Link compiled programs into one that is ready to run. An error carries the driver's log."""
    programs = list(programs)
    parts, text = [program._prg for program in programs], linker_options(options)
    linked = _Program._link(context, devices or context.devices, text, parts)
    if any(includes_files(program._source or "") for program in programs):
        linked._learn_types()
    return Program(linked)._report(devices)


def create_program_with_built_in_kernels(
    context: Context, devices: Sequence[Device] | None, kernel_names: str | Sequence[str]
) -> Program:
    """A program of kernels that the devices list under `built_in_kernels`."""
    names = kernel_names.split(";") if isinstance(kernel_names, str) else kernel_names
    return Program(_Program._built_in(context, devices or context.devices, names))


def unload_platform_compiler(platform: Platform) -> None:
    """Let the driver free its compiler, which it loads again when it needs it."""
    platform._unload_compiler()
