"""Allocators, pools, and helpers for code that generates kernels."""

from clkeep._native import (
    AllocatorBase,
    DeferredAllocator,
    ImmediateAllocator,
    MemoryPool,
    PooledBuffer,
    PooledSVM,
    PoolStats,
    SVMAllocator,
    SVMPool,
)
from clkeep._opencl.dtypes import (
    TypeNameNotKnown,
    dtype_to_ctype,
    get_or_register_dtype,
)
from clkeep.tools._arguments import (
    Argument,
    DtypedArgument,
    OtherArg,
    ScalarArg,
    VectorArg,
    _process_code_for_macro,
    get_arg_list_scalar_arg_dtypes,
    get_arg_offset_adjuster_code,
    parse_arg_list,
    parse_c_arg,
)
from clkeep.tools._memoize import (
    clear_first_arg_caches,
    context_dependent_memoize,
    first_arg_dependent_memoize,
    first_arg_dependent_memoize_nested,
)
from clkeep.tools._pytest import (
    _ContextFactory,
    get_pyopencl_fixture_arg_names,
    get_pyopencl_fixture_arg_values,
    get_test_platforms_and_devices,
    pytest_generate_tests_for_pyopencl,
)
from clkeep.tools._structs import dtype_to_c_struct, match_dtype_to_c_struct
from clkeep.tools._templates import KernelTemplateBase

__all__ = [
    "AllocatorBase",
    "Argument",
    "DeferredAllocator",
    "DtypedArgument",
    "ImmediateAllocator",
    "KernelTemplateBase",
    "MemoryPool",
    "OtherArg",
    "PoolStats",
    "PooledBuffer",
    "PooledSVM",
    "SVMAllocator",
    "SVMPool",
    "ScalarArg",
    "TypeNameNotKnown",
    "VectorArg",
    "_ContextFactory",
    "_process_code_for_macro",
    "bitlog2",
    "clear_first_arg_caches",
    "context_dependent_memoize",
    "dtype_to_c_struct",
    "dtype_to_ctype",
    "first_arg_dependent_memoize",
    "first_arg_dependent_memoize_nested",
    "get_arg_list_scalar_arg_dtypes",
    "get_arg_offset_adjuster_code",
    "get_or_register_dtype",
    "get_pyopencl_fixture_arg_names",
    "get_pyopencl_fixture_arg_values",
    "get_test_platforms_and_devices",
    "match_dtype_to_c_struct",
    "parse_arg_list",
    "parse_c_arg",
    "pytest_generate_tests_for_pyopencl",
]


def bitlog2(value: int) -> int:
    """Return the position of the highest bit that is set, or 0 if none is."""
    return max(int(value).bit_length() - 1, 0)
