"""Which arrays a builder's code may write, judged by its text alone."""

import re
from collections.abc import Iterable, Iterator

_CHANGES_BEFORE = re.compile(r"(\+\+|--|(?<!&)&)[\s(]*$")
#: A header of the user's, or a macro that assigns, takes an address or makes names.
_MAY_HIDE_WRITES = re.compile(
    r"#\s*include(?!\s*<pyopencl-)|-include"
    r"|#\s*define\s+\w+(\([^)]*\))?\s*&"
    r"|(#\s*define|-D[^=\n]*=).*(\+\+|--|##|<<=|>>=|(?<![=!<>])=(?!=)|[(,]\s*&)"
)
_ASSIGNS = re.compile(r"(\s|\.\s*\w+)*(\+\+|--|(<<|>>|[-+*/%&|^])?=(?!=))")
_CHANGES_AFTER = re.compile(r"(\s|\)|\.\s*\w+)*(\+\+|--|(<<|>>|[-+*/%&|^])?=(?!=)|\[)")


def names_written(names: Iterable[str], code: str) -> set[str]:
    """Return all *names* but those that *code*, which has no comments, surely only reads.

    Compiler options count as code, with a line for each.
    """
    may_hide_writes = _MAY_HIDE_WRITES.search(code.replace("\\\n", " "))
    return {name for name in names if may_hide_writes or not _is_only_read(name, code)}


def names_assigned(names: Iterable[str], code: str) -> set[str]:
    """Return those *names* to an element of which *code* plainly assigns."""
    return {name for name in names if any(_ASSIGNS.match(code, end) for end in _ends(name, code))}


def names_overwritten(names: Iterable[str], code: str) -> set[str]:
    """Return those *names* whose every use in *code* is a statement `name[i] = ...`."""
    uses = re.findall(r"(?<![\w.])\w+", code)
    assigned = re.findall(r"(?:^|;)\s*(\w+)\s*\[\s*i\s*\]\s*=(?!=)", code)
    return {name for name in names if 0 < assigned.count(name) == uses.count(name)}


def _is_only_read(name: str, code: str) -> bool:
    """Tell whether each use is `name[...]`, which is neither assigned to nor pointed at."""
    for use in re.finditer(rf"(?<![\w.]){name}\b\s*", code):
        end = _end_of_subscript(code, use.end())
        before = code[max(use.start() - 80, 0) : use.start()]
        if end is None or _CHANGES_BEFORE.search(before) or _CHANGES_AFTER.match(code, end):
            return False
    return True


def _ends(name: str, code: str) -> Iterator[int]:
    """Yield where each use of the form `name[...]` ends."""
    for use in re.finditer(rf"(?<![\w.]){name}\b\s*", code):
        if (end := _end_of_subscript(code, use.end())) is not None:
            yield end


def _end_of_subscript(code: str, start: int) -> int | None:
    depth = 0
    for at in range(start, len(code)):
        depth += {"[": 1, "]": -1}.get(code[at], 0)
        if depth == 0:
            return at + 1 if at > start else None
    return None
