"""Runs a test's body in a new interpreter on the test driver, and judges how that process ends."""

import concurrent.futures
import contextlib
import ctypes
import functools
import json
import mmap
import os
import re
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pytest

import clkeep as cl
from clkeep import _native

HERE = Path(__file__).parent
COMPLETE = cl.command_execution_status.COMPLETE
READ_WRITE = cl.mem_flags.READ_WRITE
IN_PLACE = READ_WRITE | cl.mem_flags.USE_HOST_PTR
WORDS = 1 << 16
BYTES = 4 * WORDS

#: What a test puts here stays until the interpreter frees its modules.
GLOBALS = []


@functools.cache
def driver_path(package):
    command = ["cargo", "build", "--quiet", "--message-format=json", "--package", package]
    # In the usual folder, this would replace the library under Rust tests that are running.
    command += ["--target-dir", HERE.parents[2] / "target" / "test-driver"]
    messages = subprocess.run(command, cwd=HERE, stdout=subprocess.PIPE, check=True).stdout
    files = (
        name for line in messages.splitlines() for name in json.loads(line).get("filenames", ())
    )
    return next(
        name for name in files if "test_driver" in name and name.endswith((".so", ".dylib"))
    )


class Report:
    """The text that `test_driver_report` documents."""

    def __init__(self, text):
        self.text = text

    def lines(self, name):
        return re.findall(rf"^{re.escape(name)} (.*)$", self.text, re.MULTILINE)

    def __getitem__(self, name):
        return int(next(iter(self.lines(name)), 0))


@functools.cache
def driver():
    return ctypes.CDLL(os.environ["OPENCL_DYLIB_PATH"])


def steer(settings):
    """Apply the settings that `test_driver_set` documents."""
    driver().test_driver_set(settings.encode())


def books():
    text = ctypes.create_string_buffer(1 << 16)
    driver().test_driver_report(text, ctypes.c_size_t(len(text) - 1))
    return Report(text.value.decode())


def isolated(body=None, *, status=0, stderr="", leaves_objects=False, as_apple=False):
    """Make a test of `body`, which runs as the whole of a program under `CLKEEP_AUDIT=fail`.

    The program must end with `status`, and print to standard error only what matches `stderr`. It
    must break no rule of the driver's, and unless it `leaves_objects`, release everything.
    """
    if body is None:
        options = dict(stderr=stderr, leaves_objects=leaves_objects, as_apple=as_apple)
        return functools.partial(isolated, status=status, **options)

    @functools.wraps(body)
    def test(**parameters):
        call = f"{body.__module__}.{body.__name__}.__wrapped__(**{parameters!r})"
        path = f"import sys; sys.path.insert(0, {str(HERE.parent)!r})"
        program = f"{path}; import {body.__module__}; {call}"
        with tempfile.NamedTemporaryFile("r") as report:
            variables = {
                "CLKEEP_AUDIT": "fail",
                "CLKEEP_TEST_REAL_DRIVER": str(_native.library_path()),
                "CLKEEP_TEST_REPORT": report.name,
                "OPENCL_DYLIB_PATH": driver_path("clkeep-test-driver" + "-12" * as_apple),
            }
            ended = subprocess.run(
                [
                    sys.executable,
                    "-Xfaulthandler",
                    "-Wignore:the array's SVM allocation",
                    "-c",
                    program,
                ],
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                timeout=120,
            )
            left = Report(report.read())
        assert ended.returncode == status, f"status {ended.returncode}: {ended.stderr}"
        assert re.fullmatch(stderr, ended.stderr, re.DOTALL), ended.stderr
        assert left["calls"] > 0, "the test driver was not used"
        assert not left.lines("violation")
        assert left["unscoped"] == 0, "a call had no autorelease scope"
        assert leaves_objects or left["live"] == 0, left.text

    return test if as_apple else pytest.mark.svm(test)


def is_rusticl(context):
    """Whether this is Mesa's driver, which runs nothing on a queue after a failure there."""
    return context.devices[0].platform.name == "rusticl"


