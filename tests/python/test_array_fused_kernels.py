"""What fuses by itself, into how many kernels, and that only the clock can tell."""

import functools
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla
import clkeep.array_api as xp
from clkeep import audit


@pytest.fixture
def device(ctx):
    return xp.Device(cl.CommandQueue(ctx, properties=cl.command_queue_properties.PROFILING_ENABLE))


@pytest.fixture
def commands(device, tmp_path):
    """Gives the result of some work, and the names of the commands that it took."""

    def trace(work):
        with audit.trace_commands(tmp_path / "trace.json", device.queue):
            result = work()
        events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
        return result, [event["name"] for event in events if event["ph"] == "X"]

    return trace


def random(*shape):
    return np.random.default_rng(shape).uniform(0.5, 2, shape).astype(np.float32)


def on_a_new_thread(test):
    """What a thread has recorded before decides what it fuses."""

    @functools.wraps(test)
    def run(**fixtures):
        with ThreadPoolExecutor(1) as thread:
            thread.submit(cl.fusion("auto")(test), **fixtures).result()

    return run


def is_pending(array):
    return array._id == 0


def cached_kernels():
    return sum(record.cached_kernels for record in audit.snapshot())


def softmax(xp, x):
    powers = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return powers / xp.sum(powers, axis=-1, keepdims=True)


def standardise(xp, x, gain):
    mean = xp.mean(x, axis=-1, keepdims=True)
    return (x - mean) / xp.std(x, axis=-1, keepdims=True) * gain, mean


def with_view_assigned(xp, x, y):
    y[1:-1, ::2] = x[2:, ::2] * 2 + x[:-2, ::2]
    return y


def with_elements_updated(xp, x):
    x[1, 1] += x[1, 0]
    x[1, 1] /= 9
    x[0, 0] = kept = x[0, 0] * x[1, 1]
    x[0, 0] = x[0, 1]
    return x, kept


def with_sums_assigned(xp, x, a):
    x[2, 2] -= x[2, :2] @ x[:2, 2]
    x[:, 0] = x[0, :] = kept = a[1] @ a / 3
    return x, kept


def with_columns_updated(xp, x):
    x[:, 1] = half = x[:, 0] * x[:, 1] / 2
    return x, half


def with_own_product(xp, a, x):
    x[1:] = x[1:] + a @ x[1:]
    return x


def stencil_of_stencil(xp, x):
    once = x[1:] + x[:-1]
    return once[:, 1:] - once[:, :-1]


def pulls(xp, points):
    gaps = points[:, None, :] - points[None, :, :]
    return 1 / (xp.sum(gaps * gaps, axis=-1) + 1)


