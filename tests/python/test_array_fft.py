"""Fourier transforms, judged by their error against NumPy's in a wider type."""

import os

import numpy as np
import pytest

import clkeep.array_api as xp

WIDE = int(os.environ.get("CLKEEP_TEST_SCALE", "1")) > 1
PRECISIONS = [np.complex64, pytest.param(np.complex128, marks=pytest.mark.fp64)]
#: Each kind of butterfly, several passes, and lengths that need a chirp.
LENGTHS = [1, 2, 3, 8, 30, 49, 127, 128, 131, 143, 1000, 4096, 4099, 6 * 131, 15_000]
if WIDE:
    LENGTHS += [*range(4, 300), 2 * 59 * 61, 10_007, 3**10, 2**18, 131 * 137, 300_007]


def noise(shape, dtype):
    real, imaginary = np.random.default_rng(np.prod(shape)).normal(size=(2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def check(name, x, view=..., **options):
    """Require NumPy's shape and type, and at most twice its error."""
    result = np.asarray(getattr(xp.fft, name)(xp.asarray(x)[view], **options))

    def numpys(**changes):
        transform = getattr(np.fft, name)
        return [transform(it[view], **options | changes) for it in (x, x * np.longdouble(1))]

    theirs, exact = numpys()
    assert (result.shape, result.dtype) == (theirs.shape, theirs.dtype)
    # Where it has nothing to scale, NumPy computes a single-precision transform in double.
    # Its error can be next to none if it has only a few terms to add.
    allowed = max(2 * relative_error(*numpys(norm="ortho")), 1.5 * np.finfo(x.dtype).eps)
    assert relative_error(result, exact) <= allowed, (x.shape, options)


def relative_error(values, exact):
    return np.linalg.norm(values - exact) / np.linalg.norm(exact)


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_any_length_is_transformed(dtype):
    for length in LENGTHS:
        check("fft", noise((max(1, 3000 // length), length), dtype))


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_each_kind_cuts_pads_and_scales_along_any_axis(name):
    dtype = np.float32 if name in ("rfft", "ihfft") else np.complex64
    for n, norm in zip(
        [None, 7, 40, 131, 262, 5000], ["backward", "ortho", "forward"] * 2, strict=True
    ):
        for axis in range(3):
            check(name, noise((6, 21, 10), dtype), n=n, axis=axis, norm=norm)


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
def test_several_axes_of_any_view(name):
    x = noise((6, 5, 12, 18), np.float32 if name == "rfftn" else np.complex64)
    check(name, x)
    check(name, x, (slice(None, None, -2), slice(1, 4), ..., slice(3, None, 2)), axes=(3, 0))
    check(name, x, s=(7, -1, 9), axes=(0, 2, 1), norm="ortho")


def test_one_array_through_every_kernel():
    """This is small enough for Oclgrind."""
    check("fftn", noise((21, 40), np.complex64))
    check("rfft", noise((131,), np.float32))
    check("irfft", noise((2501,), np.complex64))


@pytest.mark.parametrize(
    ("shape", "axis"), [((270, 1000), 1), ((400, 748), 1), ((3 << 17,), 0), ((1400, 200), 0)]
)
def test_large_jobs(shape, axis):
    """A GPU gives each of these kernels of its own."""
    check("fft", noise(shape, np.complex64), axis=axis)


@pytest.mark.parametrize("length", [4100, 15_000, 3**9, 127 * 127, 41**3])
def test_a_long_real_transform_mirrors_what_it_leaves_out(length):
    check("rfft", noise((2, length), np.float32))
    check("ihfft", noise((length - 7, 3), np.float32), n=length, axis=0)


def test_a_real_transform_in_one_pass_mirrors_what_it_leaves_out():
    check("rfft", noise((9, 512), np.float32))
    check("rfft", noise((300, 900), np.float32))


def test_real_rows_of_any_view_are_taken_in_pairs():
    """A CPU does so with long rows of an even length."""
    x = noise((3, 20, 4203), np.float32)
    for view in [np.s_[..., 1:], np.s_[::-1, :, :3000], np.s_[..., ::2], np.s_[0, 0, :2062]]:
        check("rfft", x, view)
    check("ihfft", x, n=2050, norm="ortho")


def test_few_long_lines_are_shared_out():
    """A GPU folds the first pass of these into the second."""
    check("fft", noise((2, 3000), np.complex64))
    check("rfft", noise((2401,), np.float32))
    check("irfft", noise((1501,), np.complex64))
    check("ifft", noise((1500, 3), np.complex64), axis=0)
    check("fft", noise((2 * 16384,), np.complex64), slice(None, None, -2))


def test_a_mean_costs_a_shared_line_no_accuracy():
    """A large GPU folds over a hundred terms of this."""
    check("fft", noise((1 << 16,), np.complex64) + 100)


def test_a_short_chirp_along_any_axis():
    """A GPU does both of its transforms in one launch."""
    check("fft", noise((257, 6), np.complex64), axis=0)
    check("irfft", noise((4, 132), np.complex64))
    check("rfft", noise((700, 263), np.float32))


@pytest.mark.fp64
def test_half_of_a_large_job_can_have_long_lines():
    check("rfft", noise((106 * 47 * 53,), np.float64))


def test_a_chirp_that_the_device_computes_serves_again():
    x = noise((524_309,), np.complex64)
    check("fft", x)
    check("ifft", x)


def test_a_real_chirp_is_padded_only_for_the_entries_that_are_kept():
    for length in (1031, 2 * 1031):
        check("rfft", noise((2, length), np.float32))
        check("fft", noise((2, length), np.complex64))


def test_what_must_be_real_is():
    for length in (30, 262):
        spectrum = np.asarray(xp.fft.rfft(xp.asarray(noise((length,), np.float32))))
        assert spectrum[0].imag == spectrum[-1].imag == 0
    half = xp.asarray([complex(4, np.inf), 0, complex(0, np.nan)], dtype=xp.complex64)
    assert np.asarray(xp.fft.irfft(half)).tolist() == [1] * 4


def test_a_chirp_overflows_no_sooner_than_its_result():
    x = np.zeros(1031, np.complex64)
    x[0] = 3e36
    np.testing.assert_allclose(xp.fft.fft(xp.asarray(x)), 3e36, rtol=1e-5)


def test_a_nan_stays_in_its_row():
    x = noise((40, 12), np.complex64)
    x[17, 3] = np.nan
    spoilt = np.isnan(np.asarray(xp.fft.fft(xp.asarray(x)))).any(axis=1)
    assert np.flatnonzero(spoilt).tolist() == [17]


def test_empty_arrays():
    assert xp.fft.rfft(xp.zeros((0, 8), dtype=xp.float32)).shape == (0, 5)
    padded = xp.fft.fft(xp.zeros((2, 0), dtype=xp.complex64), n=3)
    assert np.asarray(padded).tolist() == [[0] * 3] * 2


def test_frequencies_and_their_order():
    for n in (1, 6, 7):
        for name in ("fftfreq", "rfftfreq"):
            frequencies = getattr(xp.fft, name)(n, d=0.25, dtype=xp.float32)
            np.testing.assert_allclose(frequencies, getattr(np.fft, name)(n, 0.25), rtol=2e-7)
    x = noise((4, 5), np.float32)
    for name, axes in [("fftshift", None), ("ifftshift", None), ("fftshift", -1)]:
        shifted = getattr(xp.fft, name)(xp.asarray(x), axes=axes)
        np.testing.assert_array_equal(shifted, getattr(np.fft, name)(x, axes))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xp.fft.fft(x, n=0), ValueError, "length 0"),
        (lambda x: xp.fft.fft(x, n=-2), ValueError, "length -2"),
        (lambda x: xp.fft.irfft(x[:1]), ValueError, "length 0"),
        (lambda x: xp.fft.fft(x, axis=1), IndexError, "axis"),
        (lambda x: xp.fft.fft(x, norm="unit"), ValueError, "ortho"),
        (lambda x: xp.fft.fftn(x, s=(2, 2), axes=(0,)), ValueError, "do not match"),
        (lambda x: xp.fft.rfft(x), TypeError, "real transform"),
        (lambda x: xp.fft.fft(x, n=2**39 + 1), ValueError, "more than the device allows"),
        (lambda x: xp.fft.fftfreq(0), ValueError, "no frequencies"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call(xp.zeros(4, dtype=xp.complex64))
