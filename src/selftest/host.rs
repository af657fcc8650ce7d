//! Numbers on the host, for reference values.
//!
//! All are [`Scalar`]s, so that a check is compiled once and serves every type. Integers are exact
//! and floats are doubles until [`cast`] narrows them.

use std::cmp::Ordering;

use bytemuck::pod_read_unaligned as load;

use crate::array::Scalar::{Bool, Complex, Float, Int};
use crate::array::{DType, Kind, Layout, Scalar};
use crate::half;

pub fn integer(x: Scalar) -> i128 {
    match x {
        Int(x) => x,
        _ => real(x) as i128,
    }
}

pub fn real(x: Scalar) -> f64 {
    x.parts().0
}

/// A position or a count.
pub fn index(at: usize) -> Scalar {
    Int(at as i128)
}

pub fn is_true(x: Scalar) -> bool {
    x.parts() != (0.0, 0.0)
}

pub fn is_nan(x: Scalar) -> bool {
    real(x).is_nan()
}

/// `x` in `dtype`: integers wrap, and floats are rounded.
pub fn cast(x: Scalar, dtype: DType) -> Scalar {
    let round = |part: f64| if dtype.needs_fp64() { part } else { f64::from(part as f32) };
    let spare_bits = || 128 - 8 * dtype.size();
    match dtype.kind() {
        Kind::Bool => Bool(is_true(x)),
        Kind::Signed => Int(integer(x) << spare_bits() >> spare_bits()),
        Kind::Unsigned => Int(integer(x) & (u128::MAX >> spare_bits()) as i128),
        Kind::Float => Float(real(x)).rounded_to(dtype),
        Kind::Complex => Complex(round(x.parts().0), round(x.parts().1)),
        Kind::Opaque => x,
    }
}

pub fn add(a: Scalar, b: Scalar) -> Scalar {
    match (a, b) {
        (Int(_) | Bool(_), Int(_) | Bool(_)) => Int(integer(a).wrapping_add(integer(b))),
        (Complex(..), _) | (_, Complex(..)) => (complex(a) + complex(b)).into(),
        _ => Float(real(a) + real(b)),
    }
}

pub fn multiply(a: Scalar, b: Scalar) -> Scalar {
    match (a, b) {
        (Int(_) | Bool(_), Int(_) | Bool(_)) => Int(integer(a).wrapping_mul(integer(b))),
        (Complex(..), _) | (_, Complex(..)) => (complex(a) * complex(b)).into(),
        _ => Float(real(a) * real(b)),
    }
}

pub fn complex(x: Scalar) -> num_complex::Complex64 {
    let (re, im) = x.parts();
    num_complex::Complex64::new(re, im)
}

/// The order of sorting: by real parts and then by imaginary ones, with NaN last.
pub fn order(a: Scalar, b: Scalar) -> Ordering {
    match (a, b) {
        (Int(a), Int(b)) => a.cmp(&b),
        _ => a.parts().partial_cmp(&b.parts()).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b))),
    }
}

pub fn is_close(value: Scalar, expected: Scalar, tolerance: f64) -> bool {
    if let (Int(value), Int(expected)) = (value, expected) {
        return value == expected;
    }
    let (value, expected) = (value.parts(), expected.parts());
    let slack = tolerance * expected.0.abs().max(expected.1.abs()).max(1.0);
    let close = |a: f64, b: f64| {
        a == b || (a.is_nan() && b.is_nan()) || (b.is_finite() && (a - b).abs() <= slack)
    };
    close(value.0, expected.0) && close(value.1, expected.1)
}

/// Wrong values are often huge or tiny, so complex numbers get exponents too.
pub fn show(x: Scalar) -> String {
    match x {
        Complex(re, im) => format!("({re:?}{im:+?}j)"),
        _ => x.to_string(),
    }
}

/// The elements that `layout` picks from `memory`, in C order. A struct gives each of its bytes.
pub fn elements(memory: &[u8], dtype: DType, layout: &Layout) -> Vec<Scalar> {
    let mut places = vec![layout.offset() as isize];
    for (&extent, &stride) in layout.shape().iter().zip(layout.strides()) {
        let along = |&start: &isize| (0..extent as isize).map(move |at| start + at * stride);
        places = places.iter().flat_map(along).collect();
    }
    let mut values = Vec::with_capacity(places.len());
    for place in places {
        let item = &memory[place as usize * dtype.size()..][..dtype.size()];
        values.push(match dtype {
            // Any other byte in a bool is a fault, which must stay visible.
            DType::Bool if item[0] <= 1 => Bool(item[0] == 1),
            DType::Bool | DType::UInt8 => item[0].into(),
            DType::UInt16 => load::<u16>(item).into(),
            DType::UInt32 => load::<u32>(item).into(),
            DType::UInt64 => load::<u64>(item).into(),
            DType::Int8 => load::<i8>(item).into(),
            DType::Int16 => load::<i16>(item).into(),
            DType::Int32 => load::<i32>(item).into(),
            DType::Int64 => load::<i64>(item).into(),
            DType::Float16 => half::value_of(load(item)).into(),
            DType::Float32 => load::<f32>(item).into(),
            DType::Float64 => load::<f64>(item).into(),
            DType::Complex64 => load::<num_complex::Complex32>(item).into(),
            DType::Complex128 => load::<num_complex::Complex64>(item).into(),
            DType::Opaque(_) => {
                values.extend(item.iter().map(|&byte| Scalar::from(byte)));
                continue;
            }
        });
    }
    values
}
