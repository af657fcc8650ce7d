"""The cost of single calls from Python, and of starting up."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from timing import Entry, Row, measure

FIRST_RESULT = """
import sys, numpy, {package} as cl, {package}.array as cla
device = next(d for p in cl.get_platforms() for d in p.get_devices() if d.name == sys.argv[1])
a = cla.to_device(cl.CommandQueue(cl.Context([device])), numpy.ones(9, "f"))
print(cla.sum(a + a).get())
"""


def kernel_call(package: str, queue: Any) -> Entry:
    cl, host = import_module(package), np.arange(256, dtype=np.float32)
    source = Path(__file__).with_name("axpy.cl").read_text()
    kernel = cl.Kernel(cl.Program(queue.context, source).build(), "axpy")
    kernel.set_scalar_arg_dtypes([None, None, None, np.float32])
    x, out = (cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host) for _ in range(2))

    def is_right(_: object) -> bool:
        got = np.empty_like(host)
        cl.enqueue_copy(queue, got, out)
        return bool(np.array_equal(got, 3 * host))

    return Entry(partial(kernel, queue, (256,), None, out, x, x, 2.0), queue.finish, is_right)


def pool_call(svm: bool, package: str, queue: Any) -> Entry:
    tools = import_module(f"{package}.tools")
    if svm:
        pool = tools.SVMPool(tools.SVMAllocator(queue.context, queue=queue))
    else:
        pool = tools.MemoryPool(tools.ImmediateAllocator(queue))
    return Entry(partial(pool, 1024), queue.finish, lambda _: pool.active_blocks == 1)


def first_result(package: str, queue: Any) -> Entry:
    command = [sys.executable, "-c", FIRST_RESULT.format(package=package), queue.device.name]
    return Entry(partial(subprocess.check_output, command), bool, lambda text: float(text) == 18)


def call_rows(
    queues: dict[str, Any], with_svm: bool, wanted: Callable[[str], bool]
) -> Iterator[Row]:
    works: dict[str, Callable[[str, Any], Entry]] = {
        "Kernel call from Python": kernel_call,
        "Pool alloc and free from Python": partial(pool_call, False),
        "Import to first result": first_result,
    }
    if with_svm:
        works["SVM pool alloc and free from Python"] = partial(pool_call, True)
    for work in filter(wanted, works):
        yield measure(
            work, {name: works[work](name.lower(), queue) for name, queue in queues.items()}
        )
