"""What a command never computed cannot be read, and everything else can."""

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla
import clkeep.array_api as xp
import clkeep.clmath
import clkeep.clrandom
from clkeep.elementwise import ElementwiseKernel
from clkeep.reduction import ReductionKernel

NEVER_COMPUTED = "never computed"


@pytest.fixture
def ctx():
    """A failed user event makes a context track its commands, so these tests have their own."""
    return cl.create_some_context(interactive=False)


@pytest.fixture
def queue(ctx):
    """No command fails here. Some drivers take no more commands on a queue where one has."""
    return cl.CommandQueue(ctx)


def abandon(queue, enqueue):
    """Call `enqueue(queue, wait_for)` on another queue, and fail what it waits for."""
    doomed, gate = cl.CommandQueue(queue.context), cl.UserEvent(queue.context)
    result = enqueue(doomed, [gate])
    gate.set_status(-3)
    return result


def failed(queue, size=8):
    x = cla.to_device(queue, np.arange(size, dtype=np.int32))
    abandon(queue, lambda on, gates: x.fill(1, on, gates))
    return x


def scale_kernel(ctx):
    source = """kernel void scale(global int *out, global const int *in) {
        out[get_global_id(0)] = 2 * in[get_global_id(0)];
    }"""
    return cl.Program(ctx, source).build().scale


READS = {
    "get": lambda x: x.get(),
    "get_async": lambda x: x.get_async()[1].wait(),
    "enqueue_copy": lambda x: cl.enqueue_copy(x.queue, np.empty(x.shape, x.dtype), x.data),
    "map": lambda x: x.map_to_host(),
    "view": lambda x: x[::2].get(),
    "copy": lambda x: x.copy().get(),
    "chain": lambda x: ((x + 1) * 2).get(),
    "sum": lambda x: cla.sum(x).get(),
    "finish": lambda x: x.finish(),
    "builder in place": lambda x: ElementwiseKernel(x.context, "int *a, int *b", "a[i] = b[i]")(
        x, x
    ).wait(),
    "builder": lambda x: ReductionKernel(x.context, np.int32, "0", "a + b")(x).get(),
    "as index": lambda x: cla.zeros_like(x)[x].get(),
    "in place": lambda x: x.__iadd__(1).get(),
    "other queue": lambda x: (x.with_queue(cl.CommandQueue(x.context)) + 1).get(),
}


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_every_read_of_a_failed_result_raises_every_time(queue, read):
    x, healthy = failed(queue), cla.to_device(queue, np.arange(8, dtype=np.int32))
    for _ in range(2):
        with pytest.raises(cl.RuntimeError, match=f"{NEVER_COMPUTED}.*set to the status -3"):
            read(x)
        assert (healthy + 1).get().tolist() == list(range(1, 9))


def test_the_host_array_of_a_failed_buffer_is_refused(ctx, queue):
    buffer = cl.Buffer(ctx, cl.mem_flags.USE_HOST_PTR, hostbuf=np.zeros(8, np.uint8))
    abandon(queue, lambda on, gates: cl.enqueue_fill(on, buffer, b"x", 8, wait_for=gates))
    with pytest.raises(cl.RuntimeError, match=NEVER_COMPUTED):
        buffer.get_host_array(8, np.uint8)
    cl.enqueue_fill(queue, buffer, b"y", 8).wait()
    assert buffer.get_host_array(8, np.uint8).shape == (8,)


def test_failure_reaches_what_was_enqueued_before_it(queue):
    x = cla.to_device(queue, np.arange(8, dtype=np.int32))

    def chain(on, gates):
        y = x.with_queue(on).copy().fill(1, wait_for=gates)
        for _ in range(100):
            y = y + x
        return y.with_queue(queue), y.get_async()[1]

    y, download = abandon(queue, chain)
    for read in (y.get, download.wait):
        with pytest.raises(cl.RuntimeError, match="status -3"):
            read()
    assert x.get().tolist() == list(range(8))


def assign(x, key):
    x[cla.to_device(x.queue, key)] = 5


