"""No write overtakes a step that `fuse` has put off."""

import threading

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla
from clkeep.elementwise import ElementwiseKernel

NINES = np.full(4, 9, np.float32)


def on_another_thread(write):
    thread = threading.Thread(target=write)
    thread.start()
    thread.join()


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.fill(9),
        lambda x: x.set(NINES),
        lambda x: x[:].__iadd__(9),
        lambda x: x.__setitem__([0, 1, 2, 3], 9),
        lambda x: cl.enqueue_copy(x.queue, x.data, NINES),
    ],
)
def test_a_write_on_another_thread_comes_after_the_step(queue, write):
    @cl.fuse
    def step_then_write(x):
        y = x + 1
        on_another_thread(lambda: write(x))
        return y * 2

    x = cla.zeros(queue, 4, np.float32)
    assert (step_then_write(x).tolist(), x.tolist()) == ([2] * 4, [9] * 4)


@pytest.mark.parametrize("use", [cla.Array.get, cla.Array.copy, cla.max, lambda y: y.reverse()])
def test_a_write_may_come_while_the_step_is_being_used(ctx, queue, use):
    interruptions = []

    def allocator(size):
        if interruptions:
            on_another_thread(interruptions.pop())
        return cl.Buffer(ctx, cl.mem_flags.READ_WRITE, size)

    @cl.fuse
    def interrupted(x):
        y = x + 1
        interruptions.append(lambda: x.fill(9))
        return use(y)

    x = cla.zeros(queue, 4, np.float32, allocator=allocator)
    assert (np.unique(np.asarray(interrupted(x))).tolist(), x.tolist()) == ([1], [9] * 4)


@pytest.mark.svm
def test_the_host_may_write_to_shared_memory_once_it_has_waited(ctx, queue):
    host = cl.csvm_empty(ctx, 4, np.float32)
    x, sizes = cla.Array(queue, 4, np.float32, data=cl.SVM(host)).fill(0), []
    x.allocator = lambda size: sizes.append(size) or cl.Buffer(ctx, cl.mem_flags.READ_WRITE, size)

    @cl.fuse
    def step_then_wait():
        y = x + 1
        x.finish()
        assert sizes == [x.nbytes]
        return y

    assert step_then_wait().tolist() == [1] * 4


def test_a_step_that_failed_is_not_computed_later_from_other_values(ctx, queue):
    failures, escaped = [], []

    def allocator(size):
        if failures:
            raise failures.pop()
        return cl.Buffer(ctx, cl.mem_flags.READ_WRITE, size)

    x = cla.zeros(queue, 4, np.float32, allocator=allocator)
    failures.append(MemoryError("no room"))
    with pytest.raises(MemoryError):
        cl.fuse(lambda: escaped.extend([x + 1, x + 2]))()
    x.fill(9)
    with pytest.raises(RuntimeError, match="no room"):
        escaped[0].get()
    assert escaped[1].tolist() == [2] * 4


@pytest.mark.parametrize(
    "write",
    [
        "cl.enqueue_copy(queue, buffer, NINES)",
        "cl.enqueue_fill_buffer(queue, buffer, NINES[0], 0, 16)",
        "kernel(queue, (4,), None, buffer)",
        "cl.enqueue_nd_range_kernel(queue, kernel, (4,), None)",
        "built(buffer, range=range(4), queue=queue)",
        "cl.enqueue_map_buffer(queue, buffer, cl.map_flags.WRITE, 0, 4, 'f4')[0].fill(9)",
        "cl.enqueue_copy(other, buffer, NINES, wait_for=[cl.enqueue_marker(queue)])",
        "queue.finish(); cl.enqueue_copy(other, buffer, NINES)",
    ],
)
def test_a_write_through_a_buffer_fetched_earlier_comes_after_the_step(ctx, queue, write):
    x = cla.zeros(queue, 4, np.float32)
    source = "kernel void nines(global float *x) { x[get_global_id(0)] = 9; }"
    names = globals() | {"queue": queue, "other": cl.CommandQueue(ctx), "buffer": x.data}
    names["built"] = ElementwiseKernel(ctx, "float *x", "x[i] = 9")
    names["kernel"] = cl.Program(ctx, source).build().nines
    names["kernel"].set_args(x)

    @cl.fuse
    def step_then_write():
        y = x + 1
        exec(write, names)
        return y

    assert (step_then_write().tolist(), x.tolist()) == ([1] * 4, [9] * 4)
