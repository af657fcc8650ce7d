"""Kernel arguments are checked by type, also behind typedefs and without a signature."""

import array
import ctypes

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla
from clkeep import cltypes
from clkeep.elementwise import ElementwiseKernel
from clkeep.reduction import ReductionKernel
from clkeep.scan import GenericScanKernel

TYPES = """
#include <pyopencl-complex.h>
typedef float real;
typedef uchar byte;
typedef half small;
typedef void nothing;
typedef float3 triple;
typedef float4 quad;
typedef float row[3];
typedef cfloat_t wave;
typedef sampler_t lookup;
typedef struct { float x, y, z; } point;
typedef struct { char tag; struct { int count; float weight; } inner; short pair[2]; } record;
struct padded { float3 at; int id; };
enum colour { RED, GREEN };
"""
TARGETS = "float int char uchar half void float2 float3 float4 cfloat_t"
TARGETS += " real byte small nothing triple quad row wave point record"
#: For each type that is passed by value, what a kernel stores of a value `v`.
VALUES = {
    "real": "v",
    "byte": "v",
    "float": "v",
    "enum colour": "v",
    "float2": "v.x + 10 * v.y",
    "float3": "v.z",
    "float4": "v.w",
    "quad": "v.w",
    "cfloat_t": "v.real + 10 * v.imag",
    "wave": "v.real + 10 * v.imag",
    "point": "v.z",
    "record": "v.inner.weight",
    "struct padded": "v.id",
    "lookup": "1",
}
POINT = np.dtype([(name, "f4") for name in "xyz"])
FIELDS = [("tag", "i1"), ("count", "i4"), ("weight", "f4"), ("pair", "i2", 2)]
RECORD = np.dtype(FIELDS, align=True)
MIXED_UP = np.dtype([FIELDS[0], FIELDS[2], FIELDS[1], FIELDS[3]], align=True)
PADDED = np.dtype({"names": ["at", "id"], "formats": [cltypes.float3, "i4"], "itemsize": 32})
STORE = "typedef REAL real; kernel void store(global float *out, real v) { *out = v; }"


@pytest.fixture(scope="module")
def program(ctx):
    kernels = [f"kernel void to_{name}(global {name} *p) {{}}" for name in TARGETS.split()]
    kernels += [
        f"kernel void of_{name.split()[-1]}(global float *out, {name} v) {{ *out = {stored}; }}"
        for name, stored in VALUES.items()
    ]
    return cl.Program(ctx, TYPES + "\n".join(kernels)).build()


def stored(queue, kernel, value):
    out = cla.zeros(queue, 1, np.float32)
    kernel(queue, (1,), None, out, value)
    return out.get()[0]


@pytest.mark.parametrize(
    ("target", "fitting", "others"),
    [
        ("float", ["f4", cltypes.float4, POINT], ["f8", "i4", "c8", "u1", ">f4", RECORD]),
        ("real", ["f4"], ["f8", "i4"]),
        ("row", ["f4"], ["f8"]),
        ("int", ["i4", "u4"], ["i8", "f4", "?", ">i4"]),
        ("char", ["?", "i1", "u1", "S3"], ["i8", "f4"]),
        ("uchar", ["?", "i1"], ["i2"]),
        ("byte", ["?", "u1"], ["i4"]),
        ("half", ["f2"], ["f4", "i2"]),
        ("small", ["f2"], ["f4"]),
        ("void", ["f8", "?", RECORD], []),
        ("nothing", ["f8"], []),
        ("float2", ["f4", "c8", cltypes.float2], ["f8", "c16", cltypes.int2]),
        ("float4", ["f4", cltypes.float4], ["i4", "u1", "c16", cltypes.float2, POINT]),
        ("quad", ["f4", cltypes.float4], ["i4", cltypes.int4]),
        ("cfloat_t", ["c8", cltypes.float2], ["c16", "f8", "f4"]),
        ("wave", ["c8"], ["c16", "f8"]),
        ("point", ["f4", POINT], ["f8", "i4", "c8", cltypes.float3]),
        ("record", [RECORD, "u1", "V16"], [FIELDS, MIXED_UP, RECORD.newbyteorder(), "f4"]),
    ],
)
def test_an_array_must_fit_its_pointer(queue, program, target, fitting, others):
    kernel = cl.Kernel(program, f"to_{target}")
    for dtype in fitting:
        kernel.set_args(cla.empty(queue, 12, dtype))
    for dtype in others:
        array = cla.empty(queue, 12, dtype)
        if array.dtype != np.dtype(dtype):  # Its byte order became the device's.
            assert array.dtype.isnative
            continue
        with pytest.raises(cl.LogicError, match=r"#1 .* p\).*astype"):
            kernel(queue, (1,), None, array)
        with pytest.raises(cl.LogicError, match="astype"):
            kernel.set_arg(0, array)
        kernel.set_arg(0, array.data)
    assert kernel(queue, (1,), None, cla.empty(queue, 12, fitting[0])).wait() is None


