"""Programs: OpenCL C source, SPIR-V or binaries, and the kernels in them."""

import os
import re
import shlex
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from clkeep import _errors
from clkeep._constants import program_build_info, status_code
from clkeep._native import Context, Device, Kernel, Platform, _Program

Option = str | bytes | os.PathLike[str]
Options = str | bytes | Sequence[Option] | None

HEADERS = Path(__file__).with_name("cl")

_SPIRV_MAGIC = (b"\x07\x23\x02\x03", b"\x03\x02\x23\x07")
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def _find_pyopencl_include_path() -> str:
    return str(HEADERS)


def _source_text(source: str | bytes) -> str:
    """Source as UTF-8 can hold it. What does not decode can only be in comments."""
    if isinstance(source, str):
        return source.encode(errors="replace").decode()
    return source.decode("utf-16" if source.startswith(_UTF16_MARKS) else "utf-8", "replace")


def _words(options: Options) -> list[str]:
    """A list is taken as it is, and one text is split as a shell would."""
    if not isinstance(options, str | bytes):
        return [os.fsdecode(option) for option in options or ()]
    try:
        return shlex.split(os.fsdecode(options))
    except ValueError as error:
        message = f"the options {options!r} cannot be split: {error}"
        raise _errors.LogicError(message, "build", status_code.INVALID_BUILD_OPTIONS) from None


def _quote_folders(words: list[str]) -> Iterable[str]:
    """Each include folder as `-I` and one word, in quotes if it has spaces."""
    while words:
        word = words.pop(0)
        if not word.startswith("-I"):
            yield word
            continue
        folder = word[2:].strip()
        # What follows without a dash is no option, so it is the folder or the rest of it.
        while words and not (folder and re.match(r"-\S", words[0].lstrip())):
            folder = f"{folder} {words.pop(0)}".strip()
        is_one_folder = os.path.isdir(folder) or not re.search(r"\s-\S", folder)
        yield (
            f'-I "{folder}"'
            if " " in folder and '"' not in folder and is_one_folder
            else f"-I {folder}"
        )


def _option_text(options: Options) -> str:
    """The user's options, those from the environment, and the path of clkeep's headers."""
    words = [*_words(options), *_words(os.environ.get("PYOPENCL_BUILD_OPTIONS")), f"-I{HEADERS}"]
    return " ".join(_quote_folders([word for word in words if word]))


def compiler_output(text: str) -> None:
    """Pass on what a compiler said as a warning, if `PYOPENCL_COMPILER_OUTPUT` asks for that."""
    if _wants_compiler_output():
        warnings.warn(text, _errors.CompilerWarning, stacklevel=2)


def _wants_compiler_output() -> bool:
    answer = os.environ.get("PYOPENCL_COMPILER_OUTPUT", "").lower()
    return answer in ("1", "y", "yes", "t", "true", "on")


class Program:
    """`Program(context, source_or_spirv)` or `Program(context, devices, binaries)`.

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
        elif isinstance(arg2, bytes) and arg2.startswith(_SPIRV_MAGIC):
            self._prg = _Program._from_spirv(arg1, arg2)
        elif isinstance(arg2, str | bytes):
            self._prg = _Program.from_source(arg1, _source_text(arg2))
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
        return self._report(devices)

    def compile(
        self,
        options: Options = None,
        devices: Sequence[Device] | None = None,
        headers: Iterable[tuple[str, "Program"]] | None = None,
    ) -> Self:
        """Compile for `link_program`. `headers` are programs, with the names to include them by."""
        included = [(name, header._prg) for name, header in headers or ()]
        self._prg._compile(_option_text(options), devices or self.devices, included)
        return self._report(devices)

    def _report(self, devices: Sequence[Device] | None) -> Self:
        for device in (devices or self.devices) if _wants_compiler_output() else ():
            if log := self.get_build_info(device, program_build_info.LOG).strip():
                message = f"Build on {device.name} succeeded, and said:\n{log}"
                warnings.warn(message, _errors.CompilerWarning, stacklevel=3)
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


def link_program(
    context: Context,
    programs: Iterable[Program],
    options: Options = None,
    devices: Sequence[Device] | None = None,
) -> Program:
    """Link compiled programs into one that is ready to run. An error carries the driver's log."""
    parts, text = [program._prg for program in programs], " ".join(_words(options))
    return Program(_Program._link(context, devices or context.devices, text, parts))._report(
        devices
    )


def create_program_with_built_in_kernels(
    context: Context, devices: Sequence[Device] | None, kernel_names: str | Sequence[str]
) -> Program:
    """A program of kernels that the devices list under `built_in_kernels`."""
    names = kernel_names.split(";") if isinstance(kernel_names, str) else kernel_names
    return Program(_Program._built_in(context, devices or context.devices, names))


def unload_platform_compiler(platform: Platform) -> None:
    """Let the driver free its compiler, which it loads again when it needs it."""
    platform._unload_compiler()
