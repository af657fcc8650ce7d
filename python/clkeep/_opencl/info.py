"""Info queries: what each one answers, and how the driver's bytes become that answer.

Each class here is a table with one annotation per query, whose type picks the decoder. Importing
this module copies the queries (as properties) and the methods to the native class of the same
name, except where that class has its own. The native stubs name these classes as bases, which is
how type checkers see them.
"""

from __future__ import annotations

import struct
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from clkeep import _native
from clkeep._opencl import constants
from clkeep._opencl.errors import LogicError

if TYPE_CHECKING:
    from clkeep._native import CommandQueue, Context, Device, MemoryObject, Platform
    from clkeep._opencl.program import Program

__all__ = ["DeviceTopologyAmd", "NameVersion"]

_Table = TypeVar("_Table", bound=type)

Signed = int
Uint32List = list[int]
Uint64List = list[int]
ContextProperties = list[tuple[int, Any]]


class NameVersion(NamedTuple):
    """An extension, language or built-in kernel, with its numeric version."""

    name: str
    version: int


@dataclass(slots=True)
class DeviceTopologyAmd:
    """Where an AMD device sits on the bus."""

    bus: int = 0
    device: int = 0
    function: int = 0
    type: int = constants.device_topology_type_amd.PCIE


def _integer(raw: bytes) -> int:
    return int.from_bytes(raw, sys.byteorder)


def _text(raw: bytes) -> str:
    return raw.partition(b"\0")[0].decode(errors="replace")


def _array(code: str) -> Callable[[bytes], list[int]]:
    return lambda raw: [item for (item,) in struct.iter_unpack(code, raw)]


def _handle(class_name: str) -> Callable[[bytes], Any]:
    def decode(raw: bytes) -> Any:
        pointer = _integer(raw)
        return getattr(_native, class_name).from_int_ptr(pointer) if pointer else None

    return decode


def _context_properties(raw: bytes) -> ContextProperties:
    words = _array("n")(raw)
    platform = constants.context_properties.PLATFORM
    return [
        (key, _native.Platform.from_int_ptr(value) if key == platform else value)
        for key, value in zip(words[::2], words[1::2], strict=False)
    ]


_DECODERS: dict[str, Callable[[bytes], Any]] = {
    "int": _integer,
    "Signed": lambda raw: int.from_bytes(raw, sys.byteorder, signed=True),
    "float": lambda raw: struct.unpack("f", raw)[0],
    "str": _text,
    "bytes": bytes,
    "list[int]": _array("N"),
    "Uint32List": _array("I"),
    "Uint64List": _array("Q"),
    "list[NameVersion]": lambda raw: [
        NameVersion(_text(name), version) for version, name in struct.iter_unpack("I64s", raw)
    ],
    "DeviceTopologyAmd": lambda raw: DeviceTopologyAmd(*struct.unpack("21xBBB", raw)),
    "ContextProperties": _context_properties,
    "Device | None": _handle("Device"),
    "Context": _handle("Context"),
    "MemoryObject | None": _handle("MemoryObject"),
}


def _query(param: int, decode: Callable[[bytes], Any], raw_getter: str) -> property:
    return property(lambda self: decode(getattr(self, raw_getter)(param)))


def adds_queries(
    native: type | None,
    group: type,
    getter: str = "get_info",
    raw_getter: str = "_info",
    **decoders: Callable[[bytes], Any],
) -> Callable[[_Table], _Table]:
    """Copies a table's queries and methods to `native`, or with `None` to the table itself.

    `group` holds the queries' constants, and `raw_getter` names the native method that returns the
    driver's bytes for one. A method named `getter` is added, which takes a constant and returns
    the decoded answer, or the bytes for a query that the table lacks, such as a vendor's.
    `decoders` are for types that only this table has.
    """

    def attach(table: Any) -> Any:
        target = native or table
        params = {name: getattr(group, name.upper()) for name in table.__annotations__}
        names = {param: name for name, param in params.items()}

        def get(self: Any, param: int) -> Any:
            """The answer to the query `param`."""
            return (
                getattr(self, names[param]) if param in names else getattr(self, raw_getter)(param)
            )

        members = {name: value for name, value in vars(table).items() if name[:2] != "__"}
        members[getter] = get
        for name, annotation in table.__annotations__.items():
            if not hasattr(target, name):
                members[name] = _query(params[name], (_DECODERS | decoders)[annotation], raw_getter)
        for name, member in members.items():
            if not hasattr(target, name):
                setattr(target, name, member)
        return table

    return attach


def _decoded(raw: bytes, param: int, types: Mapping[int, str]) -> Any:
    return _DECODERS[types.get(param, "int")](raw)


class Queries:
    """The base of every table, which tells type checkers of `get_info`."""

    if TYPE_CHECKING:

        def get_info(self, param: int) -> Any: ...


@adds_queries(_native.Platform, constants.platform_info)
class PlatformInfo(Queries):
    profile: str
    version: str
    name: str
    vendor: str
    extensions: str
    host_timer_resolution: int
    numeric_version: int
    extensions_with_version: list[NameVersion]


