"""Constants, info queries, and the optional parts of OpenCL."""

import numpy as np
import pytest

import clkeep as cl

SOURCE = "kernel void through(global ulong *table) { *(global int *)*table = 42; }"


@pytest.fixture(scope="module")
def program(ctx):
    return cl.Program(ctx, SOURCE).build()


def test_constants_know_their_names():
    assert cl.status_code.to_string(-30) == "INVALID_VALUE"
    assert cl.device_type.to_string(cl.device_type.CPU | cl.device_type.GPU) == "CPU | GPU"
    assert cl.channel_order.to_string(1, "<%d>") == "<1>"
    with pytest.raises(ValueError, match="no name"):
        cl.channel_order.to_string(1)


def test_every_query_answers_or_raises_the_drivers_error(ctx, queue, program):
    device = queue.device
    for thing, group in [
        (device.platform, cl.platform_info),
        (device, cl.device_info),
        (ctx, cl.context_info),
        (queue, cl.command_queue_info),
        (cl.enqueue_marker(queue), cl.event_info),
        (cl.Buffer(ctx, 0, 8), cl.mem_info),
        (program, cl.program_info),
        (program.through, cl.kernel_info),
    ]:
        queue.finish()
        answered = 0
        for name in filter(str.isupper, vars(group)):
            try:
                answer = thing.get_info(getattr(group, name))
            except cl.Error:
                continue
            assert type(getattr(thing, name.lower())) is type(answer), name
            answered += 1
        assert answered >= 4, group


def test_answers_have_python_types(ctx, queue, program):
    device, kernel, whole = queue.device, program.through, cl.Buffer(ctx, 0, 8)
    assert len(device.max_work_item_sizes) == device.max_work_item_dimensions
    assert ctx.properties == [(cl.context_properties.PLATFORM, device.platform)]
    assert (whole.associated_memobject, whole[:4].associated_memobject) == (None, whole)
    assert (kernel.program, kernel.context, program.source) == (program, ctx, SOURCE)
    assert cl.enqueue_marker(queue).command_queue == queue
    assert kernel.get_arg_info(0, cl.kernel_arg_info.NAME) == "table"
    sizes = cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE
    assert kernel.get_work_group_info(sizes, device) == [0, 0, 0]
    assert program.get_build_info(device, cl.program_build_info.STATUS) == 0


def test_profiling_times_are_in_order(ctx):
    queue = cl.CommandQueue(ctx, properties=cl.command_queue_properties.PROFILING_ENABLE)
    event = cl.enqueue_fill(queue, cl.Buffer(ctx, 0, 4096), b"x", 4096)
    event.wait()
    assert 0 < event.profile.queued <= event.profile.start <= event.profile.end


def test_the_host_array_of_a_buffer_outlives_its_release(ctx):
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
    buffer = cl.Buffer(ctx, flags, hostbuf=np.arange(1 << 18, dtype=np.int32))
    with pytest.raises(TypeError, match="too small"):
        buffer.get_host_array(1 << 19, np.int32)
    view = buffer.get_host_array((2, 2), np.int32)
    buffer.release()
    cl.CommandQueue(ctx).finish()
    assert view.base is buffer
    assert view.tolist() == [[0, 1], [2, 3]]


def test_optional_calls_work_or_name_the_device(ctx, queue, program):
    device, kernel = queue.device, program.through
    count = cl.kernel_sub_group_info.SUB_GROUP_COUNT_FOR_NDRANGE
    one_unit = [cl.device_partition_property.BY_COUNTS, 1, 0]
    profiling = [cl.queue_properties.PROPERTIES, cl.command_queue_properties.PROFILING_ENABLE]
    linear = [cl.sampler_properties.FILTER_MODE, cl.filter_mode.LINEAR]
    for call, expected in [
        (lambda: cl.Pipe(ctx, 0, 4, 8).max_packets, 8),
        (lambda: device.create_sub_devices(one_unit)[0].parent_device, device),
        (lambda: kernel.get_sub_group_info(device, count, (1,)), 1),
        (lambda: kernel.clone().function_name, "through"),
        (lambda: device.device_and_host_timer()[1] <= device.host_timer(), True),
        (lambda: cl.CommandQueue(ctx, properties=profiling).properties, profiling[1]),
        (lambda: cl.Sampler(ctx, linear).filter_mode, linear[1]),
    ]:
        try:
            assert call() == expected
        except cl.LogicError as error:
            assert "is not available" in str(error)
            assert device.name in str(error)


@pytest.mark.svm
def test_indirect_svm_is_declared_and_migrated(ctx, queue, program):
    table, target = (cl.SVMAllocation(ctx, size, 0, cl.svm_mem_flags.READ_WRITE) for size in (8, 4))
    kernel, result = program.through, np.empty(1, np.int32)
    cl.enqueue_copy(queue, table, np.array([target.svm_ptr], np.uint64))
    cl.enqueue_svm_migrate_mem(queue, [table], 0)
    kernel.set_indirect_svm([target])
    kernel(queue, (1,), None, table)
    cl.enqueue_copy(queue, result, target)
    assert result[0] == 42
    target.release()
    with pytest.raises(cl.LogicError, match="indirect SVM"):
        kernel(queue, (1,), None, table)


def test_sub_devices_may_be_dropped_under_their_commands(run_python):
    ran = run_python("""
        import clkeep as cl
        device = cl.choose_devices(interactive=False)[0]
        for _ in range(20 if device.partition_max_sub_devices > 1 else 0):
            parts = device.create_sub_devices([cl.device_partition_property.EQUALLY, 1])
            context = cl.Context(parts)
            cl.enqueue_fill(cl.CommandQueue(context), cl.Buffer(context, 0, 1 << 24), b"x", 1 << 24)
            del parts, context
            overwriting_freed_memory = [b"\\xff" * size for size in range(600, 4000, 16)]
    """)
    assert (ran.returncode, ran.stderr) == (0, "")