def test_rows_of_three_are_no_vectors_of_three(ctx, queue, program):
    rows, out = cla.zeros(queue, (4, 3), np.float32), cla.zeros(queue, 3, np.float32)
    first = ElementwiseKernel(ctx, "float *out, float3 *x", "out[i] = x[i].x")
    for kernel in (program.to_float3, program.to_triple):
        with pytest.raises(cl.LogicError, match="room of four"):
            kernel.set_args(rows)
        kernel.set_args(rows.reshape(3, 4))
        kernel.set_args(cla.empty(queue, (2, 3), cltypes.float3))
    with pytest.raises(TypeError, match="room of four"):
        first(out, rows)
    program.to_point.set_args(rows)
    first(out, cla.empty(queue, 3, cltypes.float3))
    first(out, cla.arange(queue, 12, dtype=np.float32).reshape(3, 4))
    assert out.tolist() == [0, 4, 8]


@pytest.mark.svm
def test_rows_of_three_in_svm_are_refused_too(ctx, queue, program):
    rows = cl.SVM(cl.csvm_empty(ctx, (4, 3), np.float32))
    with pytest.raises(cl.LogicError, match="room of four"):
        program.to_float3.set_args(rows)
    with pytest.raises(TypeError, match="room of four"):
        ElementwiseKernel(ctx, "float3 *x", "x[i] = 1")(rows, range=range(3), queue=queue)


@pytest.mark.svm
def test_numpy_arrays_in_svm_are_checked(ctx, queue, program):
    def wrapped(dtype):
        return cl.SVM(cl.csvm_empty(ctx, 4, dtype))

    program.to_real(queue, (1,), None, wrapped("f4"))
    builder = ElementwiseKernel(ctx, "float *x", "x[i] = 1")
    for dtype, message in [("f8", "float32, not of float64"), (">f4", "byte order")]:
        with pytest.raises(cl.LogicError, match=message):
            program.to_real(queue, (1,), None, wrapped(dtype))
        with pytest.raises(TypeError, match="array of float"):
            builder(wrapped(dtype), range=range(4), queue=queue)
    over_bytes = cla.Array(queue, 1, np.float32, data=wrapped("u1"))
    builder(over_bytes)
    assert over_bytes.get() == [1]


@pytest.mark.parametrize(
    ("name", "value", "arrives"),
    [
        ("real", 1.5, 1.5),
        ("real", np.float64(3), 3),
        ("real", np.int32(3), 3),
        ("real", np.array(3, ">f4"), 3),
        ("real", np.float32(3).tobytes(), 3),
        ("byte", 200, 200),
        ("colour", 1, 1),
        ("float2", np.complex64(1 + 2j), 21),
        ("float3", cltypes.make_float3(1, 2, 3), 3),
        ("float4", np.arange(4, dtype="f4"), 3),
        ("quad", cltypes.make_float4(1, 2, 3, 4), 4),
        ("cfloat_t", 1 + 2j, 21),
        ("cfloat_t", np.complex128(1 + 2j), 21),
        ("cfloat_t", np.float64(3), 3),
        ("wave", np.complex128(1 + 2j), 21),
        ("point", np.array((1, 2, 3), POINT), 3),
        ("point", np.array([1, 2, 3], "f4"), 3),
        ("record", np.array([(1, 2, 3, (4, 5))], RECORD)[0], 3),
        ("padded", np.array(((0, 0, 0, 0), 7), PADDED), 7),
    ],
)
def test_values_arrive_as_their_parameters_type(queue, program, name, value, arrives):
    assert stored(queue, cl.Kernel(program, f"of_{name}"), value) == arrives


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("real", 1j, "takes float32"),
        ("real", b"12345678", "takes 4 bytes"),
        ("float", np.zeros(2, "f2"), "takes float32"),
        ("byte", -1, "out of its range"),
        ("float2", np.float64(1), "2 numbers"),
        ("float4", np.arange(4, dtype="i4"), "4 x float32, not int32"),
        ("float4", np.arange(4, dtype=">f4"), "not >f4"),
        ("quad", cltypes.make_int4(), "4 x float32"),
        ("quad", 1.0, "not the number"),
        ("point", np.zeros(1, "f4"), "takes 12 bytes"),
        ("record", np.zeros((), MIXED_UP), "int32 at 4, float32 at 8"),
        ("lookup", np.int64(4096), "takes a sampler"),
    ],
)
def test_values_of_other_types_are_refused(queue, program, name, value, message):
    with pytest.raises(cl.LogicError, match=f"#2.*{message}"):
        stored(queue, cl.Kernel(program, f"of_{name}"), value)


