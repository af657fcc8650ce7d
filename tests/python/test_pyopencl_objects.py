"""An object of the real PyOpenCL gets an error that says how to switch."""

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla
import clkeep.array_api as xp
from clkeep import clmath
from clkeep.algorithm import copy_if
from clkeep.elementwise import ElementwiseKernel

SOURCE = "kernel void k(global float *x) { x[0] = 1; }"
Theirs = type("Theirs", (), {"__module__": "pyopencl._cl"})


class Derived(Theirs):
    """As libraries derive their own arrays from PyOpenCL's."""


@pytest.fixture(scope="module")
def names(ctx):
    queue = cl.CommandQueue(ctx)
    host = np.zeros(4, np.float32)
    array = cla.to_device(queue, host)
    return globals() | {
        "ctx": ctx,
        "queue": queue,
        "host": host,
        "array": array,
        "kernel": cl.Program(ctx, SOURCE).build().k,
        "fill": ElementwiseKernel(ctx, "float *x", "x[i] = 1"),
        "xp": xp,
        "sin": clmath.sin,
        "select": copy_if,
    }


@pytest.mark.parametrize(
    "code",
    [
        "cl.Context([it])",
        "cl.CommandQueue(it)",
        "cl.CommandQueue(ctx, it)",
        "cl.Buffer(it, cl.mem_flags.READ_WRITE, 4)",
        "cl.Program(it, SOURCE)",
        "cl.Program(it)",
        "cl.Kernel(it, 'k')",
        "kernel(it, (1,), None, array)",
        "kernel(queue, (1,), None, it)",
        "kernel(queue, (1,), None, array, wait_for=[it])",
        "cl.wait_for_events([it])",
        "cl.enqueue_copy(it, host, array.data)",
        "cl.enqueue_copy(queue, host, it)",
        "cl.enqueue_copy(queue, array.data, it)",
        "cl.Image(ctx, 0, it, (2, 2))",
        "cl.tools.MemoryPool(it)",
        "cla.zeros(it, 4, np.float32)",
        "cla.zeros_like(it)",
        "cla.to_device(queue, it)",
        "cla.Array(queue, 4, np.float32, data=it).get()",
        "cla.maximum(it, it)",
        "array + it",
        "array @ it",
        "array.get(it)",
        "sin(it)",
        "xp.Device(it)",
        "fill(it)",
        "select(it, 'ary[i] > 0')",
    ],
)
@pytest.mark.parametrize("kind", [Theirs, Derived])
def test_the_error_names_the_switch(names, code, kind):
    with pytest.raises((TypeError, cl.LogicError), match=r"clkeep run.*install_as_pyopencl"):
        eval(code, names | {"it": kind()})


def test_other_objects_keep_their_error():
    with pytest.raises(TypeError, match="'object' object is not an instance of 'Context'"):
        cl.CommandQueue(object())
