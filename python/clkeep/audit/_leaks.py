"""Checks that code leaves nothing behind, and explanations of what it did leave."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from clkeep._native.audit import Instance, Snapshot, get_mode, set_tracing, snapshot
from clkeep.audit._holders import find_holders

#: How many objects a report looks for among Python's variables.
_EXPLAINED = 8
#: How long to wait for a callback's thread to drop the objects that it held.
_GRACE_MS = 100


class LeakError(AssertionError):
    """Objects were left behind. The message is the audit's report, and `leaks` lists them."""

    def __init__(self, leaks: Snapshot) -> None:
        super().__init__(describe(leaks))
        self.leaks = leaks

    def __reduce__(self) -> tuple[type, tuple[str]]:
        # Only the message is pickled, since the ids in `leaks` mean nothing in another process.
        return AssertionError, (str(self),)


@dataclass(frozen=True)
class Owners:
    """Why an object is alive. Print it."""

    #: For each object that the program holds and that keeps this one alive, the shortest chain
    #: from the first to the second, largest first. There is none if the object is dead.
    chains: list[list[Instance]]
    #: Python expressions that reach the object or the start of a chain, by its id.
    holders: dict[int, list[str]]
    _text: str = field(compare=False)

    def __repr__(self) -> str:
        return self._text


def _holder_lines(instances: Sequence[Instance], holders: dict[int, list[str]]) -> str:
    lines = [
        f"\n  {instance.kind} #{instance.id} as {' and '.join(holders[instance.id])}"
        for instance in instances
        if instance.id in holders
    ]
    return "\nPython holds:" + "".join(lines) if lines else ""


def why_alive(obj: object) -> Owners:
    """The chains of owners that keep an object alive, up to the Python variables that hold them.

    `obj` is a clkeep object, an array, an `Instance` from a snapshot, or its `id`. The last two
    serve for an object that the program no longer has a name for.
    """
    chains, examples, text = snapshot()._why_alive(obj)
    held = list(dict.fromkeys(examples[:_EXPLAINED] + [chain[-1] for chain in chains[:1]]))
    holders = find_holders({instance.id for instance in held})
    return Owners(chains, holders, text + _holder_lines(held, holders))


def describe(leaks: Snapshot) -> str:
    """The report on `leaks`, with the variables that hold one object from each large site."""
    roots = {root.id for root in leaks.roots()}
    firsts = (next((i for i in g.instances if i.id in roots), None) for g in leaks.by_site())
    examples = [first for first in firsts if first is not None][:_EXPLAINED]
    return f"{leaks}{_holder_lines(examples, find_holders({i.id for i in examples}))}"


def left_since(before: Snapshot, excused: set[int]) -> Snapshot:
    """The leaks newer than `before`, after collecting garbage and briefly waiting for commands."""

    def look() -> Snapshot:
        return (snapshot() - before).leaks()._without(excused)

    # A command that ends may release more garbage, so collect again after waiting.
    for grace_ms in 0, _GRACE_MS, 0:
        if not look():
            break
        gc.collect()
        look()._outlasting(grace_ms)
    return look()


@contextmanager
def no_leaks() -> Iterator[None]:
    """Raise `LeakError` if an object made in the block, by any thread, is alive after it.

    A variable that still names an object keeps it alive, so put the work in a function, or use
    this as its decorator. Tracing is on within the block.
    """
    __tracebackhide__ = True
    was_tracing = get_mode().startswith("trace")
    before = snapshot()
    set_tracing(True)
    try:
        yield
    finally:
        set_tracing(was_tracing)
    if leaks := left_since(before, set()):
        raise LeakError(leaks)
