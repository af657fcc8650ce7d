"""Small assignments wait and run many to a launch, which only the clock can tell."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import clkeep as cl
import clkeep.numpy as xp
from clkeep import audit

SEED = int(os.environ.get("CLKEEP_TEST_SEED", "0"))
SCALE = int(os.environ.get("CLKEEP_TEST_SCALE", "1"))

# `a` and `b` are square, `v` is a row, `s` is a number, and `big` is too large to wait.
STATEMENTS = [
    "a[i, j] += a[j, i]",
    "a[i, j] -= b[i, :j] @ a[:j, j]",
    "a[i, j], a[j, i] = a[j, i], a[i, j]",
    "s = a[i, j]",
    "a[i, j] = s",
    "s = s * 3 - b[j, i]",
    "a[i] = 5 - b[:, j] * s",
    "a[:, i] = a[:, j]",
    "a[i, 1:] += a[i, :-1]",
    "a[i, :j] = a[i, :j][::-1]",
    "a[::2, j:] = i",
    "b[i:, j:] = abs(-a[i:, j:]) ** 2",
    "b[:, j] = (a * b.T).sum(axis=1, dtype=a.dtype)",
    "b[i] = np.maximum(a.max(axis=0), v)",
    "b[i, j] = np.minimum(a[i:, j:].min(), 9)",
    "b[i, j] = max(b[i, j], a[i, j])",
    "b[:2, :2] = (a[:2, None, :, None] * b[None, :2, None]).sum(axis=(2, 3), dtype=a.dtype)",
    "b[i] = a[j] > 0",
    "v = a[i] + v",
    "v += b[j]",
    "v[i] = v[j] + 1",
    "a, b = b, a",
    "a[...] = a.T.copy()",
    "a = a + 1",
    "kept.append(a[i] - b[j])",
    "kept.append(a.copy())",
    "big[i] += big[j] + a[i, j]",
    "big[i, :5000] = big[j, 1:5001] * 3",
    "v[i] = big[j, :1100] @ big[i, :2200:2]",
    "big[i, :6] = a[j]",
    "a[i] = big[j, :6]",
    "kept.append(int(a[i, j]))",
]


@pytest.fixture
def device(ctx):
    queue = cl.CommandQueue(ctx, properties=cl.command_queue_properties.PROFILING_ENABLE)
    with cl.fusion("auto"), xp.Device(queue) as device:
        yield device


def warm_up(dtype):
    x = xp.zeros(2, dtype)[:]
    for _ in range(70):
        x[0] = x[1]


def waiting():
    """Four zeros, of which the second is about to become seven."""
    warm_up(np.int32)
    x = xp.zeros(4, np.int32)[:]
    x[1] = 7
    assert x._id == 0
    return x


@pytest.mark.parametrize("seed", range(SEED, SEED + 3 * SCALE))
def test_random_statements_give_what_numpy_does(device, seed):
    rng = np.random.default_rng(seed)
    shapes = {"a": (6, 6), "b": (6, 6), "v": 6, "big": (6, 30000)}
    hosts = {name: rng.integers(-9, 9, shape, np.int32) for name, shape in shapes.items()}
    devices = {name: xp.asarray(host) for name, host in hosts.items()}
    hosts |= {"np": np, "s": hosts["v"][0], "kept": []}
    devices |= {"np": xp, "s": devices["v"][0], "kept": []}
    warm_up(np.int32)
    for _ in range(600):
        statement, (i, j) = rng.choice(STATEMENTS), rng.integers(0, 6, 2).tolist()
        with np.errstate(over="ignore"):
            for names in hosts, devices:
                exec(f"i, j = {i}, {j}; {statement}", names)
    for name in [*shapes, "s"]:
        np.testing.assert_array_equal(np.asarray(devices[name]), hosts[name], strict=True)
    for got, expected in zip(devices["kept"], hosts["kept"], strict=True):
        np.testing.assert_array_equal(np.asarray(got), expected)


def test_a_loop_takes_few_launches_and_gives_the_same_bits(device, tmp_path):
    host = np.random.default_rng(1).normal(size=(100, 7)).astype(np.float32)
    host[:2, :3] = [[np.nan, np.inf, -0.0], [1, 1, -0.0]]

    def relax():
        x = xp.asarray(host)
        for i in range(1, 100):
            x[i] = xp.maximum(xp.sqrt(abs(x[i - 1])) / 3, x[i] * 1.1)
            x[i, 6] -= x[i, 5]
        return x

    warm_up(np.float32)
    with audit.trace_commands(tmp_path / "trace.json", device.queue):
        together = relax()
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert sum(event["ph"] == "X" for event in events) < 80
    with cl.fusion("off"):
        np.testing.assert_array_equal(np.asarray(together), np.asarray(relax()))


def in_a_thread(x):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(lambda: (x + 0).tolist()).result()


def on_another_queue(x):
    return x.as_cl_array().get(cl.CommandQueue(x.device.context)).tolist()


def after_dropping_the_array(x):
    later = x + 0
    x.__init__(1)
    return later.tolist()


@pytest.mark.parametrize("read", [in_a_thread, on_another_queue, after_dropping_the_array])
def test_every_reader_sees_a_write_that_waits(device, read):
    assert read(waiting()) == [0, 7, 0, 0]


def test_a_write_does_not_wait_if_others_have_the_memory(device):
    x = waiting()
    twin = x.as_cl_array()
    x[2] = 8
    del x
    assert twin.get().tolist() == [0, 7, 8, 0]


def test_a_write_that_waits_reads_its_operand_before_that_changes(device):
    x, source = waiting(), xp.ones(2, np.int32)
    twin = source.as_cl_array()
    x[2:] = source
    twin.fill(3)
    assert x.tolist() == [0, 7, 1, 1]


def test_threads_may_write_parts_of_one_array(device):
    x = xp.zeros((3, 5), np.int32)[:]

    def count(row):
        with cl.fusion("auto"):
            for _ in range(500):
                x[row, 1:] += 1

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(count, range(3)))
    assert x.tolist() == [[0, 500, 500, 500, 500]] * 3


def test_another_thread_leaves_a_write_waiting_that_it_does_not_need(device):
    x, other = waiting(), xp.zeros(2, np.int32)

    def assign():
        other[1:] = other[:1] + 1

    with ThreadPoolExecutor(1) as thread:
        thread.submit(assign).result()
    assert x._id == 0
    assert (x.tolist(), other.tolist()) == ([0, 7, 0, 0], [0, 1])


def test_a_write_that_waits_keeps_nothing_alive(ctx):
    with cl.fusion("auto"), xp.Device(cl.CommandQueue(ctx)) as device:
        pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(device.queue))
        with xp.Device(device.queue, pool):
            x = waiting()
    del x
    assert pool.active_blocks == 0
