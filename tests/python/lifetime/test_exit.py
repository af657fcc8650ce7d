"""Exit and fork neither hang nor abort, keep the status, and leave nothing behind."""

import atexit
import contextlib
import ctypes
import gc
import multiprocessing
import os
import sys
import threading
import time

import numpy as np
import pytest

import clkeep as cl

from .harness import (
    BYTES,
    COMPLETE,
    GLOBALS,
    MEMORY_KINDS,
    fill,
    filled,
    in_child,
    isolated,
    mix,
    mix_kernel,
    new_queue,
    read,
    steer,
    svm_pool,
)


def start_work(queue, gates=()):
    """Enqueue every kind of command on every kind of memory, and return all the objects."""
    kernel, memories = mix_kernel(queue.context), [filled(queue, 1, kind) for kind in MEMORY_KINDS]
    steer("hold=lazy")
    events = [cl.enqueue_barrier(queue, gates)]
    for memory in memories:
        events.append(mix(kernel, queue, memory, memory))
        events.append(cl.enqueue_copy(queue, bytearray(BYTES), memory, is_blocking=False))
    view, _ = cl.enqueue_map_buffer(queue, memories[0], 1, 0, 4, np.uint8, is_blocking=False)
    return [queue, kernel, memories, events, view, *gates]


@pytest.mark.parametrize("in_a_cycle", [False, True])
@isolated(status=3)
def test_exit_with_commands_pending_keeps_the_status(in_a_cycle):
    GLOBALS.extend(start_work(new_queue()))
    GLOBALS[0].context.cycle = GLOBALS if in_a_cycle else None
    sys.exit(3)


@isolated(status=1, stderr=r"Traceback.*\nValueError: as planned\n")
def test_an_uncaught_exception_that_holds_everything_is_all_that_is_printed():
    everything = start_work(new_queue())
    raise ValueError("as planned" if everything else "")


@pytest.mark.parametrize("gate_goes_first", [False, True])
@isolated(status=3)
def test_exit_behind_a_gate_that_never_opens(gate_goes_first):
    queue = new_queue()
    objects = start_work(queue, [cl.UserEvent(queue.context)])
    objects[3][-1].set_callback(COMPLETE, lambda _: objects)
    GLOBALS.extend(objects if gate_goes_first else reversed(objects))
    sys.exit(3)


@isolated(
    status=3,
    stderr=r"clkeep audit.*PendingCommand.*user event that was never set.*",
    leaves_objects=True,
)
def test_the_audit_names_a_gate_that_keeps_memory():
    queue = new_queue()
    gate = cl.UserEvent(queue.context)
    fill(queue, svm_pool(queue)(64), 1, [gate])
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(gate))
    sys.exit(3)


@isolated(stderr=r"first\nsecond\n")
def test_callbacks_that_are_due_at_exit_run_and_let_go():
    queue = new_queue()
    memory = filled(queue, 1, "pooled SVM")

    def first(_):
        print("first", file=sys.stderr)
        event = fill(queue, memory, 3)
        event.wait()
        event.set_callback(COMPLETE, lambda _: print("second", file=sys.stderr))

    steer("hold=all")
    fill(queue, memory, 2).set_callback(COMPLETE, first)
    atexit.register(steer, "hold=no open")


@isolated(stderr=r"ended with 0\n")
def test_exit_waits_for_slow_commands_once_their_gate_is_open():
    queue = new_queue()
    memory, gate = filled(queue, 1, "pooled SVM"), cl.UserEvent(queue.context)
    steer("hold=all")
    last = fill(cl.CommandQueue(queue.context), memory, 3, [fill(queue, memory, 2), gate])
    last.set_callback(COMPLETE, lambda status: print("ended with", status, file=sys.stderr))
    gate.set_status(COMPLETE)
    timer = threading.Timer(1, steer, ["hold=no open"])
    timer.daemon = True
    timer.start()


