"""The benchmarks' sweep of random operations."""

import re
from pathlib import Path

import pytest

BENCHES = Path(__file__).parents[2] / "benches"
#: Cases that share one small kernel.
ARGUMENTS = ["--count", "2", "--most", "2000", "--only", r"floor: float32\[\d+\]$"]


@pytest.mark.parametrize("more", [[], ["--queued"]])
def test_cases_are_listed_worst_first(run_python, more):
    done = run_python([str(BENCHES / "sweep.py"), *ARGUMENTS, *more])
    assert done.returncode == 0, done.stderr
    worst, best = map(float, re.findall(r"\*\*([\d.]+)\*\* floor", done.stdout))
    mean = float(re.search(r"2 cases: geometric mean ([\d.]+)", done.stdout)[1])
    assert worst >= mean >= best > 0


def test_a_wrong_result_gets_no_time(run_python):
    program = f"""
        import sys
        sys.path.append({str(BENCHES)!r})
        import clkeep.numpy, sweep
        clkeep.numpy.floor = clkeep.numpy.copy
        sys.argv[1:] = {ARGUMENTS}
        sweep.main()
    """
    done = run_python(program)
    assert done.returncode == 1
    assert len(re.findall(r"result for floor: \S+ is wrong", done.stderr)) == 2
    assert "geometric mean" not in done.stdout
