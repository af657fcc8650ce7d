import gc
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import clkeep as cl
from clkeep import characterize, cltypes, ipython_ext, tools
from clkeep._switch.modules.compyte.array import c_contiguous_strides, is_f_contiguous_strides
from clkeep.algorithm import copy_if
from clkeep.array import to_device, zeros
from clkeep.characterize import performance
from clkeep.clrandom import rand
from clkeep.elementwise import ElementwiseKernel
from clkeep.reduction import ReductionKernel
from clkeep.tools import ScalarArg, VectorArg


def test_parsing_declarations():
    text = "__global const float*restrict x, unsigned  long int n /* a, b */, uchar4 p[], int*y,"
    assert tools.parse_arg_list(text) == [
        VectorArg(np.float32, "x"),
        ScalarArg(np.uint64, "n"),
        VectorArg(cltypes.uchar4, "p"),
        VectorArg(np.int32, "y"),
    ]
    for text, message in [
        ("flaot x", "unknown type 'flaot'"),
        ("float", "parse"),
        ("int **p", "parse"),
    ]:
        with pytest.raises(ValueError, match=message):
            tools.parse_arg_list(text)
    with pytest.raises(RuntimeError, match="global memory"):
        tools.parse_arg_list("__local float *x")


def test_a_failed_registration_changes_nothing():
    with pytest.raises(RuntimeError, match="'int' is registered as int32"):
        tools.get_or_register_dtype(["brand_new", "int"], np.float32)
    with pytest.raises(tools.TypeNameNotKnown):
        tools.get_or_register_dtype("brand_new")


def test_vector_constructors():
    assert cltypes.make_float3(1, z=3).tobytes() == np.float32([1, 0, 3, 0]).tobytes()
    assert cltypes.ones_uchar8().tobytes() == bytes([1] * 8)
    with pytest.raises(TypeError, match="3 components"):
        cltypes.make_int2(1, 2, 3)


def test_struct_layout_is_the_compilers(queue):
    inner, first = tools.match_dtype_to_c_struct(queue.device, "part", [("p", "i8"), ("q", "i1")])
    tools.get_or_register_dtype("part", inner)
    fields = [("a", "i1"), ("b", cltypes.float3), ("c", "u2", (3, 1)), ("d", "c8"), ("e", inner, 2)]
    outer, second = tools.match_dtype_to_c_struct(queue.device, "whole", [*fields, ("f", "i1")])
    offsets = "".join(
        f"out[{k}] = (char *) &w.{name} - (char *) &w;" for k, name in enumerate(outer.names)
    )
    out = zeros(queue, 7, np.int32)
    ElementwiseKernel(
        queue.context,
        "int *out",
        f"whole w; {offsets} out[6] = sizeof w",
        preamble=f"#include <pyopencl-complex.h>\n{first}{second}",
    )(out, range=range(1))
    assert out.get().tolist() == [*(outer.fields[name][1] for name in outer.names), outer.itemsize]


def test_a_struct_without_its_padding_is_refused(queue):
    packed = tools.get_or_register_dtype("packed_pair", [("small", "i1"), ("large", "i4")])
    with pytest.raises(ValueError, match="match_dtype_to_c_struct"):
        copy_if(zeros(queue, 1, packed), "true")


def test_complex_header_agrees_with_numpy(queue):
    z = np.complex64([1 + 2j, -3 + 0.5j, -0.25 - 2j, 0.1 - 0.7j, -4, 30 + 1j])
    w, r = np.complex64(0.5 - 1.5j), 1.5
    cases = {f"{name}(z[i])": getattr(np, name)(z) for name in ["conj", "sqrt", "exp", "log"]}
    for name in ["sin", "cos", "tan"]:
        cases |= {f"{each}(z[i])": getattr(np, each)(z) for each in (name, name + "h")}
    functions = [np.add, np.subtract, np.multiply, np.divide, np.power]
    for name, function in zip(["add", "sub", "mul", "divide", "pow"], functions, strict=True):
        cases[f"{name}(w, z[i])"] = function(w, z)
        cases[f"{name}r(z[i], r)"] = function(z, r)
        cases[f"r{name}(r, z[i])"] = function(r, z)
    cases["fma(z[i], w, z[i])"] = z * w + z
    cases["fromreal(cfloat_abs(cfloat_cast(z[i])))"] = abs(z)
    operation = "".join(f"out[{k} * n + i] = cfloat_{call};" for k, call in enumerate(cases))
    kernel = ElementwiseKernel(
        queue.context, "cfloat_t *z, cfloat_t w, float r, cfloat_t *out", operation
    )
    out = zeros(queue, (len(cases), len(z)), np.complex64)
    kernel(to_device(queue, z), w, r, out)
    for (call, expected), row in zip(cases.items(), out.get(), strict=True):
        assert_allclose(row, expected, rtol=2e-5, err_msg=call)


