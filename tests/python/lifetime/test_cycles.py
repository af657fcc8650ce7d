"""Cycles are collected, and caches go with their owner."""

import array
import ctypes
import gc
import sysconfig
import threading
import weakref

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla

from .harness import (
    BYTES,
    COMPLETE,
    MEMORY_KINDS,
    books,
    eventually,
    fill,
    filled,
    in_place,
    isolated,
    memory_pool,
    mix,
    mix_kernel,
    new_queue,
    steer,
    svm_pool,
)


def assert_all_is_collected(spare_queue):
    def only_the_spare_is_left():
        gc.collect()
        return books()["live.context"] == 1

    eventually(spare_queue, only_the_spare_is_left)


@isolated
def test_cycles_through_the_attributes_of_every_class():
    def tangle():
        queue = new_queue()
        kernel, gate = mix_kernel(queue.context), cl.UserEvent(queue.context)
        memories = [filled(queue, 1, kind) for kind in MEMORY_KINDS]
        everything = [
            *(
                queue,
                queue.context,
                kernel,
                kernel.program,
                gate,
                svm_pool(queue),
                memory_pool(queue),
            ),
            *memories,
            cl.enqueue_copy(queue, bytearray(4), memories[0], is_blocking=False),
            cl.enqueue_map_buffer(queue, memories[0], 1, 0, 4, np.uint8, is_blocking=False)[0].base,
        ]
        for member in everything:
            member.everything = everything
        # A plain event takes no attributes, so it can only hang from a cycle.
        everything += [mix(kernel, queue, memory, memory, 0, [gate]) for memory in memories]
        gate.set_status(COMPLETE)
        queue.finish()

    spare = new_queue()
    tangle()
    assert_all_is_collected(spare)


@isolated
def test_cycles_through_a_host_buffer():
    def with_attributes(base, *arguments):
        return type("Host", (base,), {})(*arguments)

    def tangle(host, wrap):
        queue = new_queue()
        host.memory = wrap(queue, host)
        host.queue = queue
        queue.finish()

    def use_in_place(queue, host):
        buffer = in_place(queue.context, host)
        return buffer, buffer[:128], fill(queue, buffer, 1)

    def transfer(queue, host):
        return cl.enqueue_copy(queue, host, filled(queue, 1), is_blocking=False)

    def new_array():
        return with_attributes(np.ndarray, 2048, np.uint8)

    Bytes = ctypes.c_uint8 * 1024
    Pair = type("Pair", (ctypes.Structure,), {"_fields_": [("first", Bytes), ("second", Bytes)]})
    views = [(Pair, lambda pair: pair.second)]
    for make in [lambda: with_attributes(bytearray, 2048), ctypes.c_uint8 * 2048, new_array]:
        views.append((make, lambda host: memoryview(host)[1024:]))
        views.append((make, lambda host: Bytes.from_buffer(host, 1024)))
        views.append((make, lambda host: np.frombuffer(host, np.uint8)[1024:]))
    views.append((new_array, lambda host: np.asarray(host)[1024:].reshape(2, -1)))
    if not sysconfig.get_config_var("Py_GIL_DISABLED"):
        views.append((new_array, lambda host: host[1024:]))
    spare = new_queue()
    for wrap in [use_in_place, transfer, lambda queue, host: cl.SVM(host)]:
        tangle(with_attributes(bytearray, 1024), wrap)
        tangle(with_attributes(array.array, "B", bytes(1024)), wrap)
        tangle(with_attributes(np.ndarray, 1024, np.uint8), wrap)
        tangle(Bytes(), wrap)
        tangle(type("Host", (Bytes,), {"__slots__": ["memory"]})(), wrap)
        for make, view in views:
            tangle(make(), lambda queue, host, wrap=wrap, view=view: wrap(queue, view(host)))
        assert_all_is_collected(spare)


@isolated
def test_a_view_that_someone_else_has_keeps_its_base_intact():
    spare = new_queue()
    for keep in [lambda view: view, lambda view: view.base, lambda view: view[1:], memoryview]:
        host = type("Host", (np.ndarray,), {})(2048, np.uint8)
        view = np.asarray(host)[1024:]
        host.memory, kept, alive = (
            in_place(new_queue().context, view),
            keep(view),
            weakref.ref(host),
        )
        del host, view
        gc.collect()
        assert alive().memory.size == 1024
        del kept
        assert_all_is_collected(spare)


@isolated
def test_a_buffer_over_a_memoryview_may_be_part_of_garbage():
    """CPython breaks a memoryview that it clears while the view is exported."""
    spare = new_queue()
    for wrap in [in_place, lambda context, host: cl.SVM(host)]:
        view = memoryview(bytearray(BYTES))
        garbage = [view, wrap(cl.Context(spare.context.devices), view)]
        garbage.append(garbage)
        del view, garbage
        assert_all_is_collected(spare)


@pytest.mark.parametrize("view", ["itself", "ctypes", "NumPy"])
@isolated
def test_a_collected_ctypes_array_keeps_its_bytes_under_a_command(view):
    """The collector would free them, and so large a block would be unmapped."""
    queue, size = new_queue(), 1 << 26
    host, total = (ctypes.c_uint8 * size)(), cla.zeros(queue, size, np.uint8)
    views = {"itself": lambda it: it, "ctypes": type(host).from_buffer, "NumPy": np.asarray}
    host.memory = in_place(queue.context, views[view](host))
    steer("hold=all")
    total += cla.Array(queue, size, np.uint8, data=host.memory)
    del host
    for _ in range(3):
        gc.collect()
    steer("hold=no open")
    assert not total.get().any()


