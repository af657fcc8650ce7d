//! Discrete Fourier transforms of any length.
//!
//! `lengths.rs` splits a length into passes and stages, `groups.rs` shares a pass among work-groups,
//! and `passes.rs` launches it. `chirp.rs` turns a length with a large prime factor into a
//! convolution that has none, and `packed.rs` a CPU's real transform into a complex one.

mod chirp;
mod frequencies;
mod groups;
mod kernel;
mod lengths;
mod packed;
mod passes;
mod tables;

use std::hash::Hash;

use crate::array::error::show;
use crate::array::{Array, DType, Error, Executor, Kind, Result, Shape, resolve_axis};
use crate::census::PinnedCaller;
use crate::kernel_cache::Key;
use passes::{Mirror, Reading, Writing};

/// Which of a transform and its inverse is divided by the length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FftNorm {
    /// The inverse.
    #[default]
    Backward,
    /// Each, by the square root of the length.
    Ortho,
    /// The forward transform.
    Forward,
}

/// The axes, lengths and scaling of a Fourier transform.
#[derive(Clone, Copy, Debug, Default)]
pub struct FftOptions<'a> {
    /// The axes to transform: by default the last ones, as many as there are `lengths`, or else
    /// all. A real transform halves the last that is named.
    pub axes: Option<&'a [isize]>,
    /// The length of the transform along each of those. The input is cut, or padded with zeros.
    pub lengths: Option<&'a [usize]>,
    /// How the result is scaled.
    pub norm: FftNorm,
}

impl<'a> FftOptions<'a> {
    /// Transforms `axes`, at their own lengths.
    pub fn along(axes: &'a [isize]) -> Self {
        FftOptions { axes: Some(axes), ..Default::default() }
    }
}

/// What a transform takes and gives along its last axis.
#[derive(Clone, Copy, PartialEq, Hash)]
enum Form {
    Complex,
    /// Real numbers to the first half of a sequence with conjugate symmetry.
    RealToHalf,
    HalfToReal,
}

