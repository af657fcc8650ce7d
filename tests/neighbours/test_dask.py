"""Arrays that travel to and from `dask.distributed` workers on this machine."""

import os
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "dask_workers.py"

ROUND_TRIPS = """
import os
import numpy as np
from distributed import Client, LocalCluster
import clkeep as cl, clkeep.array, clkeep.array_api as xp

def doubled(x):
    return os.getpid(), x + x

if __name__ == "__main__":
    host = np.arange(24, dtype=np.int32).reshape(4, 6)
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        for whole in cl.array.to_device(queue, host), xp.asarray(host):
            view = whole[::-1, 1::2]
            tasks = [client.submit(doubled, view, workers=w, pure=False) for w in client.nthreads()]
            pids, arrays = zip(*client.gather(tasks))
            assert len({os.getpid(), *pids}) == 3
            # The sum needs one worker's array on the other.
            total = client.submit(lambda a, b: a[1] + b[1], *tasks).result()
            assert type(total) is type(arrays[0]) is type(whole)
            host_total = total.get() if type(total) is cl.array.Array else np.asarray(total)
            np.testing.assert_array_equal(host_total, 4 * host[::-1, 1::2], strict=True)
            print("arrived")
"""


def run(script, **variables):
    """The script's output. The workers share its standard error, where a leak would be reported."""
    done = subprocess.run(
        [sys.executable, script],
        env={**os.environ, "CLKEEP_AUDIT": "fail", **variables},
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stderr
    assert "clkeep audit" not in done.stderr, done.stderr
    return done.stdout


def test_the_example_matches_numpy_and_leaves_nothing_on_the_workers():
    output = run(EXAMPLE)
    assert "matches NumPy" in output
    assert output.count(": clean") == 2, output


def test_views_of_both_kinds_of_array_make_the_round_trip(tmp_path):
    script = tmp_path / "round_trips.py"
    script.write_text(ROUND_TRIPS)
    assert run(script).split() == ["arrived"] * 2


def test_a_dask_array_may_outgrow_its_workers_devices():
    # This makes PoCL show two devices.
    output = run(EXAMPLE.with_name("dask_array.py"), POCL_DEVICES="pthread pthread")
    assert "matches NumPy" in output
    assert "device 0 held at most" in output
