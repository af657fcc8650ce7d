"""xarray, einops, dask.array, Matplotlib and SciPy, given arrays of `clkeep.numpy`."""

import io
import os
import subprocess
import sys
from pathlib import Path

import dask.array as da
import einops
import einops.array_api
import numpy
import pytest
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.image import imread

import clkeep.numpy as np

HOST = numpy.random.default_rng(0).random((6, 8), numpy.float32)
WITH_A_GAP = numpy.where(numpy.arange(48).reshape(6, 8) == 10, numpy.nan, HOST)


@pytest.fixture
def agrees(monkeypatch):
    """Checks that `program` gives a device array what it gives `host`, without downloading."""

    def check(program, host=HOST):
        with monkeypatch.context() as patch:
            for way in ("__array__", "to_numpy"):
                patch.setattr(np.ndarray, way, lambda *_, **__: pytest.fail("a download"))
            result = program(np.asarray(host))
        assert isinstance(result, np.ndarray)
        numpy.testing.assert_allclose(result.get(), program(host), 1e-5, 1e-6, strict=True)

    return check


def labelled(data):
    return xr.DataArray(data, {"time": range(6), "x": range(8)}, ("time", "x"), "heat")


@pytest.mark.parametrize(
    "program",
    [
        lambda a: a - a.mean("time"),
        lambda a: a.sum("x"),
        lambda a: a.std("time", ddof=1, skipna=False),
        lambda a: a.rolling(time=3).mean(),
        lambda a: a.where(a > 0.5),
        lambda a: a.where(a.x > 2, 0),
        lambda a: numpy.sqrt(a.sel(time=slice(1, 3)).T),
    ],
)
def test_xarray_keeps_its_data_on_the_device(agrees, program):
    agrees(lambda data: program(labelled(data)).data, WITH_A_GAP)


def test_xarray_shows_device_data():
    array = labelled(np.asarray(HOST))
    for text in (repr(array), array._repr_html_(), array.to_dataset()._repr_html_()):
        assert str(HOST[0, 0])[:6] in text
    numpy.testing.assert_array_equal(array.values, HOST)


@pytest.mark.parametrize("module", [einops, einops.array_api])
def test_einops(agrees, module):
    agrees(lambda x: module.rearrange(x, "(a b) c -> b (c a)", a=2))
    agrees(lambda x: module.reduce(x, "a (b 2) -> a b", "max"))
    agrees(lambda x: module.repeat(x, "a b -> a b 2"))
    agrees(lambda x: module.pack([x, x], "a *")[0])


def test_dask_computes_on_device_chunks(agrees):
    def centred(x):
        chunked = da.from_array(x, (3, 8), name=False)
        return (chunked - chunked.mean(axis=0) + x).compute(scheduler="synchronous")

    agrees(centred)


def test_matplotlib_draws_device_arrays():
    x, figure = np.asarray(HOST), Figure()
    axes = figure.subplots()
    (line,) = axes.plot(x[0], x[1])
    image, bars = axes.imshow(x), axes.bar(x[0], x[1])
    figure.savefig(io.BytesIO(), format="png")
    numpy.testing.assert_array_equal(line.get_xydata(), HOST[:2].T)
    numpy.testing.assert_array_equal(image.get_array(), HOST)
    numpy.testing.assert_allclose([float(bar.get_height()) for bar in bars], HOST[1], 1e-6)


def test_libraries_that_are_imported_later_and_a_queue_of_the_users():
    program = """if True:
        import clkeep as cl, clkeep.numpy as np
        import dask.array, einops, scipy.integrate
        with np.Device(cl.CommandQueue(cl.create_some_context(interactive=False))) as device:
            x = np.zeros((2, 2), np.float32)
            assert scipy.integrate.cumulative_trapezoid(x, initial=0).device is device
        assert einops.rearrange(x, "a b -> b a").device is device
        assert isinstance(dask.array.from_array(x) + x, dask.array.Array)
    """
    variables = {**os.environ, "SCIPY_ARRAY_API": "1", "CLKEEP_AUDIT": "fail"}
    subprocess.run([sys.executable, "-c", program], env=variables, check=True, timeout=240)


def test_the_flow_solver_saves_its_picture(tmp_path):
    example, picture = Path(__file__).parents[2] / "examples/turbulence.py", tmp_path / "flow.png"
    command = [sys.executable, example, picture, "--side=64", "--until=0.3"]
    subprocess.run(command, check=True, timeout=240)
    pixels = imread(picture)
    assert pixels.shape[:2] == (64, 64) and pixels.std(axis=(0, 1))[0] > 0.05
