"""What a builder's code may do with its arrays, judged by its text alone.

Each answer errs on the safe side. Where the text may not be what the compiler sees, every array
may be written, at any index, and any index may be skipped.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from clkeep._opencl.program import includes_files
from clkeep.tools._arguments import LITERAL, strip_comments

_DEFINITION = re.compile(r"#\s*define\s+(\w+)(.*)")
#: Other spellings of `#`, and headers by another name.
_ODD_DIRECTIVE = re.compile(r"%:|\?\?[=/]|#\s*import")
#: Options that bring in text, or the references of C++.
_ODD_OPTION = re.compile(r"-+(include|imacros|define|Wp,|Xclang|x)|.*std=.*\+\+")
#: Directives, and those of a compiler's own words through which one can assign.
_ODD_TOKEN = re.compile(
    r"#|\?\?|\b(asm|_Generic|_Pragma|CLK_ARGS|__(builtin|asm|extension|real|imag)\w*)\b"
)
#: The body of a macro that has no parameters, and can only be a value, a type or a name.
_PLAIN_BODY = re.compile(r"\s+(?!\.\D)(?!.*(\+\+|--))[\w.(+*/-][\w\s.()+*/-]*")

_ASSIGNMENT = r"(\+\+|--|(<<|>>|[-+*/%&|^])?=(?!=))"
_ASSIGNS = re.compile(rf"(\s|\.\s*\w+)*{_ASSIGNMENT}")
_CHANGES_AFTER = re.compile(rf"(\s|\)|\.\s*\w+)*({_ASSIGNMENT}|\[|<:)")
_ADDRESS_OF = r"(?<!&)(&&)*&"
_CHANGES_BEFORE = re.compile(rf"(\+\+|--|{_ADDRESS_OF})[\s(]*$")
_POINTS_BEFORE = re.compile(rf"{_ADDRESS_OF}[\s(]*$")
_MEMBERS = re.compile(r"(\s|\)|\.\s*\w+)*")
_AT_I = re.compile(r"(?<![\w.])(\w+)\s*\[\s*i\s*\]")
#: An assignment to `i`, its address, or another variable of that name.
_MAY_CHANGE_I = re.compile(
    rf"\bi[\s)]*{_ASSIGNMENT}|(\+\+|--|{_ADDRESS_OF})[\s(]*i\b|\b(?!return\b)\w+\s+i\b"
)
_MAY_SKIP_INDEX = re.compile(
    r"\b(if|for|while|switch|goto|return|continue|break|sizeof)\b|[?&]|\|\|"
)


class Use(NamedTuple):
    """What the code does with one array."""

    #: It may write an element.
    may_write: bool
    #: It assigns to an element: plainly, or perhaps through a macro.
    assigns: bool
    #: It assigns to `x[i]` at every `i`, and does nothing else.
    overwrites: bool
    #: It has `x[i]`.
    at_some_i: bool
    #: It reaches `x[i]` at every `i`.
    at_every_i: bool
    #: It reaches no element but `x[i]`.
    only_at_i: bool


def uses_of(
    names: Sequence[str],
    indexed_code: Sequence[str],
    other_code: Sequence[str] = (),
    preamble: str = "",
    options: str = "",
) -> dict[str, Use]:
    """Describe each of the arrays *names*. *indexed_code* runs at each `i`.

    The functions of the *preamble* see only what they are passed, so just its macros count.
    """
    snippets, others = [*map(_tokens, indexed_code)], [*map(_tokens, other_code)]
    code, preamble = "\n;".join([*snippets, *others]), _tokens(preamble)
    flags = _split(options)
    macros: dict[str, list[str]] = {}
    for name, rest in [*_DEFINITION.findall(preamble), *_definitions_in(flags)]:
        macros.setdefault(name, []).append(rest)

    has_unseen_text = bool(
        includes_files(preamble)
        or _ODD_DIRECTIVE.search(preamble)
        or any(map(_ODD_OPTION.match, flags))
        or macros.keys() & {"i", *names}
    )

    def with_macros(text: str) -> str:
        return "\n;".join([text, *_bodies_used(text, macros)])

    def is_clear(text: str) -> bool:
        return not (has_unseen_text or _ODD_TOKEN.search(with_macros(text))) and all(
            _is_plain(body, names) for body in _bodies_used(text, macros)
        )

    clear = is_clear(code) and not _ODD_DIRECTIVE.search(code)
    # The statements around the indexed ones can change `i`, leave, or enclose them.
    around = with_macros("\n;".join(others))
    keeps_i = clear and not _MAY_CHANGE_I.search(with_macros(code))
    always_runs = not (
        re.search(r"\b(return|goto)\b", around)
        or _MAY_CHANGE_I.search(around)
        or any(other.count("{") != other.count("}") for other in others)
        or not all(map(is_clear, others))
    )
    at_some_i, at_every_i = set[str](), set[str]()
    for snippet in snippets:
        whole = with_macros(snippet)
        at_some_i.update(_AT_I.findall(whole))
        may_skip = _MAY_SKIP_INDEX.search(whole) or _MAY_CHANGE_I.search(whole)
        if always_runs and is_clear(snippet) and not may_skip:
            at_every_i.update(_AT_I.findall(snippet))

    # A member that is an array can be passed on as a pointer.
    array_members = set(re.findall(r"(\w+)\s*\[", preamble))
    indexed = "\n;".join(snippets)
    stores = re.findall(r"(?:^|;)\s*(\w+)\s*\[\s*i\s*\]\s*=(?!=)", indexed)

    macro_texts = _bodies_used(code, macros)
    macros_assign = any(re.search(rf"(?<![=!<>]){_ASSIGNMENT}", text) for text in macro_texts)

    def use_of(name: str) -> Use:
        places = list(_places(name, code))
        escapes = not clear or any(
            end is None
            or _POINTS_BEFORE.search(code, 0, start)
            or array_members.intersection(_members_at(code, end))
            for start, end in places
        )
        changes = any(
            _CHANGES_BEFORE.search(code, 0, start) or _CHANGES_AFTER.match(code, end or start)
            for start, end in places
        )
        is_named = any(_places(name, with_macros(code)))
        assigns = any(end and _ASSIGNS.match(indexed, end) for _, end in _places(name, indexed))
        return Use(
            may_write=escapes or changes,
            assigns=assigns or (macros_assign and is_named),
            overwrites=clear and name in at_every_i and stores.count(name) == len(places),
            at_some_i=name in at_some_i,
            at_every_i=name in at_every_i,
            only_at_i=keeps_i and not escapes and _AT_I.findall(indexed).count(name) == len(places),
        )

    return {name: use_of(name) for name in names}


def _tokens(code: str) -> str:
    """Return *code* with no comments, `#pragma`, `#line` or joined lines, and empty literals."""
    code = strip_comments(re.sub(r"\\[ \t\r]*\n", "", code))
    code = re.sub(r"(?m)^\s*#\s*(pragma|line)\b.*", "", code)
    return re.sub(
        rf"(#\s*include.*)|{LITERAL}", lambda match: match[1] or "0", code.replace("\r", "\n")
    )


def _split(options: str) -> list[str]:
    try:
        return shlex.split(options)
    except ValueError:
        return options.split()


def _definitions_in(flags: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield the name of each `-D`, and what would follow it in a `#define`."""
    for flag, following in zip(flags, [*flags[1:], ""], strict=False):
        if flag.startswith("-D"):
            head, is_given, body = (flag[2:] or following).partition("=")
            yield from _DEFINITION.findall(f"#define {head} {_tokens(body) if is_given else 1}")


