"""Macros with which PyOpenCL's dependants write one source for both OpenCL and CUDA."""

_QUALIFIERS = {
    "KERNEL": "__kernel",
    "WITHIN_KERNEL": "",
    "GLOBAL_MEM": "__global",
    "LOCAL_MEM": "__local",
    "LOCAL_MEM_ARG": "__local",
    "REQD_WG_SIZE(x, y, z)": "__attribute__((reqd_work_group_size(x, y, z)))",
}
# These get one macro for each axis: `LID_0` is `get_local_id(0)`.
_QUERIES = {"LID": "local_id", "LDIM": "local_size", "GID": "group_id", "GDIM": "num_groups"}

_MACROS = {
    **_QUALIFIERS,
    **{f"{name}_{k}": f"get_{query}({k})" for name, query in _QUERIES.items() for k in range(3)},
    "local_barrier()": "barrier(CLK_LOCAL_MEM_FENCE);",  # Callers may leave out the semicolon.
}

#: Dependants render this with Mako, which leaves it as it is.
CLUDA_PREAMBLE = "".join(f"#define {name} {body}\n" for name, body in _MACROS.items()) + (
    "#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n"
)
