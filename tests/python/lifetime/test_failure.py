"""When a driver call fails the error surfaces, nothing leaks, and the objects stay usable."""

import gc
import itertools
import os
import queue as queues
import re
import tempfile
from collections import Counter

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla

from .harness import (
    COMPLETE,
    MEMORY_KINDS,
    after_failure,
    books,
    eventually,
    fill,
    filled,
    isolated,
    memory_pool,
    mix,
    mix_kernel,
    new_queue,
    read,
    steer,
    svm_pool,
)

STATUS = cl.status_code.DEVICE_NOT_AVAILABLE


def calls_so_far():
    calls = re.findall(r"calls\.(\w+) (\d+)", books().text)
    return Counter({function: int(count) for function, count in calls})


def sweep(context, program):
    """Fail each driver call of `program` in turn, and return the functions that were reported.

    The program makes each call through `step`, which repeats one that fails. Driver calls are
    counted from the start of a step, since those of an earlier wait depend on the scheduler.
    """
    errors, surfaced, spare = [], set(), new_queue(context)

    def run(before_step):
        numbers = itertools.count()

        def step(call, *arguments, **options):
            before_step(next(numbers))
            try:
                return call(*arguments, **options)
            except cl.Error as error:
                errors.append((error.routine, error.code))
            return call(*arguments, **options)

        program(step)
        steer("fail=no")
        gc.collect()

    def run_with(fault, from_step):
        run(lambda number: number == from_step and steer(fault))

    gc.freeze()
    run(lambda _: None)
    counts = []
    run(lambda _: counts.append(calls_so_far()))
    baseline = books()["live"]
    for number, (before, after) in enumerate(itertools.pairwise([*counts, calls_so_far()])):
        for function, count in (after - before).items():
            # A wait may poll thousands of times.
            for nth in range(1, 1 + min(count, 40)):
                run_with(f"fail={nth} function={function} status={STATUS}", number)
                assert errors in ([], [(function, STATUS)]), (number, function, nth, errors)
                surfaced.update(routine for routine, _ in errors)
                errors.clear()
                eventually(spare, lambda: books()["live"] <= baseline)
    gc.unfreeze()
    return surfaced


@pytest.mark.parametrize("kind", ["part of a host array", "pooled SVM", "buffer over SVM"])
@isolated
def test_each_call_of_a_program_with_kernels_may_fail(kind):
    context = new_queue().context
    built = mix_kernel(context).program

    def program(step):
        first, second = step(new_queue, context), step(new_queue, context)
        kernel, gate = step(cl.Kernel, built, "mix_in"), step(cl.UserEvent, context)
        source, target = step(MEMORY_KINDS[kind], first, 64), step(filled, first, 1, size=64)
        upload = step(
            cl.enqueue_copy,
            first,
            source,
            np.full(16, 7, np.uint32),
            is_blocking=False,
            wait_for=[gate],
        )
        event, called = step(mix, kernel, second, target, source, 2, [upload]), queues.SimpleQueue()
        step(event.set_callback, COMPLETE, called.put)
        del source, kernel, upload
        step(gate.set_status, COMPLETE)
        view, _ = step(cl.enqueue_map_buffer, second, target, cl.map_flags.READ, 0, 16, np.uint32)
        assert (view == 12).all() and called.get(timeout=20) == COMPLETE
        step(view.base.release)
        assert (step(read, second, target) == 12).all()
        step(first.finish)

    expected = {
        "clCreateKernel",
        "clSetEventCallback",
        "clEnqueueNDRangeKernel",
        "clEnqueueMapBuffer",
        "clEnqueueUnmapMemObject",
        "clSetUserEventStatus",
        "clCreateCommandQueue",
    }
    missed = expected - sweep(context, program)
    assert not missed, missed


@isolated
def test_each_call_of_a_program_with_arrays_may_fail():
    context, host = new_queue().context, np.ones(1 << 16, np.float32)

    def program(step):
        first, second = step(new_queue, context), step(new_queue, context)
        for pool in [step(svm_pool, first), step(memory_pool, first)]:
            a = step(cla.to_device, first, host, allocator=pool)
            twice = step(a.with_queue(second).__add__, a)
            step(a.__iadd__, twice)
            assert step(step(cla.sum, a).get) == 3 * host.size

    assert sweep(context, program) >= {
        "clEnqueueNDRangeKernel",
        "clEnqueueSVMMemcpy",
        "clCreateBuffer",
    }


@isolated
def test_a_failed_build_of_an_array_kernel_is_not_cached():
    for function in ["clBuildProgram", "clCreateKernel", "clGetKernelInfo"]:
        a = cla.to_device(new_queue(), np.ones(1 << 16, np.float32))
        steer(f"fail=1 function={function} status={STATUS} times=100")
        with pytest.raises(cl.Error, match=function):
            a + a
        steer("fail=no")
        assert ((a + a).get() == 2).all()


@isolated
def test_a_stored_binary_that_the_driver_rejects_costs_only_a_compile():
    def doubled():
        a = cla.to_device(new_queue(), np.ones(8, np.float32))
        return (a + a).get().tolist()

    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(CLKEEP_CACHE_DIR=folder, CLKEEP_NO_CACHE="")
        assert doubled() == [2] * 8
        for function in ["clCreateProgramWithBinary", "clBuildProgram"]:
            steer(f"fail=1 function={function} status={cl.status_code.INVALID_BINARY}")
            assert doubled() == [2] * 8
            assert books().lines("failed")[-1] == function


@pytest.mark.parametrize("abandoned", [False, True])
@isolated
def test_commands_that_end_in_error_are_reported_and_let_go(abandoned):
    queue = new_queue()
    kernel = mix_kernel(queue.context)
    for kind in MEMORY_KINDS:
        memory, gates, called = (
            filled(queue, 7, kind),
            [cl.UserEvent(queue.context)],
            queues.SimpleQueue(),
        )
        events = [
            mix(kernel, queue, memory, memory, 0, gates),
            cl.enqueue_copy(queue, bytearray(4), memory, is_blocking=False, wait_for=gates),
        ]
        events[0].set_callback(COMPLETE, called.put)
        gates.clear() if abandoned else gates[0].set_status(-1)
        assert called.get(timeout=20) < 0
        for event in events:
            with pytest.raises(cl.RuntimeError, match="ended in error"):
                event.wait()
            with pytest.raises(cl.RuntimeError, match="ended in error"):
                fill(queue, memory, 0, [event]).wait()
            assert event.command_execution_status < 0
        with pytest.raises(cl.RuntimeError, match="never computed"):
            read(queue, memory)
        del memory, events, event
        queue = after_failure(queue)
        eventually(queue, lambda: books()["live.mem"] + books()["live.svm"] == 0)


@isolated
def test_dropping_the_event_of_a_failed_upload_does_not_hide_the_failure():
    queue, host = new_queue(), np.ones(4, np.float32)
    a, gate = cla.to_device(queue, host), cl.UserEvent(queue.context)
    upload = cl.enqueue_copy(queue, a.data, 2 * host, is_blocking=False, wait_for=[gate])
    gate.set_status(-1)
    del upload
    with pytest.raises(cl.RuntimeError, match="ended in error"):
        a.get()
    assert (a.with_queue(after_failure(queue)).fill(3).get() == 3).all()
