//! Fourier transforms, and other operations on samples of a function.

use std::borrow::Borrow;

use super::results::{Computed, operations};
use super::{Float, Inexact, Number, Operand, Tensor};
use crate::array::{Beyond, Element, FftOptions, Overlap, Result, Spacing};

/// The transform that NumPy's functions with no `n` in their names make.
const LAST_AXIS: &[isize] = &[-1];

operations! {
    impl<T: Inexact> {
        /// The discrete Fourier transform along the last axis.
        fn fft() -> Tensor<T::Complex> = at_once(|on, x| on.fft(x, FftOptions::along(LAST_AXIS)));
        /// Its inverse.
        fn ifft() -> Tensor<T::Complex> = at_once(|on, x| on.ifft(x, FftOptions::along(LAST_AXIS)));
        /// The transform along any axes, by default all, with any lengths and scaling.
        fn fftn(options: FftOptions) -> Tensor<T::Complex> = at_once(|on, x| on.fft(x, options));
        /// Its inverse.
        fn ifftn(options: FftOptions) -> Tensor<T::Complex> = at_once(|on, x| on.ifft(x, options));
        /// The `len` real samples whose [`rfft`](Self::rfft) this is.
        fn irfft(len: usize) -> Tensor<T::Real> = at_once(|on, x| {
            on.irfft(x, FftOptions { lengths: Some(&[len]), ..FftOptions::along(LAST_AXIS) })
        });
        /// The inverse of [`rfftn`](Self::rfftn). Unless it is given, the last length is taken to
        /// be even.
        fn irfftn(options: FftOptions) -> Tensor<T::Real> = at_once(|on, x| on.irfft(x, options));
        /// The real transform of a signal with conjugate symmetry, of which this is the first half.
        fn hfftn(options: FftOptions) -> Tensor<T::Real> = at_once(|on, x| on.hfft(x, options));
        /// The derivative along `axis` of samples that are `step` apart, from central differences.
        fn gradient(step: impl Operand<T>, axis: isize) -> Self
            = at_once(|on, x| on.gradient(x, Spacing::Step(Computed::of(&step)?.input()), axis, 1));
        /// Their integral, by the trapezoidal rule.
        fn trapezoid(step: impl Operand<T>, axis: isize) -> Self
            = lazily(|on, x| on.trapezoid(x, Spacing::Step(step.input()?), axis));
    }
    impl<T: Float> {
        /// The [`fft`](Self::fft) of real samples, without the negative frequencies.
        fn rfft() -> Tensor<T::Complex> = at_once(|on, x| on.rfft(x, FftOptions::along(LAST_AXIS)));
        /// The same along any axes, of which the last is halved.
        fn rfftn(options: FftOptions) -> Tensor<T::Complex> = at_once(|on, x| on.rfft(x, options));
        /// The inverse of [`hfftn`](Self::hfftn).
        fn ihfftn(options: FftOptions) -> Tensor<T::Complex>
            = at_once(|on, x| on.ihfft(x, options));
        /// The values at these points of the straight lines between `values` at the rising
        /// `places`.
        fn interpolate(places: impl Borrow<Self>, values: impl Borrow<Self>) -> Self
            = at_once(|on, x| {
            let (places, values) = (places.borrow().computed()?, values.borrow().computed()?);
            on.interpolate(x, &places, &values, Beyond::Values([None; 2]))
        });
        /// The elements with whole periods added, so that no step along `axis` is more than half of
        /// one.
        fn unwrap_phase(period: f64, axis: isize) -> Self
            = at_once(|on, x| on.unwrap(x, axis, period, None));
        /// The Bessel function of the first kind, of each element.
        fn bessel_j(order: i32) -> Self = at_once(|on, x| on.bessel_jn(order, x));
        /// That of the second kind.
        fn bessel_y(order: i32) -> Self = at_once(|on, x| on.bessel_yn(order, x));
    }
    impl<T: Number> {
        /// The convolution of two vectors, by direct sums.
        fn convolve(other: impl Borrow<Self>, overlap: Overlap) -> Self
            = at_once(|on, x| on.convolve(x, &other.borrow().computed()?, overlap));
        /// Their cross-correlation.
        fn correlate(other: impl Borrow<Self>, overlap: Overlap) -> Self
            = at_once(|on, x| on.correlate(x, &other.borrow().computed()?, overlap));
    }
    impl<T: Element> {
        /// A transform with the frequency zero moved to the middle of `axes`, by default all.
        fn fftshift(axes: Option<&[isize]>) -> Self = at_once(|on, x| on.fftshift(x, axes));
        /// The reverse.
        fn ifftshift(axes: Option<&[isize]>) -> Self = at_once(|on, x| on.ifftshift(x, axes));
    }
}
