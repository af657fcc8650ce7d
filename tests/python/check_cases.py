"""Wrong and right programs under the checks. test_check.py runs these in a process of their own.

A finding that a test does not take fails it. So a right program needs to assert only its result.
"""

import inspect
import threading

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla
import clkeep.numpy as cnp
from clkeep import check
from clkeep.elementwise import ElementwiseKernel

MF = cl.mem_flags
# Adds one to `count` floats from `first`, of `x` or else of `c`.
SOURCE = """
kernel void bump(global float *x, global const float *c, long first, long count, int to_c) {
    global float *target = to_c ? (global float *)c : x;
    for (long at = first; at < first + count; at++) target[at] += 1;
}"""


@pytest.fixture(scope="module")
def kernel(ctx):
    return cl.Kernel(cl.Program(ctx, SOURCE).build(), "bump")


@pytest.fixture
def bump(kernel, queue):
    def bump(x, first, count, c=None, to_c=False, on=queue, **options):
        return kernel(on, (1,), (1,), x, c, first, count, int(to_c), **options)

    return bump


@pytest.fixture
def other(ctx):
    other = cl.CommandQueue(ctx)
    yield other
    other.finish()


def zeros(ctx, count=1000, flags=0):
    return cl.Buffer(ctx, MF.COPY_HOST_PTR | flags, hostbuf=np.zeros(count, "f4"))


def download(queue, memory, count=1000, **options):
    host = np.empty(count, "f4")
    cl.enqueue_copy(queue, host, memory, **options)
    return host


def found(fault):
    (finding,) = check.take_findings()
    assert finding.fault == fault
    return str(finding)


def line(above):
    return f"check_cases.py:{inspect.currentframe().f_back.f_lineno - above} "


def pooled(queue):
    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    pool(4090).release()
    return pool(4000)


MEMORY = {
    "buffer": lambda queue: cl.Buffer(queue.context, MF.READ_WRITE, 4000),
    "copied": lambda queue: zeros(queue.context),
    "hidden": lambda queue: zeros(queue.context, flags=MF.HOST_NO_ACCESS),
    "in place": lambda queue: cl.Buffer(
        queue.context, MF.USE_HOST_PTR, hostbuf=np.zeros(1000, "f4")
    ),
    "pooled": pooled,
    "sub-buffer": lambda queue: zeros(queue.context, 4000)[4096:8096],
    "array": lambda queue: cla.empty(queue, 1000, "f4"),
    "view": lambda queue: cla.to_device(queue, np.zeros(2000, "f4"))[:1000],
    "data of a view": lambda queue: cla.to_device(queue, np.zeros(2000, "f4"))[:1000].data,
    "svm": lambda queue: cl.SVMAllocation(queue.context, 4000, 0, cl.svm_mem_flags.READ_WRITE),
    "pooled svm": lambda queue: cl.tools.SVMPool(cl.tools.SVMAllocator(queue.context))(4000),
}
KINDS = [pytest.param(kind, marks=[pytest.mark.svm] * ("svm" in kind)) for kind in MEMORY]


@pytest.mark.parametrize("kind", KINDS)
def test_writes_beyond_either_end(queue, bump, kind):
    x = MEMORY[kind](queue)
    bump(x, 0, 1000)
    assert check.take_findings() == []
    bump(x, 0, 1024)
    assert "up to 96 bytes (24 elements) past the end of argument `x`" in found("PastEnd")
    bump(x, -1, 1)
    assert "up to 4 bytes (1 element) before the start of argument `x`" in found("BeforeStart")
    bump(x, 0, 1000)


def test_a_report_names_both_lines_and_counts_repeats(ctx, queue, kernel):
    x = cl.Buffer(ctx, MF.READ_WRITE, 4000)
    for _ in range(3):
        kernel(queue, (1,), (1,), x, None, 1000, 2048, 0)
    launched, allocated = line(1), line(3)
    (finding,) = check.take_findings()
    first, second, third = str(finding).splitlines()
    assert first.startswith("kernel `bump` wrote at least 8192 bytes")
    assert (launched in second, allocated in third, finding.count) == (True, True, 3)


@pytest.mark.parametrize("kind", ["view", "data of a view", "in place"])
def test_arguments_that_were_set_before(queue, kernel, kind):
    x = MEMORY[kind](queue)
    kernel.set_args(x, None, 999, 2, 0)
    for _ in range(2):
        cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
        assert "4 bytes (1 element) past the end" in found("PastEnd")
    assert download(queue, getattr(x, "base_data", x))[999] == 2


