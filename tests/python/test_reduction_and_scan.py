import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clkeep as cl
from clkeep import cltypes
from clkeep._builders.declarations import Declarations
from clkeep.array import to_device, zeros
from clkeep.reduction import ReductionKernel, ReductionTemplate
from clkeep.scan import (
    ExclusiveScanKernel,
    GenericDebugScanKernel,
    GenericScanKernel,
    InclusiveScanKernel,
    ScanTemplate,
)

# Round the lengths of a work-item's run, of a tile and of a chunk.
SIZES = [0, 1, 6, 17, 1792, 1793, 2304, 2305, 4096, 8193, 20000]


@pytest.fixture(params=["cpu", "gpu"])
def shape(request, monkeypatch):
    """Runs the kernels of both shapes on whatever the device is."""
    monkeypatch.setattr(Declarations, "cpu_kernels", request.param == "cpu")


def numbers(size, high=100):
    return np.random.default_rng(size).integers(1, high, size, np.int32)


def test_reduction_at_each_size(queue, shape):
    arguments = "int *a, int *b, long scale"
    dot = ReductionKernel(queue.context, np.int64, "0", "a + b", "scale * a[i] * b[i]", arguments)
    for size in SIZES:
        host = numbers(size + 1)
        array = to_device(queue, host)
        expected = 2**20 * (host[1:].astype(np.int64) @ host[:-1])
        assert dot(array[1:], array[:-1], 2**20).get() == expected


def test_reduction_ranges_views_and_out(queue):
    total = ReductionKernel(queue.context, np.int32, "0", "a + b")
    host = numbers(50)
    array, out = to_device(queue, host), zeros(queue, 3, np.int32)
    assert total(array, slice=slice(None, 3, -2)).get() == host[:3:-2].sum()
    assert total(array[::3]).get() == host[::3].sum()
    _, event = total(array, range=slice(10), out=out[1], return_event=True)
    event.wait()
    assert out.get().tolist() == [0, host[:10].sum(), 0]
    with pytest.raises(ValueError, match="one element of int32"):
        total(array, out=out)


def test_reduction_over_more_than_2_to_the_31_indices(queue):
    largest = ReductionKernel(queue.context, np.int64, "0", "max(a, b)", "i", [])
    assert largest(range=range(2**31 + 5), queue=queue).get() == 2**31 + 4


def test_long_float_sums_stay_accurate(queue):
    total = ReductionKernel(queue.context, np.float32, "0", "a + b", "0.1f", [])
    assert total(range=range(2**25), queue=queue).get() == pytest.approx(0.1 * 2**25, rel=1e-5)


def affine_scan(kernel_class, context):
    """Composes the maps x -> m * x + c, which do not commute, within segments."""
    return kernel_class(
        context,
        cltypes.uint2,
        "const int *m, const char *starts, uint *inclusive, uint *exclusive",
        input_expr="(uint2) (2 * m[i] + 1, i)",
        scan_expr="across_seg_boundary ? b : (uint2) (a.x * b.x, a.y * b.x + b.y)",
        neutral="(uint2) (1, 0)",
        output_statement="inclusive[i] = item.y; exclusive[i] = prev_item.y",
        is_segment_start_expr="starts[i]",
    )


def check_affine_scan(queue, kernel, size, density):
    host = numbers(size)
    starts = np.random.default_rng(1).random(size) < density
    starts[1792:1793] = density > 0.01
    expected, value = np.zeros((2, size), np.uint32), 0
    for i in range(size):
        expected[1, i] = value = 0 if starts[i] else value
        expected[0, i] = value = (value * (2 * int(host[i]) + 1) + i) % 2**32
    results = [zeros(queue, size, np.uint32) for _ in range(2)]
    kernel(to_device(queue, host), to_device(queue, starts.astype(np.int8)), *results).wait()
    assert_array_equal([result.get() for result in results], expected)


def test_segmented_scan_keeps_operands_in_order(queue, shape):
    kernel = affine_scan(GenericScanKernel, queue.context)
    for size in SIZES:
        for density in (0, 0.0003, 0.2):
            check_affine_scan(queue, kernel, size, density)


def test_debug_scan_agrees(queue):
    check_affine_scan(queue, affine_scan(GenericDebugScanKernel, queue.context), 5000, 0.01)


def test_scan_reads_all_input_before_it_writes(queue):
    kernel = GenericScanKernel(
        queue.context,
        np.int32,
        "int *x",
        "here - (i ? before : 0) + here",
        "a + b",
        "0",
        "x[i + 1] = last_item - item + N",
        input_fetch_exprs=[("here", "x", 0), ("before", "x", -1)],
    )
    host = numbers(5001)
    array = to_device(queue, host)
    kernel(array, size=5000)
    sums = np.cumsum(host[:-1]) + host[:-1]
    assert_array_equal(array.get()[1:], sums[-1] - sums + 5000)


def test_array_scans(queue):
    host = -numbers(4000)
    array = to_device(queue, host)
    running_max = InclusiveScanKernel(queue.context, np.int32, "max(a, b)")
    assert_array_equal(running_max(array, "new").get(), np.maximum.accumulate(host))
    ExclusiveScanKernel(queue.context, np.int32, "a + b", "0")(array[::2])
    host[::2] = np.cumsum(host[::2]) - host[::2]
    assert_array_equal(array.get(), host)
    with pytest.raises(ValueError, match="needs a neutral"):
        ExclusiveScanKernel(queue.context, np.int32, "a + b")
    with pytest.raises(ValueError, match="cannot scan shape"):
        running_max(array, array[1:])


def test_templates_and_a_narrow_index_type(queue):
    host = numbers(300)
    array = to_device(queue, host)
    total = ReductionTemplate("item_t *x", "0", "a + b", "//CL:printf//x[i] * %(k)d").build(
        queue.context, (("item_t", np.int32), ("reduction_t", np.int64)), (("k", 3),)
    )
    assert total(array).get() == 3 * host.sum()
    kernel = ScanTemplate("scan_t *x", "x[i]", "a + b", "0", "x[i] = item").build(
        queue.context, (("scan_t", np.int32), ("index_t", np.int8))
    )
    kernel(array, size=127)
    assert_array_equal(array.get()[:127], np.cumsum(host[:127]))
    with pytest.raises(ValueError, match="too many for index_dtype=int8"):
        kernel(array)


def test_scan_on_an_out_of_order_queue(queue):
    mode = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE & queue.device.queue_properties
    array = to_device(cl.CommandQueue(queue.context, properties=mode), numbers(9000, 3))
    kernel = ExclusiveScanKernel(queue.context, np.int32, "a + b", "0")
    expected = numbers(9000, 3)
    for _ in range(2):
        kernel(array)
        expected = np.cumsum(expected) - expected
    assert_array_equal(array.get(), expected)


def test_a_preamble_may_redefine_min_and_max(queue, shape):
    preamble = "".join(f"#undef {name}\n#define {name}(a, b) not C\n" for name in ("min", "max"))
    host = numbers(4000)
    array = to_device(queue, host)
    total = ReductionKernel(queue.context, np.int32, "0", "a + b", preamble=preamble)
    assert total(array).get() == host.sum()
    running = InclusiveScanKernel(queue.context, np.int32, "a + b", preamble=preamble)
    assert_array_equal(running(array).get(), host.cumsum())
