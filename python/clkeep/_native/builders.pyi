"""The engine's operations from pieces of C. Each takes a `Declarations` first."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clkeep import CommandQueue, Event
from clkeep.typing import Allocator, WaitList

_Range = slice | range | None

class CustomElementwise:
    def __init__(self, declarations: Any, operation: str, before: str, after: str) -> None: ...
    def compile(self, queue: CommandQueue) -> None: ...
    def kernels(self, queue: CommandQueue) -> list[tuple[str, str]]: ...
    def run(
        self,
        args: tuple[Any, ...],
        queue: CommandQueue | None,
        wait_for: WaitList,
        range: _Range,
        slice: slice | None,
        capture: Callable[[CommandQueue, str, str, tuple[int, int], list[Any]], None] | None,
    ) -> Event: ...

class CustomReduction:
    def __init__(
        self,
        declarations: Any,
        dtype: np.dtype[Any],
        type_name: str,
        map: str,
        combine: str,
        neutral: str,
    ) -> None: ...
    def compile(self, queue: CommandQueue) -> None: ...
    def kernels(self, queue: CommandQueue) -> list[tuple[str, str]]: ...
    def run(
        self,
        args: tuple[Any, ...],
        queue: CommandQueue | None,
        allocator: Allocator | None,
        wait_for: WaitList,
        range: _Range,
        slice: slice | None,
        out: Any,
        wants_event: bool,
    ) -> tuple[Any, Event | None]: ...

class CustomScan:
    def __init__(
        self,
        declarations: Any,
        dtype: np.dtype[Any],
        type_name: str,
        pieces: Any,
        index_dtype: np.dtype[Any] | None,
        is_serial: bool,
    ) -> None: ...
    def compile(self, queue: CommandQueue) -> None: ...
    def kernels(self, queue: CommandQueue) -> list[tuple[str, str]]: ...
    def run(
        self,
        args: tuple[Any, ...],
        queue: CommandQueue | None,
        allocator: Allocator | None,
        wait_for: WaitList,
        size: int | None,
    ) -> Event: ...
