"""The registry that pairs NumPy dtypes with the names of C types."""

from clkeep._opencl.dtypes import (
    DTYPE_TO_NAME,
    NAME_TO_DTYPE,
    TYPE_REGISTRY,
    DTypeRegistry,
    TypeNameNotKnown,
    dtype_to_ctype,
    fill_registry_with_opencl_c_types,
    get_or_register_dtype,
)

__all__ = [
    "DTYPE_TO_NAME",
    "NAME_TO_DTYPE",
    "TYPE_REGISTRY",
    "DTypeRegistry",
    "TypeNameNotKnown",
    "dtype_to_ctype",
    "fill_registry_with_opencl_c_types",
    "get_or_register_dtype",
]
