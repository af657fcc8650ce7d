"""The best time of a few loops, to compare with and without `python -m clkeep check`."""

import time
from collections.abc import Callable

import numpy as np

import clkeep as cl
import clkeep.array as cla

SOURCE = """
kernel void add(global const float *a, global const float *b, global float *c) {
    size_t i = get_global_id(0);
    c[i] = a[i] + b[i];
}
kernel void roots(global const float *a, global const float *b, global float *c) {
    size_t i = get_global_id(0);
    float x = a[i];
    for (int turn = 0; turn < 8; turn++) x = sqrt(x + b[i]);
    c[i] = x;
}"""
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
program = cl.Program(queue.context, SOURCE).build()


def measure(name: str, step: Callable[[], object], steps: int) -> None:
    times = []
    for _ in range(15):
        start = time.perf_counter()
        for _ in range(steps):
            step()
        queue.finish()
        times.append((time.perf_counter() - start) / steps)
    print(f"{name:32} {min(times) * 1e6:10.1f} µs")


def main(size: int, steps: int) -> None:
    a, b, c = (cla.to_device(queue, np.ones(size, "f4")) for _ in range(3))
    for kernel in program.add, program.roots:
        name = f"kernel {kernel.function_name}, {size}"
        measure(name, lambda k=kernel: k(queue, (size,), None, a.data, b.data, c.data), steps)
    measure(f"(a * b + c).get(), {size}", lambda: (a * b + c).get(), steps)


if __name__ == "__main__":
    for size, steps in (1000, 100), (1 << 20, 5), (1 << 24, 1):
        main(size, steps)
