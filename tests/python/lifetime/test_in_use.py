"""Memory may be dropped, released or reused while commands use it."""

import ctypes
import gc
import itertools
import weakref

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
    in_place,
    isolated,
    mix,
    mix_kernel,
    new_queue,
    pages,
    read,
    scribble,
    steer,
    svm_pool,
)


@pytest.mark.parametrize("gated", [False, True])
@isolated
def test_every_kind_of_memory_outlives_its_readers_on_three_queues(gated):
    home = new_queue()
    kernel = mix_kernel(home.context)
    for kind, how in itertools.product(MEMORY_KINDS, ["drop", "release", "cycle"]):
        source, targets = filled(home, 7, kind), [filled(home, 0) for _ in range(3)]
        gates = [cl.UserEvent(home.context)] if gated else []
        steer("hold=all")
        queues = [home, new_queue(home.context), new_queue(home.context, out_of_order=True)]
        events = [
            mix(kernel, q, target, source, 1, gates)
            for q, target in zip(queues, targets, strict=True)
        ]
        steer("hold=no")
        if how == "release" and hasattr(source, "release"):
            source.release()
        elif how == "cycle":
            source.me = source
        del source, queues
        gc.collect(0 if how != "cycle" else 2)
        litter = scribble(), filled(new_queue(home.context), 9, kind)
        for gate in gates:
            gate.set_status(COMPLETE)
        steer("open")
        cl.wait_for_events(events)
        assert all((read(home, target) == 8).all() for target in targets), (kind, how, len(litter))


@isolated
def test_arguments_given_by_set_args_outlive_the_launch():
    queue = new_queue()
    kernel = mix_kernel(queue.context)
    sources = [lambda kind=kind: filled(queue, 7, kind) for kind in MEMORY_KINDS]
    # The collector frees a ctypes array's bytes when it clears it, whoever has exported them.
    sources.append(lambda: in_place(queue.context, (ctypes.c_uint32 * WORDS)(*[7] * WORDS)))
    for index, make in enumerate(sources):
        source, target = make(), filled(queue, 0)
        kernel.set_args(target, source, np.uint32(WORDS), np.uint32(1))
        steer("hold=all")
        cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
        source.me = source
        del source
        gc.collect()
        litter = scribble()
        steer("hold=no open")
        assert (read(queue, target) == 8).all(), (index, len(litter))


@pytest.mark.parametrize("gated", [False, True])
@isolated
def test_the_host_side_of_a_transfer_is_kept_and_then_let_go(gated):
    queue = new_queue()
    for kind in ["buffer", "SVM"]:
        memory = filled(queue, 0, kind)
        gates = [cl.UserEvent(queue.context)] if gated else []
        steer("hold=lazy")
        hosts = [np.full(WORDS, 7, np.uint32), np.empty(WORDS, np.uint32)]
        watched = [weakref.ref(host) for host in hosts]
        cl.enqueue_copy(queue, memory, hosts[0], is_blocking=False, wait_for=gates)
        cl.enqueue_copy(queue, hosts[1], memory, is_blocking=False)
        del hosts
        litter = scribble()
        assert [ref() is not None for ref in watched] == [gated, gated]
        for gate in gates:
            gate.set_status(COMPLETE)
        assert (read(queue, memory) == 7).all() and (np.array(litter[0]) == 0xDEAD).all()
        assert [ref() for ref in watched] == [None, None]


@isolated
def test_host_memory_in_use_cannot_be_resized_or_closed():
    queue = new_queue()
    memory, gate = filled(queue, 7), cl.UserEvent(queue.context)
    growing, mapped = bytearray(BYTES), pages(BYTES)
    cl.enqueue_copy(queue, growing, memory, is_blocking=False, wait_for=[gate])
    cl.enqueue_copy(queue, in_place(queue.context, mapped), memory)
    for change in [growing.clear, mapped.close]:
        with pytest.raises(BufferError):
            change()
    gate.set_status(COMPLETE)
    queue.finish()
    assert growing[0] == mapped[0] == 7
    growing.clear()