impl Executor<'_> {
    /// The discrete Fourier transform, as NumPy's `fftn`. The result is complex, in the precision
    /// of `x`. Integers take the device's widest.
    ///
    /// ```
    /// # use clkeep::array::{Complex, FftOptions, Workspace};
    /// # let workspace = Workspace::preferred()?;
    /// # let on = workspace.executor();
    /// let x = on.from_slice(&[1.0f32, 0.0, -1.0, 0.0])?;
    /// let spectrum = on.fft(&x, FftOptions::default())?;
    /// assert_eq!(on.to_vec::<Complex<f32>>(&spectrum)?, [0.0, 2.0, 0.0, 2.0].map(Complex::from));
    /// # Ok::<(), clkeep::array::Error>(())
    /// ```
    #[track_caller]
    pub fn fft(&self, x: &Array, options: FftOptions) -> Result<Array> {
        self.fourier(x, Form::Complex, false, options)
    }

    /// The inverse of [`fft`](Self::fft).
    #[track_caller]
    pub fn ifft(&self, x: &Array, options: FftOptions) -> Result<Array> {
        self.fourier(x, Form::Complex, true, options)
    }

    /// The transform of a real array, without the negative frequencies of the last of the axes.
    #[track_caller]
    pub fn rfft(&self, x: &Array, options: FftOptions) -> Result<Array> {
        self.fourier(x, Form::RealToHalf, false, options)
    }

    /// The inverse of [`rfft`](Self::rfft). Unless it is given, the last length is taken to be even.
    #[track_caller]
    pub fn irfft(&self, x: &Array, options: FftOptions) -> Result<Array> {
        self.fourier(x, Form::HalfToReal, true, options)
    }

    /// The real transform of a signal with conjugate symmetry, of which `x` is the first half.
    #[track_caller]
    pub fn hfft(&self, x: &Array, options: FftOptions) -> Result<Array> {
        self.fourier(x, Form::HalfToReal, false, options)
    }

    /// The inverse of [`hfft`](Self::hfft).
    #[track_caller]
    pub fn ihfft(&self, x: &Array, options: FftOptions) -> Result<Array> {
        self.fourier(x, Form::RealToHalf, true, options)
    }

    #[track_caller]
    fn fourier(&self, x: &Array, form: Form, inverse: bool, options: FftOptions) -> Result<Array> {
        let (_caller, mut key) = (PinnedCaller::new(), Key::default());
        (2u8, form, inverse, options.axes, options.lengths, options.norm).hash(&mut key);
        self.replaying(&mut key, &[x], |on| on.transform_axes(x, form, inverse, options))
    }

    fn transform_axes(
        &self,
        x: &Array,
        form: Form,
        inverse: bool,
        options: FftOptions,
    ) -> Result<Array> {
        let dtype = self.solver_type(x.dtype())?;
        if form == Form::RealToHalf && dtype.kind() == Kind::Complex {
            return Err(Error::Type(format!("a real transform cannot take {dtype}: use fft")));
        }
        let steps = steps(x.shape(), form, options)?;
        if steps.is_empty() {
            return self.eval(x.expr().cast(dtype.promote(DType::Complex64)?));
        }
        let mut x = self.converted(x, dtype)?;
        for (axis, length, form) in steps {
            let scale = match (options.norm, inverse) {
                (FftNorm::Ortho, _) => (length as f64).sqrt().recip(),
                (FftNorm::Backward, true) | (FftNorm::Forward, false) => (length as f64).recip(),
                _ => 1.0,
            };
            // The inverse is the conjugate of the transform of the conjugates.
            let mirror = if form == Form::HalfToReal { Mirror::Conjugates } else { Mirror::None };
            let reading = Reading { mirror, conjugates: inverse, ..Reading::plain(length) };
            let writing = Writing {
                kept: if form == Form::RealToHalf { length / 2 + 1 } else { length },
                is_real: form == Form::HalfToReal,
                symmetric_period: (x.dtype().kind() == Kind::Float).then_some(length),
                factors: None,
                scale,
                conjugates: inverse,
            };
            x = match form == Form::RealToHalf && self.suits_packing(&x, (axis, length)) {
                true => self.transform_packed(&x, length, writing),
                false => self.transform_axis(&x, (axis, length), reading, writing),
            }?;
        }
        Ok(x)
    }

    fn transform_axis(
        &self,
        x: &Array,
        (axis, length): (usize, usize),
        reading: Reading,
        writing: Writing,
    ) -> Result<Array> {
        if x.is_empty() {
            let mut shape = Shape::from_slice(x.shape());
            shape[axis] = writing.kept;
            self.zeros(&shape, writing.dtype(x.dtype())?)
        } else if lengths::is_smooth(length) {
            self.transform_in_passes(x, (axis, length), reading, writing)
        } else {
            self.transform_by_chirp(x, axis, reading, writing)
        }
    }
}

/// The axis, the length and the form of each transform, in the order in which they run.
fn steps(shape: &[usize], form: Form, options: FftOptions) -> Result<Vec<(usize, usize, Form)>> {
    let count = options.lengths.map_or(shape.len(), <[_]>::len);
    let axes: Vec<isize> = options.axes.map_or_else(|| (-(count as isize)..0).collect(), Vec::from);
    if let Some(lengths) = options.lengths.filter(|lengths| lengths.len() != axes.len()) {
        let (lengths, axes) = (show(lengths), show(&axes));
        return Err(Error::Value(format!("the lengths {lengths} do not match the axes {axes}")));
    } else if axes.is_empty() && form != Form::Complex {
        return Err(Error::Axis("a real transform needs at least one axis".into()));
    }
    let step = |(at, &axis): (usize, &isize)| {
        let axis = resolve_axis(axis, shape.len())?;
        let form = if at + 1 == axes.len() { form } else { Form::Complex };
        let length = match (options.lengths, form) {
            (Some(lengths), _) => lengths[at],
            (None, Form::HalfToReal) => 2 * shape[axis].saturating_sub(1),
            (None, _) => shape[axis],
        };
        if !(1..=1 << 40).contains(&length) {
            return Err(Error::Value(format!(
                "a Fourier transform along axis {axis} of shape {} cannot have length {length}",
                show(shape)
            )));
        }
        Ok((axis, length, form))
    };
    let mut steps = axes.iter().enumerate().map(step).collect::<Result<Vec<_>>>()?;
    if form != Form::HalfToReal {
        steps.reverse();
    }
    Ok(steps)
}
