"""`clkeep.numpy` beyond its answers: its names, NumPy's protocols, devices and files."""

import asyncio
import inspect
import pickle
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
import pytest

import clkeep as cl
import clkeep.array_api as xp
import clkeep.numpy as np
from clkeep.elementwise import ElementwiseKernel

MANUAL = (Path(__file__).parents[2] / "docs" / "numpy.md").read_text()
HOST = numpy.arange(6, dtype=numpy.float32)


def same(array, expected):
    assert isinstance(array, np.ndarray)
    numpy.testing.assert_array_equal(array.get(), expected, strict=True)


@pytest.fixture
def x():
    return np.asarray(HOST)


@pytest.fixture
def other_device(queue):
    """It has another context than the default."""
    return np.Device(queue)


@pytest.fixture
def no_doubles(queue):
    """The faces ask the device object, so they treat this one as having no double precision."""
    with np.Device(queue) as device:
        device._has_fp64 = False
        yield device


def numpys_functions():
    public = {name: getattr(numpy, name) for name in numpy.__all__ if name[0] != "_"}
    return {name: it for name, it in public.items() if callable(it) and not inspect.isclass(it)}


def listed_as_missing():
    section = MANUAL.partition("## What is missing")[2].partition("\n## ")[0]
    return set(re.findall(r"`([\w.]+)`", "".join(re.findall(r"^\|.*", section, re.MULTILINE))))


def test_the_manual_lists_exactly_the_names_that_are_missing():
    missing = {name for name in numpy.__all__ if name[0] != "_" and not hasattr(np, name)}
    attributes = [name for name in dir(numpy.ndarray) if name[0] != "_"]
    missing |= {f"ndarray.{name}" for name in attributes if not hasattr(np.ndarray, name)}
    # Other versions of NumPy, and other machines, lack some of the names.
    listed = {name for name in listed_as_missing() if "." in name or name in numpy.__all__}
    assert missing == listed
    functions = numpys_functions().keys()
    assert len(functions - missing) >= 0.9 * len(functions)


def test_a_missing_name_says_what_to_do():
    with pytest.raises(AttributeError, match="asnumpy"):
        np.nditer  # noqa: B018


def test_another_bit_generator_says_what_to_use():
    with pytest.raises(AttributeError, match="default_rng"):
        np.random.PCG64(1)


def test_a_host_prototype_is_not_uploaded():
    huge = numpy.broadcast_to(numpy.float32(1), (2**20, 2**20))
    same(np.zeros_like(huge, shape=2), numpy.zeros(2, numpy.float32))


def test_at_takes_no_memory_for_the_elements_that_it_leaves(queue):
    sizes = []

    def allocator(size):
        sizes.append(size)
        return cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, size)

    table = np.zeros((1000, 1000), np.int64, device=np.Device(queue, allocator))
    np.add.at(table.T[::-1], ([0, 0], [5, 5]), 1)
    assert table[5, -1] == 2
    assert max(sizes[1:]) < table.nbytes // 100


def test_importing_starts_no_driver(run_python):
    program = "import clkeep.numpy as np; print(np.pi > 3, np.shape([1]), np.result_type(1))"
    done = run_python(program, OPENCL_DYLIB_PATH="/nowhere/libOpenCL.so")
    assert done.stdout == "True (1,) int64\n", done.stderr


def test_there_is_one_array_class_and_it_goes_to_builders(x):
    assert np.ndarray is xp.Array
    assert x.__array_namespace__() is np
    assert x.__array_namespace__(api_version="2025.12") is xp
    assert [name for name in dir(xp) if name[0].islower() and not hasattr(np, name)] == []
    ElementwiseKernel(x.device.context, "float *x", "x[i] *= 2")(x)
    same(x, 2 * HOST)


def test_numpys_own_functions_stay_on_the_device(x):
    same(numpy.add(x, x), 2 * HOST)
    same(HOST + x, 2 * HOST)
    same(numpy.float32(2) * x, 2 * HOST)
    same(numpy.concatenate([x, HOST]), numpy.tile(HOST, 2))
    same(numpy.add.reduce(x), HOST.sum())
    same(numpy.sum(x), HOST.sum())
    same(numpy.lib.stride_tricks.sliding_window_view(x, 6), HOST[None])
    same(numpy.asarray(HOST, like=x), HOST)
    assert numpy.add(x, x, out=x) is x
    assert numpy.shape(x) == (6,)
    assert type(numpy.asarray(x)) is type(np.asnumpy(x)) is numpy.ndarray


@pytest.mark.parametrize(
    "on_the_host",
    [
        lambda x: numpy.isnat(x),
        lambda x: numpy.busday_count(x, x),
        lambda x: numpy.frompyfunc(abs, 1, 1)(x),
        lambda x: numpy.add(x, 1, out=HOST.copy()),
        lambda x: numpy.copyto(HOST.copy(), x),
        lambda x: HOST.copy().__iadd__(x),
    ],
)
def test_nothing_is_downloaded_unasked(x, on_the_host):
    with pytest.raises(TypeError, match="asnumpy"):
        on_the_host(x)


def test_a_wrapper_of_arrays_gets_to_answer(x):
    class Wrapper:
        def __array_ufunc__(self, *_, **__):
            return "wrapper"

        __array_function__ = __array_ufunc__

    assert numpy.add(x, Wrapper()) == np.add(x, Wrapper()) == "wrapper"
    assert numpy.concatenate([x, Wrapper()]) == "wrapper"


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.array(["a"]),
        lambda: np.array([None]),
        lambda: np.zeros(1, "datetime64[s]"),
        lambda: np.zeros(1, [("x", "f4")]),
        lambda: np.full(1, "a"),
        lambda: np.sin("a"),
        lambda: np.asarray(HOST).astype(str),
    ],
)
def test_strings_objects_and_dates_are_refused(make):
    with pytest.raises(TypeError, match="no strings, objects, dates"):
        make()


