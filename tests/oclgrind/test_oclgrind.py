"""Programs under Oclgrind. `make test-oclgrind` runs these."""

import subprocess
import sys

import pytest

PROGRAM = '''import sys
import pyopencl as cl, pyopencl.array as cla, pyopencl.tools as tools
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
pool = tools.MemoryPool(tools.ImmediateAllocator(queue))
pool(4096).release()
x, y = cla.zeros(queue, 1000, "f4", allocator=pool), cla.zeros(queue, 1024, "f4")
program = cl.Program(queue.context, """
kernel void copy(global const float *x, global float *y) { int i = get_global_id(0); y[i] = x[i]; }
kernel void race(global const float *x, global float *y) { y[0] = get_global_id(0); }""").build()
getattr(program, sys.argv[1])(queue, (int(sys.argv[2]),), None, x.data, y.data).wait()
print(queue.device.name, pool.stats.hits, pool.stats.active_bytes)
'''
CHECK = [sys.executable, "-m", "clkeep", "check", "--oclgrind"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    for name in "OPENCL_DYLIB_PATH", "CLKEEP_DEVICE", "CLKEEP_OCLGRIND_POOLS":
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(command, *arguments):
        command = [*command, "program.py", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=240)

    return run


def test_a_right_program_is_silent_and_its_pool_neither_pads_nor_reuses(run):
    done = run(CHECK, "copy", "1000")
    assert (done.returncode, done.stdout, done.stderr) == (0, "Oclgrind Simulator 0 4000\n", "")


@pytest.mark.parametrize(("kernel", "report"), [("copy", "Invalid read"), ("race", "data race")])
def test_a_report_names_its_launch_and_fails_the_program(run, kernel, report):
    done = run(CHECK, kernel, "1024")
    assert done.returncode == 1
    assert f"kernel `{kernel}`, launched at program.py:10" in done.stderr
    assert done.stderr.count(report) == 2


def test_the_plain_command_works(run):
    done = run(["oclgrind", sys.executable, "-m", "clkeep", "run"], "copy", "1024")
    assert done.stderr.count("Invalid read") == 24