def upload_column(x, column):
    origins = {"buffer_origin": (4 * column, 0), "host_origin": (0, 0)}
    pitches = {"buffer_pitches": (16,), "host_pitches": (4,)}
    cl.enqueue_copy(x.queue, x.data, np.full(2, 5, np.int32), region=(4, 2), **origins, **pitches)


OVERWRITES = {
    "fill": lambda x: x.fill(5),
    "set": lambda x: x.set(np.full(8, 5, np.int32)),
    "copy": lambda x: x.setitem(..., cla.zeros_like(x) + 5),
    "kernel": lambda x: x.setitem(..., cla.zeros(x.queue, 8, np.int8) + 5),
    "backwards": lambda x: x[::-1].fill(5),
    "random": lambda x: cl.clrandom.PhiloxGenerator(x.context).fill_uniform(x, 5, 6),
    "builder": lambda x: ElementwiseKernel(x.context, "int *x", "x[i] = 5")(x),
    "halves": lambda x: (x[:4].fill(5), x[4:].fill(5)),
    "columns": lambda x: [x.reshape(2, 4)[::-1, column].fill(5) for column in range(4)],
    "indices": lambda x: [assign(x, np.array(at)) for at in ([7, 0, 0, 2], [1, 3, 4, 5, -2])],
    "masks": lambda x: [assign(x, np.arange(8) % 2 == odd) for odd in (0, 1)],
    "rectangles": lambda x: [upload_column(x, column) for column in range(4)],
}


@pytest.mark.parametrize("overwrite", OVERWRITES.values(), ids=OVERWRITES)
def test_overwriting_makes_it_good(queue, overwrite):
    x = failed(queue)
    overwrite(x)
    assert x.get().tolist() == [5] * 8


@pytest.mark.parametrize("left_out", [0, 31, 64, 199])
def test_one_element_that_is_not_overwritten_stays_failed(queue, left_out):
    x = failed(queue, 200)
    x[1 - left_out % 2 :: 2] = 5
    assign(x, np.setdiff1d(np.arange(200), [left_out]))
    with pytest.raises(cl.RuntimeError, match=NEVER_COMPUTED):
        x.get()
    x[left_out] = 5
    assert x.get().tolist() == [5] * 200


def test_a_transform_of_a_failed_array_fails_to_its_last_byte(queue):
    x = cla.zeros(queue, 8, np.complex64)
    abandon(queue, lambda on, gates: x.imag[-1:].fill(1, on, gates))
    spectrum = xp.fft.fft(xp.asarray(x))
    with pytest.raises(cl.RuntimeError, match=NEVER_COMPUTED):
        float(xp.imag(spectrum)[-1])


def test_a_repeated_transform_fails_or_not_as_the_first_does(queue):
    def outcome(failed_at):
        x = cla.to_device(queue, np.ones(8192, np.float32))
        abandon(queue, lambda on, gates: x[failed_at : failed_at + 1].fill(1, on, gates))
        try:
            return complex(xp.fft.rfft(xp.asarray(x), n=4096)[0])
        except cl.RuntimeError as error:
            assert NEVER_COMPUTED in str(error)
            return None

    # Whether the part that is cut off counts as read depends on the device.
    assert [outcome(5000) for _ in range(4)] in ([4096] * 4, [None] * 4)
    assert outcome(5) is None


def test_failed_values_mend_nothing(queue):
    x, values = failed(queue), failed(queue, 4)
    x[::2] = 5
    x[cla.arange(queue, 1, 8, 2, dtype=np.int32)] = values
    with pytest.raises(cl.RuntimeError, match=NEVER_COMPUTED):
        x.get()


def test_a_builder_that_may_skip_elements_mends_none(queue):
    x, y = cla.arange(queue, 8, dtype=np.int32), failed(queue)
    operation, preamble = "skip(x[i]); y[i] = x[i]", "#define skip(c) if (c == 0) continue"
    ElementwiseKernel(queue.context, "int *x, int *y", operation, preamble=preamble)(x, y)
    with pytest.raises(cl.RuntimeError, match=NEVER_COMPUTED):
        y.get()