def test_what_cannot_be_honoured_is_refused(x):
    with np.errstate(divide="ignore"), pytest.raises(ValueError, match="cannot 'raise'"):
        np.errstate(divide="raise")
    with pytest.raises(ValueError, match="mmap_mode"):
        np.load("unread.npy", "r+")
    with pytest.raises(TypeError, match="axes"):
        np.matmul(x, x, axes=[0, 0, ()])
    with pytest.raises(ValueError, match="cannot take where"):
        np.subtract.reduce(x, where=[True] * 6, initial=0)
    with pytest.raises(ValueError, match="bytes"):
        np.lib.stride_tricks.as_strided(x, (1000,), (4,))


def test_with_and_the_setter_choose_the_device(other_device):
    usual = np.default_device()
    with other_device:
        assert np.empty(1).device is xp.empty(1).device is other_device
        with usual:
            assert np.empty(1).device is usual
        np.set_default_device(None)
        assert np.empty(1).device is usual
    np.set_default_device(other_device)
    try:
        with usual:
            pass
        assert np.asarray(HOST).device is other_device
        with ThreadPoolExecutor(1) as thread:
            assert thread.submit(np.default_device).result() is usual
    finally:
        np.set_default_device(None)
    assert np.default_device() is usual


def test_each_task_has_a_default_of_its_own(other_device):
    async def made_on(device):
        with device:
            await asyncio.sleep(0)
            return np.empty(1).device

    async def both():
        return await asyncio.gather(made_on(other_device), made_on(np.default_device()))

    assert asyncio.run(both()) == [other_device, np.default_device()]


def test_a_chosen_device_leaves_the_audit_clean(run_python):
    program = """
        import clkeep as cl, clkeep.numpy as np
        np.set_default_device(np.Device(cl.CommandQueue(cl.create_some_context(interactive=False))))
        print(np.array([1, 2]))
    """
    done = run_python(program, CLKEEP_AUDIT="fail")
    assert (done.returncode, done.stdout, done.stderr) == (0, "[1 2]\n", "")


def test_host_data_follows_the_arrays_and_contexts_do_not_mix(x, other_device):
    moved = x.to_device(other_device)
    made = np.add(HOST, moved), np.concatenate([HOST, moved]), numpy.zeros(1, "f4", like=moved)
    assert {each.device for each in made} == {other_device}
    for mixing in (np.add, np.dot, np.append, lambda a, b: a.__setitem__(..., b)):
        with pytest.raises(cl.LogicError, match="to_device"):
            mixing(x, moved)


def test_without_doubles_the_default_is_single_precision(no_doubles):
    made = np.array([0.5]), np.empty(1), np.empty(1, float), np.full(1, 0.5), np.sqrt(2)
    assert {each.dtype for each in made} == {np.dtype(np.float32)}
    assert np.empty(1, complex).dtype == np.complex64


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.asarray(numpy.ones(6)),
        lambda: np.ones(6, np.float64),
        lambda: np.asarray(HOST).astype("f8"),
        lambda: np.asarray(HOST) + numpy.ones(6),
        lambda: numpy.ones(6) + np.asarray(HOST),
    ],
)
def test_without_doubles_one_setting_rounds_them(no_doubles, monkeypatch, make):
    with pytest.raises(TypeError, match="CLKEEP_FLOAT64=round"):
        make()
    monkeypatch.setenv("CLKEEP_FLOAT64", "round")
    assert make().dtype == np.float32


def test_files_make_the_round_trip(x, tmp_path):
    np.save(tmp_path / "x.npy", x[::-1])
    same(np.load(tmp_path / "x.npy"), HOST[::-1])
    for write in (np.savez, np.savez_compressed, numpy.savez):
        write(tmp_path / "both.npz", x, named=HOST[:2])
        with np.load(tmp_path / "both.npz") as archive:
            assert sorted(archive) == ["arr_0", "named"]
            same(archive["arr_0"], HOST)
    np.savetxt(tmp_path / "x.csv", x.reshape(2, 3), delimiter=",")
    for read in (np.loadtxt, np.genfromtxt):
        same(read(tmp_path / "x.csv", np.float32, delimiter=","), HOST.reshape(2, 3))
    x.tofile(tmp_path / "x.bin")
    same(np.fromfile(tmp_path / "x.bin", np.float32), HOST)
    same(pickle.loads(x.dumps()), HOST)
    assert pickle.loads(pickle.dumps((np.add, np.abs, np.sum))) == (np.add, np.abs, np.sum)


def test_assertions_take_device_arrays(x):
    np.testing.assert_allclose(x, HOST + 1e-6, atol=1e-5)
    np.testing.assert_equal({"x": [x, x[1]]}, {"x": [HOST, 1]})
    with pytest.raises(AssertionError, match="Mismatched"):
        np.testing.assert_array_equal(x, x[::-1])


def test_a_single_float_must_fit_the_integer_that_it_is_assigned_to():
    floats, whole = np.array([-2.7, np.nan, np.inf], np.float32), np.zeros(2, np.int32)
    whole[0] = floats[0]
    with pytest.raises(ValueError, match="NaN"):
        whole[1] = floats[1]
    with pytest.raises(OverflowError):
        whole[:] = floats[2]
    assert whole.tolist() == [-2, 0]


def test_the_size_of_an_array_counts_its_elements():
    assert 4000 <= sys.getsizeof(np.empty(1000, np.float32)) < 5000
