"""A dead or foreign handle gets an exception, and never reaches the driver."""

import copy
import ctypes
import pickle
import weakref

import numpy as np
import pytest

import clkeep as cl

from .harness import (
    BYTES,
    COMPLETE,
    MEMORY_KINDS,
    WORDS,
    books,
    driver,
    eventually,
    fill,
    filled,
    isolated,
    memory_pool,
    mix,
    mix_kernel,
    new_queue,
    read,
    svm_pool,
)


def uses(queue, kernel, memory):
    """Everything that can be done with `memory` on `queue`."""
    other, word = (
        filled(queue, 0, "SVM" if isinstance(memory, cl.SVMPointer) else "buffer"),
        np.uint32(1),
    )
    yield lambda: cl.enqueue_copy(queue, memory, np.zeros(4, np.uint32))
    yield lambda: cl.enqueue_copy(queue, np.zeros(4, np.uint32), memory)
    yield lambda: cl.enqueue_copy(queue, other, memory)
    yield lambda: cl.enqueue_copy(queue, memory, other)
    yield lambda: cl.enqueue_fill(queue, memory, word, 4)
    yield lambda: kernel(queue, (1,), (1,), memory, other, word, word)
    yield lambda: kernel.set_arg(0, memory)
    if isinstance(memory, cl.SVMPointer):
        yield lambda: memory.map_rw(queue)
    else:
        yield lambda: cl.enqueue_map_buffer(queue, memory, cl.map_flags.READ, 0, 4, np.uint32)
    if isinstance(memory, cl.SVMAllocation):
        yield lambda: memory.enqueue_release(queue)
        yield lambda: memory.bind_to_queue(queue)


def assert_all_raise(actions):
    for action in actions:
        with pytest.raises(cl.LogicError):
            action()


@isolated
def test_every_use_after_release_raises():
    queue = new_queue()
    kernel = mix_kernel(queue.context)
    for kind in MEMORY_KINDS.keys() - {"SVM array"}:
        memory = filled(queue, 7, kind)
        mix(kernel, queue, memory, memory)
        members = {memory}
        memory.release()
        assert_all_raise([*uses(queue, kernel, memory), memory.release])
        for name in ["size", "int_ptr", "svm_ptr", "buf", "flags", "context"]:
            with pytest.raises(cl.LogicError if hasattr(type(memory), name) else AttributeError):
                getattr(memory, name)
        assert memory in members and "released" in repr(memory)


@isolated
def test_objects_of_another_context_are_refused():
    queue, foreign = new_queue(), new_queue()
    kernel, memory = mix_kernel(queue.context), filled(queue, 7)
    for kind in MEMORY_KINDS:
        assert_all_raise(uses(queue, kernel, filled(foreign, 7, kind)))
    event, theirs = cl.enqueue_marker(foreign), filled(foreign, 0)
    assert_all_raise(
        [
            lambda: mix(kernel, foreign, theirs, theirs),
            lambda: fill(queue, memory, 1, [event]),
            lambda: cl.enqueue_barrier(queue, [event]),
            lambda: cl.tools.SVMAllocator(queue.context, queue=foreign),
            lambda: cl.SVMAllocation(queue.context, 4, 0, 0, foreign),
        ]
    )
    cl.wait_for_events([event, cl.enqueue_marker(queue)])
    assert (read(queue, memory) == 7).all()


@isolated
def test_a_dropped_argument_is_refused_even_when_its_block_has_a_new_owner():
    queue = new_queue()
    kernel, target = mix_kernel(queue.context), filled(queue, 0)
    allocators = [lambda size, make=make: make(queue, size) for make in MEMORY_KINDS.values()]
    for allocate in [*allocators, svm_pool(queue), memory_pool(queue)]:
        kernel.set_args(target, allocate(BYTES), np.uint32(WORDS), np.uint32(0))
        successor = allocate(BYTES)
        with pytest.raises(cl.LogicError, match="released"):
            cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
        fill(queue, successor, 5)
        fill(queue, target, 0)
        kernel.set_arg(1, successor)
        cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
        assert (read(queue, target) == 5).all()


