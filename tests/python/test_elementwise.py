import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clkeep as cl
from clkeep import cltypes
from clkeep.array import to_device, zeros
from clkeep.elementwise import ElementwiseKernel, ElementwiseTemplate
from clkeep.tools import get_or_register_dtype, match_dtype_to_c_struct


@pytest.fixture
def scale(queue):
    arguments = "float *y, float factor, const float *x"
    return ElementwiseKernel(
        queue.context, arguments, "y[i] = factor * x[i] // no semicolon", "dot"
    )


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


@pytest.mark.parametrize("size", [0, 1, 255, 257, 1000])
def test_views_with_offsets_touch_only_their_elements(queue, scale, size):
    x, y = to_device(queue, ramp(size + 5)), zeros(queue, size + 4, np.float32)
    scale(y[3 : 3 + size], 2, x[5:]).wait()
    assert_array_equal(y.get(), np.r_[0, 0, 0, 2 * ramp(size + 5)[5:], 0])


@pytest.mark.parametrize("part", [slice(2, 9), slice(None, None, -3), slice(-4, None), slice(5, 2)])
def test_slice_picks_indices(queue, scale, part):
    y, expected = zeros(queue, 20, np.float32), np.zeros(20)
    scale(y, 1, to_device(queue, ramp(20)), slice=part)
    expected[part] = ramp(20)[part]
    assert_array_equal(y.get(), expected)


def test_indices_beyond_32_bits(queue):
    out = zeros(queue, 1000, np.int64)
    operation = "if (i % 2) PYOPENCL_ELWISE_CONTINUE; out[i - (1L << 33)] = i + n"
    kernel = ElementwiseKernel(queue.context, "long *out", operation)
    kernel(out, range=slice(2**33, 2**33 + 1000))
    indices = 2**33 + np.arange(1000)
    assert_array_equal(out.get(), np.where(indices % 2, 0, indices + 1000))


def test_strided_arrays_are_read_and_written_by_element(queue, scale):
    host = ramp(20)
    array = to_device(queue, host)
    scale(array[::2], 3, array[1::2])
    host[::2] = 3 * host[1::2]
    assert_array_equal(array.get(), host)


@pytest.mark.parametrize("orders", ["CF", "FC", "FF"])
def test_memory_orders_pair_up_by_element(queue, scale, orders):
    y = zeros(queue, (3, 4), np.float32, order=orders[0])
    scale(y, 1, to_device(queue, np.asarray(ramp(3, 4), order=orders[1])))
    assert_array_equal(y.get(), ramp(3, 4))


def test_two_strided_outputs_in_one_buffer_are_refused(queue):
    array = zeros(queue, 8, np.float32)
    kernel = ElementwiseKernel(queue.context, "float *x, float *y", "y[i] = x[i]++")
    with pytest.raises(ValueError, match="shares memory with 'y'"):
        kernel(array[::2], array[1::2])


def test_bad_arguments_are_named(queue, scale):
    y = zeros(queue, 8, np.float32)
    for arguments, error, message in [
        ((y, 1), TypeError, r"takes 3 arguments \(y, factor, x\)"),
        ((y, 1, ramp(8)), TypeError, "'x'.*device array, but got ndarray"),
        ((y, 1, None), TypeError, "'x'.*device array, but got NoneType"),
        ((y, y, y), TypeError, "'factor'.*a value"),
        ((y, 1, zeros(queue, 8, np.int32)), TypeError, "'x'.*float, but got one of int32"),
        ((y, 1, y[:7]), ValueError, "'x' has 7 elements"),
    ]:
        with pytest.raises(error, match=message):
            scale(*arguments)
    with pytest.raises(ValueError, match="'y' has 8 elements"):
        scale(y, 1, y, range=slice(9))
    with pytest.raises(TypeError, match="not both"):
        scale(y, 1, y, range=slice(1), slice=slice(1))
    with pytest.raises(ValueError, match="needs queue="):
        scale(y.with_queue(None), 1, y.with_queue(None))


