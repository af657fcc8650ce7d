"""The lifetime guarantees for arrays, and their regression tests."""

import gc
import weakref

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla
import clkeep.numpy as cnp
from clkeep import clmath

from .harness import (
    COMPLETE,
    READ_WRITE,
    WORDS,
    books,
    eventually,
    in_child,
    isolated,
    memory_pool,
    new_queue,
    on_threads,
    scribble,
    steer,
    svm_pool,
)

ONES = np.ones(WORDS, np.float32)


class Recycling:
    """A Python allocator that hands a buffer out again as soon as its wrapper is dropped."""

    def __init__(self, queue):
        self.queue, self.spare = queue, {}

    def __call__(self, size):
        spare = self.spare.setdefault(size, [])
        whole = spare.pop() if spare else cl.Buffer(self.queue.context, READ_WRITE, size)
        part = whole[:]
        weakref.finalize(part, spare.append, whole).atexit = False
        return part


def allocators(queue):
    return [
        None,
        memory_pool(queue),
        svm_pool(queue),
        cl.tools.SVMAllocator(queue.context),
        Recycling(queue),
    ]


@isolated
def test_a_write_waits_for_readers_on_other_queues_and_a_read_for_the_writer():
    home = new_queue()
    others = [new_queue(home.context), new_queue(home.context, out_of_order=True)]
    steer("hold=lazy")
    for allocator in allocators(home):
        a = cla.to_device(home, ONES, allocator=allocator)
        a += a
        sums = [a.with_queue(queue) + a.with_queue(queue) for queue in others]
        a.fill(5)
        assert (a.get(others[1]) == 5).all()
        del a
        successor = cla.to_device(home, ONES, allocator=allocator)
        assert (successor.get() == 1).all()
        assert all((total.get(home) == 4).all() for total in sums)
    assert books()["unflushed"] == 0


@isolated
def test_an_asynchronous_upload_keeps_its_host_array_and_a_gate_everything():
    queue = new_queue()
    for allocator in allocators(queue):
        gate = cl.UserEvent(queue.context)
        cl.enqueue_barrier(queue, [gate])
        a = cla.to_device(queue, ONES + 1, allocator=allocator, async_=True)
        total = (a + a) + a
        del a
        litter = scribble()
        gate.set_status(COMPLETE)
        assert (total.get() == 6).all(), len(litter)


@pytest.mark.parametrize("as_pooled", [False, True])
@isolated
def test_no_buffer_or_event_is_lost_per_batch(as_pooled):
    queue = new_queue()
    allocator = svm_pool(queue) if as_pooled else None
    gc.disable()
    total = cla.to_device(queue, 0 * ONES, allocator=allocator)
    for _ in range(200):
        batch = cla.to_device(queue, ONES, allocator=allocator)
        total += batch + batch
    assert (total.get() == 400).all()
    assert books()["peak.bytes"] <= 6 * ONES.nbytes and books()["peak.event"] <= 8


@isolated
def test_indices_that_have_been_checked_need_no_second_wait():
    queue = new_queue()
    array, picks = cla.to_device(queue, ONES), cla.to_device(queue, np.array([5, 0, -1]))
    array[picks].get()
    steer("hold=all")
    again = array[picks]
    steer("hold=no open")
    assert again.get().tolist() == [1, 1, 1]


@isolated
def test_positions_that_a_sort_or_a_mask_gave_need_no_wait():
    values = cnp.asarray([3.0, 1.0, 2.0, 0.0])
    order, (found,) = cnp.argsort(values), cnp.nonzero(values)
    steer("hold=all")
    greatest, others = values[order[::-1][:2]], values[found]
    values.device.queue.flush()
    steer("hold=no open")
    assert (greatest.tolist(), others.tolist()) == ([3, 2], [3, 1, 2])


@isolated
def test_cached_kernels_go_with_their_context_with_no_help_from_the_collector():
    devices = new_queue().context.devices
    gc.disable()
    for _ in range(30):
        a = cla.to_device(new_queue(cl.Context(devices)), ONES)
        assert ((a + a).get() == 2).all()
    del a
    report = books()
    assert report["peak.context"] <= 3 and report["live.program"] == report["live.context"] == 0


