//! IEEE 754's half precision on the host, for which Rust has no type.

use std::fmt;

const INFINITY: u16 = 0x7c00;
const NAN: u16 = 0x7e00;
const SIGN: u16 = 0x8000;

/// An element of [`Float16`](crate::array::DType::Float16). The host can only convert and compare it.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Half(u16);

// SAFETY: it is a `u16`.
unsafe impl bytemuck::Zeroable for Half {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for Half {}

impl Half {
    /// The half that is nearest to `value`.
    pub fn nearest(value: impl Into<f64>) -> Self {
        Self(bits_of(value.into()))
    }
}

impl From<Half> for f32 {
    fn from(half: Half) -> f32 {
        value_of(half.0) as f32
    }
}

impl PartialEq for Half {
    fn eq(&self, other: &Self) -> bool {
        f32::from(*self) == f32::from(*other)
    }
}

impl fmt::Display for Half {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&f32::from(*self), f)
    }
}

impl fmt::Debug for Half {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&f32::from(*self), f)
    }
}

/// The bits of the half that is nearest to `value`, or on a tie the even one.
pub(crate) fn bits_of(value: f64) -> u16 {
    let sign = if value.is_sign_negative() { SIGN } else { 0 };
    if value.is_nan() {
        return sign | NAN;
    }
    // Subnormal halves have the least exponent, and no leading bit.
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(-14, 16);
    let steps = (value.abs() * power_of_two(10 - exponent)).round_ties_even();
    // The leading bit carries into the exponent, up to that of infinity.
    sign | (f64::from((exponent + 14) << 10) + steps).min(INFINITY.into()) as u16
}

/// The number that these bits stand for.
pub(crate) fn value_of(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from((bits & INFINITY) >> 10), f64::from(bits & 0x3ff));
    let magnitude = match exponent {
        0 => fraction * power_of_two(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1024.0 + fraction) * power_of_two(exponent - 25),
    };
    if bits & SIGN == 0 { magnitude } else { -magnitude }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