def test_arrays_of_the_numpy_face():
    x = cnp.asarray(np.zeros(20, "f4"))
    queue = x.device.queue
    own = cl.Program(queue.context, SOURCE).build().bump
    own(queue, (1,), (1,), x[:10], None, 0, 11, 0)
    assert "a view of 40 bytes in a pooled buffer of 80 bytes" in found("PastEnd")
    assert np.isnan(np.asarray(cnp.empty(5, "f4"))).all()
    assert "20 bytes that nothing has written" in found("NeverWritten")


def test_the_memory_of_a_view_is_all_the_kernels_to_write(queue, bump):
    x = MEMORY["view"](queue)
    bump(x, 0, 1000)
    assert x.data == x.base_data and x.data.size == 8000
    bump(x.base_data, 0, 2000)
    assert x.get()[0] == 2
    rows = cla.Array(queue, (2, 1000), "f4", data=x.data)
    bump(rows.data, 0, 2000)
    bump(rows.base_data, 0, 2000)
    bump(rows[:, :998].data, 0, 2000)


def test_a_download_into_a_buffers_host_memory(ctx, queue, bump):
    host, large = np.zeros(1000, "f4"), cl.Buffer(ctx, MF.READ_WRITE, 1 << 25)
    x = cl.Buffer(ctx, MF.USE_HOST_PTR, hostbuf=host)
    cl.enqueue_fill_buffer(queue, large, np.float32(5), 0, large.size)
    running = cl.enqueue_copy(queue, host, large, is_blocking=False)
    bump(x, 0, 1)
    running.wait()
    if ctx.devices[0].platform.name == "Portable Computing Language":
        assert list(host[:2]) == [6, 5]


def test_buffers_in_the_same_host_memory(ctx, queue, bump):
    host = np.zeros(1000, "f4")
    whole, half = (cl.Buffer(ctx, MF.USE_HOST_PTR, hostbuf=it) for it in (host, host[:500]))
    source = "kernel void set(global float *x, global float *y) { x[0] = y[700] + 1; }"
    cl.Program(ctx, source).build().set(queue, (1,), None, half, whole)
    assert download(queue, half, 500)[0] == 1
    bump(half, 0, 1, whole)


@pytest.mark.parametrize("count", [1000, 100_001])
def test_writes_through_const(ctx, bump, count):
    c = zeros(ctx, count)
    bump(zeros(ctx), 0, 10, c)
    bump(c, 0, 10, c)
    assert check.take_findings() == []
    for at in 0, 700, count - 1:
        bump(zeros(ctx), at, 1, c, to_c=True)
        report = found("ReadOnly")
        assert "of argument `c`, which is const" in report
        assert f"element {at} " in report or "somewhere in elements" in report


def test_an_input_may_change_between_launches(ctx, queue, bump):
    x, c = zeros(ctx), zeros(ctx)
    bump(x, 0, 1, c)
    cl.enqueue_copy(queue, c, np.ones(9, "f4"))
    bump(x, 0, 1, c)
    host, _ = cl.enqueue_map_buffer(queue, c, cl.map_flags.WRITE, 0, 9, "f4")
    host[:] = 2
    host.base.release()
    bump(x, 0, 1, c)
    bump(c, 0, 1)
    bump(x, 0, 1, c)
    assert download(queue, c)[0] == 3


def test_writes_to_read_only_memory(ctx, bump):
    for x in zeros(ctx, flags=MF.READ_ONLY), zeros(ctx).get_sub_region(0, 64, MF.READ_ONLY):
        bump(x, 2, 3)
        assert "elements 2 to 4 of argument `x`, which has the flag READ_ONLY" in found("ReadOnly")


def test_a_builders_code(ctx, queue):
    shift = ElementwiseKernel(
        ctx, "float *y, const float *c, int by, int to_c", "(to_c ? c : y)[i + by] = 7", "shift"
    )
    whole, c = cla.to_device(queue, np.zeros(30, "f4")), cla.to_device(queue, np.zeros(10, "f4"))
    shift(whole[10:20], c, 0, 0)
    assert check.take_findings() == []
    shift(whole[10:20], c, -2, 0)
    report, launched = found("BeforeStart"), line(1)
    assert (
        "kernel `shift` wrote up to 8 bytes (2 elements) before the start of argument `y`" in report
    )
    assert launched in report
    shift(whole[::2], whole[::2].copy(), 1, 0)
    assert "past the end of argument `y`" in found("PastEnd")
    shift(whole[:10], c, 0, 1)
    assert "elements 0 to 9 of argument `c`, which is const" in found("ReadOnly")


