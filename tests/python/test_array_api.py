"""The array API namespace: devices, exchange with other libraries, and the standard's own rules."""

import copy
import ctypes
import gc
import math
import pickle
import weakref
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clkeep as cl
import clkeep.array
import clkeep.array_api as xp
import clkeep.characterize

INFO = xp.__array_namespace_info__()
GRID = np.arange(12, dtype=np.int32).reshape(3, 4)


def same(array, expected):
    assert isinstance(array, xp.Array)
    assert array.shape == np.shape(expected)
    assert_array_equal(np.asarray(array), expected)


class Foreign:
    """Another library's array, as far as DLPack can tell."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.fixture
def own_device():
    """A second device in the default context, with SVM where there is any."""
    queue = cl.CommandQueue(INFO.default_device().context)
    if cl.characterize.has_coarse_grain_buffer_svm(queue.device):
        return xp.Device(queue, cl.tools.SVMPool(cl.tools.SVMAllocator(queue.context, queue=queue)))
    return xp.Device(queue, cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue)))


def test_importing_starts_no_driver(run_python):
    program = "import clkeep.array_api as xp; print(xp.finfo(xp.float32).bits); xp.zeros(1)"
    done = run_python(program, OPENCL_DYLIB_PATH="/nowhere/libOpenCL.so")
    assert done.stdout == "32\n"
    assert "/nowhere/libOpenCL.so" in done.stderr


def test_the_default_device_leaves_the_audit_clean(run_python):
    program = """
        import clkeep.array_api as xp
        kept = xp.asarray([1, 2])
        capsule = kept.__dlpack__()
        print(xp.__array_namespace_info__().default_device() is kept.device, kept)
    """
    done = run_python(program, CLKEEP_AUDIT="fail")
    assert (done.returncode, done.stdout, done.stderr) == (0, "True [1 2]\n", "")


def test_the_default_device_is_chosen_by_the_environment(run_python):
    done = run_python("import clkeep.array_api as xp; xp.zeros(1)", CLKEEP_DEVICE="abacus")
    assert "CLKEEP_DEVICE=abacus matches none" in done.stderr


def test_results_come_from_the_users_pool(own_device):
    x = xp.asarray(GRID, device=own_device)
    y = x + x
    assert y.device is own_device is xp.Device(own_device.queue, own_device.allocator)
    assert own_device.allocator.active_blocks == 2
    assert xp.zeros_like(y).device is own_device
    same(y, 2 * GRID)


def test_a_device_dies_with_its_last_array_without_a_collection():
    x = xp.asarray(GRID, device=xp.Device(cl.CommandQueue(INFO.default_device().context)))
    device = weakref.ref(x.device)
    del x
    assert device() is None


def test_arrays_move_between_devices_and_contexts(own_device, queue):
    x = xp.asarray(GRID)
    assert x.to_device(x.device) is x
    for device in (own_device, xp.Device(queue)):
        moved = x.to_device(device)
        assert moved.device is device
        moved[...] = 0
        same(x, GRID)
        same(xp.asarray(x, dtype=xp.float32, device=device), GRID)
    with pytest.raises((ValueError, cl.Error), match=r"Context.*to_device"):
        x + moved
    with pytest.raises(ValueError, match="copy=False"):
        xp.asarray(x, device=moved.device, copy=False)
    with pytest.raises(ValueError, match=r"numpy\.asarray"):
        x.to_device("cpu")


def test_default_dtypes_are_the_widest_that_the_device_has():
    has_fp64 = "cl_khr_fp64" in INFO.default_device().queue.device.extensions
    real, complex_ = (xp.float64, xp.complex128) if has_fp64 else (xp.float32, xp.complex64)
    assert ("float64" in INFO.dtypes()) == ("complex128" in INFO.dtypes()) == has_fp64
    assert INFO.default_dtypes()["real floating"] == real
    made = xp.asarray([0.5]), xp.zeros(1), xp.full(1, 0.5), xp.arange(2.0), xp.linspace(0, 1, 2)
    assert [x.dtype for x in made] == [real] * len(made)
    assert (made[0] * np.sqrt(2)).dtype == real
    assert (xp.asarray([1]) / 2).dtype == xp.result_type(xp.asarray([1]), 0.5) == real
    assert xp.asarray(1j).dtype == complex_
    assert xp.asarray([1]).dtype == xp.arange(2).dtype == xp.int64
    if not has_fp64:
        for refused in (lambda: xp.asarray(np.ones(1)), lambda: xp.ones(1, dtype=xp.float64)):
            with pytest.raises(TypeError, match="no double precision"):
                refused()


def test_asarray_copies_only_when_it_must_or_is_told_to():
    x = xp.asarray(GRID)
    assert xp.asarray(x) is xp.asarray(x, copy=False) is xp.astype(x, x.dtype, copy=False) is x
    xp.asarray(x, copy=True)[...] = 0
    same(x, GRID)
    same(xp.asarray([x[0], x[2]]), GRID[::2])
    same(xp.asarray(GRID.astype(">i4")[:, ::-2]), GRID[:, ::-2])
    same(xp.asarray(memoryview(b"ab")), [97, 98])


def test_creation():
    same(xp.arange(10, -3, -4), [10, 6, 2, -2])
    same(xp.arange(2**62, 2**62 + 2), [2**62, 2**62 + 1])
    same(xp.arange(3, 1), [])
    same(xp.linspace(0, 1, 4, endpoint=False), [0, 0.25, 0.5, 0.75])
    same(xp.linspace(-3, 3, 5, dtype=xp.int32), [-3, -2, 0, 1, 3])
    same(xp.eye(2, k=-(2**70)), np.zeros((2, 2)))
    same(xp.eye(2, 3, k=1, dtype=xp.int32), np.eye(2, 3, 1))
    same(xp.triu(xp.asarray(GRID), k=1), np.triu(GRID, 1))
    row = xp.asarray(GRID[0])
    for indexing in ("xy", "ij"):
        grids = xp.meshgrid(row, row[:3], indexing=indexing)
        same(xp.stack(grids), np.meshgrid(GRID[0], GRID[0, :3], indexing=indexing))


@pytest.mark.fp64
def test_the_standard_wins_over_numpy():
    x = xp.asarray([1, 3], dtype=xp.float32)
    assert math.isnan(xp.var(x, correction=2))
    same(xp.asarray([math.inf], dtype=xp.float32) // 2, [math.inf])
    assert xp.clip(x, np.float64(2)).dtype == xp.float32


def test_numbers_need_not_fit_the_dtype_to_be_compared():
    x = xp.asarray([-128, 5, 127], dtype=xp.int8)
    same(xp.clip(x, -1000, 6), [-128, 5, 6])
    assert int(xp.searchsorted(x, 256)) == 3


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda x: x + x.T, ValueError, r"\(3, 4\).*\(4, 3\)"),
        (lambda x: x[0] == ["a"] * 4, TypeError, "strings"),
        (lambda x: list(x[0, 0]), TypeError, "no axes"),
        (lambda x: x[0].mT, ValueError, "matrices"),
        (lambda x: x[3], IndexError, "out of bounds"),
        (lambda x: xp.take(x, xp.asarray([0, -4]), axis=0), IndexError, "out of bounds"),
        (lambda x: xp.take(x, xp.asarray([0])), ValueError, "axis is needed"),
        (lambda x: xp.vecdot(x, x[:, :1]), ValueError, "differ along axis"),
        (lambda x: xp.tensordot(x, x, axes=1), ValueError, "do not match"),
        (lambda x: xp.reshape(x.T, (12,), copy=False), ValueError, "without a copy"),
        (lambda x: xp.repeat(x, -1), ValueError, "-1 times"),
        (lambda x: xp.zeros((1,) * 33), ValueError, "32"),
        (lambda x: xp.flip(GRID), TypeError, "numpy.ndarray"),
        (lambda x: xp.asarray(["a"]), TypeError, "not a dtype"),
        (lambda x: xp.asarray(GRID, copy=False), ValueError, "copy=False"),
        (lambda x: xp.astype(xp.asarray(1j), xp.float32), TypeError, "drops a part"),
        (lambda x: xp.full(2, 300, dtype=xp.uint8), OverflowError, "300"),
        (lambda x: xp.arange(0, math.inf), ValueError, "cannot count"),
        (lambda x: xp.arange(0, 1, 0), ValueError, "zero"),
        (lambda x: xp.Array(), TypeError, "shape"),
        (lambda x: xp.Device(x.device.context), TypeError, "CommandQueue"),
        (lambda x: x.__array_namespace__(api_version="1999.12"), ValueError, "1999.12"),
    ],
)
def test_mistakes_are_named(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake(xp.asarray(GRID))


def test_dlpack_copies_to_and_from_the_host():
    x = xp.from_dlpack(GRID[:, ::-1])
    assert_array_equal(np.from_dlpack(x[1:], device="cpu"), GRID[1:, ::-1], strict=True)
    with pytest.raises(BufferError):
        np.from_dlpack(x, device="cpu", copy=False)
    with pytest.raises(BufferError):
        xp.from_dlpack(GRID, copy=False)
    with pytest.raises(BufferError):
        x.__dlpack__(dl_device=(2, 0))
    with pytest.raises((BufferError, RuntimeError), match="device"):
        np.from_dlpack(x)


def test_dlpack_shares_a_buffer():
    x = xp.asarray(GRID)
    assert x.__dlpack_device__()[0] == 4
    shared = xp.from_dlpack(Foreign(x[1:, ::-1]), copy=False)
    xp.from_dlpack(Foreign(x), copy=True)[...] = 0
    same(shared, GRID[1:, ::-1])
    shared[0, 0] = -1
    assert int(x[1, 3]) == -1
    assert shared.device is x.device
    same(xp.from_dlpack(Foreign(x[:0])), GRID[:0])


def test_dlpack_copies_from_svm(own_device):
    same(xp.from_dlpack(Foreign(xp.asarray(GRID, device=own_device))), GRID)


def test_a_foreign_tensor_lives_as_long_as_its_views():
    context = INFO.default_device().context
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=GRID)
    owner = GRID.copy()
    capsule = owner.__dlpack__()
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    ctypes.c_size_t.from_address(address).value = buffer.int_ptr
    ctypes.c_int32.from_address(address + 8).value = 4

    class Producer:
        def __dlpack__(self):
            return capsule

        def __dlpack_device__(self):
            return 4, 0

    row, owner = xp.from_dlpack(Producer())[1], weakref.ref(owner)
    with pytest.raises(BufferError, match="unused"):
        xp.from_dlpack(Producer())
    gc.collect()
    same(row, GRID[1])
    assert owner() is not None
    del row
    assert owner() is None


def test_pickles_return_to_their_device_or_else_the_default(own_device, run_python):
    x = xp.asarray(GRID, device=own_device)[::2]
    for twin in (pickle.loads(pickle.dumps(x)), copy.deepcopy(x), copy.copy(x)):
        assert twin.device is own_device
        same(twin, GRID[::2])
        twin[...] = 0
    same(x, GRID[::2])
    done = run_python(f"import pickle; print(pickle.loads({pickle.dumps(x)!r})[1])")
    assert done.stdout == "[ 8  9 10 11]\n"
    restore, (version, *fields) = x.__reduce__()
    with pytest.raises(pickle.UnpicklingError, match="format 2"):
        restore(version + 1, *fields)


@pytest.mark.parametrize("shape", [(), (3,), (2, 2), (0,), (2, 0), (5000,), (7, 2, 400)])
def test_text_is_numpys(shape):
    host = np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
    x = xp.asarray(host)
    assert repr(x) == repr(host)
    assert str(x) == str(host)


def test_conversion_to_and_from_clkeep_array_shares_memory():
    x = xp.asarray(GRID)
    other = x[1:, ::2].as_cl_array()
    assert isinstance(other, cl.array.Array)
    other.fill(7)
    back = xp.asarray(other, copy=False)
    assert back.device is x.device
    back[0, 0] = 9
    same(x[1:, ::2], [[9, 7], [7, 7]])
    assert other.get()[0, 0] == 9
    assert xp.asarray(other > 7).dtype == xp.bool


def test_an_array_is_a_kernel_argument(own_device):
    source = "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }"
    twice = cl.Program(own_device.context, source).build().twice
    for device in (None, own_device):
        x = xp.asarray(GRID, device=device)
        twice(x.device.queue, (x.size,), None, x)
        same(x, 2 * GRID)
        with pytest.raises((ValueError, cl.Error), match="view"):
            twice(x.device.queue, (3,), None, x[:, 1])


def test_scikit_learn_and_scipy_agree_with_numpy(run_python):
    done = run_python([str(Path(__file__).parents[2] / "examples" / "scikit_learn.py")])
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("agrees") == 7
