"""The array libraries that are present, behind the few operations that the benchmarks use."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np


@dataclass
class Library:
    """An operation that a library lacks is missing from `functions`."""

    version: str
    upload: Callable[[Any], Any]
    download: Callable[[Any], Any]
    finish: Callable[[], object]
    functions: dict[str, Callable[..., Any]] = field(default_factory=dict)


def numpy_functions(xp: Any) -> dict[str, Callable[..., Any]]:
    return {
        "sqrt": xp.sqrt,
        "sum": xp.sum,
        "dot": xp.dot,
        "sum0": lambda m: xp.sum(m, axis=0),
        "sum1": lambda m: xp.sum(m, axis=1),
        "argmax": xp.argmax,
        "cumsum": lambda a: xp.cumsum(a, axis=0),
        "sort": xp.sort,
        "matmul": lambda a, b: a @ b,
    }


def opencl_queues(device_name: str) -> dict[str, Any]:
    """A queue on that device for clkeep, and one for PyOpenCL if it is installed."""
    queues = {}
    for name in filter(lambda name: find_spec(name.lower()), ["clkeep", "PyOpenCL"]):
        cl = import_module(name.lower())
        devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
        device = next(device for device in devices if device.name == device_name)
        queues[name] = cl.CommandQueue(cl.Context([device]))
    return queues


def opencl_library(package: str, queue: Any) -> Library:
    cl, array, tools = (import_module(package + part) for part in ["", ".array", ".tools"])
    pool = tools.MemoryPool(tools.ImmediateAllocator(queue))
    functions = {
        "sqrt": import_module(f"{package}.clmath").sqrt,
        "sum": array.sum,
        "dot": array.dot,
        "cumsum": array.cumsum,
    }
    if package == "clkeep":
        functions["sum0"] = lambda m: array.sum(m, axis=0)
        functions["sum1"] = lambda m: array.sum(m, axis=1)
        functions |= {"argmax": array.argmax, "sort": array.sort, "matmul": lambda a, b: a @ b}
    else:
        # Its sort is for unsigned keys, so the benchmark's are not negative.
        radix_sort = import_module("pyopencl.algorithm").RadixSort
        sorter = radix_sort(queue.context, "int *a", key_expr="a[i]", sort_arg_names=["a"])
        functions["sort"] = lambda a: sorter(a, key_bits=32, allocator=pool)[0][0]
    return Library(
        getattr(cl, "__version__", cl.VERSION_TEXT),
        lambda host: array.to_device(queue, host, allocator=pool),
        lambda device: device.get(),
        queue.finish,
        functions,
    )


def find_libraries(queues: dict[str, Any], is_cpu: bool) -> dict[str, Library]:
    found = {name: opencl_library(name.lower(), queue) for name, queue in queues.items()}
    if is_cpu:
        found["NumPy"] = Library(np.__version__, np.copy, np.copy, bool, numpy_functions(np))
    if "NVIDIA" not in queues["clkeep"].device.name:
        return found
    if find_spec("cupy"):
        cupy = import_module("cupy")
        finish, functions = cupy.cuda.Device().synchronize, numpy_functions(cupy)
        found["CuPy"] = Library(cupy.__version__, cupy.asarray, cupy.asnumpy, finish, functions)
    if find_spec("torch") and (torch := import_module("torch")).cuda.is_available():
        found["PyTorch"] = Library(
            torch.__version__,
            lambda host: torch.from_numpy(host).cuda(),
            lambda device: device.cpu().numpy(),
            torch.cuda.synchronize,
            numpy_functions(torch) | {"sort": lambda a: torch.sort(a).values},
        )
    return found
