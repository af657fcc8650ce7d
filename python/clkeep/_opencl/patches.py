"""Undoes monkey patches of clkeep's classes as the interpreter ends.

Native classes are never freed. A function that a program adds to one would keep its module's
globals alive for ever, and the audit would report them as leaks.
"""

import gc
import sys
from collections.abc import Iterable


class Unpatcher:
    """Puts the classes' attributes back when it is freed, along with the module that holds it."""

    def __init__(self, objects: Iterable[object]) -> None:
        self._original = {cls: dict(vars(cls)) for cls in objects if isinstance(cls, type)}
        # Kept here, since this module's globals may be gone when `__del__` runs.
        self._is_ending, self._stop_collecting = sys.is_finalizing, gc.disable

    def __del__(self) -> None:
        if self._is_ending():
            # Python 3.12 would start a collection inside its last one, and crash or hang.
            self._stop_collecting()
        for cls, original in self._original.items():
            for name, value in list(vars(cls).items()):
                if name not in original:
                    delattr(cls, name)
                elif original[name] is not value:
                    setattr(cls, name, original[name])
