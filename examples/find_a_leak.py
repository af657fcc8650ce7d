"""Find a per-batch leak and a forgotten cache among honest allocations.

    python examples/find_a_leak.py

For the same as a page:

    CLKEEP_AUDIT_RECORD=leak.json python examples/find_a_leak.py
    python -m clkeep report leak.json -o report.html
"""

import numpy as np

import clkeep as cl
import clkeep.array as cla
from clkeep import audit

BATCHES = 200
ROWS = 65536

history = []
ramps = {}


def ramp(queue, pool, length):
    # The forgotten cache: lengths keep changing, and nothing ever leaves it.
    if length not in ramps:
        ramps[length] = cla.to_device(queue, np.linspace(0, 1, length, dtype="f4"), allocator=pool)
    return ramps[length]


def process(queue, pool, weights, batch):
    samples = cla.to_device(queue, batch, allocator=pool)
    weighted = samples * weights[: len(batch)]
    error = audit.label(weighted - ramp(queue, pool, len(batch)), "error")
    history.append(error)  # The per-batch leak: only the sum was wanted.
    return float(cla.sum(error).get())


def run(queue, pool, weights):
    random = np.random.default_rng(0)
    for number in range(BATCHES):
        length = ROWS - number // 4
        process(queue, pool, weights, random.random(length, dtype="f4"))


def main():
    audit.set_tracing(True)  # As CLKEEP_AUDIT=trace does.
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    # Large and long-lived, but made before the check, and so no leak.
    weights = audit.label(cla.zeros(queue, 64 * ROWS, "f4", allocator=pool), "weights")

    try:
        with audit.no_leaks():
            run(queue, pool, weights)
    except audit.LeakError as error:
        print(error)
    else:
        raise SystemExit("The audit missed the leaks.")

    print("\nWhy is the pool alive?", audit.why_alive(pool), sep="\n")
    print("\nMemory:", audit.memory_stats(queue.context))


if __name__ == "__main__":
    main()
