"""`python -m clkeep profile`. The page's own tests are in tests/browser."""

import copy
import itertools
import json
import re
import textwrap

import pytest
from lifetime.harness import driver_path

from clkeep.__main__ import main

START = """
import os, sys, time
import numpy as np
import pyopencl as cl

def new_queue():
    return cl.CommandQueue(cl.create_some_context(interactive=False))

def fill(queue, size):
    buffer = cl.Buffer(queue.context, 0, size)
    return cl.enqueue_fill_buffer(queue, buffer, np.uint8(1), 0, size)
"""

PROGRAM = """
import clkeep.numpy as cnp
from pyopencl.elementwise import ElementwiseKernel
from pyopencl.reduction import ReductionKernel
import pyopencl.array as cla

queue = new_queue()
host = np.arange(1024, dtype=np.int32)
x = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host)  # create
source = "kernel void bump(global int *x) { x[get_global_id(0)]++; }"
bump = cl.Program(queue.context, source).build().bump  # build
for _ in range(100):
    event = bump(queue, (1024,), None, x)  # launch
queue.finish()  # finish
cl.enqueue_copy(queue, host[:256], x)  # read
y = cla.to_device(queue, host)  # send
ElementwiseKernel(queue.context, "int *y", "y[i] *= 2", "twice")(y)  # builder
many = cla.zeros(queue, 1 << 20, np.int32)  # zeros
ReductionKernel(queue.context, np.int32, "0", "a + b", "x[i]", "int *x")(many)  # reduce

def norm(m):
    squares = m * m  # square
    return cnp.sqrt(squares + 1)  # root

m = cnp.asarray(np.linspace(0, 9, 1 << 21, dtype=np.float32).reshape(-1, 2))[:, 0]
roots = norm(m)
print(float(cnp.sum(roots)).hex(), host[255])  # show

np.testing.assert_allclose(m[:1], 0)  # within

try:
    event.profile.start
except cl.Error as error:
    print(error.code)
print(queue.properties, queue.get_info(cl.command_queue_info.PROPERTIES))
"""


@pytest.fixture
def profile(run_python, tmp_path, monkeypatch):
    """Profiles a program, as `program.py` in the working directory."""
    monkeypatch.chdir(tmp_path)

    def profile(program, *arguments, **variables):
        (tmp_path / "program.py").write_text(START + textwrap.dedent(program))
        return run_python(["-m", "clkeep", "profile", *(arguments or ["program.py"])], **variables)

    return profile


def table(summary, title):
    """The rows under a heading, each as its calls, its bytes and the words after its figures."""
    (section,) = (part for part in summary.split("\n\n") if part.startswith(title))
    row = r"^ *[\d.]+ \w+ +\d+% +(\d+) +(?:([\d.]+ \w*B) +(?:[\d.]+ .B/s)? +)?(.*(?:\n {20}.*)?)"
    found = re.findall(row, section, re.MULTILINE)
    return [(int(calls), size, " ".join(words.split())) for calls, size, words in found]


def by_comment(rows):
    """Those rows by the comments that end their lines of source."""
    return {match[1]: row for row in rows if (match := re.search(r"# (\w+)", row[2]))}


def spans(path):
    """The events of a trace that take time. Within a row, none may overlap."""
    events = [event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == "X"]
    in_order = sorted(events, key=lambda event: (event["tid"], event["ts"], event["dur"]))
    for one, later in itertools.pairwise(in_order):
        assert one["tid"] != later["tid"] or one["ts"] + one["dur"] <= later["ts"]
    return events


