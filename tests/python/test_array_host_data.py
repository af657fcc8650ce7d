"""Host data as people have it: in another byte order, masked, or on its way to a worker."""

import ctypes

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clkeep as cl
import clkeep.array as cla
import clkeep.array_api as xp

#: Each takes the array `host`, and gives 3, 1, 2 if that holds them. `a` starts as zeros.
ROUTES = [
    "cla.to_device(queue, host)",
    "cla.to_device(queue, [host])[0]",
    "cla.to_device(queue, Readable(host))",
    "cla.to_device(queue, np.repeat(host, 2)[::2], async_=True)",
    "cla.full(queue, 3, host)",
    "a.set(host); a",
    "a[::-1].set(host[::-1]); a",
    "a.fill(host)",
    "a[...] = host; a",
    "a[[0, 1, 2]] = host; a",
    "a[a == 0] = host; a",
    "a + host",
    "host + a",
    "a += host; a",
    "cla.where(a == 0, host, a)",
    "cla.eye(queue, 3, dtype='i4') @ host",
    "cla.arange(queue, 4, dtype='i4')[host]",
    "cla.take(cla.arange(queue, 4, dtype='i4'), host)",
    "cla.searchsorted(cla.arange(queue, 4, dtype='i4'), host).astype('i4')",
    "xp.asarray(host)",
    "xp.asarray(host, dtype=host.dtype)",
    "xp.asarray((host, host))[1]",
    "xp.from_dlpack(host)",
    "xp.zeros(3, dtype=host.dtype) + host",
]
SWAPPED = np.dtype(np.int32).newbyteorder()


class Readable:
    """Like a variable of a file, it is an array only once it is read."""

    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


def upload(route, queue, host):
    names = globals() | {"queue": queue, "host": host, "a": cla.zeros(queue, 3, np.int32)}
    *steps, last = route.split("; ")
    exec("\n".join(steps), names)
    return np.asarray(eval(last, names))


@pytest.mark.parametrize("route", ROUTES)
def test_the_other_byte_order_is_converted(queue, route):
    host = np.array([3, 1, 2], SWAPPED)
    assert_array_equal(upload(route, queue, host), np.int32([3, 1, 2]), strict=True)
    assert host.tobytes() == np.array([3, 1, 2], SWAPPED).tobytes()


@pytest.mark.parametrize("route", ROUTES)
def test_a_masked_array_is_taken_only_if_it_hides_nothing(queue, route):
    host = np.ma.array(np.int32([3, 1, 2]), mask=False)
    assert upload(route, queue, host).tolist() == [3, 1, 2]
    host[1] = np.ma.masked
    with pytest.raises(ValueError, match="filled"):
        upload(route, queue, host)


def test_hidden_fields_and_the_masked_constant_are_refused(queue):
    records = np.ma.array([(1, 2)], dtype="i4, f4", mask=[(False, True)])
    for host in records, np.ma.masked, [1.0, np.ma.masked]:
        with pytest.raises(ValueError, match="filled"):
            cla.to_device(queue, host)


def test_buffers_refuse_hidden_values_too(ctx, queue):
    host, flags = np.ma.masked_equal([1, 2], 2), cl.mem_flags
    for way in flags.COPY_HOST_PTR, flags.USE_HOST_PTR:
        with pytest.raises(ValueError, match="filled"):
            cl.Buffer(ctx, way, hostbuf=host)
    with pytest.raises(ValueError, match="filled"):
        cl.enqueue_copy(queue, cl.Buffer(ctx, flags.READ_WRITE, host.nbytes), host)


def test_new_arrays_have_native_order_whatever_the_dtype_says(queue):
    a = cla.arange(queue, 3, dtype=SWAPPED)
    for result in a, cla.ones(queue, 3, SWAPPED), a.astype(SWAPPED), a.cumsum(dtype=SWAPPED):
        assert (result + 1).dtype == result.dtype == np.int32


def test_a_download_converts_to_the_order_of_its_target(queue):
    target = np.empty((2, 3), SWAPPED, "F")
    assert cla.arange(queue, 6, dtype=np.int32).reshape(2, 3).get(ary=target) is target
    assert target.tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize("fields", [[("a", SWAPPED), ("b", "i4")], [("pair", SWAPPED, 2)]])
