"""What the kernel builders gain along with the name `pyopencl`."""

from clkeep.elementwise import ElementwiseKernel
from clkeep.scan import InclusiveScanKernel

START = """
import clkeep
clkeep.install_as_pyopencl()
import numpy as np, pyopencl as cl, pyopencl.array as cla
from pyopencl._cluda import CLUDA_PREAMBLE
from pyopencl.elementwise import ElementwiseKernel
from pyopencl.reduction import ReductionKernel
from pyopencl.scan import GenericScanKernel
ctx = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(ctx)
x = cla.arange(queue, 4, dtype=np.int32)
"""

MACROS = """
source = '''
KERNEL REQD_WG_SIZE(2, 1, 1) void swap(GLOBAL_MEM int *x) {
    LOCAL_MEM int pair[2];
    pair[LID_0] = x[GID_0 * LDIM_0 + LID_0];
    local_barrier()
    x[GID_0 * LDIM_0 + LID_0] = pair[1 - LID_0] + 10 * GDIM_0 + LID_2;
}'''
cl.Program(ctx, CLUDA_PREAMBLE + source).build().swap(queue, (4,), (2,), x.data)
print(x.get())
load = "WITHIN_KERNEL int load(GLOBAL_MEM int *x, int i) { return x[i]; }"
for preamble in load, CLUDA_PREAMBLE + load:
    scan = GenericScanKernel(
        ctx, np.int32, "int *x", "load(x, i)", "a + b", "0", "x[i] = item",
        preamble=preamble, options="-Werror",
    )
    scan(x)
    print(x.get())
"""

SOURCES = """
kernel, arguments = ElementwiseKernel(ctx, "int *x", "x[i] = 123").get_kernel(False)
assert "x[i] = 123" in kernel.program.source and [arg.name for arg in arguments] == ["x"]
total = ReductionKernel(ctx, np.int32, "0", "b + a")
scan = GenericScanKernel(ctx, np.int32, "int *x", "x[i]", "b + a", "0", "x[i] = item")
stages = total.stage_1_inf, total.stage_2_inf
stages += scan.first_level_scan_info, scan.second_level_scan_info, scan.final_update_info
assert all("b + a" in stage.source == stage.kernel.program.source for stage in stages)
print(len({stage.kernel.function_name for stage in stages}))
"""


def test_macros(run_python):
    done = run_python(START + MACROS)
    assert done.stdout == "[21 20 23 22]\n[21 41 64 86]\n[ 21  62 126 212]\n", done.stderr


def test_kernels_and_their_source(run_python):
    done = run_python(START + SOURCES)
    assert done.stdout == "5\n", done.stderr


def test_clkeeps_own_name_has_neither(ctx):
    InclusiveScanKernel(ctx, "i4", "a + b", preamble="#ifdef KERNEL\n#error defined\n#endif")
    assert not hasattr(ElementwiseKernel, "get_kernel")
