"""Contexts, programs, kernel arguments, transfers, mappings and SVM, under PyOpenCL's names."""

import gc
import pickle
import queue as queue_module
import weakref

import numpy as np
import pytest

import clkeep as cl

SOURCE = """
typedef float real;
kernel void put(global float *out, float f, int i, uchar u, real r) {
    out[0] = f; out[1] = i; out[2] = u; out[3] = r;
}
kernel void twice(global int *a) { a[get_global_id(0)] *= 2; }
"""
COPY = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
COMPLETE = cl.command_execution_status.COMPLETE


@pytest.fixture(scope="module")
def program(ctx):
    return cl.Program(ctx, SOURCE).build()


def read(queue, memory, dtype):
    host = np.empty(memory.size // np.dtype(dtype).itemsize, dtype)
    cl.enqueue_copy(queue, host, memory)
    return host.tolist()


def test_devices_are_chosen_by_index_or_name(ctx):
    device = ctx.devices[0]
    assert cl.choose_devices(answers=[device.platform.name, device.name.upper()]) == [device]
    assert len(cl.choose_devices(answers=["0", "0"])) == 1
    with pytest.raises(cl.Error, match=r"no such thing.*There are: 0: "):
        cl.choose_devices(answers=["no such thing"])


def test_wrappers_of_one_object_are_equal(ctx, queue):
    assert cl.Queue is cl.CommandQueue
    assert queue.context is ctx
    assert {ctx, cl.Context.from_int_ptr(ctx.int_ptr), cl.enqueue_marker(queue).context} == {ctx}
    assert ctx != queue


def test_a_subclass_may_have_its_own_signature(ctx):
    class Scratch(cl.Buffer):
        def __init__(self, words):
            super().__init__(ctx, cl.mem_flags.READ_WRITE, 4 * words)

    class Forgetful(cl.CommandQueue):
        def __init__(self):
            pass

    assert Scratch(3).size == 12
    with pytest.raises(cl.LogicError, match="never called"):
        Forgetful().finish()


def test_a_build_error_carries_the_log_and_survives_pickling(ctx):
    with pytest.raises(cl.RuntimeError, match="no_such_name") as caught:
        cl.Program(ctx, "kernel void f() { no_such_name; }").build()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.routine, copy.code) == ("clBuildProgram", cl.status_code.BUILD_PROGRAM_FAILURE)


def test_kernels_are_attributes_of_their_program(program):
    assert sorted(kernel.function_name for kernel in program.all_kernels()) == ["put", "twice"]
    assert not hasattr(program, "absent")


@pytest.mark.parametrize(
    ("given", "arrives"),
    [
        ((1.5, -2, 3), [1.5, -2, 3]),
        ((np.int32(3), np.int64(4), True), [3, 4, 1]),
        ((np.float64(0.5), np.uint32(2**32 - 1), np.array([7])), [0.5, -1, 7]),
    ],
)
def test_numbers_are_converted_to_the_declared_type(queue, program, given, arrives):
    out = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 16)
    program.put(queue, (1,), None, out, *given, np.float32(9))
    assert read(queue, out, np.float32) == [*arrives, 9]


@pytest.mark.parametrize(
    ("position", "value", "message"),
    [
        (0, np.int64(22), "out"),
        (0, np.zeros(2, np.float32), "takes device memory"),
        (1, None, r"float f\)"),
        (1, "text", r"float f\)"),
        (2, 2.5, "takes an integer"),
        (3, 256, "out of its range"),
        (0, 22, "takes memory, not a number"),
    ],
)
def test_an_argument_that_does_not_fit_is_refused_by_name(queue, program, position, value, message):
    args = [cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 16), 1.0, 1, 1, np.float32(1)]
    args[position] = value
    with pytest.raises(cl.LogicError, match=f"#{position + 1}.*{message}"):
        program.put(queue, (1,), None, *args)


def test_arguments_may_be_declared_and_set_before_the_launch(queue, program):
    out, put = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 16), program.put
    put.set_scalar_arg_dtypes([None, np.float32, np.int32, np.uint8, np.float32])
    put.set_args(out, 1, 2, 3, 4)
    cl.enqueue_nd_range_kernel(queue, put, (1,), None)
    assert read(queue, out, np.float32) == [1, 2, 3, 4]
    with pytest.raises(TypeError, match="takes 5 arguments"):
        put(queue, (1,), None, out)


def test_ranges_take_offsets_and_counts_of_groups(queue, program):
    data = cl.Buffer(queue.context, COPY, hostbuf=np.ones(6, np.int32))
    program.twice(queue, (2,), (2,), data, g_times_l=True, global_offset=(1,))
    program.twice(queue, (0,), None, data)
    assert read(queue, data, np.int32) == [1, 2, 2, 2, 2, 1]
    with pytest.raises(ValueError, match="negative"):
        program.twice(queue, (-1,), None, data)


