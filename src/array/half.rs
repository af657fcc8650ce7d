//! IEEE 754's half precision on the host, for which Rust has no type.

const INFINITY: u16 = 0x7c00;
const NAN: u16 = 0x7e00;
const SIGN: u16 = 0x8000;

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