@isolated
def test_a_reused_block_waits_for_its_last_owner():
    first = new_queue()
    fine = READ_WRITE | cl.svm_mem_flags.SVM_FINE_GRAIN_BUFFER

    def on_the_host(block):
        np.frombuffer(block.buf, np.uint32)[:] = 2

    def through_a_map(block):
        with block.map_rw(new_queue(first.context)) as array:
            array.view(np.uint32)[:] = 2

    def through_a_buffer(block):
        fill(new_queue(first.context), block.as_buffer(first.context), 2).wait()

    def on_another_queue(block):
        fill(new_queue(first.context, out_of_order=True), block, 2).wait()

    for write in [on_the_host, through_a_map, through_a_buffer, on_another_queue]:
        pool = svm_pool(first, fine)
        steer("hold=lazy")
        fill(first, pool(BYTES), 1)
        block = pool(BYTES)
        write(block)
        steer("open")
        assert pool.stats.hits == 1 and (read(first, block) == 2).all(), write


@isolated
def test_views_own_what_they_show():
    queue, flags = new_queue(), cl.map_flags.READ | cl.map_flags.WRITE
    views = [cl.fsvm_empty(queue.context, WORDS, np.uint32)[1:]]
    for kind in MEMORY_KINDS:
        memory = filled(queue, 1, kind)
        if isinstance(memory, cl.SVMPointer):
            views.append(memory.map_rw(queue).array.view(np.uint32)[1:])
        else:
            views.append(cl.enqueue_map_buffer(queue, memory, flags, 0, WORDS, np.uint32)[0][1:])
        getattr(memory, "release", int)()
    for view in views:
        view[:] = 7
    del view, memory
    gc.collect()
    litter = scribble(), [filled(queue, 9, kind) for kind in MEMORY_KINDS]
    assert all((view == 7).all() for view in views)
    del views, litter
    eventually(queue, lambda: books()["live.mem"] + books()["live.svm"] == 0)


@isolated
def test_enqueue_release_behind_a_gate():
    queue = new_queue()
    memory, gate = filled(queue, 7, "bound SVM"), cl.UserEvent(queue.context)
    fill(new_queue(queue.context), memory, 8, [gate])
    released = memory.enqueue_release()
    assert books()["live.svm"] == 1 and released.command_execution_status != COMPLETE
    gate.set_status(COMPLETE)
    released.wait()
    eventually(queue, lambda: books()["live.svm"] == 0)


@pytest.mark.parametrize("gated", [False, True])
@isolated
def test_images_and_samplers_outlive_the_kernel_that_reads_them(gated):
    queue = new_queue()
    context, flags = queue.context, cl.mem_flags.READ_ONLY
    source = """kernel void pick(global uint *target, image2d_t image, sampler_t sampler) {
        *target = read_imageui(image, sampler, (int2)(255, 63)).x;
    }"""
    program, target = cl.Program(context, source).build(), filled(queue, 0, size=4)
    rgba = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNSIGNED_INT32)
    for word, how in enumerate([cl.mem_flags.COPY_HOST_PTR, cl.mem_flags.USE_HOST_PTR], 7):
        host = np.frombuffer(pages(BYTES), np.uint32)
        host[:] = word
        image = cl.create_image(context, flags | how, rgba, (256, 64), hostbuf=host)
        sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP, cl.filter_mode.NEAREST)
        kernel, gates = program.pick, [cl.UserEvent(context)] if gated else []
        steer("hold=all")
        kernel(queue, (1,), (1,), target, image, sampler, wait_for=gates)
        del host, image, sampler
        with pytest.raises(cl.LogicError):
            cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
        for gate in gates:
            gate.set_status(COMPLETE)
        steer("hold=no open")
        assert read(queue, target)[0] == word
