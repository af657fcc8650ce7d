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
ROUNDS, LAUNCHES = 300, 70

context = cl.create_some_context(interactive=False)
spin = cl.Program(context, SOURCE).build().spin
x = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(1, np.float32))


def microseconds(steps: int, waits: bool, is_profiled: bool) -> float:
    if is_profiled:
        audit.start_profile()
    queue = cl.CommandQueue(context)
    # A profile's first queue pauses, and the scheduler favours a thread that has slept.
    time.sleep(0.003)
    start = time.perf_counter()
    for _ in range(LAUNCHES):
        spin(queue, (1,), None, x, np.int32(steps))
        if waits:
            queue.finish()
    queue.finish()
    seconds = time.perf_counter() - start
    audit.end_profile()
    return seconds / LAUNCHES * 1e6


def both_ways(steps: int, waits: bool) -> tuple[float, float]:
    """Return the median time without a profile, and the median of what one adds to it."""
    pairs = [[microseconds(steps, waits, on) for on in (False, True)] for _ in range(ROUNDS)]
    off, on = np.transpose(pairs)
    return np.median(off), np.median(on - off)


# The summaries would bury the results.
os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
steps_of_100_us = round(50_000 * 100 / both_ways(50_000, False)[0])
for kernel, steps in ("100 µs", steps_of_100_us), ("empty", 0):
    for manner, waits in ("in a stream", False), ("each waited for", True):
        off, added = both_ways(steps, waits)
        print(f"{kernel:8}{manner:17}{off:7.1f} µs off{added:+7.1f} µs on{added / off:7.1%}")
