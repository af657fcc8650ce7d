"""Threads, callbacks, asyncio and Ctrl-C."""

import asyncio
import contextlib
import ctypes
import faulthandler
import os
import queue as queues
import signal
import threading
import time

import numpy as np
import pytest

import clkeep as cl

from .harness import (
    BYTES,
    COMPLETE,
    MEMORY_KINDS,
    READ_WRITE,
    WORDS,
    books,
    eventually,
    fill,
    filled,
    isolated,
    memory_pool,
    mix,
    mix_kernel,
    new_queue,
    on_threads,
    read,
    steer,
    svm_pool,
)


@isolated
def test_one_kernel_pool_and_queue_serve_many_threads():
    shared = new_queue()
    kernel, pools = mix_kernel(shared.context), [svm_pool(shared), memory_pool(shared)]

    def work(thread):
        queue = shared if thread % 2 else new_queue(shared.context)
        total, expected = filled(queue, 0, size=64), 0
        for step in range(300):
            block = pools[step % 2](64)
            fill(queue, block, thread)
            mix(kernel, queue, total, block, step)
            expected = (3 * expected + thread + step) % 2**32
            if step % 97 == thread:
                pools[step % 2].free_held()
        return (read(queue, total) == expected).all()

    assert all(on_threads(8, work))
    assert [pool.active_blocks for pool in pools] == [0, 0]


@isolated
def test_a_release_may_race_with_uses_and_other_releases():
    queue = new_queue()
    kinds = sorted(MEMORY_KINDS.keys() - {"SVM array"})
    memories, together = [filled(queue, 7, kind, 1024) for kind in kinds * 10], threading.Barrier(4)

    def work(thread):
        released, host = 0, np.empty(256, np.uint32)
        for memory in memories:
            together.wait()
            with contextlib.suppress(cl.LogicError):
                if thread % 2:
                    cl.enqueue_copy(queue, host, memory)
                    assert (host == 7).all()
                memory.release()
                released += 1
        return released

    assert sum(on_threads(4, work)) == len(memories)


def waits(queue, gate):
    """Calls that block until `gate` opens."""
    memory, svm, host = filled(queue, 7), filled(queue, 7, "SVM"), np.empty(WORDS, np.uint32)
    event = fill(queue, memory, 7, [gate])
    return [
        event.wait,
        queue.finish,
        lambda: queue.__exit__(None, None, None),
        lambda: gate.wait(),
        lambda: cl.wait_for_events([event, gate]),
        lambda: cl.enqueue_copy(queue, host, memory),
        lambda: cl.enqueue_copy(queue, memory, np.full(WORDS, 7, np.uint32)),
        lambda: cl.enqueue_copy(queue, host, svm, is_blocking=False).wait(),
        lambda: cl.enqueue_map_buffer(queue, memory, cl.map_flags.READ, 0, 4, np.uint32),
        lambda: svm.map_rw(queue),
    ], memory


@isolated
def test_no_wait_holds_the_gil():
    context = new_queue().context
    for index in range(10):
        for on_main_thread in [True, False]:
            gate = cl.UserEvent(context)
            wait = waits(new_queue(context), gate)[0][index]
            opener = threading.Timer(0.02, gate.set_status, [COMPLETE])
            opener.start()
            wait() if on_main_thread else on_threads(1, lambda _, wait=wait: wait())
            assert gate.command_execution_status == COMPLETE
            opener.join()


