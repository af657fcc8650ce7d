"""Snapshots, sites, labels, owners, leak checks and statistics."""

import gc
import json
import pickle
import sys
import threading
import types

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla
import clkeep.elementwise
from clkeep import audit


@pytest.fixture(autouse=True)
def tracing():
    mode = audit.get_mode()
    audit.set_tracing(True)
    yield
    audit.set_mode(mode)


@pytest.fixture
def pool(queue):
    return cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))


def here():
    return sys._getframe(1).f_lineno


def test_modes_read_back_as_they_are_set():
    for mode in "off", "warn", "fail", "trace", "trace,fail", "trace,off":
        audit.set_mode(mode)
        assert audit.get_mode() == mode
    for nonsense in "", "loud", "warn,fail", "trace;fail":
        with pytest.raises(ValueError, match="none of off, warn, fail and trace"):
            audit.set_mode(nonsense)
    assert audit.get_mode() == "trace,off"


def test_a_difference_has_what_is_new_and_keeps_nothing_alive(ctx):
    old = cl.Buffer(ctx, 0, 16)
    before = audit.snapshot()
    new = cl.Buffer(ctx, 0, 32)
    del old
    after = audit.snapshot()
    assert [(i.kind, i.bytes) for i in after - before] == [("Buffer", 32)]
    assert [(i.kind, i.bytes) for i in before - after] == [("Buffer", 16)]
    assert (new in after, new in before, (after - before).count("Buffer")) == (True, False, 1)
    record = after.get(new)
    del new
    assert record not in audit.snapshot()


def test_wrong_arguments_are_named(queue):
    with pytest.raises(TypeError, match="not ndarray"):
        audit.why_alive(np.zeros(1))
    with pytest.raises(TypeError, match="not CommandQueue"):
        audit.memory_stats(queue)
    with pytest.raises(ValueError, match='"buffer" is none'):
        audit.snapshot().count("buffer")


def test_sites_are_the_users_lines_and_not_the_packages(ctx, queue, pool):
    made = [
        (cl.Buffer(ctx, 0, 8), here()),
        (pool(8), here()),
        (cla.to_device(queue, np.ones(4, "f4")), here()),
        (cl.Program(ctx, "kernel void f() {}"), here()),
        (cl.enqueue_marker(queue), here()),
        (cl.create_some_context(interactive=False), here()),
    ]
    snapshot = audit.snapshot()
    for obj, line in made:
        site = snapshot.get(obj).site
        assert (site.file, site.line) == (__file__, line)
        assert site.function == "test_sites_are_the_users_lines_and_not_the_packages"


def test_sites_stay_right_over_more_code_than_is_remembered(pool):
    for number in range(5000):
        block = eval(compile("\n" * (number % 7) + "pool(8)", f"made{number % 3}.py", "eval"))
        if number % 499 == 0:
            site = audit.snapshot().get(block).site
            assert (site.file, site.line) == (f"made{number % 3}.py", number % 7 + 1)
    assert gc.isenabled()


def test_nothing_is_noted_with_tracing_off(pool):
    audit.set_tracing(False)
    block = pool(8)
    assert audit.snapshot().get(block).site is None


def test_held_blocks_do_not_rank_among_the_sites(queue):
    before = audit.snapshot()
    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    pool(1 << 20)
    one = pool(3000)
    many = [pool(1000) for _ in range(4)]
    new = audit.snapshot() - before
    assert [(g.bytes, len(g.instances)) for g in new.by_site()[:2]] == [(4000, 4), (3000, 1)]
    assert "(1.0 MiB held for reuse)" in str(new)
    assert {root.id for root in new.roots()} == {new.get(block).id for block in [one, *many]}


def test_labels_last_as_long_as_their_objects(pool):
    kept = audit.label(pool(8), 'two\nlines "quoted" \udcff')
    for number in range(5000):
        audit.label(pool(8), str(number))
    record = audit.snapshot().get(kept)
    assert record.label.startswith('two\nlines "quoted" ')
    assert "\n" not in str(record)
    audit.label(kept, "")
    assert audit.snapshot().get(kept).label is None


def test_why_alive_leads_from_a_context_to_a_variable(monkeypatch):
    def plant():
        queue = cl.CommandQueue(cl.create_some_context(interactive=False))
        pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
        return audit.snapshot().get(queue.context), pool(64)

    module = types.ModuleType("forgetful")
    monkeypatch.setitem(sys.modules, "forgetful", module)
    context, block = plant()
    module.state = types.SimpleNamespace(cache={"key": [None, block]})
    del block

    owners = audit.why_alive(context)
    [chain] = owners.chains
    assert [link.kind for link in chain] == ["Buffer", "MemoryPool", "BufferAllocator", "Context"]
    assert "as forgetful.state.cache['key'][1]" in str(owners)
    module.state.cache.clear()
    assert (audit.why_alive(context.id).chains, str(audit.why_alive(context))) == (
        [],
        "it is not alive",
    )


