"""The list that `Array.events` gives."""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from typing import Self, SupportsIndex

from clkeep import Event, _native


class EventList(list[Event]):
    """Events of an array. As in PyOpenCL, later operations on it wait for those that are added."""

    __slots__ = ("_array",)

    def __init__(self, array: _native.ArrayBase) -> None:
        super().__init__(_native.array_events(array))
        # A list that is kept for waiting must not keep the memory.
        self._array = weakref.ref(array)

    def belongs_to(self, array: _native.ArrayBase) -> bool:
        return self._array() is array

    def _record(self, events: list[Event]) -> list[Event]:
        if (array := self._array()) is not None:
            _native.array_add_events(array, events)
        return events

    def append(self, event: Event) -> None:
        self.extend([event])

    def extend(self, events: Iterable[Event]) -> None:
        super().extend(self._record(list(events)))

    def insert(self, index: SupportsIndex, event: Event) -> None:
        super().insert(index, *self._record([event]))

    def __iadd__(self, events: Iterable[Event]) -> Self:  # type: ignore[override, misc]
        self.extend(events)
        return self

    def __copy__(self) -> list[Event]:
        return list(self)
