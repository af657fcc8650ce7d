"""What a program is told when OpenCL is missing, and how it chooses a device."""

import ctypes.util
import os
import subprocess
import sys

import pytest

CREATE = """
import clkeep
try:
    print(clkeep.create_some_context(interactive=False).devices[0].name)
except clkeep.Error as error:
    print("error:", error)
"""


def test_importing_loads_no_library_and_a_missing_one_is_explained(run_python, tmp_path):
    done = run_python(CREATE, OPENCL_DYLIB_PATH=str(tmp_path / "absent.so"))
    assert (done.returncode, done.stderr) == (0, "")
    assert "absent.so" in done.stdout
    assert "apt-get install" in done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a loader to steer")
def test_a_loader_with_no_driver_is_explained(run_python, tmp_path):
    hidden = {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": "", "OPENCL_DYLIB_PATH": ""}
    # Another prefix hides the `cpu` extra, which would step in where there is no loader.
    done = run_python(f"import sys; sys.prefix = {str(tmp_path)!r}{CREATE}", **hidden)
    assert (done.returncode, done.stderr) == (0, "")
    assert "apt-get install" in done.stdout


def test_a_variable_chooses_the_device(run_python, ctx):
    name = ctx.devices[0].name
    assert run_python(CREATE, CLKEEP_DEVICE=name.upper()).stdout.strip() == name
    refusal = run_python(CREATE, CLKEEP_DEVICE="no such device").stdout
    assert "CLKEEP_DEVICE=no such device" in refusal
    assert name in refusal


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has LD_PRELOAD")
def test_a_preloaded_tool_sees_the_calls_that_it_wraps(run_python, tmp_path):
    (tmp_path / "tool.c").write_text("""
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        int clGetPlatformIDs(unsigned room, void *list, unsigned *count) {
            int (*next)(unsigned, void *, unsigned *) = dlsym(RTLD_NEXT, "clGetPlatformIDs");
            fputs(next ? "passed on\\n" : "no loader\\n", stderr);
            return next ? next(room, list, count) : -1001;
        }""")
    tool = tmp_path / "tool.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", tool, tmp_path / "tool.c"], check=True)
    preloaded = f"{tool} {os.environ.get('LD_PRELOAD', '')}"
    done = run_python(CREATE, LD_PRELOAD=preloaded, OPENCL_DYLIB_PATH="")
    expected = "passed on" if ctypes.util.find_library("OpenCL") else "no loader"
    assert (done.returncode, done.stderr.splitlines()[:1]) == (0, [expected])
