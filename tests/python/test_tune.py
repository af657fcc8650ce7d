"""`python -m clkeep tune`."""

import re

import pytest

import clkeep as cl

NAME = "elementwise_tile_edge"
TRANSPOSE = """
    import numpy, clkeep.numpy as np
    m = numpy.arange(300 * 300, dtype="float32").reshape(300, 300)
    on_device = np.asarray(m)
    assert numpy.array_equal(np.asnumpy(on_device + on_device.T), m + m.T)
"""


def tune(run_python, *arguments, **variables):
    return run_python(["-m", "clkeep", "tune", *arguments], **variables)


def test_a_winner_is_measured_kept_used_and_forgotten(run_python, tmp_path):
    cache = {"CLKEEP_CACHE_DIR": str(tmp_path)}

    def compiles_anew():
        before = set(tmp_path.glob("programs*/*"))
        done = run_python(TRANSPOSE, **cache)
        assert done.returncode == 0, done.stderr
        return set(tmp_path.glob("programs*/*")) != before

    assert compiles_anew()
    (tmp_path / "programs-v1").rename(tmp_path / "default")
    done = tune(run_python, NAME, **cache)
    assert done.returncode == 0, done.stderr
    found = re.search(rf"{NAME} = (\d+) \(m \+ m.T; 64: (\d+) us, 32: (\d+) us\)", done.stdout)
    winner, default_time, other_time = map(int, found.groups())
    (file,) = (tmp_path / "tuning").iterdir()
    assert file.read_text() == (f"{NAME} 32\n" if winner == 32 else "")
    assert winner == 64 or other_time <= default_time

    (tmp_path / "programs-v1").rename(tmp_path / "tried")
    (tmp_path / "default").rename(tmp_path / "programs-v1")
    file.write_text(f"{NAME} 100000\nno_such_number 32\n{NAME}\n")
    assert not compiles_anew()
    file.write_text(f"{NAME} 32\n")
    assert compiles_anew()
    assert tune(run_python, "--forget", **cache).returncode == 0
    assert not file.exists()


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        (["no_such_number"], {}, f"cannot be tuned on .*{NAME}"),
        ([NAME], {"CLKEEP_NO_CACHE": "1"}, "needs the disk cache"),
        ([NAME], {"CLKEEP_CACHE_DIR": cl.__file__}, "cannot write .*tuning"),
    ],
)
def test_what_cannot_be_tuned_or_kept_is_refused(run_python, arguments, variables, cause):
    done = tune(run_python, *arguments, **variables)
    assert done.returncode == 1
    assert re.search(cause, done.stderr)
    assert "Traceback" not in done.stderr