def test_a_kernel_call_takes_its_keywords_and_no_others(ctx, queue, program):
    data = cl.Buffer(ctx, COPY, hostbuf=np.ones(2, np.int32))
    options = {"global_offset": None, "wait_for": None, "allow_empty_ndrange": True}
    program.twice(queue, (2,), None, data, **options)
    assert read(queue, data, np.int32) == [2, 2]
    with pytest.raises(TypeError, match="no keyword 'wait'"):
        program.twice(queue, (2,), None, data, wait=[])
    with pytest.raises(TypeError, match="'local_size' twice"):
        program.twice(queue, (2,), None, data, local_size=None)
    with pytest.raises(TypeError, match="a local size or None"):
        program.twice(queue, (2,))
    with pytest.raises(TypeError, match="takes 1 arguments, but got 0"):
        program.twice(queue, global_size=(2,), local_size=None)
    with pytest.raises(TypeError, match="CommandQueue"):
        program.twice(ctx, (2,), None, data)


def test_copies_and_fills_honour_offsets(queue):
    a = cl.Buffer(queue.context, COPY, hostbuf=bytes(range(8)))
    b = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 6)
    cl.enqueue_fill_buffer(queue, b, np.uint8(9), 0, 6)
    cl.enqueue_copy(queue, b, a, src_offset=5, dst_offset=1)
    cl.enqueue_copy(queue, b, b"\x01", dst_offset=5)
    assert read(queue, b, np.uint8) == [9, 5, 6, 7, 9, 1]


@pytest.mark.parametrize(
    ("host", "error"),
    [
        (np.zeros(9, np.uint8), cl.LogicError),
        (np.zeros(8, np.uint8)[::2], ValueError),
        (np.zeros(1, object), TypeError),
        (bytes(8), BufferError),
    ],
)
def test_a_host_buffer_that_cannot_take_the_data_is_refused(queue, host, error):
    with pytest.raises(error):
        cl.enqueue_copy(queue, host, cl.Buffer(queue.context, COPY, hostbuf=bytes(8)))


@pytest.mark.parametrize("size", [0, -1, 2**62, 2**70])
def test_an_impossible_size_is_refused(ctx, size):
    with pytest.raises(cl.LogicError) as caught:
        cl.Buffer(ctx, cl.mem_flags.READ_WRITE, size)
    assert caught.value.code == cl.status_code.INVALID_BUFFER_SIZE


def test_a_transfer_lets_go_of_its_host_buffer(queue):
    host, data = bytearray(4), cl.Buffer(queue.context, COPY, hostbuf=b"abcd")
    event = cl.enqueue_copy(queue, host, data, is_blocking=False)
    assert event.get_ward() is host
    del event
    host.append(0)
    assert host == b"abcd\0"


def test_a_buffer_keeps_the_host_memory_that_it_lives_in(queue, program):
    host = np.arange(4, dtype=np.int32)
    alive = weakref.ref(host)
    data = cl.Buffer(queue.context, cl.mem_flags.USE_HOST_PTR, hostbuf=host)
    assert data.hostbuf is host
    del host
    program.twice(queue, (4,), None, data)
    assert read(queue, data, np.int32) == [0, 2, 4, 6]
    assert alive() is not None


def test_a_mapped_array_writes_through(queue):
    data = cl.Buffer(queue.context, COPY, hostbuf=np.zeros(5, np.int16))
    array, _ = cl.enqueue_map_buffer(queue, data, cl.map_flags.WRITE, 2, (2, 2), np.int16, "F")
    with array.base:
        array[0] = 1, 2
    assert read(queue, data, np.int16) == [0, 1, 0, 2, 0]
    with pytest.raises(cl.LogicError, match="already released"):
        array.base.release()


def test_a_callback_gets_the_status(queue):
    statuses, gate = queue_module.SimpleQueue(), cl.UserEvent(queue.context)
    cl.enqueue_marker(queue, wait_for=[gate]).set_callback(COMPLETE, statuses.put)
    assert statuses.empty()
    gate.set_status(COMPLETE)
    assert statuses.get(timeout=60) == COMPLETE


def test_a_queue_warns_when_used_after_its_block(ctx):
    with cl.CommandQueue(ctx) as queue:
        pass
    with pytest.warns(cl.CommandQueueUsedAfterExit):
        queue.flush()


@pytest.mark.svm
def test_svm_is_mapped_copied_and_passed_to_kernels(queue, program):
    memory = cl.SVMAllocation(queue.context, 16, 0, cl.svm_mem_flags.READ_WRITE, queue)
    with memory.map_rw(queue) as array:
        array.view(np.int32)[:] = 1, 2, 3, 4
    program.twice(queue, (4,), None, memory)
    wrapped = cl.SVM(cl.csvm_empty(queue.context, 6, np.int32)[2:])
    cl.enqueue_copy(queue, wrapped, memory)
    assert read(queue, wrapped, np.int32) == [2, 4, 6, 8]

    memory.enqueue_release().wait()
    with pytest.raises(cl.LogicError, match="released"):
        program.twice(queue, (4,), None, memory)


@pytest.mark.svm
def test_an_svm_array_keeps_its_dtype_and_outlives_a_release(ctx):
    dtype = np.dtype([("a", "i1"), ("b", "f4")], align=True)
    array = cl.fsvm_empty(ctx, (512, 512), dtype, order="F")
    assert (array.dtype, array.flags.f_contiguous) == (dtype, True)
    array.base.release()
    gc.collect()
    array["b"] = 1
    assert array["b"].sum() == array.size