@isolated
def test_no_cache_pins_a_context_or_a_device_after_a_reduction_over_a_struct():
    from clkeep.elementwise import ElementwiseKernel
    from clkeep.reduction import ReductionKernel

    def reduce():
        queue = new_queue()
        pair, declaration = cl.tools.match_dtype_to_c_struct(
            queue.device, "pair", np.dtype("i4,f4")
        )
        pair = cl.tools.get_or_register_dtype("pair", pair)
        preamble = declaration + "pair both(int n, float x) { pair p = {n, x}; return p; }"
        total = ReductionKernel(
            queue.context,
            pair,
            "both(0, 0)",
            "both(a.f0 + b.f0, a.f1 + b.f1)",
            "both(1, x[i])",
            "const float *x",
            preamble=preamble,
        )
        x = cla.to_device(queue, ONES)
        ElementwiseKernel(queue.context, "float *x", "x[i] *= 2")(x)
        assert total(x).get().item() == (WORDS, 2 * WORDS)

    reduce()
    gc.collect()
    assert books()["live"] == 0
    assert not cl.audit.snapshot(), cl.audit.snapshot()


@isolated
def test_a_cycle_through_a_python_allocator_is_collected():
    def tangle():
        queue = new_queue()
        allocator = Recycling(queue)
        a = cla.to_device(queue, ONES, allocator=allocator)
        allocator.arrays = queue.context.arrays = [a, a + a, a[1:]]
        return weakref.ref(allocator)

    spare, allocator = new_queue(), tangle()
    eventually(spare, lambda: gc.collect() >= 0 and books()["live.context"] == 1)
    assert allocator() is None


@isolated
def test_an_allocator_that_misbehaves_gets_an_exception():
    queue, foreign = new_queue(), new_queue()
    a = cla.to_device(queue, ONES)

    def released(size):
        buffer = cl.Buffer(queue.context, READ_WRITE, size)
        buffer.release()
        return buffer

    for allocator in [
        released,
        memory_pool(foreign),
        lambda size: memory_pool(queue)(size // 2),
        lambda size: 1 // 0,
        bytearray,
    ]:
        a.allocator = allocator
        with pytest.raises((cl.Error, ValueError, TypeError, ZeroDivisionError)):
            a + a
    a.allocator = None
    assert ((a + a).get() == 2).all()


@isolated
def test_an_array_whose_memory_was_released_raises():
    queue = new_queue()
    for allocator in allocators(queue):
        a = cla.to_device(queue, ONES, allocator=allocator)
        view, result = a[1:], a + a
        a.base_data.release()
        for use in [a.get, view.get, lambda a=a: a + a, lambda a=a: a.fill(0)]:
            with pytest.raises(cl.LogicError):
                use()
        assert (result.get() == 2).all()


@isolated(as_apple=True)
def test_arrays_work_on_opencl_12():
    queue = new_queue()
    assert queue.device.version.startswith("OpenCL 1.2")
    with pytest.raises(cl.Error, match="MemoryPool"):
        svm_pool(queue)
    a = cla.to_device(queue, ONES, allocator=memory_pool(queue))
    assert cla.sum((a + a) * 0.5).get() == WORDS
    assert (a[:0] + a[:0]).get().size == 0


@isolated(as_apple=True)
def test_no_kernel_needs_doubles_unless_the_data_does():
    queue = new_queue()
    counts = cla.arange(queue, 1, 5, dtype=np.int32)
    for result, expected in [
        (counts / 4, [0.25, 0.5, 0.75, 1]),
        (counts * np.float64(0.5), [0.5, 1, 1.5, 2]),
        (abs(clmath.sqrt(counts * counts + 0j)), [1, 2, 3, 4]),
        (cla.linspace(queue, 0, 1, 3), [0, 0.5, 1]),
        (counts.mean(), 2.5),
    ]:
        assert (result.dtype, result.tolist()) == (np.float32, expected)
    doubles = cla.to_device(queue, np.array([0.1, 0.2, 0.3]))
    assert doubles[::-2].copy().tolist() == [0.3, 0.1]
    with pytest.raises(TypeError, match="no double precision"):
        doubles + 1


@isolated
def test_one_context_serves_array_code_on_many_threads():
    shared = new_queue()
    pool = svm_pool(shared)
    ones = cla.to_device(shared, ONES, allocator=pool)

    def work(thread):
        queue = shared if thread % 2 else new_queue(shared.context)
        total = ones.with_queue(queue) + ones
        for _ in range(50):
            total = total + ones
        return (total.get() == 52).all()

    assert all(on_threads(6, work))


@isolated
def test_a_forked_child_cannot_use_an_array_but_can_drop_it():
    arrays = [cla.to_device(new_queue(), ONES) for _ in range(2)]
    steer("hold=all")
    arrays.append(arrays[0] + arrays[0])

    def child():
        a = arrays.pop()
        for use in [a.get, a.copy, lambda: a + a, lambda: a.fill(0), lambda: cla.sum(a)]:
            with pytest.raises(cl.RuntimeError, match="fork"):
                use()
        arrays.clear()

    assert in_child(child) == 5
    steer("hold=no open")
    assert (arrays[-1].get() == 2).all()