def test_a_sampler_is_told_from_a_struct(ctx, queue, program):
    sampler = cl.Sampler(ctx, False, cl.addressing_mode.CLAMP, cl.filter_mode.NEAREST)
    try:
        assert stored(queue, program.of_lookup, sampler) == 1
    except cl.LogicError as error:
        assert "Declare a sampler as sampler_t" in str(error)
    with pytest.raises(cl.LogicError, match="takes a value, not a sampler"):
        stored(queue, program.of_wave, sampler)


def test_the_kernels_own_type_overrides_a_declared_one(queue, program):
    of_real, of_point = program.of_real, program.of_point
    of_real.set_scalar_arg_dtypes([None, np.int32])
    assert stored(queue, of_real, 3) == 3
    of_point.set_scalar_arg_dtypes([None, POINT])
    assert stored(queue, of_point, (1, 2, 3)) == 3
    of_point.set_scalar_arg_dtypes([None, "i4,i4,i4"])
    with pytest.raises(cl.LogicError, match="3 x float32"):
        stored(queue, of_point, (1, 2, 3))


def test_a_typedef_follows_the_options_of_the_last_build(ctx, queue):
    program = cl.Program(ctx, STORE + "\n#define real short")
    for name in ("long", "float", "uchar"):
        assert stored(queue, program.build(f"-DREAL={name}").store, 200) == 200


def test_a_typedef_is_what_its_header_said_at_the_build(ctx, queue, tmp_path):
    (tmp_path / "real.h").write_text("#define REAL float\n")
    include, options = '#include "real.h"\n', ["-I", tmp_path]
    built = cl.Program(ctx, include + STORE).build(options)
    part = cl.Program(ctx, include + STORE).compile(options)
    linked = cl.link_program(ctx, [part])
    library = cl.link_program(ctx, [part], "-create-library")
    assert cl.Program(ctx, include).build(options) != library
    (tmp_path / "real.h").write_text("#define REAL int\n")
    assert [stored(queue, program.store, 2.5) for program in (built, linked)] == [2.5, 2.5]


def test_typedefs_are_known_in_linked_programs(ctx, queue):
    header = cl.Program(ctx, "#define REAL float\nfloat twice(float);")
    source = f'#include "real.h"\n{STORE.replace("= v", "= twice(v)")}'
    parts = [
        cl.Program(ctx, "typedef int real; float twice(float x) { return 2 * x; }").compile(),
        cl.Program(ctx, source).compile(headers=[("real.h", header)]),
    ]
    assert stored(queue, cl.link_program(ctx, parts).store, 1.5) == 3


def test_unions_and_undefined_structs_hinder_nothing(ctx, queue):
    source = f"""{STORE}
        typedef struct {{ union {{ float f; int i; }} u; }} either;
        kernel void pick(global either *p, global struct hidden *q) {{}}"""
    program = cl.Program(ctx, "struct hidden;" + source).build("-DREAL=float")
    assert stored(queue, program.store, 2.5) == 2.5
    program.pick.set_args(cla.empty(queue, 1, "i4"), cla.empty(queue, 1, "i8"))
    with pytest.raises(cl.LogicError, match="4 bytes"):
        program.pick.set_arg(0, cla.empty(queue, 1, POINT))


@pytest.mark.parametrize("is_included", [False, True])
def test_a_union_hides_only_the_types_that_hold_it(ctx, queue, tmp_path, is_included):
    types = """/* the union of two sets */
        typedef struct { int a; float b; } plain;
        typedef union { struct { int a; float b; } s; long all; } either;
        typedef struct { int a; union { float b; int c; } u; } holder;"""
    (tmp_path / "types.h").write_text(types)
    source = '#include "types.h"' if is_included else types
    for name in ("plain", "either", "holder"):
        source += f"\nkernel void to_{name}(global {name} *p) {{}}"
    program = cl.Program(ctx, source).build(["-I", tmp_path])
    swapped = cla.empty(queue, 1, [("b", "f4"), ("a", "i4")])
    program.to_plain.set_args(cla.empty(queue, 1, [("a", "i4"), ("b", "f4")]))
    program.to_either.set_args(swapped)
    program.to_holder.set_args(cla.empty(queue, 1, [("a", "i4"), ("c", "i4")]))
    with pytest.raises(cl.LogicError, match="int32 at 0, float32 at 4"):
        program.to_plain.set_args(swapped)