def test_each_cost_is_traced_to_its_line_and_nothing_changes(profile, run_python, tmp_path):
    done = profile(PROGRAM, "--trace", "trace.json", "program.py", CLKEEP_AUDIT="fail")
    plain = run_python(["-m", "clkeep", "run", "program.py"])
    assert (done.returncode, done.stdout) == (0, plain.stdout), done.stderr
    source = (START + PROGRAM).splitlines()
    at = {line.split("# ")[1]: number for number, line in enumerate(source, 1) if "# " in line}

    lines = by_comment(table(done.stderr, "Device time by line"))
    assert lines.keys() == {
        "launch",
        "read",
        "send",
        "builder",
        "zeros",
        "reduce",
        "root",
        "show",
        "within",
    }
    # Only the first of its passes reads the array.
    assert lines["reduce"][1] == "4.0 MiB"
    assert lines["launch"][:2] == (100, "400.0 KiB")
    assert lines["root"][2].endswith(f"fused with program.py:{at['square']}")
    kernels = table(done.stderr, "Device time by kernel")
    assert (100, "400.0 KiB", f"bump from program.py:{at['launch']}") in kernels
    assert (1, "4.0 KiB", f"twice from program.py:{at['builder']}") in kernels
    fused = f"array_fused(multiply, add, sqrt) from program.py:{at['square']}, {at['root']}"
    # It reads every other element of 8 MiB, and writes as many.
    assert (1, "8.0 MiB", fused) in kernels
    assert f"reduce(sum) from program.py:{at['show']}" in [words for *_, words in kernels]
    transfers = by_comment(table(done.stderr, "Transfers"))
    assert {
        name: (size, words.split(" at ")[0]) for name, (_, size, words) in transfers.items()
    } == {
        "create": ("4.0 KiB", "initial upload"),
        "read": ("1.0 KiB", "download"),
        "send": ("4.0 KiB", "upload"),
        "show": ("4 B", "download"),
        "within": ("4 B", "download"),
    }
    assert by_comment(table(done.stderr, "Compiling")).keys() >= {"build", "builder", "root"}
    assert by_comment(table(done.stderr, "The host waited")).keys() >= {"finish", "read", "show"}
    assert [event["name"] for event in spans(tmp_path / "trace.json")].count("bump") == 100


@pytest.mark.parametrize(("ending", "status"), [("sys.exit(3)", 3), ("raise KeyError", 1)])
def test_a_module_may_end_badly_with_threads_at_work(profile, tmp_path, ending, status):
    program = f"""
    import threading
    def work():
        threading.main_thread().join()
        fill(queue, 1024)
    queue = new_queue()
    os.chdir("..")
    for _ in range(3):
        threading.Thread(target=work).start()
    print(sys.argv[1:])
    {ending}
    """
    done = profile(program, "-o", "page.html", "-m", "program", "-o", "mine")
    assert (done.returncode, done.stdout) == (status, "['-o', 'mine']\n")
    assert [row[:2] for row in table(done.stderr, "Device time by line")] == [(3, "3.0 KiB")]
    assert "enqueue_fill_buffer" in (tmp_path / "page.html").read_text()


def test_each_process_reports_only_its_own_work(profile, tmp_path):
    program = """
    import multiprocessing
    child = multiprocessing.get_context("fork").Process(target=lambda: fill(new_queue(), 1024))
    child.start()
    child.join()
    fill(new_queue(), 2048)
    if os.fork() == 0:
        sys.exit()
    os.wait()
    """
    done = profile(program, "--trace", "trace.json", "program.py")
    assert (done.returncode, done.stderr.count("Wrote")) == (0, 1), done.stderr
    summaries = done.stderr.split("clkeep profile of")[1:]
    assert [table(it, "Device time by kernel")[0][1] for it in summaries] == ["1.0 KiB", "2.0 KiB"]
    commands = [event for event in spans(tmp_path / "trace.json") if event["cat"] == "command"]
    assert [event["args"]["bytes"] for event in commands] == [2048]


def test_short_lived_queues_and_threads_share_rows(profile, tmp_path):
    program = """
    import threading
    context = new_queue().context
    for _ in range(100):
        thread = threading.Thread(target=lambda: fill(cl.CommandQueue(context), 64).wait())
        thread.start()
        thread.join()
    """
    profile(program, "--trace", "trace.json", "program.py")
    events = spans(tmp_path / "trace.json")
    assert [event["name"] for event in events].count("FillBuffer") == 100
    assert len({event["tid"] for event in events}) < 80