def test_why_alive_does_not_itself_keep_a_variable(ctx):
    buffer = cl.Buffer(ctx, 0, 8)
    owners = audit.why_alive(buffer)
    assert "()'s buffer" in str(owners)
    del buffer
    assert owners.chains[0][0] not in audit.snapshot()


def test_no_leaks_names_the_line_and_the_variable(queue, pool):
    audit.set_tracing(False)
    kept = []
    with pytest.raises(audit.LeakError) as raised, audit.no_leaks():
        kept.append((cla.empty(queue, 100, "u1", allocator=pool), here()))
        pool(5000)
    [leak] = raised.value.leaks
    assert (leak.bytes, leak.site.line) == (100, kept[0][1])
    assert "()'s kept[0][0]" in str(raised.value)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)
    assert not audit.get_mode().startswith("trace")


def test_no_leaks_sees_other_threads(pool):
    kept = []
    with pytest.raises(audit.LeakError), audit.no_leaks():
        thread = threading.Thread(target=lambda: kept.append(pool(8)))
        thread.start()
        thread.join()
    assert len(kept) == 1


def test_no_leaks_lets_another_exception_through(pool):
    with pytest.raises(ZeroDivisionError), audit.no_leaks():
        block = pool(8)
        block.size / 0


def test_caches_garbage_and_running_commands_are_no_leaks(pool):
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    twice = cl.elementwise.ElementwiseKernel(queue.context, "float *x", "x[i] *= 2")
    older = cla.to_device(queue, np.ones(1 << 20, "f4"), allocator=None)
    before = audit.snapshot()

    @cl.tools.context_dependent_memoize
    def memoised(context):
        return cl.Program(context, "kernel void k(global int *x) {}").build().k

    @audit.no_leaks()
    def work():
        twice(older)
        memoised(queue.context)
        cycle = [older + older, pool(64), cl.enqueue_marker(queue)]
        cycle.append(cycle)
        cl.enqueue_marker(queue).set_callback(0, lambda _, block=pool(8): None)  # noqa: B008

    work()
    after = audit.snapshot()
    assert {(i.kind, i.cached) for i in after - before} >= {("Program", True), ("Kernel", True)}
    assert after.get(queue.context).cached_kernels == 2
    assert "2 cached kernels" in str(after.get(queue.context))
    assert after.stats(pool).held_blocks == 2


def test_statistics_of_a_context_follow_every_drop():
    ctx = cl.create_some_context(interactive=False)
    pool = cl.tools.MemoryPool(cl.tools.DeferredAllocator(ctx))

    def figures():
        stats = audit.memory_stats(ctx)
        return stats.requested_bytes, stats.active_bytes, stats.held_bytes, stats.peak_bytes

    pooled, direct = pool(4000), cl.Buffer(ctx, 0, 1000)
    assert figures() == (5000, 5096, 0, 5096)
    del pooled
    assert figures() == (1000, 1000, 4096, 5096)
    direct.release()
    pool(4096)
    assert (audit.memory_stats(pool).held_bytes, figures()) == (4096, (0, 0, 4096, 5096))
    del pool
    assert figures() == (0, 0, 0, 5096)
    assert (audit.memory_stats(ctx).hits, audit.snapshot().stats(ctx).misses) == (1, 1)


def test_a_trace_has_each_command_in_the_row_of_its_queue(ctx, tmp_path):
    profiling = cl.command_queue_properties.PROFILING_ENABLE
    first, second = (cl.CommandQueue(ctx, properties=profiling) for _ in range(2))
    audit.label(first, 'up "load"')
    kernel = cl.Program(ctx, "kernel void one(global int *x) { x[0] = 1; }").build().one
    buffer = cl.Buffer(ctx, 0, 4)
    cl.enqueue_marker(first)
    with audit.trace_commands(tmp_path / "trace.json", first, second):
        written = cl.enqueue_copy(first, buffer, np.zeros(1, "i4"))
        launch = kernel(second, (1,), None, buffer)

    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    rows = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    write, one = (event for event in events if event["ph"] == "X")
    assert (write["name"], rows[write["tid"]]) == ("WriteBuffer", 'up "load"')
    assert (one["name"], one["cat"], rows[one["tid"]][:5]) == ("one", "kernel", "Queue")
    assert one["ts"] == pytest.approx((launch.profile.start - written.profile.start) / 1000)
    assert one["dur"] == pytest.approx((launch.profile.end - launch.profile.start) / 1000)


def test_a_trace_needs_a_profiling_queue(queue, tmp_path):
    with pytest.raises(cl.LogicError, match="profiling"):
        audit.trace_commands(tmp_path / "trace.json", queue).__enter__()
