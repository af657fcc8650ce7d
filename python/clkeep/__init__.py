"""OpenCL in which handles cannot leak or dangle, under PyOpenCL's names.

Importing this starts no driver: OpenCL is loaded at the first call that needs it.

PYTEST_DONT_REWRITE: without this, pytest warns if it starts after its plugin's package is imported.
"""

from clkeep import _native, audit, characterize, cltypes, tools, typing, version
from clkeep._arrays import fuse, fusion
from clkeep._native import (
    SVM,
    Buffer,
    CommandQueue,
    Context,
    Device,
    Event,
    Kernel,
    LocalMemory,
    MemoryMap,
    MemoryObject,
    MemoryObjectHolder,
    NannyEvent,
    Platform,
    Sampler,
    SVMAllocation,
    SVMPointer,
    UserEvent,
    __version__,
    enqueue_barrier,
    enqueue_marker,
    enqueue_nd_range_kernel,
    get_platforms,
    wait_for_events,
)
from clkeep._opencl import awaiting as _awaiting
from clkeep._opencl import capture as _capture
from clkeep._opencl import context as _context
from clkeep._opencl import patches as _patches
from clkeep._opencl.constants import *
from clkeep._opencl.context import (
    choose_devices,
    create_some_context,
    get_cl_header_version,
    have_gl,
)
from clkeep._opencl.errors import (
    CommandQueueUsedAfterExit,
    CompilerWarning,
    Error,
    LogicError,
    MemoryError,
    RepeatedKernelRetrieval,
    RuntimeError,
)
from clkeep._opencl.image import (
    DTYPE_TO_CHANNEL_TYPE,
    DTYPE_TO_CHANNEL_TYPE_NORM,
    Image,
    ImageDescriptor,
    ImageFormat,
    Pipe,
    create_image,
    get_supported_image_formats,
    image_from_array,
)
from clkeep._opencl.info import DeviceTopologyAmd, NameVersion
from clkeep._opencl.program import (
    Program,
    compiler_output,
    create_program_with_built_in_kernels,
    link_program,
    unload_platform_compiler,
)
from clkeep._opencl.svm import (
    SVMMap,
    csvm_empty,
    csvm_empty_like,
    enqueue_svm_memfill,
    fsvm_empty,
    fsvm_empty_like,
    svm_empty,
    svm_empty_like,
)
from clkeep._opencl.transfer import (
    WaitList,
    enqueue_copy,
    enqueue_fill,
    enqueue_fill_buffer,
    enqueue_fill_image,
    enqueue_map_buffer,
    enqueue_map_image,
    enqueue_migrate_mem_objects,
    enqueue_svm_migrate_mem,
)
from clkeep._switch import install_as_pyopencl
from clkeep.typing import CtxFactory, HasBufferInterface
from clkeep.version import VERSION, VERSION_STATUS, VERSION_TEXT

Queue = CommandQueue

_context.offer_cpu_runtime()
_unpatcher = _patches.Unpatcher([*globals().values(), *vars(_native).values()])