def test_a_trace_with_no_folder_is_told_of_at_the_start(run_python, tmp_path):
    program = START + "fill(new_queue(), 64).wait(); os._exit(0)"
    done = run_python(
        ["-c", program.replace("pyopencl", "clkeep")], CLKEEP_PROFILE=f"{tmp_path}/none/trace.json"
    )
    assert "there is no folder" in done.stderr


def test_ticks_that_are_not_nanoseconds_are_calibrated(profile, tmp_path):
    program = """
    profiling = cl.command_queue_properties.PROFILING_ENABLE
    queue = cl.CommandQueue(new_queue().context, properties=profiling)
    with cl.audit.trace_commands("own.json", queue):
        for _ in range(10):
            time.sleep(0.03)
            (event := fill(queue, 1 << 22)).wait()
    print(event.profile.end - event.profile.start)
    """
    driver = driver_path("clkeep-test-driver-12")
    variables = {"OPENCL_DYLIB_PATH": driver, "CLKEEP_TEST_SETTINGS": "tick=41.667"}
    done = profile(program, "--trace", "trace.json", "program.py", **variables)
    assert "ns to a tick" in done.stderr
    for name in "own.json", "trace.json":
        *_, last = (it for it in spans(tmp_path / name) if it["name"] == "FillBuffer")
        assert last["dur"] * 1000 == pytest.approx(int(done.stdout) * 41.667, rel=0.1)
    # The command has ended by the time that the wait for it has, and began after the sleep.
    *_, before, wait = (it for it in spans(tmp_path / "trace.json") if it["name"] == "a command")
    assert before["ts"] < last["ts"] < wait["ts"] + wait["dur"] + 10_000


def test_a_driver_that_is_slow_to_take_a_command_makes_the_host_wait(profile):
    done = profile(
        "fill(new_queue(), 64)",
        OPENCL_DYLIB_PATH=driver_path("clkeep-test-driver-12"),
        CLKEEP_TEST_SETTINGS="slow=clEnqueueFillBuffer",
    )
    # On a busy machine, any other call may be slow too.
    waits = table(done.stderr, "The host waited")
    assert any(re.match(r"the driver at .*enqueue_fill_buffer", words) for *_, words in waits)


def test_a_saved_profile_gives_a_page_or_an_error(profile, tmp_path):
    program = """
    queue = new_queue()
    fill(queue, 1024).wait()
    gate = cl.UserEvent(queue.context)
    cl.enqueue_marker(queue, [gate])
    gate.set_status(-5)
    """
    done = profile(program, CLKEEP_AUDIT_RECORD="saved.json")
    assert done.stderr.endswith("got no times: 1\n")
    path, page = tmp_path / "saved.json", tmp_path / "page.html"
    whole = json.loads(path.read_text())
    whole["profile"]["lines"][0]["ns"] = 1_024_000
    path.write_text(json.dumps(whole))
    main(["report", str(path), "-o", str(page)])
    assert 'id="timeline"' in page.read_text()
    assert "1.00 MB/s" in page.read_text()

    def places(value, route):
        for key in range(len(value)) if isinstance(value, list) else value:
            yield (*route, key)
            if isinstance(value[key], list | dict):
                yield from places(value[key], (*route, key))

    refused, wrongs = 0, itertools.cycle([-1, "\udcff", [[]], None, 2**64 - 1, 10**400, 0])
    for *route, last in places(whole["profile"], ["profile"]):
        holder = damaged = copy.deepcopy(whole)
        for key in route:
            holder = holder[key]
        holder[last] = next(wrongs)
        path.write_text(json.dumps(damaged))
        try:
            main(["report", str(path), "-o", str(page)])
        except SystemExit as error:
            refused += "is damaged" in str(error)
    assert refused > 30


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "none/page.html"], "there is no folder none"),
        (["-o", "."], "it is a folder"),
        (["-o", "program.py"], "named twice"),
        (["-o", "module.py"], "a Python file"),
        (["--trace", "x" * 300], "too long"),
        (["-o", "same", "--trace", "same"], "named twice"),
    ],
)
def test_a_useless_path_is_refused_before_the_run(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit):
        main(["profile", *arguments, "program.py"])
    assert cause in capsys.readouterr().err