def assert_interrupted(wait):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    faulthandler.dump_traceback_later(20, exit=True)
    interrupter = threading.Timer(0.03, os.kill, [os.getpid(), signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        interrupter.start()
        wait()
        # A destructor cannot raise, so its interrupt comes a moment later.
        time.sleep(0)
    interrupter.join()
    faulthandler.cancel_dump_traceback_later()


@pytest.mark.parametrize("out_of_order", [False, True])
@isolated
def test_ctrl_c_interrupts_every_wait_and_the_queue_goes_on(out_of_order):
    context = new_queue().context
    for index in range(10):
        queue, gate = new_queue(context, out_of_order), cl.UserEvent(context)
        all_waits, memory = waits(queue, gate)
        cl.enqueue_barrier(queue)
        assert_interrupted(all_waits[index])
        gate.set_status(COMPLETE)
        with queue:
            assert (read(queue, memory) == 7).all()


@pytest.mark.parametrize("platform", ["Intel(R)", "real"])
@isolated
def test_ctrl_c_interrupts_each_way_to_wait_for_a_cpu(platform):
    steer(f"platform={platform}")
    queue = new_queue()
    memory = filled(queue, 7)
    steer("hold=all")
    event = fill(queue, memory, 8)
    assert_interrupted(event.wait)
    assert_interrupted(queue.finish)
    opener = threading.Timer(0.05, steer, ["hold=no open"])
    opener.start()
    assert (read(queue, memory) == 8).all()
    opener.join()


@isolated
def test_intels_driver_gets_a_thread_to_put_to_work_during_a_wait():
    steer("platform=Intel(R)")
    queue = new_queue()
    memory = filled(queue, 7)
    steer("hold=all reset")
    event = fill(queue, memory, 8)
    opener = threading.Timer(0.3, steer, ["hold=no open"])
    opener.start()
    event.wait()
    opener.join()
    assert (read(queue, memory) == 8).all()
    if queue.device.type & cl.device_type.CPU:
        # Polling all the while, as for a GPU, would ask nearly a thousand times.
        assert books()["calls.clGetEventInfo"] < 300


@isolated
def test_ctrl_c_interrupts_the_waits_that_nobody_asked_for():
    queue = new_queue()
    memory = filled(queue, 7)
    pool = svm_pool(queue, READ_WRITE | cl.svm_mem_flags.SVM_FINE_GRAIN_BUFFER)
    steer(f"hold=all cap={3 * BYTES}")
    fill(queue, pool(BYTES), 1)
    assert_interrupted(lambda: pool(BYTES).buf)
    assert_interrupted(lambda: pool(2 * BYTES))
    assert_interrupted(
        lambda: cl.enqueue_copy(queue, bytearray(BYTES), memory, is_blocking=False) and None
    )
    steer("hold=no open")
    assert pool(2 * BYTES).size == 2 * BYTES and (read(queue, memory) == 7).all()


@isolated
def test_a_signal_handler_may_use_the_queue_that_is_being_waited_for():
    queue = new_queue()
    memory, gate = filled(queue, 0), cl.UserEvent(queue.context)

    def handler(*_):
        gate.set_status(COMPLETE)
        fill(queue, memory, 2).wait()

    signal.signal(signal.SIGALRM, handler)
    fill(queue, memory, 1, [gate])
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    queue.finish()
    assert (read(queue, memory) == 2).all()


@isolated
def test_no_driver_thread_waits_for_the_gil():
    queue, called = new_queue(), queues.SimpleQueue()
    host_buffer, gate = filled(queue, 1, "host array"), cl.UserEvent(queue.context)
    fill(queue, host_buffer, 2, [gate]).set_callback(COMPLETE, called.put)
    last = cl.enqueue_copy(queue, bytearray(BYTES), host_buffer, is_blocking=False)
    del host_buffer
    queue.flush()
    # Calls through a PyDLL keep the GIL.
    bare = ctypes.PyDLL(os.environ["OPENCL_DYLIB_PATH"])
    assert bare.clSetUserEventStatus(ctypes.c_void_p(gate.int_ptr), COMPLETE) == 0
    assert bare.clWaitForEvents(1, ctypes.byref(ctypes.c_void_p(last.int_ptr))) == 0
    assert called.get(timeout=20) == COMPLETE


@isolated
def test_the_last_reference_may_go_on_a_worker_or_in_a_callback():
    spare = new_queue()
    for index, kind in enumerate(list(MEMORY_KINDS) * 2):
        queue = new_queue()
        memory, gate = filled(queue, 1, kind), cl.UserEvent(queue.context)
        everything = [queue, memory, gate, fill(queue, memory, 2, [gate])]
        if index < len(MEMORY_KINDS):
            everything[-1].set_callback(COMPLETE, lambda _, held=everything: held.clear())
        del queue, memory
        gate.set_status(COMPLETE)
        del gate
        if index >= len(MEMORY_KINDS):
            on_threads(1, lambda _, held=everything: held.clear())
        eventually(spare, lambda: books()["live.context"] == 1)


@isolated(stderr=r"Exception ignored.*ZeroDivisionError: division by zero\n")
def test_a_callback_may_raise_wait_enqueue_and_wait_for_a_later_callback():
    queue, later, results = new_queue(), threading.Event(), queues.SimpleQueue()
    memory = filled(queue, 7)

    def busy(_):
        cl.enqueue_marker(queue).set_callback(COMPLETE, lambda _: later.set())
        results.put(later.wait(20) and read(queue, memory)[0])

    cl.enqueue_marker(queue).set_callback(COMPLETE, lambda status: 1 / status)
    cl.enqueue_marker(queue).set_callback(COMPLETE, busy)
    assert results.get(timeout=30) == 7


@isolated
def test_callbacks_wake_asyncio():
    queue = new_queue()

    async def compute(word):
        loop, gate = asyncio.get_running_loop(), cl.UserEvent(queue.context)
        done, memory, host = loop.create_future(), svm_pool(queue)(4), np.zeros(1, np.uint32)
        fill(queue, memory, word, [gate])
        event = cl.enqueue_copy(queue, host, memory, is_blocking=False)
        event.set_callback(
            COMPLETE, lambda status: loop.call_soon_threadsafe(done.set_result, status)
        )
        loop.call_soon(gate.set_status, COMPLETE)
        return await done, host[0]

    async def main():
        return await asyncio.wait_for(asyncio.gather(*map(compute, range(200))), 30)

    assert asyncio.run(main()) == [(COMPLETE, word) for word in range(200)]
