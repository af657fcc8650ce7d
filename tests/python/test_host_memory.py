"""Device memory that lives in the host's, and host memory that transfers use."""

import time
import weakref

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla
import clkeep.clrandom
from clkeep.elementwise import ElementwiseKernel
from clkeep.reduction import ReductionKernel
from clkeep.scan import InclusiveScanKernel

IN_PLACE = cl.mem_flags.READ_ONLY | cl.mem_flags.USE_HOST_PTR
RECT = {"buffer_origin": (0,), "host_origin": (0,), "region": (4,)}


@pytest.fixture
def on_disk(tmp_path):
    """Pages that fault when they are written."""
    np.save(tmp_path / "data.npy", np.arange(1024, dtype=np.int32))
    return np.load(tmp_path / "data.npy", mmap_mode="r")


def over(queue, host, flags=IN_PLACE):
    buffer = cl.Buffer(queue.context, flags, hostbuf=host)
    return cla.Array(queue, host.shape, host.dtype, data=buffer)


WRITES = {
    "upload": lambda x: cl.enqueue_copy(x.queue, x.data, np.ones(4, np.int32)),
    "rectangle": lambda x: cl.enqueue_copy(x.queue, x.data, np.ones(4, np.int32), **RECT),
    "copy": lambda x: cl.enqueue_copy(x.queue, x.data, (x + 1).data),
    "fill": lambda x: cl.enqueue_fill(x.queue, x.data[:16], np.int32(1), 16),
    "map": lambda x: x.map_to_host(),
    "set": lambda x: x.set(np.ones(1024, np.int32)),
    "in place": lambda x: x.__iadd__(1),
    "indices": lambda x: x.setitem(np.array([1, 2]), 7),
    "mask": lambda x: x.setitem(x > 3, 7),
    "builder": lambda x: ElementwiseKernel(x.context, "int *x", "x[i] += 1")(x),
    "macro": lambda x: ElementwiseKernel(x.context, "int *x", "X = 1", options="-DX=x[i]")(x),
    "scan": lambda x: InclusiveScanKernel(x.context, np.int32, "a + b", "0")(x),
    "reduction": lambda x: ReductionKernel(x.context, np.int32, "0", "a + b")(x, out=x[0]),
    "random": lambda x: cl.clrandom.PhiloxGenerator(x.context).fill_uniform(x, a=0, b=9),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_read_only_host_memory_is_never_written(queue, on_disk, write):
    x = over(queue, on_disk)
    with pytest.raises((cl.LogicError, ValueError), match="read-only host memory"):
        write(x)
    assert (x + 1).get().tolist() == list(range(1, 1025))


def test_a_builder_reads_read_only_host_memory(queue, on_disk):
    x = over(queue, on_disk)
    ElementwiseKernel(queue.context, "int *x, int *y", "y[i] = -x[i]")(x, y := cla.empty_like(x))
    assert (y.get() == -on_disk).all()


def test_read_only_host_memory_maps_and_migrates(queue, on_disk):
    x = over(queue, on_disk)
    assert cla.sum(x).get() == on_disk.sum()
    cl.enqueue_migrate_mem_objects(queue, [x.data], cl.mem_migration_flags.HOST).wait()
    mapped = x[10:20].map_to_host(flags=cl.map_flags.READ)
    assert mapped.tolist() == list(range(10, 20))
    assert not mapped.flags.writeable


def test_host_memory_needs_only_its_items_alignment(queue):
    flags, room = cl.mem_flags.USE_HOST_PTR, np.zeros(1100, np.float32)
    for start in range(4):
        room[:] = 2
        x = over(queue, room[start : start + 1024], flags)
        x *= x
        assert (x + x).get().tolist() == [8] * 1024
    odd = room[1 + room.ctypes.data // 4 % 2 :][:8].view(np.complex64)
    with pytest.raises(ValueError, match="multiple of 8"):
        over(queue, odd, flags) + 1


def test_a_buffer_shows_only_the_flags_that_it_was_given(queue):
    buffer = cl.Buffer(queue.context, cl.mem_flags.READ_ONLY, 1024)
    assert buffer.flags == cl.mem_flags.READ_ONLY
    assert not buffer[:16].flags & cl.mem_flags.ALLOC_HOST_PTR


def test_finished_transfers_let_go_of_host_arrays(queue):
    buffer, hosts = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 64), [np.ones(8), np.ones(8)]
    events = [
        cl.enqueue_copy(queue, buffer, hosts[0], is_blocking=False),
        cl.enqueue_copy(queue, hosts[1], buffer, is_blocking=False),
    ]
    hosts = [weakref.ref(host) for host in hosts]
    queue.finish()
    assert [host() for host in hosts] == [event.get_ward() for event in events] == [None, None]


def test_mapping_waits_for_readers_on_other_queues(queue):
    x, gate = cla.zeros(queue, 8, np.int32), cl.UserEvent(queue.context)
    other = cl.CommandQueue(queue.context)
    cl.enqueue_barrier(other, [gate])
    y = x.with_queue(other) + 1
    host, mapped = x.map_to_host(is_blocking=False)
    queue.flush()
    time.sleep(0.1)
    assert mapped.command_execution_status > cl.command_execution_status.COMPLETE
    gate.set_status(cl.command_execution_status.COMPLETE)
    mapped.wait()
    host[:] = 5
    assert y.get().tolist() == [1] * 8


def test_scratch_memory_is_not_taken_for_zeros(queue):
    def dirty(size):
        return cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=b"\xff" * size)

    x = cla.to_device(queue, np.arange(10), allocator=dirty)
    assert x[np.array([7, 2])].get().tolist() == [7, 2]
    assert x[x > 7].get().tolist() == [8, 9]


def test_an_allocator_that_hands_out_live_memory_is_refused(queue):
    only = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 1024)
    x = cla.to_device(queue, np.arange(10))
    x = cla.Array(queue, x.shape, x.dtype, data=x.data, allocator=lambda size: only)
    with pytest.raises(ValueError, match="still in use"):
        x[np.array([7, 2])]
