"""`await event`."""

import asyncio

import numpy as np
import pytest

import clkeep as cl

COMPLETE = cl.command_execution_status.COMPLETE


def test_awaited_transfers_have_delivered_their_data(ctx, queue):
    data = np.arange(1 << 20, dtype=np.int32)
    buffer = cl.Buffer(ctx, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
    copies = [np.zeros_like(data) for _ in range(4)]

    async def download():
        await asyncio.gather(
            *(cl.enqueue_copy(queue, c, buffer, is_blocking=False) for c in copies)
        )
        return [np.array_equal(copy, data) for copy in copies]

    assert asyncio.run(download()) == [True] * 4


def test_the_loop_runs_on_while_a_task_waits(ctx, queue):
    async def main():
        gate = cl.UserEvent(ctx)
        marker = cl.enqueue_marker(queue, wait_for=[gate])
        asyncio.get_running_loop().call_later(0.05, gate.set_status, COMPLETE)
        await marker
        return marker.command_execution_status

    assert asyncio.run(main()) == COMPLETE


def test_a_failure_is_raised_in_the_task(ctx):
    async def main():
        gate = cl.UserEvent(ctx)
        asyncio.get_running_loop().call_soon(gate.set_status, -5)
        await gate

    with pytest.raises(cl.Error, match="ended in error"):
        asyncio.run(main())


def test_an_event_may_end_after_its_task_was_cancelled_and_its_loop_closed(run_python):
    done = run_python(
        """
        import asyncio, clkeep as cl
        gate = cl.UserEvent(cl.create_some_context(interactive=False))
        async def main():
            try:
                await asyncio.wait_for(gate, 0.05)
            except TimeoutError:
                print("gave up")
        asyncio.run(main())
        gate.set_status(cl.command_execution_status.COMPLETE)
        """,
        CLKEEP_AUDIT="fail",
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "gave up\n", "")