def test_only_an_integer_of_the_same_width_keeps_its_bits(ctx, queue):
    kernel = cl.Program(ctx, STORE).build("-DREAL=int").store
    assert stored(queue, kernel, np.uint32(2**31)) == -(2**31)
    for number in (2**31, np.int64(2**31)):
        with pytest.raises(cl.LogicError, match="out of its range"):
            stored(queue, kernel, number)


def test_a_kernel_without_parameters_costs_no_signature(ctx, queue):
    program = cl.Program(ctx, STORE + "kernel void idle(void) {}").build("-DREAL=float")
    assert stored(queue, program.store, np.int32(3)) == 3


def test_a_program_from_a_binary_refuses_a_number_for_a_pointer(ctx, queue):
    binaries = cl.Program(ctx, STORE).build("-DREAL=float").binaries
    kernel = cl.Program(ctx, ctx.devices, binaries).build().store
    with pytest.raises(cl.LogicError, match=r"#1.*takes device memory"):
        kernel(queue, (1,), None, np.int64(4096), np.float32(1))
    kernel.set_scalar_arg_dtypes([None, np.float32])
    assert stored(queue, kernel, 3) == 3


def test_the_compiler_is_asked_once_and_only_when_needed(run_python, tmp_path):
    """Each answer leaves one file in the cache."""
    program = f"""
        import glob, numpy as np, clkeep as cl
        queue = cl.CommandQueue(cl.create_some_context(interactive=False))
        source = '''{STORE} typedef int whole;
            kernel void other(global whole *p, int n) {{}} kernel void third(whole n) {{}}'''
        program = cl.Program(queue.context, source).build("-DREAL=float")
        buffer = cl.Buffer(queue.context, 0, 4)
        for call in [("other", buffer, 1), ("store", buffer, 1.5), ("third", 1)]:
            cl.Kernel(program, call[0])(queue, (1,), None, *call[1:]).wait()
            print(len(glob.glob({str(tmp_path / "*" / "*")!r})))
    """
    result = run_python(program, CLKEEP_CACHE_DIR=str(tmp_path), CLKEEP_NO_CACHE="")
    assert (result.stdout.split(), result.stderr) == (["0", "1", "1"], "")


def test_a_typedef_is_learnt_while_the_queue_waits_for_a_user_event(ctx, queue):
    kernel = cl.Program(ctx, "#include <pyopencl-complex.h>\n" + STORE).build("-DREAL=short").store
    out, gate = cla.zeros(queue, 1, np.float32), cl.UserEvent(ctx)
    cl.enqueue_marker(queue, wait_for=[gate])
    kernel(queue, (1,), None, out, 5)
    gate.set_status(cl.command_execution_status.COMPLETE)
    assert out.get() == [5]


@pytest.mark.parametrize(
    "make",
    [
        lambda ctx, arguments: ElementwiseKernel(ctx, arguments, ""),
        lambda ctx, arguments: ReductionKernel(ctx, np.int32, "0", "a + b", "1", arguments),
        lambda ctx, arguments: GenericScanKernel(ctx, np.int32, arguments, "1", "a + b", "0", ""),
    ],
    ids=["elementwise", "reduction", "scan"],
)
def test_builders_check_their_arrays(ctx, queue, make):
    kernel = make(ctx, "const char *mask, cfloat_t *z, float *x, int2 *pairs")
    right = [cla.empty(queue, 4, dtype) for dtype in ("?", "c8", "f4", "u4")]
    kernel(*right)
    wrong = [(0, "i4"), (1, "c16"), (1, "f8"), (1, "f4"), (2, "c8"), (2, RECORD), (3, "f4")]
    for position, dtype in [*wrong, (3, cltypes.float2)]:
        arrays = [*right[:position], cla.empty(queue, 4, dtype), *right[position + 1 :]]
        with pytest.raises(TypeError, match="astype"):
            kernel(*arrays)


def test_any_typed_buffer_is_checked_like_numpys(ctx, queue):
    store = cl.Program(ctx, "kernel void f(global float2 *x, float2 v) { *x = v; }").build().f
    x = cla.zeros(queue, 2, np.float32)
    store(queue, (1,), None, x, array.array("f", [1, 2]))
    assert x.tolist() == [1, 2]
    for wrong in (array.array("d", [1]), (ctypes.c_int * 2)(1, 2)):
        with pytest.raises(cl.LogicError, match="it takes 2 x float32"):
            store(queue, (1,), None, x, wrong)
