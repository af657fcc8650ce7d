"""Stream an array, batch by batch, through an OpenCL kernel and array math on a memory pool.

Each batch x becomes 2y² - y, where y = tanh(x), and is summed. Every batch allocates afresh, yet
the pool keeps device memory flat, and nothing is left alive at the end.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import clkeep as cl
import clkeep.array as cl_array
from clkeep.tools import ImmediateAllocator, MemoryPool, SVMAllocator, SVMPool

BATCHES = 10_000
SOURCE = """
kernel void squash(global const REAL *x, global REAL *y)
{
    size_t i = get_global_id(0);
    y[i] = tanh(x[i]);
}
"""


def load(path: Path | None) -> NDArray[np.generic]:
    """The elements of a `.npy` file in their stored order, or made-up ones."""
    if path is None:
        return np.random.default_rng(0).standard_normal(BATCHES * 2048, dtype=np.float32)
    try:
        data = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError) as error:
        sys.exit(f"{path} cannot be read as a .npy file of numbers: {error}")
    if data.dtype.kind not in "biuf":
        sys.exit(f"{path} holds {data.dtype}, not real numbers")
    if data.size == 0:
        sys.exit(f"{path} holds no elements")
    return data.ravel(order="K")


def make_pool(queue: cl.CommandQueue, kind: str) -> MemoryPool | SVMPool:
    if kind != "buffer":
        try:
            return SVMPool(SVMAllocator(queue.context, queue=queue))
        except cl.LogicError:
            if kind == "svm":
                raise
    return MemoryPool(ImmediateAllocator(queue))


def stream(data: NDArray[np.generic], batch_size: int, pool_kind: str) -> bool:
    """Process all of `data`, print how it went, and return whether NumPy agrees."""
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    pool = make_pool(queue, pool_kind)
    wide = data.dtype.itemsize > 4 and queue.device.double_fp_config
    real, c_name = (np.float64, "double") if wide else (np.float32, "float")
    squash = cl.Program(queue.context, SOURCE).build([f"-DREAL={c_name}"]).squash
    print(f"device:     {queue.device.name} ({queue.device.platform.name})")
    print(f"data:       {data.size:,} {data.dtype.name} elements, computed as {real.__name__}")

    def on_device(batch: NDArray[np.floating]) -> tuple[NDArray[np.floating], float]:
        x = cl_array.to_device(queue, batch, allocator=pool)
        y = cl_array.empty_like(x)
        squash(queue, x.shape, None, x.data, y.data)
        z = 2 * y * y - y
        total = cl_array.sum(z)
        return z.get(), float(total.get())

    tolerance = 64 * np.finfo(real).eps
    starts = range(0, data.size, batch_size)
    seconds, wrong, warm_peak = 0.0, 0, 0
    for start in starts:
        with np.errstate(over="ignore"):
            batch = data[start : start + batch_size].astype(real)
        if start == 0:
            on_device(batch)  # compiles the kernels, outside the timing
            warm_peak = pool.stats.peak_bytes
        began = time.perf_counter()
        result, total = on_device(batch)
        seconds += time.perf_counter() - began

        y = np.tanh(batch.astype(np.float64))
        expected = 2 * y * y - y
        wrong += not (
            np.allclose(result, expected, rtol=0, atol=tolerance, equal_nan=True)
            and np.isclose(total, expected.sum(), 0, tolerance * batch.size, equal_nan=True)
        )

    megabytes = data.size * np.dtype(real).itemsize / 1e6
    print(f"batches:    {len(starts):,} of up to {min(batch_size, data.size):,} elements")
    print(f"throughput: {len(starts) / seconds:,.0f} batches/s, {megabytes / seconds:,.1f} MB/s")
    print(f"pool:       {type(pool).__name__}: {pool.stats}")
    print(f"memory:     {warm_peak:,} bytes after one batch, {pool.stats.peak_bytes:,} at most")
    print("result:    ", f"{wrong} batches DIFFER from NumPy" if wrong else "matches NumPy")
    return not wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="a .npy file (default: random data)")
    parser.add_argument(
        "--pool",
        choices=["auto", "svm", "buffer"],
        default="auto",
        help="auto takes SVM where the device has it",
    )
    parser.add_argument("--batch-size", type=int, default=2048, help="in elements")
    args = parser.parse_args()
    if args.batch_size < 1:
        parser.error("--batch-size must be at least 1")

    try:
        agrees = stream(load(args.file), args.batch_size, args.pool)
    except cl.Error as error:
        sys.exit(str(error))
    alive = cl.audit.snapshot()
    print("audit:     ", alive or "clean, nothing is alive")
    return 0 if agrees and not alive else 1


if __name__ == "__main__":
    sys.exit(main())
