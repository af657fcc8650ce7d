from collections.abc import Callable, Sequence

from numpy.typing import ArrayLike

from clkeep._native import CommandQueue, Device

class Trial:
    @property
    def queue(self) -> CommandQueue: ...
    def case(self, name: str) -> None: ...
    def leave_out(self, what: str) -> None: ...
    def compare(self, values: ArrayLike, expected: ArrayLike, tolerance: float = 0.0) -> None: ...

def main(
    arguments: Sequence[str],
    child_arguments: Sequence[str],
    parts: Sequence[tuple[str, Callable[[Trial], None]]],
    choose_device: Callable[[], Device],
    versions: str,
) -> int: ...