@isolated(stderr=r"3\n")
def test_a_finaliser_may_open_a_gate_at_exit_and_wait():
    class Job:
        def __del__(self, stderr=sys.stderr):
            gate.set_status(0)
            last.wait()
            print(host[0], file=stderr)

    queue = new_queue()
    host, gate = np.zeros(BYTES // 4, np.uint32), cl.UserEvent(queue.context)
    memory = filled(queue, 1)
    both = [fill(queue, memory, 3, [gate]), gate]
    last = cl.enqueue_copy(queue, host, memory, wait_for=both, is_blocking=False)
    GLOBALS.append(Job())


@pytest.mark.parametrize("in_the_driver", [False, True])
@isolated(status=3, stderr=r"(clkeep audit.*callback is still running.*)?", leaves_objects=True)
def test_exit_while_a_callback_never_ends(in_the_driver):
    queue, started = new_queue(), threading.Event()

    def forever(_):
        started.set()
        while True:
            cl.enqueue_marker(queue).wait() if in_the_driver else time.sleep(0)

    cl.enqueue_marker(queue).set_callback(COMPLETE, forever)
    assert started.wait(20)
    sys.exit(3)


@pytest.mark.parametrize("activity", ["waiting", "launching", "building"])
@isolated(
    status=3,
    stderr=r"clkeep audit.*daemon thread 'worker' was still running.*",
    leaves_objects=True,
)
def test_exit_under_a_daemon_thread(activity):
    queue = new_queue()
    kernel, pool = mix_kernel(queue.context), svm_pool(queue)
    mix(kernel, queue, pool(64), pool(64)).wait()

    def work():
        while True:
            if activity == "waiting":
                cl.UserEvent(queue.context).wait()
            elif activity == "launching":
                mix(kernel, queue, pool(64), pool(64))
                read(queue, pool(64))
            else:
                cl.Program(queue.context, f"kernel void k{time.time_ns()}() {{}}").build()

    threading.Thread(target=work, name="worker", daemon=True).start()
    time.sleep(0.1)
    sys.exit(3)


@pytest.mark.parametrize("threshold", [1, 50])
@isolated
def test_exit_while_a_collection_is_due(threshold):
    """Python 3.12 then lets a finaliser start one collection inside another."""
    gc.set_threshold(threshold)
    queue = new_queue()
    GLOBALS.append(filled(queue, 7))
    assert (read(queue, GLOBALS[0]) == 7).all()


@isolated(stderr=r"7\n")
def test_a_finaliser_may_compute_while_the_interpreter_ends():
    class Late:
        def __init__(self):
            self.queue, self.write = new_queue(), os.write
            self.memory, self.word = filled(self.queue, 1, "SVM", 4), np.uint32(7)
            self.fill, self.copy = cl.enqueue_fill, cl.enqueue_copy

        def __del__(self):
            host = bytearray(4)
            self.fill(self.queue, self.memory, self.word, 4)
            self.copy(self.queue, host, self.memory)
            self.write(2, b"%d\n" % host[0])
            self.fill(self.queue, self.memory, self.word, 4)

    GLOBALS.append(Late())


@isolated
def test_a_child_can_drop_what_it_inherited_and_do_no_more():
    queue = new_queue()
    context, pool, gate = queue.context, svm_pool(queue), cl.UserEvent(queue.context)
    objects = start_work(queue, [gate])
    objects[3][-1].set_callback(COMPLETE, int)
    pool(64)

    def child():
        _, kernel, (buffer, *_), (event, *_), *_ = objects
        for attempt in [
            cl.get_platforms,
            lambda: cl.Context(context.devices),
            lambda: new_queue(context),
            lambda: mix_kernel(context),
            lambda: mix(kernel, queue, buffer, buffer),
            lambda: read(queue, buffer),
            lambda: pool(64),
            lambda: gate.set_status(COMPLETE),
            lambda: event.set_callback(COMPLETE, int),
            *(queue.finish, queue.flush, event.wait, gate.wait),
            *(lambda make=make: make(queue, 1024) for make in MEMORY_KINDS.values()),
        ]:
            with pytest.raises(cl.RuntimeError, match="fork"):
                attempt()
        pool.free_held()
        buffer.release()
        objects.clear()
        gc.collect()

    assert in_child(child) == 5
    gate.set_status(COMPLETE)
    assert (read(queue, objects[2][0]) == 4).all()


@isolated
def test_forking_while_other_threads_are_inside_the_library():
    queue, done = new_queue(), threading.Event()
    kernel, pool = mix_kernel(queue.context), svm_pool(queue)
    inherited = [filled(queue, 1, kind) for kind in MEMORY_KINDS]

    def work():
        while not done.is_set():
            mix(kernel, queue, pool(64), inherited[0]).set_callback(COMPLETE, int)
            read(queue, pool(64))

    def child():
        inherited.clear()
        pool.free_held()
        with contextlib.suppress(cl.RuntimeError):
            mix(kernel, queue, pool(64), pool(64))
        os._exit(5)

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    statuses = [in_child(child) for _ in range(30)]
    done.set()
    for thread in threads:
        thread.join()
    assert statuses == [5] * 30


@isolated
def test_forking_while_callback_threads_enter_python():
    event, done = cl.enqueue_marker(new_queue()), threading.Event()
    event.wait()

    def work():
        called = threading.Semaphore(0)
        while not done.is_set():
            for _ in range(50):
                event.set_callback(COMPLETE, lambda _: called.release())
            for _ in range(50):
                called.acquire()

    threads = [threading.Thread(target=work) for _ in range(2)]
    for thread in threads:
        thread.start()
    # The moment is brief, so it takes many forks to meet it.
    statuses = {in_child(lambda: os._exit(5)) for _ in range(1500)}
    done.set()
    for thread in threads:
        thread.join()
    assert statuses == {5}


def compute(word):
    queue = new_queue()
    return int(read(queue, filled(queue, word))[0])


@isolated
def test_importing_alone_leaves_forking_safe():
    with multiprocessing.get_context("fork").Pool(2) as workers:
        assert workers.map(compute, [1, 2, 3]) == [1, 2, 3]
    assert compute(4) == 4
