"""Send device arrays to `dask.distributed` workers, from worker to worker, and back.

An array travels as its elements, and arrives on the default device of the process that gets it.
"""

import sys
import time

import numpy as np
from distributed import Client, LocalCluster

import clkeep as cl
import clkeep.array as cl_array


def gram(block: cl_array.Array) -> cl_array.Array:
    return block.T @ block


def gram_on_workers(client: Client, matrix: np.ndarray) -> np.ndarray:
    """`matrix.T @ matrix`, as the sum over one block of rows for each worker."""
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    workers = list(client.nthreads())
    blocks = [cl_array.to_device(queue, rows) for rows in np.array_split(matrix, len(workers))]
    parts = [
        client.submit(gram, client.scatter(block, workers=worker, hash=False), workers=worker)
        for block, worker in zip(blocks, workers, strict=True)
    ]
    return client.submit(sum, parts).result().get()


def main() -> int:
    matrix = np.random.default_rng(0).random((1000, 16), dtype=np.float32)
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        agrees = np.allclose(gram_on_workers(client, matrix), matrix.T @ matrix, rtol=1e-4)
        print("result:", "matches NumPy" if agrees else "DIFFERS from NumPy")
        while any(client.run(lambda dask_worker: len(dask_worker.data)).values()):
            time.sleep(0.05)
        for worker, alive in client.run(lambda: str(cl.audit.snapshot() or "clean")).items():
            print(f"audit of {worker}: {alive}")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
