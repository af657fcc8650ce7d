"""Build options, from the forms that users give to the text that drivers take."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from clkeep._opencl import errors
from clkeep._opencl.constants import status_code

Option = str | bytes | os.PathLike[str]
Options = str | bytes | Sequence[Option] | None

HEADERS = Path(__file__).with_name("headers")

#: One option: its flag, and the folder or the definition that belongs to `-I` or `-D`.
_Pair = tuple[str, str]


def _split(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        message = f"the options {text!r} cannot be split: {error}"
        raise errors.LogicError(message, "build", status_code.INVALID_BUILD_OPTIONS) from None


def _pairs(options: Options) -> Iterator[_Pair]:
    """Yield each option. A string is split as a shell would, but the items of a list are not."""
    if isinstance(options, str | bytes):
        words, is_split = _split(os.fsdecode(options)), True
    else:
        words, is_split = [os.fsdecode(option).strip() for option in options or ()], False
    words = [word for word in words if word]
    while words:
        word = words.pop(0)
        flag, value = word[:2], word[2:].strip()
        if flag not in ("-I", "-D"):
            yield word, ""
            continue
        # The words up to the next option are the value, which may so have spaces in it.
        while words and not (value and re.match(r"-\S", words[0])):
            value = f"{value} {words.pop(0)}".strip()
        # A list item with quotes or further options in it is already in the driver's form.
        is_verbatim = not is_split and ('"' in value or re.search(r"\s-[A-Za-z]", value))
        if is_verbatim and flag == "-D" and r"\"" in value:
            # Not all drivers know that an escaped quote belongs to a string.
            yield from _pairs(f"{flag} {value}")
        elif is_verbatim and not (flag == "-I" and os.path.isdir(value)):
            yield f"{flag} {value}", ""
        else:
            yield flag, value


def _text(flag: str, value: str) -> str:
    if not value:
        return flag
    value = value.replace('"', r"\"")
    return f'{flag} "{value}"' if re.search(r"\s", value) else f"{flag} {value}"


def compiler_options(options: Options, has_source: bool) -> tuple[str, str]:
    """Return the user's options, those from the environment, and the path of clkeep's headers.

    Drivers lose the quotes of a string in a definition, and some split it at its spaces. So the
    second result is text to go before the source, with those definitions.
    """
    environment = os.environ.get("PYOPENCL_BUILD_OPTIONS")
    texts, lines = [], []
    for flag, value in [*_pairs(options), *_pairs(environment), ("-I", str(HEADERS))]:
        if flag == "-D" and has_source and re.search(r"[\"'\\]", value):
            name, _, body = value.partition("=")
            lines.append(f"#define {name} {' '.join(body.splitlines())}\n")
        else:
            texts.append(_text(flag, value))
    return " ".join(texts), "".join([*lines, "#line 1\n"] if lines else [])


def linker_options(options: Options) -> str:
    """Return the user's options alone."""
    return " ".join(_text(*pair) for pair in _pairs(options))
