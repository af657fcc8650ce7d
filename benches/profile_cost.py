"""What `python -m clkeep profile` adds to kernels of about 100 µs, and to empty ones."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np

import clkeep as cl

SOURCE = """kernel void spin(global float *x, int steps) {
    float value = x[0];
    for (int step = 0; step < steps; step++) value = value * 0.5f + 1.0f;
    x[0] = value;
}"""
ROUNDS = 7


def launch_times(steps: int, launches: int = 500) -> tuple[float, float]:
    """Return the microseconds of a launch in a stream of them, and of one that is waited for."""
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    spin = cl.Program(queue.context, SOURCE).build().spin
    x = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(1, np.float32))

    def once(waits: bool) -> float:
        start = time.perf_counter()
        for _ in range(launches):
            spin(queue, (1,), None, x, np.int32(steps))
            if waits:
                queue.finish()
        queue.finish()
        return (time.perf_counter() - start) / launches * 1e6

    return min(once(False) for _ in range(5)), min(once(True) for _ in range(5))


def main() -> None:
    steps = round(50_000 * 100 / launch_times(50_000)[0])
    with tempfile.TemporaryDirectory() as folder:
        profile = ["-m", "clkeep", "profile"]
        ways = {"off": [], "on": profile, "with -o": [*profile, "-o", os.path.join(folder, "page")]}
        for title, count in ("100 µs", steps), ("empty", 0):
            times: dict[str, list[list[float]]] = {name: [] for name in ways}
            for _ in range(ROUNDS):
                for name, arguments in ways.items():
                    command = [sys.executable, *arguments, __file__, str(count)]
                    output = subprocess.run(command, capture_output=True, check=True).stdout
                    times[name].append([*map(float, output.split())])
            for name in ways:
                streamed, waited = np.min(times[name], axis=0)
                print(f"{title:8}{name:9}{streamed:7.1f} µs in a stream{waited:7.1f} µs waited for")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(*launch_times(int(sys.argv[1])))
    else:
        main()