def test_a_launch_behind_a_user_event(ctx, queue, other, bump):
    x, gate = cl.Buffer(ctx, MF.READ_WRITE, 4000), cl.UserEvent(ctx)
    done = bump(x, 0, 1001, wait_for=[gate])
    cl.enqueue_copy(other, x, np.ones(1000, "f4"))
    gate.set_status(cl.command_execution_status.COMPLETE)
    done.wait()
    assert "past the end" in found("PastEnd")
    assert download(queue, x)[0] == 2


def test_a_user_event_hides_nothing_from_other_launches(ctx, queue, other, bump):
    view, gate = MEMORY["view"](queue), cl.UserEvent(ctx)
    bump(zeros(ctx), 0, 1, on=other, wait_for=[gate])
    try:
        bump(view, 0, 1001)
        assert "past the end" in found("PastEnd")
        bump(zeros(ctx), 0, 1, zeros(ctx), to_c=True)
        assert "which is const" in found("ReadOnly")
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)


@pytest.mark.parametrize(
    "kind", [it for it in KINDS if it.values[0] in ("buffer", "pooled", "svm")]
)
def test_memory_that_nothing_has_written(queue, bump, kind):
    x = MEMORY[kind](queue)
    bump(zeros(queue.context), 0, 0, x)
    assert np.isnan(download(queue, x)).all()
    assert "a download reads 4000 bytes that nothing has written" in found("NeverWritten")
    cl.enqueue_copy(queue, x, np.zeros(10, "f4"))
    assert np.isnan(download(queue, x)).sum() == 990


def test_arrays_that_nothing_has_written(queue, bump):
    x = cla.empty(queue, 100, "i4")
    allocated = line(1)
    assert x.get().min() > 2e9
    assert allocated in found("NeverWritten")
    x[:50].set(np.zeros(50, "i4"))
    assert x.get()[0] == 0
    x[50:].copy().get()
    assert allocated in found("NeverWritten")
    cla.empty(queue, 1, "u1").get()
    assert "1 byte that" in found("NeverWritten")
    y = cla.empty(queue, 4, "f4")
    bump(y, 0, 0)
    y.get()
    assert "16 bytes that" in found("NeverWritten")


def test_outputs_that_may_stay_unwritten(ctx, queue):
    keep = ElementwiseKernel(ctx, "const float *x, float *kept", "if (x[i] > 0) kept[0] = x[i]")
    kept, allowed = cla.empty(queue, 4, "f4"), cla.empty(queue, 4, "f4")
    keep(cla.zeros(queue, 4, "f4"), kept)
    check.allow_unwritten(allowed)
    assert np.isnan([kept.get(), allowed.get()]).all()


def test_pinned_memory_may_be_mapped_before_it_is_written(ctx, queue, bump):
    def mapped(buffer):
        return cl.enqueue_map_buffer(queue, buffer, cl.map_flags.READ, 0, 1000, "f4")[0]

    host = mapped(cl.Buffer(ctx, MF.ALLOC_HOST_PTR, 4000))
    cl.enqueue_copy(queue, host, zeros(ctx))
    assert check.take_findings() == []
    output = cl.Buffer(ctx, MF.ALLOC_HOST_PTR, 4000)
    bump(output, 0, 0)
    for buffer in output, MEMORY["buffer"](queue):
        mapped(buffer)
        assert "a mapping reads 4000 bytes" in found("NeverWritten")


def test_zeros_are_not_poisoned(queue):
    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    for allocator in None, pool, lambda size: pool(size):
        assert not cla.zeros(queue, 7, "u1", allocator=allocator).get().any()


@pytest.mark.svm
def test_svm_that_the_host_has_written(ctx, queue):
    x = cl.csvm_empty(ctx, 1000, "f4")
    with cl.SVM(x).map_rw(queue) as host:
        host[:] = 3
    assert download(queue, cl.SVM(x))[0] == 3


def test_guards_do_not_show(ctx, queue):
    x, y = zeros(ctx, 1024, MF.READ_ONLY), zeros(ctx, 1024)
    part = x[1024:2048]
    assert (x.size, x.offset, x.associated_memobject) == (4096, 0, None)
    assert (part.offset, part.associated_memobject, part.flags) == (1024, x, x.flags)
    corner = {"region": (8, 2), "buffer_origin": (4, 1), "host_origin": (0, 0)}
    cl.enqueue_copy(queue, x, np.ones(4, "f4"), buffer_pitches=(16,), **corner)
    cl.enqueue_copy(queue, y, x, byte_count=64, dst_offset=4)
    assert list(np.flatnonzero(download(queue, y))) == [6, 7, 10, 11]