@isolated
def test_a_structure_that_holds_a_view_of_itself_can_be_host_memory():
    host = type("Host", (ctypes.Structure,), {"_fields_": [("view", ctypes.py_object)]})()
    host.view = memoryview(host)
    assert in_place(new_queue().context, host).hostbuf is host
    host._objects.clear()


@isolated
def test_a_view_outlives_the_commands_on_its_bytes():
    queue, whole = new_queue(), np.zeros(2048, np.uint8)
    view = whole[1024:]
    alive = weakref.ref(view)
    steer("hold=all")
    fill(queue, in_place(queue.context, view), 1)
    del view
    gc.collect()
    assert alive() is not None
    steer("hold=no open")
    eventually(queue, lambda: alive() is None)


@isolated
def test_finalisers_find_a_ctypes_host_intact():
    class Recycled(ctypes.c_uint8 * 1024):
        def __del__(self):
            free.append(self)

    free, spare, host = [], new_queue(), Recycled()
    host.memory = in_place(new_queue().context, host)
    del host
    gc.collect()
    gc.collect()
    assert free.pop().memory.size == 1024
    assert_all_is_collected(spare)


@isolated
def test_a_buffer_over_a_memoryview_pins_what_the_view_shows():
    queue, host = new_queue(), bytearray(2048)
    view = memoryview(host)[1024:]
    buffer = in_place(queue.context, view)
    assert buffer.hostbuf is view and buffer.size == 1024
    view.release()
    with pytest.raises(BufferError):
        host.clear()


@pytest.mark.parametrize("status", [COMPLETE, -1])
@isolated
def test_a_callback_that_closes_over_its_own_event(status):
    def tangle():
        queue = new_queue()
        gate, called = cl.UserEvent(queue.context), threading.Event()
        event = fill(queue, svm_pool(queue)(64), 1, [gate])
        event.set_callback(COMPLETE, lambda _: (event, gate, queue, called.set()))
        gate.set_status(status)
        return called

    spare = new_queue()
    assert tangle().wait(20)
    assert_all_is_collected(spare)


@isolated
def test_a_finaliser_may_use_and_revive_collected_objects():
    revived = []

    class Owner:
        def __del__(self):
            fill(self.queue, self.memory, 7)
            revived.append(self)

    owner = Owner()
    owner.queue = new_queue()
    owner.memory, owner.queue.context.owner = filled(owner.queue, 1, "host array"), owner
    del owner
    gc.collect()
    revived[0].queue.finish()
    assert revived.pop().memory.hostbuf[0] == 7


@isolated
def test_a_finaliser_that_runs_inside_a_call_may_call_again():
    queue = new_queue()
    kernel, pool, finalised = mix_kernel(queue.context), svm_pool(queue), []

    def reenter():
        mix(kernel, queue, pool(64), pool(64))
        pool.free_held()
        queue.finish()
        finalised.append(True)

    for count in range(1, 21):
        host, gate = np.zeros(16, np.uint32), cl.UserEvent(queue.context)
        weakref.finalize(host, reenter)
        cl.enqueue_copy(queue, pool(64), host, is_blocking=False, wait_for=[gate])
        del host
        gate.set_status(COMPLETE)
        while len(finalised) < count:
            mix(kernel, queue, pool(64), pool(64))


@isolated
def test_garbage_is_collected_before_an_allocation_fails():
    queue = new_queue()
    gc.disable()
    steer(f"cap={2 * BYTES}")
    for kind in ["buffer", "pooled buffer", "SVM", "pooled SVM"] * 2:
        memory = MEMORY_KINDS[kind](queue, BYTES + 1024)
        fill(queue, memory, 1)
        with pytest.raises(cl.MemoryError):
            MEMORY_KINDS[kind](queue, BYTES)
        memory.me = memory
        del memory


@isolated
def test_kernels_and_memoised_results_go_with_their_owner():
    @cl.tools.first_arg_dependent_memoize
    def cached(context):
        return context, mix_kernel(context), svm_pool(new_queue(context))

    spare = new_queue()
    program = mix_kernel(spare.context).program
    for _ in range(100):
        mix(program.mix_in, spare, filled(spare, 1, size=4), filled(spare, 1, size=4))
    assert books()["peak.kernel"] <= 2
    del program
    assert books()["live.kernel"] == books()["live.program"] == 0
    for _ in range(5):
        context = cl.Context(spare.context.devices)
        assert cached(context) is cached(context)
        del context
        assert_all_is_collected(spare)
    assert books()["live.kernel"] == books()["live.program"] == 0


@isolated
def test_a_collection_may_start_while_a_wrapper_is_being_made():
    queue = new_queue()
    context, host = queue.context, np.zeros(4, np.uint32)
    buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, host.nbytes)
    makers = [
        lambda: cl.CommandQueue(context),
        lambda: cl.enqueue_marker(queue).command_queue,
        lambda: cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=host.copy()),
        lambda: cl.enqueue_copy(queue, host, buffer),
        lambda: cl.enqueue_map_buffer(queue, buffer, cl.map_flags.READ, 0, 4, np.uint32)[0].base,
        lambda: cl.SVM(host),
    ]
    for threshold in 1, 2, 3:
        gc.set_threshold(threshold)
        # Enough to use up the interpreter's spare dicts, since reusing one starts no collection.
        for make in makers:
            assert all(map(gc.is_tracked, [make() for _ in range(150)]))
