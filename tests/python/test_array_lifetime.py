"""Arrays across queues, allocators and caches."""

import gc
import threading
import weakref

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla


def open_soon(gate):
    threading.Timer(0.2, gate.set_status, [cl.command_execution_status.COMPLETE]).start()


def test_queues_wait_for_each_others_reads_and_writes(ctx, queue):
    other, a = cl.CommandQueue(ctx), cla.ones(queue, 16, np.float32)
    (a + a).finish()
    gate = cl.UserEvent(ctx)
    cl.enqueue_barrier(queue, wait_for=[gate])
    open_soon(gate)
    doubled = a + a
    a.with_queue(other).fill(50)
    assert doubled.get(other).tolist() == [2] * 16
    assert a.tolist() == [50] * 16


def test_events_cover_writes_through_views_and_stay_few(ctx, queue):
    a, gate = cla.zeros(queue, 8, np.int32), cl.UserEvent(ctx)
    a.finish()
    assert a.events == []
    a[4:].fill(7, wait_for=[gate])
    host = np.empty(8, np.int32)
    events = a.events
    open_soon(gate)
    cl.enqueue_copy(cl.CommandQueue(ctx), host, a.data, wait_for=events)
    assert host.tolist() == [0] * 4 + [7] * 4
    for value in range(200):
        a.fill(value)
    assert len(a.events) < 20


def test_events_follow_commands_of_the_users_own(ctx, queue):
    a, gate = cla.empty(queue, 8, np.int32), cl.UserEvent(ctx)
    done = cl.enqueue_fill(queue, a.data, np.int32(1), a.nbytes)
    a.add_event(done)
    assert a.events == [done]
    cl.enqueue_fill(queue, a.data, np.int32(2), a.nbytes, wait_for=[gate])
    host, events = np.empty(8, np.int32), a.events
    open_soon(gate)
    cl.enqueue_copy(cl.CommandQueue(ctx), host, a.data, wait_for=events)
    assert host.tolist() == [2] * 8


def test_a_profiling_queue_times_the_operation_itself(ctx):
    queue = cl.CommandQueue(ctx, properties=cl.command_queue_properties.PROFILING_ENABLE)
    a = cla.ones(queue, 1000, np.float32)
    [event] = (a + a).events
    event.wait()
    assert event.command_type == cl.command_type.NDRANGE_KERNEL
    assert event.profile.end >= event.profile.start


def test_an_array_keeps_what_its_allocator_returned_and_the_cycle_is_collected(ctx, queue):
    class Owner:
        def allocate(self, size):
            return cl.Buffer(ctx, cl.mem_flags.READ_WRITE, size)

    owner = Owner()
    ones = cla.ones(queue, 4, np.float32, allocator=owner.allocate)
    owner.array = (ones + ones)[1:]
    owner.array.base_data.array = owner.array
    watched = [weakref.ref(owner), weakref.ref(owner.array.base_data)]
    del owner, ones
    gc.collect()
    assert [reference() for reference in watched] == [None, None]


def test_an_allocators_failure_reaches_the_caller(ctx, queue):
    a = cla.ones(queue, 4, np.float32)
    a.allocator = lambda size: 1 / 0
    with pytest.raises(ZeroDivisionError):
        a + a
    a.allocator = lambda size: cl.Buffer(ctx, cl.mem_flags.READ_WRITE, size - 1)
    with pytest.raises(ValueError, match="15 bytes cannot hold"):
        a + a


def test_releasing_the_data_ends_the_array_and_its_views(queue):
    a = cla.ones(queue, 4, np.float32)
    view = a[1:]
    a.data.release()
    with pytest.raises(cl.Error, match="released"):
        view + 1


def test_arrays_of_two_contexts_do_not_mix(ctx, queue):
    foreign = cla.ones(cl.CommandQueue(cl.Context(ctx.devices)), 4, np.float32)
    with pytest.raises(cl.Error, match="belongs to"):
        cla.ones(queue, 4, np.float32) + foreign


ADD = """
import numpy as np, clkeep as cl, clkeep.array as cla
a = cla.ones(cl.CommandQueue(cl.create_some_context(interactive=False)), 2, np.float32)
print(a + a)
"""


def test_the_disk_cache_is_reused_and_survives_damage(run_python, tmp_path):
    def run(folder=tmp_path, disabled=""):
        done = run_python(ADD, CLKEEP_CACHE_DIR=str(folder), CLKEEP_NO_CACHE=disabled)
        assert (done.stdout, done.stderr) == ("[2. 2.]\n", "")
        return [path for path in tmp_path.rglob("*") if path.is_file()]

    assert run(disabled="1") == []
    [entry] = run()
    written, good = entry.stat().st_ino, entry.read_bytes()
    assert [path.stat().st_ino for path in run()] == [written]
    for damaged in (b"", good[:-1], good[:99] + bytes([good[99] ^ 1]) + good[100:]):
        entry.write_bytes(damaged)
        assert run() == [entry]
        assert entry.read_bytes() != damaged
    assert run(folder=entry / "under a file") == [entry]


def test_processes_fill_one_disk_cache_at_once(run_python, tmp_path):
    outputs = []

    def run():
        outputs.append(run_python(ADD, CLKEEP_CACHE_DIR=str(tmp_path), CLKEEP_NO_CACHE="").stdout)

    threads = [threading.Thread(target=run) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert outputs == ["[2. 2.]\n"] * 4
    assert sum(path.is_file() for path in tmp_path.rglob("*")) == 1