def test_a_short_array_may_be_read_under_a_condition(queue):
    y = zeros(queue, 4, np.float32)
    kernel = ElementwiseKernel(
        queue.context, "float *y, float *x, int n", "y[i] = i < n ? x[i] : 9"
    )
    kernel(y, to_device(queue, ramp(2)), 2)
    assert y.get().tolist() == [0, 1, 9, 9]


def test_complex_vector_and_struct_values(queue):
    fields = [("tag", np.int8), ("weight", np.float32)]
    first, _ = match_dtype_to_c_struct(queue.device, "tagged", fields)
    get_or_register_dtype("tagged", first)
    second, declaration = match_dtype_to_c_struct(queue.device, "tagged_again", fields)
    get_or_register_dtype("tagged_again", second)
    kernel = ElementwiseKernel(
        queue.context,
        "cfloat_t *z, cfloat_t c, int2 v, tagged_again s",
        "z[i] = cfloat_add(c, cfloat_new(v.y + i, s.tag * s.weight))",
        preamble=declaration,
    )
    z = zeros(queue, 2, np.complex64)
    kernel(z, 1 + 2j, cltypes.make_int2(0, 10), np.array((3, 0.5), second))
    assert z.get().tolist() == [11 + 3.5j, 12 + 3.5j]


def test_write_waits_for_a_reader_on_another_queue(queue, scale):
    other = cl.CommandQueue(queue.context)
    x, y, ones = (to_device(queue, np.full(8, value, np.float32)) for value in (5, 0, 1))
    scale(y, 0, ones).wait()
    gate = cl.UserEvent(queue.context)
    try:
        scale(y, 1, x, queue=other, wait_for=[gate])
        overwrite = scale(x, 7, ones)
        queue.flush()
        cl.enqueue_marker(cl.CommandQueue(queue.context)).wait()
        assert overwrite.command_execution_status != cl.command_execution_status.COMPLETE
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    assert (y.get().tolist(), x.get().tolist()) == ([5] * 8, [7] * 8)


def test_an_edited_header_is_compiled_again(queue, tmp_path):
    out = zeros(queue, 1, np.int32)
    for value in (1, 2):
        (tmp_path / "value.h").write_text(f"#define VALUE {value}\n")
        keywords = {"options": ["-I", str(tmp_path)], "preamble": '#include "value.h"'}
        ElementwiseKernel(queue.context, "int *out", "out[i] = VALUE", **keywords)(out)
        assert out.get()[0] == value


def test_template_is_filled_in_and_memoised(queue):
    template = ElementwiseTemplate(
        "item_t *x, /* a, b */ item_t step", "//CL:mako//\nx[i] = ${' + '.join(['step'] * times)}"
    )
    choices = {"type_aliases": (("item_t", np.int16),), "var_values": (("times", 3),)}
    kernel = template.build(queue.context, **choices)
    assert template.build(queue.context, **choices) is kernel
    x = zeros(queue, 2, np.int16)
    kernel(x, 5)
    assert x.get().tolist() == [15, 15]


def test_a_captured_call_repeats_the_result(queue, scale):
    text, y = io.StringIO(), zeros(queue, 6, np.float32)
    scale(y, 0.5, to_device(queue, ramp(8))[2:], capture_as=text)
    program = {"__name__": "captured"}
    exec(text.getvalue(), program)
    replay_queue, arguments = program["main"]()
    result = np.empty(6, np.float32)
    cl.enqueue_copy(replay_queue, result, arguments[0])
    assert_array_equal(result, ramp(8)[2:] / 2)


def test_a_written_array_lists_the_kernels_event(queue, scale):
    x, y = to_device(queue, ramp(4)), zeros(queue, 4, np.float32)
    event = scale(y, 1, x)
    assert event in y.events
    assert event not in x.events