def test_a_race_names_both_lines(ctx, queue, other, kernel):
    x = zeros(ctx)
    kernel(queue, (1,), (1,), x, None, 0, 10, 0)
    cl.enqueue_copy(other, np.empty(10, "f4"), x)
    lines = line(2), line(1)
    _, first, second, _ = found("Race").splitlines()
    assert "kernel `bump` writes" in first and lines[0] in first
    assert "a download reads" in second and lines[1] in second


def by_a_third_queue(queue, event):
    return [cl.enqueue_marker(cl.CommandQueue(queue.context), wait_for=[event])]


def by_polling(_, event):
    while event.command_execution_status != cl.command_execution_status.COMPLETE:
        pass


def by_a_callback(_, event):
    called = threading.Event()
    event.set_callback(cl.command_execution_status.COMPLETE, lambda _: called.set())
    called.wait()


def by_a_blocking_copy(queue, _):
    download(queue, zeros(queue.context))


@pytest.mark.parametrize(
    "order",
    [
        lambda _, event: [event],
        lambda queue, _: [cl.enqueue_marker(queue)],
        lambda queue, _: queue.finish(),
        lambda _, event: event.wait(),
        by_a_third_queue,
        by_polling,
        by_a_callback,
        by_a_blocking_copy,
    ],
)
def test_what_puts_commands_in_order(ctx, queue, other, bump, order):
    x = zeros(ctx)
    assert download(other, x, wait_for=order(queue, bump(x, 0, 1)))[0] == 1


def test_waiting_for_an_earlier_command_is_not_enough(ctx, other, bump):
    x = zeros(ctx)
    first, _ = bump(x, 0, 1), bump(x, 0, 1)
    first.wait()
    bump(x, 0, 1, on=other, wait_for=[first])
    assert "two queues" in found("Race")


def test_reads_and_other_bytes_do_not_race(ctx, queue, other, kernel):
    x, reader = zeros(ctx, 2048), cl.Kernel(kernel.program, "bump")
    for on in queue, other:
        reader(on, (1,), (1,), x, x, 0, 0, 0)
    queue.finish(), other.finish()
    kernel(queue, (1,), (1,), x[:4096], None, 0, 1, 0)
    cl.enqueue_copy(other, x, np.ones(1, "f4"), dst_offset=4096)
    queue.finish()
    assert download(other, x, 2048).sum() == 2


def test_arrays_are_in_order_but_their_buffers_are_not(queue, other, bump):
    x = cla.to_device(queue, np.zeros(1000, "f4"))
    bump(x, 0, 1)
    bump(x, 0, 1, on=other)
    download(queue, x.data, wait_for=x.events)
    bump(x, 0, 1, on=other)
    x.finish()
    download(queue, x.data)
    assert check.take_findings() == []
    bump(x, 0, 1, on=other)
    download(queue, x.data)
    assert "two queues" in found("Race")


def test_an_out_of_order_queue(ctx, bump):
    mode = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    if not ctx.devices[0].queue_properties & mode:
        pytest.skip("the device runs commands only in order")
    x, queue = zeros(ctx), cl.CommandQueue(ctx, properties=mode)
    bump(x, 0, 1, on=queue, wait_for=[bump(x, 0, 1, on=queue)])
    cl.enqueue_barrier(queue)
    bump(x, 0, 1, on=queue)
    assert check.take_findings() == []
    bump(x, 0, 1, on=queue)
    assert "out-of-order queue" in found("Race")
    queue.finish()


def test_threads_on_neighbouring_parts(ctx, bump):
    x = zeros(ctx, 2048)

    def work(part):
        queue = cl.CommandQueue(ctx)
        for _ in range(100):
            bump(part, 0, 1024, on=queue)
        queue.finish()

    threads = [threading.Thread(target=work, args=[x[at : at + 4096]]) for at in (0, 4096)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert (download(cl.CommandQueue(ctx), x, 2048) == 100).all()


def test_a_refused_launch_names_its_line(ctx, queue, kernel):
    with pytest.raises(cl.Error, match=r"check_cases.py:\d+.*kernel `bump`"):
        kernel(queue, (3,), (2,), None, None, 0, 0, 0)