def test_only_the_bytes_concerned_are_lost(queue):
    x = cla.to_device(queue, np.arange(8, dtype=np.int32))
    abandon(queue, lambda on, gates: x[:4].fill(1, on, gates))
    assert (x[4:] + 1).get().tolist() == [5, 6, 7, 8]
    x[0:2] = 9
    x[2::2] = 9
    assert x[:2].get().tolist() == [9, 9]
    with pytest.raises(cl.RuntimeError, match=NEVER_COMPUTED):
        x.get()


def test_a_builder_that_stays_inside_a_view_spoils_only_that(queue):
    x = cla.to_device(queue, np.arange(8, dtype=np.int32))
    add = ElementwiseKernel(queue.context, "int *x", "x[i] += 3")
    abandon(queue, lambda on, gates: add(x[:2], queue=on, wait_for=gates))
    add(x[6:])
    assert x[2:].get().tolist() == [2, 3, 4, 5, 9, 10]
    with pytest.raises(cl.RuntimeError, match=NEVER_COMPUTED):
        x[1:].get()


@pytest.mark.parametrize(
    ("operation", "count"),
    [("x[i + 6] = 3", 2), ("i += 6; x[i] = 3", 2), ("(&x[i])[6] = 3", 2), ("if (i) x[i] = 3", 8)],
)
def test_a_builder_that_may_leave_a_view_spoils_its_memory(queue, operation, count):
    x = cla.zeros(queue, 8, np.int32)
    kernel = ElementwiseKernel(queue.context, "int *x", operation)
    abandon(queue, lambda on, gates: kernel(x[:2], range=range(count), queue=on, wait_for=gates))
    with pytest.raises(cl.RuntimeError, match=NEVER_COMPUTED):
        x[6:].get()


def test_an_event_that_is_added_to_a_view_spoils_only_that(queue):
    x = cla.to_device(queue, np.arange(8, dtype=np.int32))
    abandon(queue, lambda on, gates: x[2:4].add_event(cl.enqueue_marker(on, gates)))
    assert x[:2].get().tolist() + x[4:].get().tolist() == [0, 1, 4, 5, 6, 7]
    with pytest.raises(cl.RuntimeError, match=NEVER_COMPUTED):
        x[3:].get()
    x[2:4].fill(0)
    assert x.get().tolist() == [0, 1, 0, 0, 4, 5, 6, 7]


def test_a_failed_kernel_spoils_its_output_and_not_its_const_input(queue):
    scale, x = scale_kernel(queue.context), cla.to_device(queue, np.arange(8, dtype=np.int32))
    y, z = cla.zeros_like(x), cla.zeros_like(x)
    abandon(queue, lambda on, gates: scale(on, (8,), None, y.data, x.data, wait_for=gates))
    assert x.get().tolist() == list(range(8))
    with pytest.raises(cl.RuntimeError, match="kernel `scale` never ran"):
        scale(queue, (8,), None, z, y).wait()
    with pytest.raises(cl.RuntimeError, match="kernel `scale` never ran"):
        z.get()


def test_a_write_to_a_const_array_through_a_macro_counts(queue):
    x = cla.to_device(queue, np.arange(8, dtype=np.int32))
    put = ElementwiseKernel(
        queue.context, "const int *x", "PUT(x[i])", preamble="#define PUT(a) a = 1"
    )
    abandon(queue, lambda on, gates: put(x, queue=on, wait_for=gates))
    with pytest.raises(cl.RuntimeError, match=NEVER_COMPUTED):
        x.get()


def test_a_builder_spoils_only_what_it_writes(queue):
    add = ElementwiseKernel(queue.context, "int *x, int *y, int *z", "z[i] = x[i] + y[i]")
    y, z = cla.zeros(queue, 8, np.int32), cla.zeros(queue, 8, np.int32)
    add(failed(queue), y, z)
    assert y.get().tolist() == [0] * 8
    with pytest.raises(cl.RuntimeError, match=NEVER_COMPUTED):
        z.get()


