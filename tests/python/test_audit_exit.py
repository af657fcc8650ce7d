"""The report at the end of a program."""

import platform
import re
import textwrap

import pytest

PRELUDE = """
import ctypes, sys
import clkeep as cl

def leak(obj):
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(obj))

ctx = cl.create_some_context(interactive=False)
"""
LEAK = "leak(cl.Buffer(ctx, cl.mem_flags.READ_WRITE, 64))"


@pytest.fixture
def run(run_python):
    return lambda body, mode: run_python(PRELUDE + textwrap.dedent(body), CLKEEP_AUDIT=mode)


@pytest.mark.svm
def test_objects_in_globals_are_no_leak(run):
    result = run("f = cl.SVMAllocation(ctx, 10, 0, 0); q = cl.CommandQueue(ctx)", "trace,fail")
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.svm
def test_the_caches_of_typing_keep_no_globals(run):
    body = """
    import typing
    class Holder:
        context = ctx
        def method(self): pass
    typing.Optional[Holder], typing.List[Holder]
    """
    result = run(body, "fail")
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.svm
def test_a_leaked_pool_stands_above_what_it_keeps(run):
    result = run("p = cl.tools.SVMPool(cl.tools.SVMAllocator(ctx)); p(4096); leak(p)", "")
    tree = r"\n  SVMPool #\d+, 4096 bytes held for reuse\n    SVMAllocator #.*\n      Context #"
    assert re.search(tree, result.stderr), result.stderr
    assert "CLKEEP_AUDIT=trace" in result.stderr
    assert result.returncode == 0


def test_long_lists_are_summed(run):
    report = run(f"for _ in range(1000): {LEAK}", "warn").stderr
    assert "... and 992 more of type Buffer, 63488 bytes" in report
    assert "1000 Buffer (64000 bytes)" in report
    assert len(report.splitlines()) < 30


@pytest.mark.parametrize(
    ("mode", "ending", "status", "is_reported"),
    [
        ("off", "", 0, False),
        ("fail", "", 1, True),
        ("trace", "", 0, True),
        (" Trace, FAIL", "sys.exit(0)", 1, True),
        ("warn", "sys.exit(7)", 7, True),
        ("fail", "cl.audit.set_mode('off')", 0, False),
        ("off", "cl.audit.set_mode('fail')", 1, True),
    ],
)
def test_modes(run, mode, ending, status, is_reported):
    result = run(f"{LEAK}; {ending}", mode)
    assert (result.returncode, "clkeep audit" in result.stderr) == (status, is_reported)


def test_failing_keeps_the_programs_own_status(run):
    result = run(f"{LEAK}; sys.exit(7)", "fail")
    assert "clkeep audit" in result.stderr
    assert result.returncode == (7 if platform.libc_ver()[0] == "glibc" else 1)


def test_an_unknown_mode_is_named_and_counts_as_warn(run):
    result = run(LEAK, "fial")
    assert result.stderr.count("ignoring CLKEEP_AUDIT") == 1
    assert '"fial"' in result.stderr
    assert "1 Buffer" in result.stderr
    assert result.returncode == 0


def test_a_trace_starts_with_the_largest_site(run):
    body = f"""
    leak(cl.audit.label(cl.Buffer(ctx, 0, 4096), "table"))
    def step():
        {LEAK}
    for _ in range(100): step()
    """
    first = PRELUDE.count("\n") + 2
    lines = run(body, "trace").stderr.splitlines()
    assert lines[1].strip() == f"6.2 KiB in 100 Buffer at <string>:{first + 2} in step"
    assert lines[2].strip() == f'4.0 KiB in 1 Buffer at <string>:{first}, labelled "table"'


def test_what_a_program_hangs_on_the_classes_is_no_leak(run_python):
    program = """
        import clkeep as cl, clkeep.array, clkeep.array_api as xp
        queue = cl.CommandQueue(cl.create_some_context(interactive=False))
        a, x = cl.array.empty(queue, 4, "f4"), xp.empty(4)
        for cls in cl.Buffer, cl.Image, cl.Program, cl.tools.MemoryPool, type(a), type(x):
            cls.queues, cls.method = [queue], lambda self: None
        cl.Kernel.__call__ = lambda *args: None
    """
    done = run_python(program, CLKEEP_AUDIT="fail")
    assert (done.returncode, done.stderr) == (0, "")
