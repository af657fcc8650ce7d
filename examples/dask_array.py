"""A `dask.array` of clkeep chunks that is larger than the memory its workers may use.

There is a worker for each OpenCL device. dask counts the chunks on a device against the worker's
`memory_limit`, and moves those that do not fit to disk.
"""

import logging
import sys

import dask
import dask.array as da
import numpy
from distributed import Client, Nanny, Scheduler, SpecCluster, wait

import clkeep as cl
import clkeep.numpy as np

BUDGET = 16 << 20
COLUMNS, CHUNK_ROWS = 256, 1024
# Stored chunks get a quarter of the budget, which leaves room for what tasks work on.
# The other limits watch the process, not its device.
MEMORY = {"target": 0.25, "spill": False, "pause": False, "terminate": False}


def all_devices() -> list[cl.Device]:
    return [device for platform in cl.get_platforms() for device in platform.get_devices()]


def cluster_on(devices: int) -> SpecCluster:
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    options = {"nthreads": 1, "silence_logs": logging.WARNING, "memory_limit": BUDGET, **local}
    workers = {
        index: {"cls": Nanny, "options": {"env": {"CLKEEP_DEVICE": str(index)}, **options}}
        for index in range(devices)
    }
    scheduler = {"cls": Scheduler, "options": {"dashboard": False, **local}}
    return SpecCluster(workers, scheduler, silence_logs=logging.WARNING)


def covariance(samples: da.Array) -> da.Array:
    centred = samples - samples.mean(axis=0)
    return (centred.T @ centred) / len(samples)


def usage() -> tuple[int, int]:
    """Which device this worker has, and the most that its pool has held."""
    device = np.default_device()
    return all_devices().index(device.queue.device), device.allocator.stats.peak_bytes


def main() -> int:
    devices = len(all_devices())
    rows = 3 * devices * BUDGET // (4 * COLUMNS)
    on_host = da.random.default_rng(0).random((rows, COLUMNS), "float32", chunks=(CHUNK_ROWS, -1))
    dask.config.set({f"distributed.worker.memory.{name}": it for name, it in MEMORY.items()})
    with cluster_on(devices) as cluster, Client(cluster) as client:
        samples = on_host.map_blocks(np.asarray).persist()
        wait(samples)
        result = covariance(samples).compute()
        peaks = sorted(client.run(usage).values())
    expected = covariance(on_host).compute(scheduler="synchronous")
    agrees = numpy.allclose(result.get(), expected, atol=1e-5)
    print(f"{samples.nbytes >> 20} MiB of samples:", "matches NumPy" if agrees else "DIFFERS")
    for index, peak in peaks:
        print(f"device {index} held at most {peak >> 20} MiB of its {BUDGET >> 20}")
    return 0 if agrees and all(peak <= BUDGET for _, peak in peaks) else 1


if __name__ == "__main__":
    sys.exit(main())
