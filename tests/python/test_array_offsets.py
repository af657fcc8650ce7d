"""Arrays whose offset is no whole number of items, as in packed records."""

import pickle

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla
from clkeep.elementwise import ElementwiseKernel
from clkeep.reduction import ReductionKernel

SIZE = 256


class Packed:
    """The same bytes on the host and on the device, with arrays at any offset in them."""

    def __init__(self, queue):
        self.host = np.full(SIZE, 0x55, np.uint8)
        self.device = cla.to_device(queue, self.host)

    def arrays(self, offset, dtype, shape=(3, 4), order="C"):
        host = np.ndarray(shape, dtype, self.host, offset, order=order)
        host[...] = np.arange(host.size).reshape(shape)
        self.device.set(self.host)
        data = self.device.data
        return host, cla.Array(self.device.queue, shape, dtype, order, data=data, offset=offset)

    def agrees(self):
        return np.array_equal(self.device.get(), self.host)


@pytest.fixture
def packed(queue):
    return Packed(queue)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("offset", "dtype"), [(3, "f8"), (40, "c16"), (1, "i2"), (7, "i4,u1")])
def test_transfers(packed, offset, dtype, order):
    host, array = packed.arrays(offset, dtype, order=order)
    assert (array.offset, array.strides) == (offset, host.strides)
    assert array.base_data == packed.device.data
    assert np.array_equal(array.get(), host)
    assert np.array_equal(array.with_queue(None).get(array.queue), host)
    assert np.array_equal(pickle.loads(pickle.dumps(array)).get(), host)
    host[...] = host[::-1].copy()
    array.set(host)
    assert packed.agrees()


@pytest.mark.parametrize(
    "code",
    ["a[1]", "a[::-1, 1::2]", "a.T", "a.reshape(6, 2)[2:]", "a.imag", "a.view('u2')[1]", "a[2, 3]"],
)
def test_views_stay_in_place(packed, code):
    host, array = packed.arrays(7, "c8")
    view, expected = eval(code, {"a": array}), eval(code, {"a": host})
    assert view.base_data == array.base_data
    assert np.array_equal(view.get(), expected)


@pytest.mark.parametrize(
    "code", ["a * 2 + a[::-1]", "a.sum(axis=0)", "a[a > 4]", "a @ a.T", "a[:0] + 1", "a.copy()"]
)
def test_computing(packed, code):
    host, array = packed.arrays(3, "f4")
    assert np.array_equal(eval(code, {"a": array}).get(), eval(code, {"a": host}))


@pytest.mark.parametrize(
    "code",
    ["a += a[::-1]", "a[1, 2] = 50", "a[::-2, 1::2] = 9", "a[a > 4] = 0", "a[::-1].sort(0)"],
)
def test_writes_reach_the_elements_and_nothing_else(packed, code):
    host, array = packed.arrays(5, "i4")
    exec(code, {"a": host})
    exec(code, {"a": array})
    assert packed.agrees()


def test_a_fused_step_sees_the_values_from_before_a_write(packed):
    host, array = packed.arrays(5, "i4")

    @cl.fuse
    def double_then_clear():
        doubled = array * 2
        array.fill(0)
        return doubled + array

    assert np.array_equal(double_then_clear().get(), host * 2)


def test_builders(ctx, packed):
    (x, device_x), (y, device_y) = packed.arrays(1, "i4"), packed.arrays(50, "i4")
    total, device_total = packed.arrays(103, "i4", ())
    ElementwiseKernel(ctx, "int *x, int *y", "x[i] += 1; y[i] *= x[i]")(device_x, device_y)
    assert ReductionKernel(ctx, np.int32, "0", "a + b")(device_y, out=device_total) is device_total
    x += 1
    y *= x
    total[...] = y.sum()
    assert packed.agrees()


def test_refusals(ctx, queue, packed):
    _, array = packed.arrays(3, "f4")
    kernel = cl.Program(ctx, "kernel void k(global float *x) {}").build().k
    with pytest.raises(ValueError, match="offset"):
        kernel(queue, (1,), None, array)
    with pytest.raises(cla.ArrayHasOffsetError):
        _ = array.data
    with pytest.raises(ValueError, match="cannot hold"):
        cla.Array(queue, SIZE // 4, "f4", data=array.base_data, offset=1).get()
    with pytest.raises(ValueError, match="needs data="):
        cla.Array(queue, 4, "f4", offset=1)
    with pytest.raises(ValueError, match="stride 6"):
        cla.as_strided(array, (2,), (6,))
    with pytest.raises(ValueError, match="broadcast"):
        cla.broadcast_to(array, (2, 3, 4)).fill(1)
    with pytest.raises(ValueError, match="queue of its own"):
        array.with_queue(None).astype("i4", queue)
