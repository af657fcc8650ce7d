"""What a program is told when OpenCL is missing, and how it chooses a device."""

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
