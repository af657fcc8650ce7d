"""Finds the Python variables from which clkeep's objects can be reached.

The search goes forwards from modules and running functions. `gc.get_referrers` would miss the
containers that the collector does not track, and could not tell a root.
"""

import gc
import inspect
import reprlib
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from types import CodeType, FrameType, GetSetDescriptorType, ModuleType
from typing import Any

import numpy as np

#: How many expressions for one object are collected, and how many of them are reported.
_MAX_COLLECTED, _MAX_REPORTED = 10, 3
#: Marks a step that no Python expression can take, such as into a closure.
_INSIDE = " -> "
#: Types that hold no handle, and fill most of a heap. Kept as ids: a class may be unhashable.
_PLAIN = frozenset(map(id, [str, bytes, int, float, bool, type(None), CodeType]))


def find_holders(ids: set[int]) -> dict[int, list[str]]:
    """The shortest expressions, such as `__main__.cache['a'].data`, for the objects with `ids`."""
    found: dict[int, list[str]] = {}
    if not ids:
        return found
    # A link is (the holder's link, the object), or for a root (its name, the object).
    frontier: deque[tuple[Any, object]] = deque(_roots())
    seen: set[int] = set()
    visited = []  # Keeps the addresses in `seen` from being used again.
    is_handle: dict[int, bool] = {}
    while frontier:
        link = frontier.popleft()
        obj = link[1]
        cls = type(obj)
        if id(cls) not in is_handle:
            is_handle[id(cls)] = _is_handle_type(cls)
        if is_handle[id(cls)]:
            with suppress(Exception):  # It may be released, or half made.
                number = obj._id  # type: ignore[attr-defined]
                if number in ids and len(found.setdefault(number, [])) < _MAX_COLLECTED:
                    found[number].append(_expression(link))
        if id(obj) not in seen and not issubclass(cls, ModuleType):
            seen.add(id(obj))
            visited.append(obj)
            frontier.extend(
                (link, child) for child in _children(obj) if id(type(child)) not in _PLAIN
            )
    # Prefer expressions that can be typed in.
    return {
        number: ([way for way in ways if _INSIDE not in way] or ways[:1])[:_MAX_REPORTED]
        for number, ways in found.items()
    }


def _is_handle_type(cls: type) -> bool:
    getter = inspect.getattr_static(cls, "_id", None)
    return isinstance(getter, GetSetDescriptorType) and "clkeep" in getter.__objclass__.__module__


def _children(obj: Any) -> list[object]:
    children = gc.get_referents(obj)
    if issubclass(type(obj), np.ndarray):  # NumPy hides an array's base from the collector.
        children.append(obj.base)
    return children


def _roots() -> Iterator[tuple[str, object]]:
    for innermost in sys._current_frames().values():
        frame: FrameType | None = innermost
        while frame is not None:
            is_own = str(frame.f_globals.get("__name__")).startswith(("clkeep.audit", "contextlib"))
            if frame.f_code.co_flags & inspect.CO_OPTIMIZED and not is_own:
                for name, value in _local_variables(frame).items():
                    yield f"{frame.f_code.co_qualname}()'s {name}", value
            frame = frame.f_back
    for module_name, module in list(sys.modules.items()):
        for name, value in _attributes(module).copy().items():
            yield f"{module_name}.{name}", value


def _local_variables(frame: FrameType) -> dict[str, object]:
    variables = frame.f_locals
    copy = dict(variables)
    # Before Python 3.13 the frame keeps this dictionary, and with it every value, even after the
    # variable is deleted. Empty it, unless a debugger or a caller of `locals()` has it too.
    if type(variables) is dict and frame.f_trace is None and sys.getrefcount(variables) <= 3:
        variables.clear()
    return copy


def _attributes(obj: object) -> dict[str, object]:
    with suppress(AttributeError, TypeError):
        attributes = object.__getattribute__(obj, "__dict__")
        if type(attributes) is dict:
            return attributes
    return {}


def _expression(link: Any) -> str:
    path: list[object] = []
    while not isinstance(link, str):
        link, obj = link
        path.insert(0, obj)
    text, in_attributes = link, False
    for holder, held in pairwise(path):
        holds_attributes = held is _attributes(holder) or (
            isinstance(holder, type) and isinstance(held, dict) and "__module__" in held
        )
        if not holds_attributes:
            text += _step(holder, held, in_attributes)
        in_attributes = holds_attributes
    return text


def _step(holder: object, held: object, in_attributes: bool) -> str:
    if isinstance(holder, dict):
        for key, value in list(dict.items(holder)):
            if value is held:
                return f".{key}" if in_attributes else f"[{reprlib.repr(key)}]"
    elif isinstance(holder, list | tuple | deque):
        for index, value in enumerate(list(holder)):
            if value is held:
                return f"[{index}]"
    for name, value in list(_attributes(holder).items()):
        if value is held:
            return f".{name}"
    return f"{_INSIDE}<{type(held).__name__}>"
