"""`python -m clkeep check` and `pytest --clkeep-check`. The faults are in check_cases.py."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from check_cases import SOURCE

HERE = Path(__file__).parent
PYTEST = ["-m", "pytest", "-q", "-p", "no:cacheprovider"]
PROGRAM = f"""import os, sys
import pyopencl as cl
ctx = cl.create_some_context(interactive=False)
x = cl.Buffer(ctx, cl.mem_flags.READ_WRITE, 4000)
bump = cl.Program(ctx, {SOURCE!r}).build().bump
bump(cl.CommandQueue(ctx), (1,), (1,), x, None, int(sys.argv[1]), 1, 0).wait()
exec(sys.argv[2])
"""


@pytest.fixture
def check(run_python, tmp_path, monkeypatch):
    """Runs a program that writes the float at `index`, and then runs `ending`."""
    monkeypatch.chdir(tmp_path)
    Path("program.py").write_text(PROGRAM)

    def check(index, ending="", target=("program.py",)):
        return run_python(["-m", "clkeep", "check", *target, str(index), ending])

    return check


def test_wrong_and_right_programs(run_python, request):
    marks = ["-m", request.config.option.markexpr]
    done = run_python([*PYTEST, *marks, "--clkeep-check", HERE / "check_cases.py"])
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_right_program_prints_nothing_and_keeps_its_status(check):
    done = check(999, "sys.exit(3)", ["-m", "program"])
    assert (done.returncode, done.stdout, done.stderr) == (3, "", "")


def test_a_finding_fails_a_program_however_it_ends(check):
    done = check(1000, "os._exit(0)")
    assert done.returncode == 1
    assert done.stderr.splitlines() == [
        "clkeep check: kernel `bump` wrote up to 4 bytes (1 element) past the end of argument `x`",
        "  launched at program.py:6, with global size [1] and local size [1]",
        "  argument `x` is a buffer of 4000 bytes, allocated at program.py:4",
    ]


@pytest.mark.parametrize("module", [["-m", "clkeep"], ["-mclkeep"]])
def test_the_interpreters_options_reach_the_program(run_python, tmp_path, module):
    (tmp_path / "program.py").write_text("print(__debug__)")
    assert run_python(["-O", *module, "check", tmp_path / "program.py"]).stdout == "False\n"


def test_an_interrupt_reaches_the_program(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(
        "import signal, sys, time\n"
        "signal.signal(signal.SIGINT, lambda *_: sys.exit(5))\n"
        "print(flush=True)\n"
        "time.sleep(20)\n"
    )
    command = [sys.executable, "-m", "clkeep", "check", program]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
    assert process.returncode == 5


def test_a_crash_names_the_launch(check, ctx):
    if not ctx.devices[0].host_unified_memory:
        expected = (1, "kernel `bump` failed on the device")
    else:
        expected = (128 + signal.SIGSEGV, "(SIGSEGV) during kernel `bump`")
    done = check(1 << 55)
    assert (done.returncode, expected[1] in done.stderr) == (expected[0], True), done.stderr
    assert "launched at program.py:6" in done.stderr


def test_the_pytest_switch_fails_the_test_at_fault(run_python, tmp_path):
    (tmp_path / "test_two.py").write_text(
        "import clkeep as cl, clkeep.array as cla\n"
        "def test_wrong():\n"
        "    cla.empty(cl.CommandQueue(cl.create_some_context(False)), 4, 'f4').get()\n"
        "def test_right(): pass\n"
    )
    plugin = ["-p", "clkeep.audit.pytest_plugin", "--rootdir", tmp_path, "-c", "/dev/null"]
    done = run_python([*PYTEST, *plugin, "--clkeep-check", tmp_path])
    assert done.returncode == 1
    assert "1 failed, 1 passed" in done.stdout
    assert "reads 16 bytes that nothing has written" in done.stdout
