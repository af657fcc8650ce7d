"""The allocators and pools of `clkeep.tools`."""

import gc
import sys

import pytest

import clkeep as cl
from clkeep.tools import DeferredAllocator, ImmediateAllocator, MemoryPool, SVMAllocator, SVMPool


@pytest.fixture(params=["buffer", pytest.param("svm", marks=pytest.mark.svm)])
def pool(request, queue):
    if request.param == "svm":
        return SVMPool(SVMAllocator(queue.context, queue=queue))
    return MemoryPool(ImmediateAllocator(queue))


def test_a_dropped_block_is_held_and_handed_out_again(pool):
    block = pool(1000)
    assert (block.size, pool.active_bytes, pool.managed_bytes) == (1000, 1000, 1024)
    block.release()
    assert (pool.active_blocks, pool.held_blocks) == (0, 1)
    block = pool.allocate(1024)
    assert (pool.stats.hits, pool.stats.misses, pool.stats.peak_bytes) == (1, 1, 1024)


def test_held_bytes_stay_under_the_cap(pool):
    pool.max_held_bytes = 3000
    blocks = [pool(1024) for _ in range(5)]
    del blocks
    assert pool.stats.held_bytes == 2048
    pool.free_held()
    assert pool.managed_bytes == 0
    pool.stop_holding()
    pool(8)
    assert pool.held_blocks == 0


def test_size_classes_waste_little(pool):
    for size in [1, 17, 1000, 2**20, 2**20 + 1, 2**33 + 5]:
        assert size <= pool.alloc_size(pool.bin_number(size)) <= size + size // 16
    assert pool.alloc_size(pool.bin_number(2**20)) == 2**20


@pytest.mark.parametrize("size", [-1, 2**62, 2**64])
def test_an_impossible_size_is_refused_and_the_pool_goes_on(pool, size):
    with pytest.raises(cl.LogicError, match=str(size)):
        pool(size)
    assert (pool(0).size, pool(1).size, pool.active_blocks) == (0, 1, 0)


def test_a_block_outlives_every_wrapper_above_it():
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    block = MemoryPool(ImmediateAllocator(queue))(4)
    del queue
    gc.collect()
    queue, host = cl.CommandQueue(block.context), bytearray(4)
    cl.enqueue_copy(queue, block, b"kept")
    cl.enqueue_copy(queue, host, block)
    assert host == b"kept"


def test_allocators_make_plain_buffers(queue):
    for allocator in ImmediateAllocator(queue), DeferredAllocator(queue.context):
        assert type(allocator(15)) is cl.Buffer
        assert allocator(0) is None
    with pytest.raises(cl.LogicError, match="host memory"):
        ImmediateAllocator(queue, cl.mem_flags.COPY_HOST_PTR)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits an address space")
def test_a_cpu_that_runs_out_of_memory_raises(run_python):
    ended = run_python(
        """
        import resource, clkeep as cl, clkeep.array as cla
        queue = cl.CommandQueue(cl.create_some_context(False))
        size = min(1 << 28, queue.device.max_mem_alloc_size)
        (cla.zeros(queue, 8, "u1") + 1).get()
        if queue.device.type == cl.device_type.CPU:
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + 5 * size // 2,) * 2)
            array = lambda: cla.zeros(queue, size, "u1")
            for make in (array, lambda: cl.Buffer(queue.context, 0, size)):
                kept = []
                try:
                    kept.extend(make() for _ in range(3))
                except cl.MemoryError:
                    continue
                raise SystemExit("three blocks fitted where there is room for two")
        print((cla.zeros(queue, 1, "u1") + 1).get())
        """
    )
    assert ended.stdout == "[1]\n", ended.stderr
