"""Takes other code's attributes off clkeep's classes as the interpreter ends.

Native classes are never freed. A function that a program hangs on one would keep its module's
globals alive for ever, and the audit would report them.
"""

import gc
import sys
from collections.abc import Iterable


class Unpatcher:
    """Restores classes when it is freed, which is when the module that holds it is."""

    def __init__(self, objects: Iterable[object]) -> None:
        self._original = {cls: dict(vars(cls)) for cls in objects if isinstance(cls, type)}
        # This module's globals may be gone by the time that they are needed.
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
