"""What tracing and recording add to an allocation and its free."""

import timeit

import clkeep as cl
import clkeep.array as cla

queue = cl.CommandQueue(cl.create_some_context(interactive=False))
pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
WORK = {
    "pool(4096)": lambda: pool(4096),
    "array.empty": lambda: cla.empty(queue, 1024, "f4", allocator=pool),
}

print(queue.device.name)
for mode in "off", "tracing", "recording":
    cl.audit.set_tracing(mode != "off")
    if mode == "recording":
        cl.audit.start_recording()
    for name, work in WORK.items():
        best = min(timeit.repeat(work, number=1000, repeat=300)) / 1000
        print(f"{mode:>10} {name:<12} {best * 1e9:.0f} ns")
