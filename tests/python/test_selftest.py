"""Python's face of the self-test. The runner itself is tested from Rust."""

import fcntl
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

import clkeep as cl

SCRIPT = """
import fcntl, os, signal, sys, time
from clkeep import _selftest

def right(trial):
    trial.case("right")
    trial.compare([2**63 + 1, 2**63], [2**63 + 1, 2**63])

def wrong(trial):
    trial.case("halves")
    trial.compare([[1.0, 2.5]], [1, 2])

def raises(trial):
    raise KeyError("missing")

def crashes(trial):
    os.kill(os.getpid(), signal.SIGKILL)

def hangs(trial):
    with open(__file__) as script:
        fcntl.flock(script, fcntl.LOCK_EX)
        trial.case("for ever")
        time.sleep(400)

parts = {part.__name__: part for part in (wrong, raises, crashes, hangs, right)}
sys.exit(_selftest.main(sys.argv[1:], parts, [__file__]))
"""


@pytest.fixture
def script(tmp_path):
    path = tmp_path / "faulty.py"
    path.write_text(SCRIPT)
    return str(path)


def rows(table):
    cells = [line.split("|")[1:] for line in table.splitlines() if line.startswith("|")]
    return {name.strip(): (result.strip(), note.strip()) for name, result, _, _, note in cells[2:]}


def test_the_command_runs_parts_of_both_languages(run_python):
    done = run_python(["-m", "clkeep", "selftest", "--time-limit", "200", "builders", "random"])
    assert done.returncode == 0, done.stdout + done.stderr
    results = [(name, result) for name, (result, _) in rows(done.stdout).items()]
    assert results == [("random", "ok"), ("builders", "ok")]
    assert f"- Device: {cl.choose_devices(interactive=False)[0].name.strip()}\n" in done.stdout
    assert "- Python: 3." in done.stdout


def test_failures_of_python_parts_are_reported_and_the_rest_goes_on(run_python, script):
    done = run_python([script, "wrong", "raises", "crashes", "right"])
    assert rows(done.stdout) == {
        "wrong": ("WRONG", "halves: value 1 is 2.5, not 2"),
        "raises": ("ERROR", "KeyError: 'missing'"),
        "crashes": ("CRASHED", "the process ended with signal: 9 (SIGKILL)"),
        "right": ("ok", ""),
    }
    assert "in raises" in done.stdout
    assert done.returncode == 1


def test_the_device_is_chosen_as_for_any_python_program(run_python):
    done = run_python(["-m", "clkeep", "selftest"], CLKEEP_DEVICE="", PYOPENCL_CTX="abacus")
    assert done.returncode == 1
    assert "'abacus' matches no platform" in done.stderr


def test_a_terminal_gets_a_bar_and_an_interrupt_leaves_no_process(script):
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    command = [sys.executable, script, "crashes", "hangs"]
    with subprocess.Popen(command, stderr=terminal, env=environment) as parent:
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while b"for ever" not in shown and (more := os.read(screen, 4096)):
                shown += more
        parent.send_signal(signal.SIGINT)
    os.close(screen)
    assert b"[###########-----------] 1/2 hangs  for ever" in shown
    assert parent.returncode == -signal.SIGINT
    with open(script) as file:
        # The part holds this lock for longer than a test may take, unless its process ends.
        fcntl.flock(file, fcntl.LOCK_EX)
