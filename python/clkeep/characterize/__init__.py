"""What a device can do, and estimates of how it is built."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, product
from math import prod

from clkeep._native import Context, Device, Platform
from clkeep._opencl.constants import (
    device_local_mem_type,
    device_svm_capabilities,
    device_type,
    kernel_work_group_info,
)
from clkeep._opencl.program import Program

_POCL = "Portable Computing Language"
_LOCAL_BANK_BYTES = 4


class CLCharacterizationWarning(UserWarning):
    """A warning about a guessed property of a device."""


def _has_extension(dev: Device, name: str) -> bool:
    return name in dev.extensions.split()


def has_double_support(dev: Device) -> bool:
    """Tell whether kernels may use `double`."""
    return _has_extension(dev, "cl_khr_fp64")


def has_amd_double_support(dev: Device) -> bool:
    """Tell whether the device has AMD's partial support for `double`."""
    return _has_extension(dev, "cl_amd_fp64")


def _has_svm(dev: Device, *names: str) -> bool:
    if dev.version.startswith("OpenCL 1.") or dev.platform.version.startswith("OpenCL 1."):
        return False
    return all(dev.svm_capabilities & getattr(device_svm_capabilities, name) for name in names)


def has_coarse_grain_buffer_svm(dev: Device) -> bool:
    """Tell whether the device has SVM allocations that the host maps."""
    return _has_svm(dev, "COARSE_GRAIN_BUFFER")


def has_fine_grain_buffer_svm(dev: Device) -> bool:
    """Tell whether the device has SVM allocations that need no mapping."""
    return _has_svm(dev, "FINE_GRAIN_BUFFER")


def has_fine_grain_system_svm(dev: Device) -> bool:
    """Tell whether kernels can use any host pointer."""
    return _has_svm(dev, "FINE_GRAIN_SYSTEM")


def has_fine_grain_buffer_svm_atomics(dev: Device) -> bool:
    """Tell whether host and device can share atomics in SVM allocations."""
    return _has_svm(dev, "FINE_GRAIN_BUFFER", "ATOMICS")


def has_fine_grain_system_svm_atomics(dev: Device) -> bool:
    """Tell whether host and device can share atomics at any host pointer."""
    return _has_svm(dev, "FINE_GRAIN_SYSTEM", "ATOMICS")


def get_pocl_version(
    platform: Platform, fallback_value: tuple[int, int] | None = None
) -> tuple[int, int] | None:
    """Return PoCL's version: None for other platforms, and *fallback_value* if it is unreadable."""
    if platform.name != _POCL:
        return None
    match = re.search(r"pocl (\d+)\.(\d+)", platform.version, re.IGNORECASE)
    return (int(match[1]), int(match[2])) if match else fallback_value


def has_struct_arg_count_bug(dev: Device, ctx: Context | None = None) -> str | bool:
    """Return "apple" for Apple's CPU driver, which splits struct arguments in two, else False."""
    return "apple" if dev.platform.name == "Apple" and dev.type & device_type.CPU else False


def has_src_build_cache(dev: Device) -> bool | None:
    """Return True if the driver is known to cache builds from source, and None if unknown."""
    return True if dev.platform.name == _POCL or nv_compute_capability(dev) else None


def nv_compute_capability(dev: Device) -> tuple[int, int] | None:
    """Return the compute capability of an NVIDIA GPU, or None for other devices."""
    if not _has_extension(dev, "cl_nv_device_attribute_query"):
        return None
    return dev.compute_capability_major_nv, dev.compute_capability_minor_nv


def get_fast_inaccurate_build_options(dev: Device) -> list[str]:
    """Return build options that trade floating-point accuracy for speed."""
    return ["-cl-mad-enable", "-cl-fast-relaxed-math", "-cl-no-signed-zeros"]


def reasonable_work_group_size_multiple(dev: Device, ctx: Context | None = None) -> int:
    """Return the multiple of work-group sizes that the driver prefers for a simple kernel."""
    source = "__kernel void probe(__global float *x) { x[get_global_id(0)] = 0; }"
    kernel = Program(ctx or Context([dev]), source).build().probe
    info = kernel_work_group_info.PREFERRED_WORK_GROUP_SIZE_MULTIPLE
    return int(kernel.get_work_group_info(info, dev))


def get_simd_group_size(dev: Device, type_size: int) -> int | None:
    """Return how many work-items run in lockstep (a warp or wavefront), or None if unknown."""
    if nv_compute_capability(dev):
        return int(dev.warp_size_nv)
    if dev.type & device_type.CPU:
        return 1
    return reasonable_work_group_size_multiple(dev) if dev.type & device_type.GPU else None


def usable_local_mem_size(dev: Device, nargs: int | None = None) -> int:
    """Return the bytes of local memory that a kernel may use."""
    return int(dev.local_mem_size)


def simultaneous_work_items_on_local_access(dev: Device) -> int:
    """Estimate how many work-items reach local memory at once, and so may conflict."""
    return get_simd_group_size(dev, _LOCAL_BANK_BYTES) or 1


def local_memory_access_granularity(dev: Device) -> int:
    """Estimate the width of a bank of local memory in bytes."""
    return _LOCAL_BANK_BYTES


def local_memory_bank_count(dev: Device) -> int:
    """Estimate the number of banks of local memory."""
    if dev.local_mem_type != device_local_mem_type.LOCAL:
        raise RuntimeError(f"the local memory of {dev.name} is ordinary memory, with no banks")
    return 32


def why_not_local_access_conflict_free(
    dev: Device,
    itemsize: int,
    array_shape: Sequence[int],
    array_stored_shape: Sequence[int] | None = None,
) -> tuple[int, str | None]:
    """Return how many work-items meet in one bank as each reads its element of a local array.

    The second result explains a conflict. Shapes are in C order; the stored one includes padding.
    """
    stored = array_stored_shape or array_shape
    strides = [itemsize * prod(stored[axis + 1 :]) for axis in range(len(stored))]
    banks, together = local_memory_bank_count(dev), simultaneous_work_items_on_local_access(dev)
    items = product(*map(range, array_shape))
    worst, reason = 1, None
    while batch := list(islice(items, together)):
        addresses = (sum(map(prod, zip(item, strides, strict=True))) for item in batch)
        words = {address // _LOCAL_BANK_BYTES for address in addresses}
        ((bank, count),) = Counter(word % banks for word in words).most_common(1)
        if count > worst:
            worst = count
            reason = f"{count} of the work-items {batch[0]} to {batch[-1]} use bank {bank}"
    return worst, reason
