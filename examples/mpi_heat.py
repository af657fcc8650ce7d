"""Let heat spread over a plate that is split among MPI ranks, each with a device of its own.

Run it with `mpiexec -n 2 python -m mpi4py examples/mpi_heat.py`. A rank holds a band of rows
and a halo row on either side. Before each step it trades edge rows with its neighbours.
"""

import argparse
from pathlib import Path

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

import clkeep as cl
import clkeep.array as cl_array
from clkeep.tools import ImmediateAllocator, MemoryPool


def device_of_rank(comm: MPI.Intracomm) -> cl.Device:
    """Deal out the devices of the preferred platform, in turn, to the ranks on this machine."""
    machine = comm.Split_type(MPI.COMM_TYPE_SHARED)
    rank = machine.rank
    machine.Free()
    preferred = cl.choose_devices(interactive=False)[0]
    devices = [d for d in preferred.platform.get_devices() if d.type & preferred.type]
    return devices[rank % len(devices)]


def exchange_halos(comm: MPI.Intracomm, band: cl_array.Array) -> None:
    above = comm.rank - 1 if comm.rank > 0 else MPI.PROC_NULL
    below = comm.rank + 1 if comm.rank < comm.size - 1 else MPI.PROC_NULL
    for edge, destination, halo, source in (1, above, -1, below), (-2, below, 0, above):
        # Nothing arrives from beyond the plate, where the temperature is zero.
        received = np.zeros(band.shape[1], band.dtype)
        comm.Sendrecv(band[edge].get(), destination, recvbuf=received, source=source)
        band[halo].set(received)


@cl.fuse
def relaxed(centre, north, south, west, east):
    return centre + 0.2 * (north + south + west + east - 4 * centre)


def simulate(comm: MPI.Intracomm, rows: NDArray[np.float32], steps: int) -> NDArray[np.float32]:
    """This rank's rows of the plate after `steps` steps."""
    queue = cl.CommandQueue(cl.Context([device_of_rank(comm)]))
    pool = MemoryPool(ImmediateAllocator(queue))
    print(f"rank {comm.rank}: {len(rows)} rows on {queue.device.name}", flush=True)
    u = cl_array.to_device(queue, np.pad(rows, 1), allocator=pool)
    inside = u[1:-1, 1:-1]
    for _ in range(steps):
        exchange_halos(comm, u)
        inside[...] = relaxed(inside, u[:-2, 1:-1], u[2:, 1:-1], u[1:-1, :-2], u[1:-1, 2:])
    return inside.get()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=256, help="the plate's rows and columns")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--output", type=Path, help="a .npy file for the final temperatures")
    args = parser.parse_args()
    comm = MPI.COMM_WORLD
    if args.size < comm.size:
        parser.error(f"--size must be at least the number of ranks, {comm.size}")

    plate = np.random.default_rng(0).random((args.size, args.size), dtype=np.float32)
    bands = comm.gather(simulate(comm, np.array_split(plate, comm.size)[comm.rank], args.steps))
    print(f"rank {comm.rank}: audit: {cl.audit.snapshot() or 'clean'}", flush=True)
    if bands is not None:
        final = np.concatenate(bands)
        print(f"mean temperature: {plate.mean():.4f} at the start, {final.mean():.4f} at the end")
        if args.output:
            np.save(args.output, final)


if __name__ == "__main__":
    main()