@isolated
def test_an_argument_may_be_released_while_a_call_converts_the_others():
    queue = new_queue()
    kernel, target = mix_kernel(queue.context), filled(queue, 0)
    source = filled(queue, 7, "SVM")

    def releasing():
        source.release()
        yield cl.enqueue_marker(queue)

    mix(kernel, queue, target, source, 0, releasing())
    assert (read(queue, target) == 7).all()


@isolated
def test_a_finished_call_pins_nothing():
    queue = new_queue()
    kernel, events = mix_kernel(queue.context), []
    for kind in MEMORY_KINDS:
        memory, host = filled(queue, 7, kind), np.empty(WORDS, np.uint32)
        events += [mix(kernel, queue, memory, memory), cl.enqueue_copy(queue, host, memory)]
        watched = weakref.ref(memory), weakref.ref(host)
        del memory, host
        assert [ref() for ref in watched] == [None, None]
        eventually(queue, lambda: books()["live.mem"] + books()["live.svm"] == 0)


@isolated
def test_from_int_ptr_balances_whichever_handle_goes_first():
    queue = new_queue()
    context, program = queue.context, mix_kernel(queue.context).program
    makers = {
        "Context": lambda: cl.Context(context.devices),
        "CommandQueue": lambda: new_queue(context),
        "Program": lambda: cl.Program(context, "kernel void nothing() {}"),
        "Kernel": lambda: program.mix_in,
        "Event": lambda: cl.enqueue_marker(queue),
        "MemObject": lambda: filled(queue, 7, "sub-buffer"),
    }
    for name, make in makers.items():
        before, original = books()["live"], make()
        kind, address = type(original), original.int_ptr
        assert getattr(driver(), f"clRetain{name}")(ctypes.c_void_p(address)) == 0
        assert kind.from_int_ptr(address) == original
        del original
        borrowed, adopted = kind.from_int_ptr(address), kind.from_int_ptr(address, retain=False)
        assert borrowed == adopted and adopted.int_ptr == address
        del borrowed, adopted
        eventually(queue, lambda before=before: books()["live"] <= before)
        with pytest.raises(cl.LogicError):
            kind.from_int_ptr(0)


@isolated
def test_a_twin_from_an_address_keeps_the_pooled_block_or_the_host_array():
    queue = new_queue()
    pool, host = memory_pool(queue), np.full(WORDS, 7, np.uint32)
    watched = weakref.ref(host)
    originals = [pool(BYTES), cl.Buffer(queue.context, cl.mem_flags.USE_HOST_PTR, hostbuf=host)]
    twins = [cl.Buffer.from_int_ptr(original.int_ptr) for original in originals]
    del originals, host
    queue.finish()
    assert pool.held_blocks == 0 and watched() is not None
    del twins
    eventually(queue, lambda: watched() is None and pool.held_blocks == 1)


@isolated
def test_objects_that_were_never_initialised_or_are_copied_do_no_harm():
    queue = new_queue()
    kernel, gate = mix_kernel(queue.context), cl.UserEvent(queue.context)
    for kind in [cl.Buffer, cl.SVMAllocation]:
        assert_all_raise(uses(queue, kernel, kind.__new__(kind)))
    assert_all_raise(
        [
            lambda: cl.enqueue_marker(cl.CommandQueue.__new__(cl.CommandQueue)),
            lambda: cl.CommandQueue(cl.Context.__new__(cl.Context)),
            lambda: queue.__init__(queue.context),
        ]
    )
    gate.set_status(COMPLETE)
    assert_all_raise([lambda: gate.set_status(COMPLETE), lambda: gate.set_status(-1)])
    for handle in [queue, queue.context, gate, filled(queue, 1), svm_pool(queue)]:
        for duplicate in [copy.copy, pickle.dumps]:
            with pytest.raises(TypeError):
                duplicate(handle)