@adds_queries(_native.Device, constants.device_info)
class DeviceInfo(Queries):
    type: int
    vendor_id: int
    max_compute_units: int
    max_work_item_dimensions: int
    max_work_group_size: int
    max_work_item_sizes: list[int]
    preferred_vector_width_char: int
    preferred_vector_width_short: int
    preferred_vector_width_int: int
    preferred_vector_width_long: int
    preferred_vector_width_float: int
    preferred_vector_width_double: int
    max_clock_frequency: int
    address_bits: int
    max_read_image_args: int
    max_write_image_args: int
    max_mem_alloc_size: int
    image2d_max_width: int
    image2d_max_height: int
    image3d_max_width: int
    image3d_max_height: int
    image3d_max_depth: int
    image_support: int
    max_parameter_size: int
    max_samplers: int
    mem_base_addr_align: int
    min_data_type_align_size: int
    single_fp_config: int
    global_mem_cache_type: int
    global_mem_cacheline_size: int
    global_mem_cache_size: int
    global_mem_size: int
    max_constant_buffer_size: int
    max_constant_args: int
    local_mem_type: int
    local_mem_size: int
    error_correction_support: int
    profiling_timer_resolution: int
    endian_little: int
    available: int
    compiler_available: int
    execution_capabilities: int
    queue_on_host_properties: int
    queue_properties: int
    name: str
    vendor: str
    driver_version: str
    profile: str
    version: str
    extensions: str
    platform: Platform
    double_fp_config: int
    half_fp_config: int
    preferred_vector_width_half: int
    host_unified_memory: int
    native_vector_width_char: int
    native_vector_width_short: int
    native_vector_width_int: int
    native_vector_width_long: int
    native_vector_width_float: int
    native_vector_width_double: int
    native_vector_width_half: int
    opencl_c_version: str
    linker_available: int
    built_in_kernels: str
    image_max_buffer_size: int
    image_max_array_size: int
    parent_device: Device | None
    partition_max_sub_devices: int
    partition_properties: list[int]
    partition_affinity_domain: Uint64List
    partition_type: list[int]
    reference_count: int
    preferred_interop_user_sync: int
    printf_buffer_size: int
    image_pitch_alignment: int
    image_base_address_alignment: int
    max_read_write_image_args: int
    max_global_variable_size: int
    queue_on_device_properties: int
    queue_on_device_preferred_size: int
    queue_on_device_max_size: int
    max_on_device_queues: int
    max_on_device_events: int
    svm_capabilities: int
    global_variable_preferred_total_size: int
    max_pipe_args: int
    pipe_max_active_reservations: int
    pipe_max_packet_size: int
    preferred_platform_atomic_alignment: int
    preferred_global_atomic_alignment: int
    preferred_local_atomic_alignment: int
    il_version: str
    max_num_sub_groups: int
    sub_group_independent_forward_progress: int
    numeric_version: int
    extensions_with_version: list[NameVersion]
    ils_with_version: list[NameVersion]
    built_in_kernels_with_version: list[NameVersion]
    atomic_memory_capabilities: int
    atomic_fence_capabilities: int
    non_uniform_work_group_support: int
    opencl_c_all_versions: list[NameVersion]
    preferred_work_group_size_multiple: int
    work_group_collective_functions_support: int
    generic_address_space_support: int
    opencl_c_features: list[NameVersion]
    device_enqueue_capabilities: int
    pipe_support: int
    latest_conformance_version_passed: str
    compute_capability_major_nv: int
    compute_capability_minor_nv: int
    registers_per_block_nv: int
    warp_size_nv: int
    gpu_overlap_nv: int
    kernel_exec_timeout_nv: int
    integrated_memory_nv: int
    attribute_async_engine_count_nv: int
    pci_bus_id_nv: int
    pci_slot_id_nv: int
    pci_domain_id_nv: int
    preferred_work_group_size_amd: int
    max_work_group_size_amd: int
    preferred_constant_buffer_size_amd: int
    pcie_id_amd: int
    profiling_timer_offset_amd: int
    topology_amd: DeviceTopologyAmd
    board_name_amd: str
    global_free_memory_amd: list[int]
    simd_per_compute_unit_amd: int
    simd_width_amd: int
    simd_instruction_width_amd: int
    wavefront_width_amd: int
    global_mem_channels_amd: int
    global_mem_channel_banks_amd: int
    global_mem_channel_bank_width_amd: int
    local_mem_size_per_compute_unit_amd: int
    local_mem_banks_amd: int
    thread_trace_supported_amd: int
    gfxip_major_amd: int
    gfxip_minor_amd: int
    available_async_queues_amd: int
    me_version_intel: int
    ext_mem_padding_in_bytes_qcom: int
    page_size_qcom: int
    spir_versions: str
    simultaneous_interops_intel: Uint32List
    num_simultaneous_interops_intel: int

    @property
    def hashable_model_and_version_identifier(self) -> tuple[str | int, ...]:
        """A key that is equal for devices of one model and driver version, in any process."""
        return self.name, self.vendor, self.vendor_id, self.version, self.driver_version

    @property
    def persistent_unique_id(self) -> tuple[str | int, ...]:
        """An older name for `hashable_model_and_version_identifier`."""
        advice = "persistent_unique_id has a new name: hashable_model_and_version_identifier"
        warnings.warn(advice, DeprecationWarning, stacklevel=2)
        return self.hashable_model_and_version_identifier


