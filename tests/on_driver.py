"""Run a command on the system's OpenCL driver, or else on that of the `cpu` extra.

Usage: on_driver.py [--linked] COMMAND...

With --linked, the command links to the system's loader, which is then pointed at the same driver.
Tests that need what the device lacks are named, and left out.
"""

import importlib.metadata
import json
import os
import subprocess
import sys
from pathlib import Path

PROBE = """
import json, sys, clkeep
try:
    device = clkeep._native.preferred_device()
except clkeep.Error as error:
    sys.exit(str(error))
has = {
    "svm": clkeep.characterize.has_coarse_grain_buffer_svm(device),
    "fp64": clkeep.characterize.has_double_support(device),
}
lacks = [marker for marker in has if not has[marker]]
print(json.dumps([device.name, str(clkeep._native.library_path()), lacks]))
"""
# Rust has no markers. These are the modules of tests/lifetime that use SVM.
RUST_TESTS_OF_SVM = ["throttle::", "drop_order::", "exhaustion::", "failure::", "in_flight::"]


def say(text):
    print(f"clkeep: {text}", file=sys.stderr, flush=True)


def probe():
    """Look for a device in a new process, since each loads its OpenCL library only once."""
    command = [sys.executable, "-c", PROBE]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def install_cpu_extra():
    wanted = importlib.metadata.requires("clkeep")
    packages = [line.split(";")[0] for line in wanted if "extra == 'cpu'" in line]
    say("this system has no OpenCL driver, so the `cpu` extra is being installed")
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *packages], check=False)


def has_link_library():
    command = ["cc", "-print-file-name=libOpenCL.so"]
    found = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return sys.platform == "darwin" or Path(found).is_absolute()


def leave_out(command, lacks):
    """`command` without the tests that are marked as needing any of `lacks`."""
    if "pytest" in command and lacks:
        say(f"NOT RUN: the tests marked {' or '.join(lacks)}, which this device lacks")
        return [*command, "-m", " and ".join(f"not {marker}" for marker in lacks)]
    if command[:3] == ["cargo", "test", "--workspace"] and "svm" in lacks:
        say(f"NOT RUN: {' '.join(RUST_TESTS_OF_SVM)}, since this device lacks SVM")
        return [*command, "--", *(f"--skip={module}" for module in RUST_TESTS_OF_SVM)]
    return command


def main(command):
    found = probe()
    if found.returncode and "no OpenCL" in found.stderr:
        install_cpu_extra()
        found = probe()
    if found.returncode:
        sys.exit(found.stderr)
    device, library, lacks = json.loads(found.stdout.splitlines()[-1])
    on_extra = Path(library).is_relative_to(sys.prefix)
    if on_extra:
        say(f"using the `cpu` extra (Intel's CPU runtime) on {device}")
        os.environ["OPENCL_DYLIB_PATH"] = os.environ["CLKEEP_TEST_REAL_DRIVER"] = library
    else:
        say(f"using {library} on {device}")
    if command[0] == "--linked":
        command = command[1:]
        if not has_link_library():
            say(
                f"NOT RUN: `{' '.join(command)}` links to the system's OpenCL. "
                "On Debian: apt-get install ocl-icd-opencl-dev"
            )
            return
        if on_extra:
            os.environ["OCL_ICD_VENDORS"] = os.environ.pop("OPENCL_DYLIB_PATH")
    os.execvp(command[0], leave_out(command, lacks))


if __name__ == "__main__":
    main(sys.argv[1:])