def test_memoised_results_are_kept_for_each_context_until_cleared(queue):
    @tools.context_dependent_memoize
    def make(context, size=0):
        return object()

    first = make(queue.context)
    assert make(queue.context) is first
    assert first not in (make(queue.context, size=1), make(cl.Context([queue.device])))
    assert make(queue.device) is make(queue.context.devices[0])
    tools.clear_first_arg_caches()
    assert make(queue.context) is not first


def test_a_context_dies_with_everything_built_for_it(queue):
    pair, declaration = tools.match_dtype_to_c_struct(
        queue.device, "bounds", [("low", np.float32), ("high", np.float32)]
    )
    tools.get_or_register_dtype("bounds", pair)

    @tools.context_dependent_memoize
    def extremes(context):
        return ReductionKernel(
            context,
            pair,
            "{INFINITY, -INFINITY}",
            "(bounds) {min(a.low, b.low), max(a.high, b.high)}",
            "(bounds) {x[i], x[i]}",
            "float *x",
            preamble=declaration,
        )

    def work():
        context = cl.Context([queue.device])
        array = rand(cl.CommandQueue(context), 100, np.float32)
        assert extremes(context)(array).get().item() == (array.get().min(), array.get().max())
        return weakref.ref(context)

    context = work()
    gc.collect()
    assert context() is None


def test_the_pytest_hook_follows_pyopencl_test(queue, monkeypatch):
    platform, calls = queue.device.platform, []
    test = SimpleNamespace(
        fixturenames=["tmp_path", "ctx_factory"], parametrize=lambda *a, **k: calls.append(a)
    )
    monkeypatch.setenv("PYOPENCL_TEST", f"{platform.name[:6].upper()}:0")
    tools.pytest_generate_tests_for_pyopencl(test)
    ((names, [(factory,)]),) = calls
    assert (names, factory().devices) == (["ctx_factory"], platform.get_devices()[:1])
    monkeypatch.setenv("PYOPENCL_TEST", "abacus")
    with pytest.raises(RuntimeError, match="'abacus', which is none of"):
        tools.pytest_generate_tests_for_pyopencl(test)


def test_stride_helpers():
    assert c_contiguous_strides(4, (2, 3, 5)) == np.empty((2, 3, 5), np.float32).strides
    assert is_f_contiguous_strides((4, 99, 8), 4, (2, 1, 5))
    assert not is_f_contiguous_strides((20, 4), 4, (2, 5))


def test_bank_conflicts_of_a_gpu():
    gpu = SimpleNamespace(
        extensions="cl_nv_device_attribute_query",
        compute_capability_major_nv=9,
        compute_capability_minor_nv=0,
        warp_size_nv=32,
        local_mem_type=cl.device_local_mem_type.LOCAL,
    )
    assert characterize.why_not_local_access_conflict_free(gpu, 4, (32, 1), (32, 32))[0] == 32
    assert characterize.why_not_local_access_conflict_free(gpu, 4, (32, 1), (32, 33)) == (1, None)


def test_benchmarks_measure_something(queue, monkeypatch):
    monkeypatch.setattr(performance, "_SECONDS_TO_MEASURE", 0.001)
    assert 0 < performance.get_empty_kernel_time(queue) < 1
    assert performance.transfer_bandwidth(queue, performance.DeviceToHostTransfer, 1 << 16) > 1e4


def test_ipython_magics(queue, tmp_path):
    magics, cells = {}, []
    shell = SimpleNamespace(
        user_ns={"ctx": queue.context},
        set_next_input=cells.append,
        register_magic_function=lambda magic, kind: magics.update({magic.__name__: magic}),
    )
    ipython_ext.load_ipython_extension(shell)
    source = "__kernel void put(__global int *x) { *x = VALUE; }"
    (tmp_path / "put.cl").write_text(source)
    magics["cl_load_edit_kernel"](f'-f "{tmp_path}/put.cl" -o "-D VALUE=4"')
    assert cells == [f"%%cl_kernel -o '-D VALUE=4'\n{source}"]
    magics["cl_kernel"]("-o '-D VALUE=4'", source)
    out = zeros(queue, 1, np.int32)
    shell.user_ns["put"](queue, (1,), None, out.data)
    assert out.get().tolist() == [4]