@adds_queries(_native.Context, constants.context_info)
class ContextInfo(Queries):
    reference_count: int
    devices: list[Device]
    properties: ContextProperties
    num_devices: int
    interop_user_sync: int


@adds_queries(_native.CommandQueue, constants.command_queue_info)
class CommandQueueInfo(Queries):
    context: Context
    device: Device
    reference_count: int
    properties: int
    properties_array: Uint64List


class Profile:
    """The times of a command in nanoseconds, as `queued`, `submit`, `start`, `end`, `complete`."""

    def __init__(self, event: EventInfo) -> None:
        self.event = event

    def __getattr__(self, name: str) -> int:
        return self.event.get_profiling_info(getattr(constants.profiling_info, name.upper()))


@adds_queries(_native.Event, constants.event_info)
class EventInfo(Queries):
    command_queue: CommandQueue | None
    command_type: int
    reference_count: int
    command_execution_status: Signed
    context: Context

    def get_profiling_info(self: Any, param: int) -> int:
        """The time in nanoseconds that `param`, a `profiling_info`, names."""
        return self._profiling_info(param)

    @property
    def profile(self) -> Profile:
        """The command's times. Its queue must have been made with profiling on."""
        return Profile(self)


@adds_queries(_native.MemoryObjectHolder, constants.mem_info)
class MemoryInfo(Queries):
    type: int
    flags: int
    size: int
    host_ptr: int
    map_count: int
    reference_count: int
    context: Context
    associated_memobject: MemoryObject | None
    offset: int
    uses_svm_pointer: int
    properties: Uint64List

    def get_host_array(
        self: Any, shape: int | Sequence[int], dtype: DTypeLike, order: Literal["C", "F"] = "C"
    ) -> NDArray[Any]:
        """An array over the host memory that a `USE_HOST_PTR` object lives in."""
        host = getattr(self, "hostbuf", None)
        if host is None or np.dtype(dtype).hasobject:
            message = "only a memory object made with USE_HOST_PTR has a host array, of plain data"
            raise LogicError(message, "get_host_array", constants.status_code.INVALID_VALUE)
        self._check_for_failure()
        own = np.ndarray(self.size, np.uint8, host, self.offset)
        view: NDArray[Any] = np.ndarray(shape, dtype, own, order=order)
        # NumPy makes this object the array's base, so it must hold the bytes past `release()`.
        self._host_bytes = memoryview(host)
        self.__array_interface__ = {**view.__array_interface__, "descr": view.dtype}
        try:
            return np.asarray(self)
        finally:
            del self.__array_interface__


@adds_queries(_native.Sampler, constants.sampler_info)
class SamplerInfo(Queries):
    reference_count: int
    context: Context
    normalized_coords: int
    addressing_mode: int
    filter_mode: int
    mip_filter_mode: int
    mip_filter_mode_khr: int
    lod_min: float
    lod_min_khr: float
    lod_max: float
    lod_max_khr: float
    properties: Uint64List


_BUILD_TYPES = {
    constants.program_build_info.STATUS: "Signed",
    constants.program_build_info.OPTIONS: "str",
    constants.program_build_info.LOG: "str",
}


@adds_queries(_native._Program, constants.program_info)
class ProgramInfo(Queries):
    reference_count: int
    context: Context
    num_devices: int
    devices: list[Device]
    source: str
    binary_sizes: list[int]
    binaries: list[bytes]
    num_kernels: int
    kernel_names: str
    il: bytes
    scope_global_ctors_present: int
    scope_global_dtors_present: int

    def get_build_info(self: Any, device: Device, param: int) -> Any:
        """The answer to `param`, a `program_build_info`, for the build on `device`."""
        return _decoded(self._build_info(device, param), param, _BUILD_TYPES)


_WORK_GROUP_TYPES = {
    constants.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE: "list[int]",
    constants.kernel_work_group_info.GLOBAL_WORK_SIZE: "list[int]",
}
_ARG_TYPES = {constants.kernel_arg_info.TYPE_NAME: "str", constants.kernel_arg_info.NAME: "str"}


@adds_queries(_native.Kernel, constants.kernel_info)
class KernelInfo(Queries):
    function_name: str
    num_args: int
    reference_count: int
    context: Context
    program: Program
    attributes: str

    def get_work_group_info(self: Any, param: int, device: Device) -> Any:
        """The answer to `param`, a `kernel_work_group_info`, on `device`."""
        return _decoded(self._work_group_info(param, device), param, _WORK_GROUP_TYPES)

    def get_arg_info(self: Any, arg_index: int, param: int) -> Any:
        """The answer to `param`, a `kernel_arg_info`, for one argument."""
        return _decoded(self._arg_info(arg_index, param), param, _ARG_TYPES)