def test_the_fields_of_structs_are_converted(queue, fields):
    host = np.array([1, 2, 3, 4], np.int32).view(np.dtype(fields).newbyteorder("=")).astype(fields)
    a = cla.to_device(queue, host)
    assert a.view(np.int32).tolist() == [1, 2, 3, 4]
    a[0] = host[1]
    assert a.view(np.int32).tolist() == [3, 4, 3, 4]
    assert_array_equal(a.get(ary=np.empty_like(host)), host[[1, 1]], strict=True)


def test_bytes_that_are_already_on_the_device_keep_their_declared_order(queue):
    host = np.array([3, 1], SWAPPED)
    raw = cla.to_device(queue, host.view(np.uint8))
    for view in raw.view(SWAPPED), cla.Array(queue, 2, SWAPPED, data=raw.data):
        assert view.tolist() == [3, 1]
        view.set(host)
        assert raw.get().tobytes() == host.tobytes()
        with pytest.raises(TypeError):
            view + 1
        with pytest.raises(TypeError, match="byte order"):
            xp.asarray(view)


def test_a_forked_worker_sends_its_error_back_and_lives_on(run_python):
    done = run_python("""
        import copy, multiprocessing, numpy as np
        import clkeep as cl, clkeep.array as cla, clkeep.array_api as xp

        queue = cl.CommandQueue(cl.create_some_context(interactive=False))
        with multiprocessing.get_context("fork").Pool(1) as pool:
            for array in cla.zeros(queue, 2, "f4"), xp.ones(2, device=xp.Device(queue)):
                for task in np.asarray, abs, copy.copy:
                    try:
                        pool.apply_async(task, [array]).get(60)
                    except RuntimeError as error:
                        print("fork" in str(error))
                try:
                    pool.apply_async(max, [[array]]).get(60)
                except multiprocessing.pool.MaybeEncodingError as error:
                    print("fork" in str(error))
            print(pool.apply(abs, [-1]))
    """)
    assert done.stdout.split() == ["True"] * 8 + ["1"], done.stderr


@pytest.mark.parametrize("version", [None, (1, 0)])
def test_from_dlpack_leaves_the_producers_tensor_as_it_was(ctx, version):
    host = np.int32([[1, 2, 3], [4, 5, 6]])
    buffer = cl.Buffer(ctx, cl.mem_flags.COPY_HOST_PTR, hostbuf=host)
    capsule = host.T.__dlpack__(max_version=version)
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    name, header = (b"dltensor_versioned", 32) if version else (b"dltensor", 0)
    address = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)
    ctypes.c_size_t.from_address(address + header).value = buffer.int_ptr
    ctypes.c_int32.from_address(address + header + 8).value = 4
    before = ctypes.string_at(address, header + 48)

    class Producer:
        def __dlpack__(self, max_version=None):
            return capsule

        def __dlpack_device__(self):
            return 4, 0

    shared = xp.from_dlpack(Producer())
    assert ctypes.string_at(address, header + 48) == before
    assert_array_equal(np.asarray(shared), host.T, strict=True)


def test_a_kernel_takes_a_masked_number_only_if_it_is_visible(ctx, queue):
    store = cl.Program(ctx, "kernel void store(global float *x, float v) { *x = v; }").build().store
    x, values = cla.zeros(queue, 1, np.float32), np.ma.array([3.0, 4.0], mask=[False, True])
    store(queue, (1,), None, x, values[:1])
    assert x.tolist() == [3]
    with pytest.raises(cl.LogicError, match="filled"):
        store(queue, (1,), None, x, values[1])


def test_an_image_converts_and_refuses_as_an_array_does(ctx, queue):
    pixels, seen = np.arange(6, dtype=">f4").reshape(2, 3), np.empty((2, 3), np.float32)
    cl.enqueue_copy(queue, seen, cl.image_from_array(ctx, pixels), origin=(0, 0), region=(3, 2))
    assert (seen == pixels).all()
    with pytest.raises(ValueError, match="filled"):
        cl.image_from_array(ctx, np.ma.masked_less(seen, 1))
