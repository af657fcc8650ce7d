//! Fourier transforms, and their frequencies.

use clkeep::array::{FftNorm, FftOptions};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::call::Call;
use super::class::ArrayBase;
use super::convert::{Integers, axes_of, dtype_of};
use super::{ArrayRef, Object};

/// The transform that the engine calls `name`, along any number of axes.
#[pyfunction]
fn fourier<'py>(
    name: &str,
    x: &ArrayRef<'py>,
    lengths: Option<Vec<isize>>,
    #[pyo3(from_py_with = axes_of)] axes: Option<Integers>,
    norm: &str,
) -> PyResult<Object<'py>> {
    let norm = match norm {
        "backward" => FftNorm::Backward,
        "ortho" => FftNorm::Ortho,
        "forward" => FftNorm::Forward,
        _ => {
            return Err(PyValueError::new_err(format!(
                "norm must be 'backward', 'ortho' or 'forward', not '{norm}'"
            )));
        }
    };
    let lengths = lengths.map(|all| all.into_iter().map(length_of).collect::<PyResult<Vec<_>>>());
    let lengths = lengths.transpose()?;
    let options = FftOptions { axes: axes.as_deref(), lengths: lengths.as_deref(), norm };
    let input = &ArrayBase::array(x)?;
    Call::new(x, None, None)?.run(|on| match name {
        "fft" => on.fft(input, options),
        "ifft" => on.ifft(input, options),
        "rfft" => on.rfft(input, options),
        "irfft" => on.irfft(input, options),
        "hfft" => on.hfft(input, options),
        "ihfft" => on.ihfft(input, options),
        _ => Err(clkeep::array::Error::Value(format!("{name} is not a Fourier transform"))),
    })
}

fn length_of(length: isize) -> PyResult<usize> {
    usize::try_from(length)
        .map_err(|_| PyValueError::new_err(format!("a transform cannot have length {length}")))
}

/// The frequencies of a transform's entries, or of those of a real one. The result is like `like`.
#[pyfunction]
fn fft_frequencies<'py>(
    like: &ArrayRef<'py>,
    length: isize,
    spacing: f64,
    is_real: bool,
    dtype: &Object<'py>,
) -> PyResult<Object<'py>> {
    let (length, dtype) = (length_of(length)?, dtype_of(dtype)?);
    Call::new(like, None, None)?.run(|on| match is_real {
        true => on.rfftfreq(length, spacing, dtype),
        false => on.fftfreq(length, spacing, dtype),
    })
}

/// A copy with the zero frequency moved to the middle of `axes`, or back.
#[pyfunction]
fn fft_shift<'py>(
    x: &ArrayRef<'py>,
    #[pyo3(from_py_with = axes_of)] axes: Option<Integers>,
    is_inverse: bool,
) -> PyResult<Object<'py>> {
    let (input, axes) = (ArrayBase::array(x)?, axes.as_deref());
    Call::new(x, None, None)?.run(|on| match is_inverse {
        true => on.ifftshift(&input, axes),
        false => on.fftshift(&input, axes),
    })
}

register!(fourier, fft_frequencies, fft_shift);