def new_queue(context=None, out_of_order=False):
    context = context or cl.create_some_context(False)
    # The test driver would hold back an earlier command, which rusticl must run first.
    out_of_order = out_of_order and not is_rusticl(context)
    properties = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE * out_of_order
    return cl.CommandQueue(context, properties=properties)


def after_failure(queue):
    """The queue to go on with after a command has failed: the same, unless the driver ends it."""
    if not is_rusticl(queue.context):
        return queue
    # A command that had to wait for one of this queue's would end the new queue too.
    with contextlib.suppress(cl.RuntimeError):
        queue.finish()
    return new_queue(queue.context)


def mix_kernel(context):
    """The tests' one kernel. It runs on a single work-item, so drivers compile it only once."""
    source = """
        kernel void mix_in(global uint *target, global const uint *source, uint n, uint k) {
            for (uint i = 0; i < n; i++) target[i] = 3 * target[i] + source[i] + k;
        }"""
    return cl.Program(context, source).build().mix_in


def mix(kernel, queue, target, source, k=0, wait_for=None):
    words = np.uint32(min(target.size, source.size) // 4)
    return kernel(queue, (1,), (1,), target, source, words, np.uint32(k), wait_for=wait_for)


def svm_pool(queue, flags=READ_WRITE):
    return cl.tools.SVMPool(cl.tools.SVMAllocator(queue.context, flags=flags, queue=queue))


def memory_pool(queue):
    return cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))


def pages(size):
    """Host memory that is aligned for sub-buffers, and that faults when it is used too late."""
    return mmap.mmap(-1, size)


def in_place(context, host):
    return cl.Buffer(context, IN_PLACE, hostbuf=host)


#: Every way to get device memory. Each keeps no other reference to what the memory lives in.
MEMORY_KINDS = {
    "buffer": lambda q, size: cl.Buffer(q.context, READ_WRITE, size),
    "sub-buffer": lambda q, size: cl.Buffer(q.context, READ_WRITE, size + 1024)[1024:],
    "pooled buffer": lambda q, size: memory_pool(q)(size),
    "host array": lambda q, size: in_place(q.context, np.empty(size, np.uint8)),
    "part of a host array": lambda q, size: in_place(q.context, pages(size + 1024))[1024:],
    "SVM": lambda q, size: cl.SVMAllocation(q.context, size, 0, READ_WRITE),
    "bound SVM": lambda q, size: cl.SVMAllocation(q.context, size, 0, READ_WRITE, q),
    "pooled SVM": lambda q, size: svm_pool(q)(size),
    "SVM array": lambda q, size: cl.SVM(cl.csvm_empty(q.context, size // 4 + 32, np.uint32)[32:]),
    "buffer over SVM": lambda q, size: svm_pool(q)(size).as_buffer(q.context),
}


def fill(queue, memory, word, wait_for=None):
    return cl.enqueue_fill(queue, memory, np.uint32(word), memory.size, wait_for=wait_for)


def filled(queue, word, kind="buffer", size=BYTES):
    memory = MEMORY_KINDS[kind](queue, size)
    fill(queue, memory, word).wait()
    return memory


def read(queue, memory):
    host = np.empty(memory.size // 4, np.uint32)
    cl.enqueue_copy(queue, host, memory)
    return host


def scribble():
    """Overwrite host memory that has just been freed."""
    return [np.full(WORDS + 256 * (n % 2), 0xDEAD, np.uint32) for n in range(8)]


def eventually(queue, condition):
    """Wait for something that a later call or another thread brings about."""
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, books().text
        queue.finish()
        books()
        time.sleep(0.001)


def on_threads(count, work):
    sys.setswitchinterval(1e-5)
    with concurrent.futures.ThreadPoolExecutor(count) as executor:
        return list(executor.map(work, range(count)))


def in_child(body):
    """Run `body` in a forked child, which then exits as a program does. Return its status."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        body()
        sys.exit(5)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
