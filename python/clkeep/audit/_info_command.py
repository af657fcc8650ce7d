"""`python -m clkeep info`."""

import argparse
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import clkeep as cl
from clkeep import characterize
from clkeep._native import library_path
from clkeep.audit._markup import size_text

_VARIABLES = (
    "CLKEEP_DEVICE",
    "PYOPENCL_CTX",
    "PYOPENCL_TEST",
    "OPENCL_DYLIB_PATH",
    "OCL_ICD_VENDORS",
    "OCL_ICD_FILENAMES",
)
#: How to install PoCL, by the distribution's id in os-release.
_CPU_DRIVERS = {
    "debian": "sudo apt-get install pocl-opencl-icd",
    "fedora": "sudo dnf install pocl ocl-icd",
    "arch": "sudo pacman -S pocl ocl-icd",
    "suse": "sudo zypper install pocl libOpenCL1",
}
_SVM_KINDS = {
    "coarse-grained": characterize.has_coarse_grain_buffer_svm,
    "fine-grained": characterize.has_fine_grain_buffer_svm,
    "atomics": characterize.has_fine_grain_buffer_svm_atomics,
    "system": characterize.has_fine_grain_system_svm,
}


def set_up(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(command=_info)


def _info(options: argparse.Namespace) -> None:
    print(f"clkeep {cl.__version__}, Python {platform.python_version()}, {platform.platform()}")
    variables = [name for name in _VARIABLES if name in os.environ]
    for name in variables:
        print(f"{name}={os.environ[name]}")
    has_devices = False
    try:
        print(f"Loader: {library_path()}")
        for index, driver in enumerate(cl.get_platforms()):
            print(f"\nPlatform {index}: {driver.name} ({driver.vendor})\n  {driver.version}")
            for number, device in enumerate(driver.get_devices()):
                has_devices = True
                print(f"  Device {index}:{number}: {device.name}")
                for name, value in _features(device):
                    print(f"    {name:<8}{value}")
        default = cl.choose_devices(interactive=False)
    except cl.Error as error:
        sys.stdout.flush()
        if has_devices:
            sys.exit(f"\n{error}")
        # Replace the error's general advice with advice for this system.
        cause = str(error).partition(". Install ")[0]
        sys.exit("\n".join([f"\n{cause}.", *_advice(variables)]))
    print(f"\nDefault: {', '.join(device.name for device in default)}")


def _features(device: cl.Device) -> Iterator[tuple[str, str]]:
    types = [t for t in ("GPU", "CPU", "ACCELERATOR") if device.type & getattr(cl.device_type, t)]
    yield "type", f"{', '.join(types) or 'custom'}, {device.max_compute_units} compute units"
    yield "version", f"{device.version.strip()}, driver {device.driver_version}"
    total, largest = size_text(device.global_mem_size), size_text(device.max_mem_alloc_size)
    yield "memory", f"{total}, of which {largest} in one allocation"
    kinds = [kind for kind, is_on in _SVM_KINDS.items() if is_on(device)]
    yield "SVM", ", ".join(kinds) or "no (use MemoryPool)"
    yield "fp64", "yes" if characterize.has_double_support(device) else "no"


def _advice(variables: list[str]) -> Iterator[str]:
    if overrides := [name for name in variables if name.startswith(("OPENCL", "OCL"))]:
        yield f"Check {' and '.join(overrides)}, which decides where drivers are looked for."
    if sys.platform == "darwin":
        yield "OpenCL is a part of macOS, with nothing to install. A virtual Mac may lack it."
        return
    yield "Install one of these:"
    if Path("/proc/driver/nvidia").exists():
        yield "  for this NVIDIA GPU, its OpenCL library and /etc/OpenCL/vendors/nvidia.icd"
    else:
        yield "  for a GPU, its vendor's OpenCL driver"
    release: dict[str, str] = {}
    with suppress(OSError):
        release = platform.freedesktop_os_release()
    ids = f"{release.get('ID', '')} {release.get('ID_LIKE', '')}".split()
    commands = [_CPU_DRIVERS[name] for name in ids if name in _CPU_DRIVERS]
    yield f"  for the CPU: {commands[0] if commands else 'PoCL, from your package manager'}"
    if platform.machine() == "x86_64":
        yield "  for the CPU, without root: pip install 'clkeep[cpu]'"
