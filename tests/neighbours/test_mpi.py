"""The halo exchange example, on ranks of this machine."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

EXAMPLE = Path(__file__).parents[2] / "examples" / "mpi_heat.py"
# MPICH's launcher for one machine, which opens no network socket. Nor does shared memory.
MPIEXEC = Path(sys.prefix, "bin", "mpiexec.gforker")
VARIABLES = {"UCX_TLS": "self,sm", "MPIR_CVAR_CH4_NETMOD": "ucx", "CLKEEP_AUDIT": "fail"}
SIZE, STEPS = 37, 30


def simulate(ranks, output):
    options = [f"--size={SIZE}", f"--steps={STEPS}", f"--output={output}"]
    done = subprocess.run(
        [MPIEXEC, "-n", str(ranks), sys.executable, "-m", "mpi4py", EXAMPLE, *options],
        env={**os.environ, **VARIABLES},
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert done.stdout.count("audit: clean") == ranks, done.stdout
    return np.load(output)


def test_two_ranks_compute_what_one_process_does(tmp_path):
    alone = simulate(1, tmp_path / "alone.npy")
    np.testing.assert_array_equal(simulate(2, tmp_path / "split.npy"), alone)

    expected = np.random.default_rng(0).random((SIZE, SIZE), dtype=np.float32).astype(float)
    for _ in range(STEPS):
        u = np.pad(expected, 1)
        expected = 0.2 * (expected + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    np.testing.assert_allclose(alone, expected, atol=1e-5)
