"""Lets asyncio tasks await events."""

from collections.abc import Generator
from typing import Any

from clkeep._native import Event
from clkeep._opencl.constants import command_execution_status


def _until_ended(event: Event) -> Generator[Any, None, None]:
    """Suspend the task until the command has ended, and raise if it failed.

    Cancelling the task leaves the command running.
    """
    # Imported here, since they are slow to load and most programs never await.
    import asyncio
    import concurrent.futures

    if event.command_execution_status > command_execution_status.COMPLETE:
        ended: concurrent.futures.Future[int] = concurrent.futures.Future()
        # A running future cannot be cancelled, so the callback can always set its result.
        ended.set_running_or_notify_cancel()
        event.set_callback(command_execution_status.COMPLETE, ended.set_result)
        yield from asyncio.wrap_future(ended)
    event.wait()


Event.__await__ = _until_ended  # type: ignore[method-assign, assignment]
