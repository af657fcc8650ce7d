"""What a profile adds to kernels of about 100 µs, and to empty ones.

Short runs with and without one take turns, so that other load on the machine falls on both alike.
"""

import os
import time

import numpy as np

import clkeep as cl
from clkeep._native import audit

SOURCE = """kernel void spin(global float *x, int steps) {
    float value = x[0];
    for (int step = 0; step < steps; step++) value = value * 0.5f + 1.0f;
    x[0] = value;
}"""
ROUNDS, LAUNCHES = 100, 128

context = cl.create_some_context(interactive=False)
spin = cl.Program(context, SOURCE).build().spin
x = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(1, np.float32))


def microseconds(steps: int, waits: bool, is_profiled: bool) -> float:
    if is_profiled:
        audit.start_profile()
    queue = cl.CommandQueue(context)
    start = time.perf_counter()
    for _ in range(LAUNCHES):
        spin(queue, (1,), None, x, np.int32(steps))
        if waits:
            queue.finish()
    queue.finish()
    seconds = time.perf_counter() - start
    audit.end_profile()
    return seconds / LAUNCHES * 1e6


def both_ways(steps: int, waits: bool) -> np.ndarray:
    """Return the lowest decile of the times without a profile, and of those with one."""
    times = [[microseconds(steps, waits, on) for on in (False, True)] for _ in range(ROUNDS)]
    return np.quantile(times, 0.1, axis=0)


# The summaries would bury the results.
os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
steps_of_100_us = round(50_000 * 100 / both_ways(50_000, False)[0])
for kernel, steps in ("100 µs", steps_of_100_us), ("empty", 0):
    for manner, waits in ("in a stream", False), ("each waited for", True):
        off, on = both_ways(steps, waits)
        print(f"{kernel:8}{manner:17}{off:7.1f} µs off{on:7.1f} µs on{on / off - 1:7.1%}")
