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


def test_an_allocator_written_in_python_is_called_at_its_line(ctx, queue):
    sizes = []

    def allocator(size):
        sizes.append(size)
        return cl.Buffer(ctx, cl.mem_flags.READ_WRITE, size)

    x = cla.zeros(queue, 4, np.float32, allocator=allocator)
    assert cl.fuse(lambda: (x + 1, len(sizes)))()[1] == 2


@pytest.mark.svm
def test_the_host_may_write_to_shared_memory_once_it_has_waited(ctx, queue):
    if not ctx.devices[0].svm_capabilities & cl.device_svm_capabilities.FINE_GRAIN_BUFFER:
        pytest.skip("the device has no fine-grained SVM")
    host = cl.fsvm_empty(ctx, 4, np.float32)
    x = cla.Array(queue, 4, np.float32, data=cl.SVM(host)).fill(0)

    @cl.fuse
    def step_then_wait():
        y = x + 1
        cla.zeros(queue, 1, np.float32).get()
        host[:] = 9
        return y

    assert step_then_wait().tolist() == [1] * 4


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