WAITING = {
    "cumsum": (lambda x, **how: cla.cumsum(x, **how), [1, 1, 2]),
    "any": (lambda x, **how: x.any(**how), True),
    "all": (lambda x, **how: x.all(**how), False),
    "take": (lambda x, **how: cla.take(x, x, **how), [False, True, False]),
}


@pytest.mark.parametrize(("compute", "expected"), WAITING.values(), ids=WAITING)
def test_a_failed_wait_spoils_the_result_and_not_the_input(queue, compute, expected):
    x = cla.to_device(queue, np.array([True, False, True]))
    assert compute(x, wait_for=[cl.enqueue_marker(queue)]).get().tolist() == expected
    gate = cl.UserEvent(queue.context)
    gate.set_status(-3)
    with pytest.raises(cl.RuntimeError):
        compute(x, queue=cl.CommandQueue(queue.context), wait_for=[gate]).get(queue)
    assert x.get().tolist() == [True, False, True]


@pytest.mark.parametrize("dtype", ["i4", "f4"])
def test_a_wait_that_fails_later_spares_the_input(queue, dtype):
    x = cla.to_device(queue, np.ones(3, dtype))
    sums = abandon(queue, lambda on, gates: cla.cumsum(x, queue=on, wait_for=gates))
    with pytest.raises(cl.RuntimeError, match="status -3"):
        sums.get(queue)
    assert x.get().tolist() == [1, 1, 1]


@pytest.mark.parametrize("recycler", ["pool", "free list"])
def test_memory_is_good_again_for_its_next_owner(queue, recycler):
    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 32)
    allocator = pool if recycler == "pool" else lambda size: buffer
    x = cla.empty(queue, 8, np.int32, allocator=allocator)
    abandon(queue, lambda on, gates, x=x: x.fill(1, on, gates).size)
    del x
    y = cla.empty(queue, 8, np.int32, allocator=allocator)
    scale_kernel(queue.context)(queue, (8,), None, y, cla.zeros(queue, 8, np.int32) + 1)
    assert y.get().tolist() == [2] * 8


def test_finish_reports_an_abandoned_command_once_and_names_the_cause(queue):
    x, other = cla.zeros(queue, 8, np.int32), cl.CommandQueue(queue.context)
    scale_kernel(queue.context)(other, (8,), None, x, x, wait_for=[cl.UserEvent(queue.context)])
    with pytest.raises(cl.RuntimeError, match=r"`scale` never ran.*dropped without being set"):
        other.finish()
    other.finish()
    queue.finish()


def test_repr_says_why_an_array_cannot_be_read(queue):
    assert NEVER_COMPUTED in repr(failed(queue))


@pytest.mark.parametrize(
    ("checked", "good", "result", "bad", "refusal"),
    [
        (cla.cumsum, np.int32([1, 2]), [1, 3], np.int32([2**31 - 1, 1]), "overflows int32"),
        (lambda x: 2**x, np.int32([1, 2]), [2, 4], np.int32([1, -1]), "negative power"),
        (cl.clmath.round, np.float32([0.7, 1.5]), [1, 2], np.float32([0, 2.5]), "halves="),
    ],
)
def test_a_check_behind_a_gate_is_put_off(queue, checked, good, result, bad, refusal):
    def behind_a_gate(host):
        x, gate = cla.to_device(cl.CommandQueue(queue.context), host), cl.UserEvent(queue.context)
        x.add_event(gate)
        y = checked(x) + 0
        gate.set_status(cl.command_execution_status.COMPLETE)
        assert x.get(queue).tolist() == host.tolist()
        return y.get(queue)

    assert behind_a_gate(good).tolist() == result
    with pytest.raises(cl.RuntimeError, match=refusal):
        behind_a_gate(bad)


def test_a_gate_that_opens_spoils_nothing(queue):
    x, gate = cla.zeros(queue, 200, np.int32), cl.UserEvent(queue.context)
    x.add_event(gate)
    for at in range(200):
        x[at : at + 1] = at
    gate.set_status(cl.command_execution_status.COMPLETE)
    assert x.get().tolist() == list(range(200))
    queue.finish()