PROGRAMS = {
    "chain": (lambda xp, a, b: xp.sqrt(a * a + b * b) * 0.5 + a, [(1003,), (1003,)], 1),
    "views": (lambda xp, a, b: (a * 2).T[1:, ::-2] + (b + 1)[::2], [(66, 71), (66,)], 1),
    "reshapes": (lambda xp, a: xp.reshape(a + 1, (5, 4, 6))[1:, 2] * 3, [(10, 12)], 1),
    "casts": (lambda xp, a: xp.astype(xp.astype(a * 9, xp.int8) > 8, xp.float32) + a, [(99,)], 1),
    "two results": (lambda xp, a: (lambda e: (e + 1, e > 3, a * e))(xp.exp(a)), [(7, 33)], 1),
    "two transposed": (lambda xp, a: (a + a.T, a * a.T), [(70, 70)], 1),
    "unused tile": (
        lambda xp, a: (lambda z: (z, ~z))(xp.isnan(xp.astype(xp.where(a > 1, a, a.T), xp.int32))),
        [(256, 256)],
        1,
    ),
    "assignment": (with_view_assigned, [(9, 12), (9, 12)], 1),
    "elements": (with_elements_updated, [(2, 2)], 4),
    "stencils": (stencil_of_stencil, [(20, 30)], 1),
    "reduction": (lambda xp, a, b: xp.sum((a - b) ** 2, axis=0), [(9, 40), (40,)], 1),
    "after a sum": (lambda xp, a, b: (lambda s: (b - s * 2, s))(a.sum(0)), [(9, 40), (40,)], 1),
    "sums assigned": (with_sums_assigned, [(5, 5), (5, 5)], 3),
    "columns": (with_columns_updated, [(9, 3)], 1),
    "own product": (with_own_product, [(9, 9), (10,)], 2),
    "short sum": (pulls, [(70, 3)], 1),
    "softmax": (softmax, [(3, 5, 1001)], 1),
    "long softmax": (softmax, [(9001,)], 1),
    "layer norm": (standardise, [(37, 50), (50,)], 1),
    "epilogue": (
        lambda xp, a, w, b: xp.maximum(a @ w - b * 300, 0),
        [(2, 33, 200), (200, 21), (21,)],
        1,
    ),
    "product of steps": (lambda xp, a: (a + 1) @ (a * 2).T, [(20, 30)], 2),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_takes_few_kernels(device, commands, name):
    program, shapes, count = PROGRAMS[name]
    hosts = [random(*shape) for shape in shapes]
    arrays = [xp.asarray(host, device=device) for host in hosts]
    with cl.fusion("always"):
        results, names = commands(lambda: program(xp, *arrays))
    expected = program(np, *hosts)
    for got, want in zip(
        *(it if isinstance(it, tuple) else [it] for it in (results, expected)), strict=True
    ):
        np.testing.assert_allclose(
            np.asarray(got), want, rtol=1e-4, atol=1e-5 * np.max(want), strict=True
        )
    assert len(names) == count, names


def test_an_element_may_overlap_what_its_value_is_made_from(device):
    z = xp.asarray([3 + 4j, 1j], dtype=xp.complex64, device=device)
    with cl.fusion("always"):
        z.imag[0] = length = abs(z[0])
        z[1] = twice = z.imag[1] * 2 + z[0]
    assert (z.tolist(), float(length), complex(twice)) == ([3 + 5j, 5 + 5j], 5, 5 + 5j)


def test_elementwise_results_have_the_same_bits_fused_or_not(device):
    host = np.random.default_rng(1).normal(0, 30, (67, 67)).astype(np.float32)
    host[::5, ::3] *= 1e6
    x = xp.asarray(host, device=device)

    def program():
        return np.asarray(
            xp.sin(x)[:, 1:] * x.T[:, 1:] + xp.tanh(x[:, :1] / 40) / xp.sqrt(abs(x))[:, :-1]
        )

    with cl.fusion("always"):
        fused = program()
    with cl.fusion("off"):
        assert fused.tobytes() == program().tobytes()


@on_a_new_thread
def test_large_arrays_fuse_at_once_and_small_ones_when_repeated(device, commands):
    large, small = (xp.ones(size, dtype=xp.int16, device=device) for size in (1 << 20, 5))
    with cl.fusion("auto"):
        assert len(commands(lambda: large * 3 + 1)[1]) == 1
        counts = [len(commands(lambda: (small * 3 - 1) * small - 2)[1]) for _ in range(60)]
    assert (counts[0], counts[-1]) == (4, 1)


@on_a_new_thread
def test_a_second_run_compiles_nothing(device):
    x, compiled = xp.ones(5, dtype=xp.uint16, device=device), []
    for _ in range(3):
        for _ in range(50):
            x[1:] = (x[1:] * 3) ^ 5
        for _ in range(25):
            x[1:] = (x[1:] | 3) - 5
        device.queue.finish()
        compiled.append(cached_kernels())
    assert len(set(compiled)) == 1


def test_a_loop_over_single_numbers_waits_once_until_they_change(device, commands):
    host = np.array([3, -128, 127, 0, -7], np.int8)
    x = xp.asarray(host, device=device)

    def numbers(x):
        steps = [(x[i], x[i] * x[2] + 1, x[i] >> 2, x[i] % 3, ~(x[i] < x[0])) for i in range(5)]
        return [int(number) for step in steps for number in step]

    def each(x):
        return [numbers(x[::step]) for step in (1, -1)]

    with cl.fusion("always"), np.errstate(over="ignore"):
        assert int(x[0]) == 3
        assert commands(lambda: int(x[int(x[0])] - x[4])) == (7, [])
        assert each(x) == each(host)
        before = x[0]
        x[0] = host[0] = 9
        assert (int(before), each(x)) == (3, each(host))
        assert commands(lambda: x.__setitem__(0, max(x[0], x[3])))[1] == []


def test_an_operation_with_nothing_to_fuse_with_stops_waiting(device):
    x, waited = xp.ones(5, dtype=xp.int16, device=device), []
    with cl.fusion("auto"):
        for _ in range(40):
            y = x * 3
            waited.append(is_pending(y))
            assert int(y[0, ...]) == 3
    assert (waited[0], waited[-1]) == (True, False)


def test_fusion_can_be_turned_off(device, commands, run_python):
    x = xp.ones(1 << 21, dtype=xp.int16, device=device)
    with cl.fusion(False):
        assert len(commands(cl.fuse(lambda: x * 3 + 1))[1]) == 2
    program = """
        import clkeep.array_api as xp
        print((xp.ones(9, dtype=xp.int16) * 3)._id == 0)"""
    said = [run_python(program, CLKEEP_FUSION=word).stdout for word in ("off", "")]
    assert said == ["False\n", "True\n"]
    assert "ignoring CLKEEP_FUSION" in run_python(program, CLKEEP_FUSION="of").stderr
    with pytest.raises(ValueError, match="none of off, auto and always"), cl.fusion("of"):
        pass


def test_a_dropped_result_is_never_computed_and_keeps_nothing(device, commands):
    before = audit.memory_stats(device.context).active_bytes
    x = xp.asarray(random(1000), device=device)
    with cl.fusion("auto"):
        assert commands(lambda x=x: xp.sum(x * 2).shape) == ((), [])
        y = x + 1
    del x, y
    assert audit.memory_stats(device.context).active_bytes == before


def test_a_result_that_has_been_sized_keeps_no_operand(device):
    with cl.fusion("always"):
        small = xp.asarray(random(1000), device=device)[:3] + 1
    assert is_pending(small)
    assert sys.getsizeof(small) < 1000
    assert not is_pending(small)


@pytest.mark.parametrize(
    "start", [cl.CommandQueue.flush, cl.CommandQueue.finish, cl.enqueue_marker]
)
def test_the_queue_starts_all_living_results(device, start):
    x = xp.asarray(random(300), device=device)
    with cl.fusion("auto"):
        results = [x + 1, x[:, None] * x]
    assert all(map(is_pending, results))
    start(device.queue)
    assert not any(map(is_pending, results))


def test_mistakes_are_raised_at_their_line(device):
    x = xp.ones(3, dtype=xp.int8, device=device) + 1
    for error, mistake in [
        (ValueError, lambda: x + xp.ones(4, dtype=xp.int8, device=device)),
        (OverflowError, lambda: x + 300),
        (TypeError, lambda: (x > 0) - (x > 0)),
        (IndexError, lambda: x[3]),
        (ValueError, lambda: xp.max(x[:0])),
        (ValueError, lambda: x.__iadd__(x[:, None])),
        (cl.LogicError, lambda: x + xp.ones(3, dtype=xp.int8)),
        (cl.LogicError, lambda: xp.broadcast_to(x, (1 << 50, 3)) + 1),
    ]:
        with pytest.raises(error):
            mistake()
    assert np.asarray(x).tolist() == [2] * 3


def test_the_audit_names_the_line_of_a_deferred_result(device):
    x, kept = xp.ones(9, device=device), []
    with pytest.raises(audit.LeakError) as caught, audit.no_leaks():
        kept.append(x * 2 + 1)
    assert f"test_array_fused_kernels.py:{caught.tb.tb_lineno + 1} " in str(caught.value)


@on_a_new_thread
def test_a_loop_stops_compiling_whatever_its_length_sizes_and_numbers(device):
    def swing(size, steps, dt):
        x, v = (
            xp.ones(size, dtype=xp.float32, device=device),
            xp.zeros(size, dtype=xp.float32, device=device),
        )
        for _ in range(steps):
            v -= dt * x
            x = x + dt * v
        return float(x[-1])

    with cl.fusion("auto"):
        swing(10, 200, 0.1)
        before = cached_kernels()
        assert swing(23, 3142, 0.001) == pytest.approx(-1, abs=1e-3)
    assert cached_kernels() - before <= 1


@on_a_new_thread
def test_a_loop_whose_steps_keep_changing_stops_compiling(device):
    def wander(seed):
        x, host = xp.ones(50000, dtype=xp.int32, device=device), 1
        for step in np.random.default_rng(seed).integers(0, 2, 400):
            x, host = (x + 3, host + 3) if step else (x - 1, host - 1)
        assert int(x[-1]) == host
        return cached_kernels()

    counts = [wander(seed) for seed in range(6)]
    assert counts[2] == counts[-1]


def new_device(ctx):
    return xp.Device(cl.CommandQueue(cl.Context(ctx.devices)))


def summed_products(x):
    total = 0
    for _ in range(24):
        total = total + x[:, :8] @ x[:8]
    return total


def summed_uploads(x):
    host, total = np.asarray(x), 0
    for _ in range(24):
        total = total + xp.sum(xp.asarray(host, device=x.device))
    return total


def summed_from_a_loader(x):
    total = 0
    with ThreadPoolExecutor(1) as loader:
        for _ in range(24):
            total = total + xp.sum(loader.submit(xp.ones_like, x).result())
    return total


def summed_buffers(x):
    total = 0
    for _ in range(24):
        data = cl.Buffer(x.device.context, cl.mem_flags.READ_WRITE, 4 * x.size)
        chunk = cla.Array(x.device.queue, x.size, np.float32, data=data).fill(1)
        total = total + xp.sum(xp.asarray(chunk))
    return total


def summed_before_a_fused_function(x):
    total = xp.sum(xp.ones((12, x.size), dtype=x.dtype, device=x.device))
    return xp.max(cl.fuse(lambda: xp.broadcast_to(x, (12, *x.shape)) + 1)()) + total


@pytest.mark.parametrize(
    "program",
    [
        summed_products,
        summed_uploads,
        summed_from_a_loader,
        summed_buffers,
        summed_before_a_fused_function,
    ],
)
def test_the_peak_of_memory_stays_within_the_budget(ctx, program):
    def run(when):
        device = new_device(ctx)
        with cl.fusion(when):
            result = float(xp.max(program(xp.ones((2048, 1024), dtype=xp.float32, device=device))))
        return result, audit.memory_stats(device.context).peak_bytes >> 20

    (result, peak), (eager_result, eager_peak) = run("auto"), run("off")
    assert result == eager_result
    assert peak <= eager_peak + 64


@on_a_new_thread
def test_a_result_takes_the_memory_of_a_dead_operand(ctx):
    device = new_device(ctx)
    with cl.fusion("auto"):
        x = xp.ones(1 << 21, dtype=xp.int16, device=device)
        x = x * 3 + 1
    assert int(x[-1]) == 4
    assert audit.memory_stats(device.context).peak_bytes < 6 << 20


def test_an_operand_is_not_read_late_while_it_is_mapped_or_once_it_is_lent(device):
    x = xp.zeros(4, dtype=xp.int32, device=device)
    before, lent = x + 1, x.as_cl_array()
    mapped = lent.map_to_host()
    during = x + 1
    assert not is_pending(before) and not is_pending(during)
    device.queue.finish()
    mapped[:] = 5
    mapped.base.release()
    with cl.fusion("auto"):
        after = x + 1
        assert is_pending(after)
        assert lent.data.int_ptr
        last = x + 1
    assert not is_pending(after) and not is_pending(last)
    assert [np.asarray(it)[0] for it in (before, after, last)] == [1, 6, 6]


def test_work_from_before_a_user_event_does_not_land_behind_it(device):
    x = xp.ones(4, dtype=xp.int32, device=device)
    y = x + 1
    gate = cl.UserEvent(device.context)
    x.as_cl_array().fill(7, wait_for=[gate])
    other = cl.CommandQueue(device.context)
    try:
        assert y.as_cl_array().get(other).tolist() == [2] * 4
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)


def test_a_variance_beyond_the_range_is_infinite_and_not_nan():
    assert float(xp.var(xp.asarray(np.float32([3e38, -3e38])))) == np.inf