def _bodies_used(code: str, macros: dict[str, list[str]]) -> list[str]:
    """Return every definition of the macros that *code* uses, directly or through others."""
    texts, seen = [code], set[str]()
    for text in texts:
        for name in set(re.findall(r"\w+", text)) & macros.keys() - seen:
            seen.add(name)
            texts.extend(macros[name])
    return texts[1:]


def _is_plain(body: str, names: Iterable[str]) -> bool:
    """Tell whether a macro can neither name an array nor change what is done to an element."""
    return (
        _PLAIN_BODY.fullmatch(body) is not None
        and body.count("(") == body.count(")")
        and not any(any(_places(name, body)) for name in names)
    )


def _places(name: str, code: str) -> Iterator[tuple[int, int | None]]:
    """Yield where each use of *name* starts, and where its subscript ends if it has one."""
    for use in re.finditer(rf"(?<![\w.]){name}(__base)?\b\s*", code):
        yield use.start(), _end_of_subscript(code, use.end())


def _members_at(code: str, start: int) -> list[str]:
    members = _MEMBERS.match(code, start)
    return re.findall(r"\w+", members[0]) if members else []


def _end_of_subscript(code: str, start: int) -> int | None:
    depth = 0
    for at in range(start, len(code)):
        depth += {"[": 1, "]": -1}.get(code[at], 0)
        if depth == 0:
            return at + 1 if at > start else None
    return None
