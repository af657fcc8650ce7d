"""What the builders get from the array engine, and what must not leak through from it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clkeep as cl
import clkeep.array_api as xp
from clkeep._builders.declarations import Declarations
from clkeep.algorithm import KeyValueSorter, RadixSort, copy_if
from clkeep.array import Array, empty, to_device, zeros
from clkeep.bitonic_sort import BitonicSort
from clkeep.elementwise import ElementwiseKernel
from clkeep.reduction import ReductionKernel
from clkeep.scan import GenericScanKernel, InclusiveScanKernel
from clkeep.tools import get_or_register_dtype, match_dtype_to_c_struct
from clkeep.tools._arguments import OtherArg


@pytest.fixture(params=["cpu", "gpu"])
def shape(request, monkeypatch):
    monkeypatch.setattr(Declarations, "cpu_kernels", request.param == "cpu")


def test_arrays_of_the_standard_are_taken_and_returned():
    x = xp.asarray([3, 1, 4, 1, 5], dtype=xp.int32)
    context = x.device.queue.context
    ElementwiseKernel(context, "int *x, int *y", "x[i] += y[i]")(x, x.as_cl_array())
    chosen, count, _ = copy_if(x, "ary[i] > low[0]", [("low", x[1:])])
    starts, lists, _ = KeyValueSorter(context)(x.device.queue, x // 4, x, 3, np.int32)
    for result, expected in [
        (ReductionKernel(context, np.int32, "0", "a + b")(x), 28),
        (InclusiveScanKernel(context, np.int32, "a + b")(x, "new"), [6, 8, 16, 18, 28]),
        (chosen[: int(count)], [6, 8, 10]),
        (RadixSort(context, "int *x", "10 - x[i]", ["x"])(x)[0][0], [10, 8, 6, 2, 2]),
        (starts, [0, 2, 3, 5]),
        (lists, [2, 2, 6, 8, 10]),
        (BitonicSort(context)(x)[0], [2, 2, 6, 8, 10]),
    ]:
        assert type(result) is type(x) and result.device is x.device
        assert result.as_cl_array().get().tolist() == expected


def test_the_result_for_a_subclass_is_a_plain_array(queue):
    class Tagged(Array):
        def __init__(self, *args, **keywords):
            super().__init__(*args, **keywords)

    total = ReductionKernel(queue.context, np.int32, "0", "a + b")(Tagged(queue, 3, "i4").fill(2))
    assert type(total) is Array and total.get() == 6


def test_the_names_in_the_engines_kernels_are_free(queue, shape):
    keywords = {
        "preamble": "typedef char value_t, plan_t; int combine(int a) { return a * WIDTH * TILE; }",
        "options": ["-DWIDTH=2", "-DTILE=3", "-Dchunk=lane", "-DKERNEL=", "-Werror"],
    }
    host = np.arange(9000, dtype=np.int32)
    x, arguments, term = (
        to_device(queue, host),
        "int *output, int plan",
        "combine(output[i]) + plan",
    )
    total = ReductionKernel(queue.context, np.int32, "0", "a + b", term, arguments, **keywords)
    assert total(x, 1).get() == (6 * host + 1).sum()
    pieces = term, "a + b", "0", "output[i] = item"
    GenericScanKernel(queue.context, np.int32, arguments, *pieces, **keywords)(x, 1)
    assert_array_equal(x.get(), (6 * host + 1).cumsum())


def test_warnings_of_the_compiler_are_passed_on_if_asked_for(ctx, monkeypatch):
    plain = cl.Program(ctx, "#warning look here\nkernel void k(global int *x) {}").build()
    if "look here" not in plain.get_build_info(ctx.devices[0], cl.program_build_info.LOG):
        pytest.skip("this compiler keeps its warnings to itself")
    monkeypatch.setenv("PYOPENCL_COMPILER_OUTPUT", "1")
    with pytest.warns(cl.CompilerWarning, match="look here"):
        ReductionKernel(ctx, np.int32, "0", "a + b", preamble="#warning look here")


def test_large_structs_are_reduced_and_scanned(queue, shape):
    dtype, declaration = match_dtype_to_c_struct(queue.device, "counts", [("of", np.int32, 40)])
    get_or_register_dtype("counts", dtype)
    preamble = f"""{declaration}
        counts only(int k) {{ counts c = {{{{0}}}}; c.of[k] = 1; return c; }}
        counts add(counts a, counts b)
        {{ for (int k = 0; k < 40; k++) a.of[k] += b.of[k]; return a; }}
    """
    host = np.random.default_rng(0).integers(0, 40, 9000, np.int32)
    x, running = to_device(queue, host), empty(queue, len(host), dtype)
    context, expected = queue.context, np.eye(40, dtype=np.int32)[host].cumsum(axis=0)
    pieces = "{{0}}", "add(a, b)", "only(x[i])", "int *x"
    total = ReductionKernel(context, dtype, *pieces, preamble=preamble)
    assert_array_equal(total(x).get()["of"], expected[-1])
    pieces = "int *x, counts *out", "only(x[i])", "add(a, b)", None, "out[i] = item"
    GenericScanKernel(context, dtype, *pieces, preamble=preamble)(x, running)
    assert_array_equal(running.get()["of"], expected)


def test_parameters_without_a_dtype_are_converted_and_checked(queue):
    others = [OtherArg("short k", "k"), OtherArg("__constant int *table", "table")]
    kernel = ElementwiseKernel(queue.context, ["int *x", *others], "x[i] = k * table[i]")
    x, table = zeros(queue, 2, np.int32), to_device(queue, np.int32([5, 6]))
    kernel(x, 3, table.data)
    assert x.tolist() == [15, 18]
    with pytest.raises(cl.LogicError, match="table"):
        kernel(x, 3, np.int64(1))


def test_writes_that_the_declaration_hides_are_kept(queue):
    x = zeros(queue, 4, np.int32)
    ElementwiseKernel(queue.context, "const int *x", "x[i] = 1")(x[::2])
    assert x.tolist() == [1, 0, 1, 0]
    dtype, declaration = match_dtype_to_c_struct(queue.device, "duo", [("both", np.int32, 2)])
    pairs = zeros(queue, 3, get_or_register_dtype("duo", dtype))
    preamble = declaration + "void mark(__global int *p) { p[1] = 7; }"
    ElementwiseKernel(queue.context, "duo *x", "mark(x[i].both)", preamble=preamble)(pairs[::2])
    assert pairs.get()["both"].tolist() == [[0, 7], [0, 0], [0, 7]]


def test_the_event_covers_all_copies_on_an_out_of_order_queue(queue):
    mode = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE & queue.device.queue_properties
    unordered = cl.CommandQueue(queue.context, properties=mode)
    large, small = zeros(unordered, 1 << 21, np.int32), zeros(unordered, 4, np.int32)
    kernel = ElementwiseKernel(queue.context, "int *x, int *y", "x[i] = 1; if (i < 2) y[i] = 2")
    event, host = kernel(large[::2], small[::2]), np.empty(large.shape, np.int32)
    cl.enqueue_copy(queue, host, large.data, wait_for=[event])
    assert host[::2].all() and small.tolist() == [2, 0, 2, 0]


def test_a_reduction_can_be_timed(ctx):
    queue = cl.CommandQueue(ctx, properties=cl.command_queue_properties.PROFILING_ENABLE)
    total = ReductionKernel(ctx, np.int32, "0", "a + b")(zeros(queue, 100, np.int32))
    queue.finish()
    [event] = total.events
    assert event.command_type == cl.command_type.NDRANGE_KERNEL
    assert event.profile.end >= event.profile.start


def test_a_range_beyond_one_launch(queue):
    ends, count = zeros(queue, 2, np.int64), 2**30 + 300
    operation = f"if (i == 0 || i == {count - 1}) ends[i > 0] = i + 1"
    ElementwiseKernel(queue.context, "long *ends", operation)(ends, range=range(count))
    assert ends.tolist() == [1, count]
