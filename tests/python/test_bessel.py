import numpy as np
import pytest
from numpy.testing import assert_allclose

from clkeep.array import to_device
from clkeep.characterize import has_double_support
from clkeep.clmath import bessel_jn, bessel_yn, hankel_01

SIZES = np.array([0.01, 0.5, 1.99, 2.01, 2.404825557695773, 9, 24.9, 25.1, 80])
POINTS = np.outer(SIZES, np.exp(1j * np.array([0, 0.3, 1.6, 3, -0.1, -2]))).ravel()


@pytest.fixture(autouse=True)
def needs_doubles(queue):
    if not has_double_support(queue.device):
        with pytest.raises(TypeError, match="needs double precision"):
            bessel_jn(0, to_device(queue, np.float32([1])))
        pytest.skip("the device has no double precision")


def integral_j(n, z):
    """Bessel's integral, for which the mean over a circle converges geometrically."""
    angles = np.linspace(0, 2 * np.pi, 512, endpoint=False)
    return np.exp(1j * (np.outer(z, np.sin(angles)) - n * angles)).mean(axis=1)


@pytest.mark.parametrize("n", [0, 1, 6, 30, -3])
def test_first_kind(queue, n):
    for z in (np.r_[0, SIZES, -SIZES], POINTS):
        error = abs(bessel_jn(n, to_device(queue, z)).get() - integral_j(n, z))
        assert (error < 1e-13 * np.exp(abs(z.imag))).all()


def test_second_kind_by_value_and_wronskian(queue):
    edges = bessel_yn(0, to_device(queue, np.array([1.0, 0, -1]))).get()
    assert_allclose(edges, [0.08825696421567696, -np.inf, np.nan], rtol=1e-13)
    x = to_device(queue, SIZES)
    for n in (0, 5):
        j, j_next, y, y_next = (f(n + k, x).get() for f in (bessel_jn, bessel_yn) for k in (0, 1))
        assert_allclose(j_next * y - j * y_next, 2 / (np.pi * SIZES), rtol=1e-12)


def test_hankel_on_the_real_line_and_by_wronskian(queue):
    x = to_device(queue, SIZES)
    for n, h in enumerate(hankel_01(to_device(queue, SIZES + 0j))):
        assert_allclose(h.get(), bessel_jn(n, x).get() + 1j * bessel_yn(n, x).get(), rtol=1e-13)
    z = POINTS[POINTS.imag > -3]
    h0, h1 = (h.get() for h in hankel_01(to_device(queue, z)))
    assert_allclose(integral_j(1, z) * h0 - integral_j(0, z) * h1, 2j / (np.pi * z), rtol=1e-11)
