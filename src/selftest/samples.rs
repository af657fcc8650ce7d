//! Inputs for the checks. They look random, and are the same on every run.

use std::sync::atomic::{AtomicU64, Ordering};

use super::{Outcome, Trial, host};
use crate::array::Scalar::{Bool, Complex, Float, Int};
use crate::array::{Array, DType, Kind, Scalar};

/// Lengths round those of vectors, work-groups, tiles and chunks.
pub const LENGTHS: [usize; 13] = [1, 2, 3, 15, 64, 65, 100, 255, 257, 1000, 2049, 8192, 20_001];
/// Long enough for many work-groups and several passes, even on a large GPU.
pub const LONG: usize = 600_011;

/// Which numbers a sample has.
#[derive(Clone, Copy, PartialEq)]
pub enum Draw {
    /// Whole numbers below 20 in size, with many ties. Their sums are exact in any order.
    Small,
    /// Integers with all their bits in use, and floats with all their digits.
    Wide,
    /// Like `Wide`, and real floats have some infinities and NaNs.
    Special,
    /// Odd integers, and floats of size one. Their products are exact in any order, and not zero.
    Factors,
    /// Floats between 0.05 and 0.95, where most functions are defined.
    Fractions,
}

/// The next of a fixed sequence of random words.
pub fn random() -> u64 {
    static DRAWN: AtomicU64 = AtomicU64::new(0);
    xxhash_rust::xxh3::xxh3_64(&DRAWN.fetch_add(1, Ordering::Relaxed).to_le_bytes())
}

pub fn random_bytes(len: usize) -> Vec<u8> {
    let words = std::iter::repeat_with(random).flat_map(u64::to_le_bytes);
    words.take(len).collect()
}

fn float(draw: Draw) -> f64 {
    let bits = random();
    let fraction = (bits >> 11) as f64 / (1u64 << 53) as f64;
    match (draw, bits % 97) {
        (Draw::Small, _) => (bits % 39) as f64 - 19.0,
        (Draw::Factors, _) => [1.0, -1.0][bits as usize % 2],
        (Draw::Fractions, _) => 0.05 + 0.9 * fraction,
        (Draw::Special, 0) => f64::NAN,
        (Draw::Special, 1) => f64::INFINITY,
        (Draw::Special, 2) => f64::NEG_INFINITY,
        (Draw::Wide | Draw::Special, _) => 2000.0 * fraction - 1000.0,
    }
}

fn number(draw: Draw, dtype: DType) -> Scalar {
    match (dtype.kind(), draw) {
        (Kind::Bool, _) => Bool(random() % 2 == 1),
        (Kind::Float, _) => Float(float(draw)),
        (Kind::Complex, Draw::Factors) if random() % 2 == 1 => Complex(0.0, float(draw)),
        (Kind::Complex, Draw::Factors) => Complex(float(draw), 0.0),
        (Kind::Complex, Draw::Special) => number(Draw::Wide, dtype),
        (Kind::Complex, _) => Complex(float(draw), float(draw)),
        (Kind::Unsigned, Draw::Small) => Int(float(draw).abs() as i128),
        (_, Draw::Small) => Int(float(draw) as i128),
        (_, Draw::Factors) => Int((random() | 1).into()),
        _ => Int(random().into()),
    }
}

impl Trial {
    /// A new array in C order. Structs get random bytes.
    pub(super) fn sample(&self, draw: Draw, dtype: DType, shape: &[usize]) -> Outcome<Array> {
        let len: usize = shape.iter().product();
        if dtype.kind() == Kind::Opaque {
            return self.upload_bytes(&random_bytes(len * dtype.size()), dtype, shape);
        }
        let values: Vec<_> = (0..len).map(|_| number(draw, dtype)).collect();
        Ok(self.upload(&values, dtype)?.reshape(shape)?)
    }

    /// A vector of `values`, wrapped or rounded to `dtype`.
    pub(super) fn upload(&self, values: &[Scalar], dtype: DType) -> Outcome<Array> {
        let mut bytes = Vec::with_capacity(values.len() * dtype.size());
        for &value in values {
            bytes.extend_from_slice(&host::cast(value, dtype).encode(dtype)?[..dtype.size()]);
        }
        self.upload_bytes(&bytes, dtype, &[values.len()])
    }

    fn upload_bytes(&self, bytes: &[u8], dtype: DType, shape: &[usize]) -> Outcome<Array> {
        Ok(self.on().from_slice(bytes)?.reinterpret(dtype)?.reshape(shape)?)
    }
}
