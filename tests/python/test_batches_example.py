"""examples/batches.py, on files as users have them."""

import re
from pathlib import Path

import numpy as np
import pytest

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "batches.py")


@pytest.mark.parametrize("pool", ["buffer", pytest.param("svm", marks=pytest.mark.svm)])
def test_device_memory_stays_flat_over_ten_thousand_batches(run_python, pool):
    done = run_python([EXAMPLE, "--pool", pool], CLKEEP_AUDIT="fail")
    assert (done.returncode, done.stderr) == (0, "")
    for expected in "10,000 of", "matches NumPy", "clean, nothing is alive":
        assert expected in done.stdout
    first, most = re.search(r"(\S+) bytes after one batch, (\S+) at most", done.stdout).groups()
    assert first == most


@pytest.mark.parametrize(
    "data",
    [
        np.asfortranarray(np.arange(-3000, 3000, dtype=">i2").reshape(20, 300)),
        np.array([np.nan, np.inf, -np.inf, 1e300, 0.25]),
        np.array(True),
    ],
    ids=["big-endian Fortran", "non-finite", "0-d"],
)
def test_any_array_of_real_numbers_is_streamed(run_python, tmp_path, data):
    np.save(tmp_path / "data.npy", data)
    done = run_python([EXAMPLE, str(tmp_path / "data.npy"), "--pool", "buffer"])
    assert (done.returncode, done.stderr) == (0, "")
    assert f"{data.size:,} {data.dtype.name} elements" in done.stdout


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.write_text("1, 2, 3, 4, 5, 6"), "cannot be read"),
        (lambda path: np.save(path, np.array([None])), "cannot be read"),
        (lambda path: np.save(path, np.array(["text"])), "not real numbers"),
        (lambda path: np.save(path, np.zeros((0, 3))), "no elements"),
    ],
)
def test_another_file_gets_one_clear_line(run_python, tmp_path, write, message):
    write(tmp_path / "data.npy")
    done = run_python([EXAMPLE, str(tmp_path / "data.npy")])
    assert done.returncode == 1
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
