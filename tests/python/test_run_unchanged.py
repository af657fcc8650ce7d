import os
import subprocess
import sys

import pytest

PROGRAM = """
import importlib.metadata, multiprocessing, subprocess, sys
import pyopencl.tools
from pyopencl.compyte.dtypes import TYPE_REGISTRY
from pyopencl._cl import LogicError
from pyopencl import _cluda, invoker
from pyopencl.capture_call import capture_kernel_call
from pyopencl.compyte import array

def name():
    return pyopencl.tools.__name__

if __name__ == "__main__":
    import clkeep, sibling
    assert pyopencl is clkeep and LogicError is clkeep.LogicError
    assert TYPE_REGISTRY is clkeep._opencl.dtypes.TYPE_REGISTRY
    assert pyopencl.invoker is invoker and pyopencl.compyte.array is array
    assert pyopencl.tools.__spec__.name == "clkeep.tools"
    assert importlib.metadata.version("pyopencl") == pyopencl.VERSION_TEXT
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(name), sys.argv[1:], flush=True)
    subprocess.run([sys.executable, "-c", "import pyopencl; print(pyopencl.__name__)"])
    sys.exit(3)
"""


@pytest.fixture
def python(tmp_path):
    """Runs Python where another package named pyopencl is installed."""
    (tmp_path / "site/pyopencl").mkdir(parents=True)
    for module in ("__init__", "tools", "only_there"):
        (tmp_path / f"site/pyopencl/{module}.py").touch()
    folders = [tmp_path / "site", *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, folders))}

    def run(*arguments, folder=tmp_path):
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120
        )

    return run


@pytest.mark.parametrize(("folder", "target"), [(".", ["app/job.py"]), ("app", ["-m", "job"])])
def test_a_program_and_its_children_get_clkeep(python, tmp_path, folder, target):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/job.py").write_text(PROGRAM)
    (tmp_path / "app/sibling.py").touch()
    done = python("-m", "clkeep", "run", *target, "-m", "--", "-h", folder=tmp_path / folder)
    expected = "clkeep.tools ['-m', '--', '-h']\nclkeep\n"
    assert (done.stdout, done.stderr, done.returncode) == (expected, "", 3)


def test_importing_clkeep_changes_nothing_and_a_late_install_is_refused(python):
    code = "import clkeep, pyopencl; print(pyopencl.__name__); clkeep.install_as_pyopencl()"
    done = python("-c", code)
    assert done.stdout == "pyopencl\n"
    assert "PyOpenCL is already imported" in done.stderr


def test_no_module_comes_from_the_other_package(python):
    done = python("-c", "import clkeep; clkeep.install_as_pyopencl(); import pyopencl.only_there")
    assert "No module named 'pyopencl.only_there'" in done.stderr


@pytest.mark.parametrize(("arguments", "message"), [([], "name a script"), (["x.py"], "no file")])
def test_bad_command_lines(python, arguments, message):
    done = python("-m", "clkeep", "run", *arguments)
    assert done.returncode == 2
    assert message in done.stderr


def test_private_names_come_only_with_the_switch(run_python):
    result = run_python("""
        import clkeep as cl
        assert not hasattr(cl, "invoker") and not hasattr(cl.Device, "_get_cl_version")
        cl.install_as_pyopencl()
        queue = cl.CommandQueue(cl._csc(interactive=False))
        device, platform = queue.device, queue.device.platform
        sources = {device: device, queue: device, platform: platform, queue.context: platform}
        for owner, source in sources.items():
            assert source.version.startswith("OpenCL {}.{}".format(*owner._get_cl_version()))
        assert open(cl._find_pyopencl_include_path() + "/pyopencl-complex.h").read()
    """)
    assert (result.returncode, result.stderr) == (0, "")
