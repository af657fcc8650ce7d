"""Small benchmarks of a device. Times are in seconds, and rates per second."""

import time
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

import clkeep as cl
from clkeep._opencl.dtypes import get_or_register_dtype
from clkeep.check import allow_unwritten

_SECONDS_TO_MEASURE = 0.1


class WallTimer:
    """Times the work on a queue by the host's clock."""

    def __init__(self, queue: cl.CommandQueue) -> None:
        self.queue = queue
        self._start = self._stop = 0.0

    def start(self) -> None:
        self.queue.finish()
        self._start = time.perf_counter()

    def stop(self) -> None:
        self.queue.finish()
        self._stop = time.perf_counter()

    def get_elapsed(self) -> float:
        return self._stop - self._start


TimerFactory: TypeAlias = Callable[[cl.CommandQueue], WallTimer] | None


def _seconds_each(
    queue: cl.CommandQueue, work: Callable[[], Any], timer_factory: TimerFactory
) -> float:
    """Return the mean time of *work*, over enough runs to be measurable."""
    work()
    runs = 1
    while True:
        timer = (timer_factory or WallTimer)(queue)
        timer.start()
        for _ in range(runs):
            work()
        timer.stop()
        if timer.get_elapsed() >= _SECONDS_TO_MEASURE:
            return timer.get_elapsed() / runs
        runs *= 4


class _Transfer:
    """A copy of *block_size* bytes that can be repeated."""

    _on_device: tuple[bool, bool]

    def __init__(self, queue: cl.CommandQueue, block_size: int) -> None:
        self.queue = queue
        self._source, self._target = (
            cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, block_size)
            if on_device
            else np.ones(block_size, np.uint8)
            for on_device in self._on_device
        )
        if isinstance(self._source, cl.Buffer):
            allow_unwritten(self._source)

    def do(self) -> cl.Event:
        return cl.enqueue_copy(self.queue, self._target, self._source)


class HostToDeviceTransfer(_Transfer):
    """An upload."""

    _on_device = False, True


class DeviceToHostTransfer(_Transfer):
    """A download."""

    _on_device = True, False


class DeviceToDeviceTransfer(_Transfer):
    """A copy between buffers."""

    _on_device = True, True


def transfer_latency(
    queue: cl.CommandQueue, transfer_type: type[_Transfer], timer_factory: TimerFactory = None
) -> float:
    """Return the time to transfer one byte."""
    return _seconds_each(queue, transfer_type(queue, 1).do, timer_factory)


def transfer_bandwidth(
    queue: cl.CommandQueue,
    transfer_type: type[_Transfer],
    block_size: int,
    timer_factory: TimerFactory = None,
) -> float:
    """Return the bytes transferred in a second, counting one direction."""
    return block_size / _seconds_each(queue, transfer_type(queue, block_size).do, timer_factory)


def get_empty_kernel_time(queue: cl.CommandQueue, timer_factory: TimerFactory = None) -> float:
    """Return the time of a launch that does nothing."""
    kernel = cl.Program(queue.context, "__kernel void empty() {}").build().empty
    return _seconds_each(queue, lambda: kernel(queue, (1,), None), timer_factory)


def get_profiling_overhead(
    ctx: cl.Context, timer_factory: TimerFactory = None
) -> tuple[float, float]:
    """Return the time that profiling adds to a command, and a command's time without it."""
    plain, profiled = (
        get_empty_kernel_time(cl.CommandQueue(ctx, properties=properties), timer_factory)
        for properties in (0, cl.command_queue_properties.PROFILING_ENABLE)
    )
    return profiled - plain, plain


def get_add_rate(
    queue: cl.CommandQueue, type: str = "float", timer_factory: TimerFactory = None
) -> float:
    """Return how many additions of the C type *type* the device does in a second."""
    items, rounds = 1 << 18, 256
    size = items * get_or_register_dtype(type).itemsize
    source = f"""
        __kernel void add(__global {type} *x)
        {{
            {type} a = x[get_global_id(0)], b = a;
            {"a += b; b += a; " * rounds}
            x[get_global_id(0)] = b;
        }}
    """
    kernel = cl.Program(queue.context, source).build().add
    buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, size)
    cl.enqueue_fill_buffer(queue, buffer, np.uint8(0), 0, size)
    seconds = _seconds_each(queue, lambda: kernel(queue, (items,), None, buffer), timer_factory)
    return 2 * rounds * items / seconds
