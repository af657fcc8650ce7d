//! Single numbers on the host.

use num_complex::Complex;

use super::{DType, Error, Kind, Result};
use crate::half;

/// A number with a kind but no width: next to an array it takes the array's precision.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Scalar {
    Bool(bool),
    Int(i128),
    /// An integer beyond `i128`, rounded. No integer type holds it.
    HugeInt(f64),
    Float(f64),
    /// The real and the imaginary part.
    Complex(f64, f64),
}

impl Scalar {
    /// The type of an array made from this number alone.
    pub fn dtype(self) -> DType {
        match self {
            Scalar::Bool(_) => DType::Bool,
            Scalar::Int(value) if value > i64::MAX.into() => DType::UInt64,
            Scalar::Int(_) | Scalar::HugeInt(_) => DType::Int64,
            Scalar::Float(_) => DType::Float64,
            Scalar::Complex(..) => DType::Complex128,
        }
    }

    /// The type in which this number meets an array of `dtype`.
    pub fn promote(self, dtype: DType) -> Result<DType> {
        match (self, dtype.kind()) {
            (Scalar::Complex(..), Kind::Float | Kind::Complex) => dtype.promote(DType::Complex64),
            (Scalar::Int(_) | Scalar::HugeInt(_), Kind::Signed | Kind::Unsigned)
            | (_, Kind::Float | Kind::Complex) => Ok(dtype),
            _ => dtype.promote(self.dtype()),
        }
    }

    /// The real and the imaginary part.
    pub fn parts(self) -> (f64, f64) {
        match self {
            Scalar::Bool(value) => (value.into(), 0.0),
            Scalar::Int(value) => (value as f64, 0.0),
            Scalar::HugeInt(value) | Scalar::Float(value) => (value, 0.0),
            Scalar::Complex(re, im) => (re, im),
        }
    }

    /// The nearest `i128`, if this is an integer.
    pub(super) fn as_int(self) -> Option<i128> {
        match self {
            Scalar::Int(value) => Some(value),
            Scalar::HugeInt(value) => Some(value as i128),
            _ => None,
        }
    }

    /// This number as an item of `dtype`, in the first `dtype.size()` bytes.
    pub(crate) fn encode(self, dtype: DType) -> Result<[u8; 16]> {
        let mut item = [0; 16];
        let mut put = |bytes: &[u8]| item[..bytes.len()].copy_from_slice(bytes);
        let (re, im) = self.parts();
        let is_complex = matches!(self, Scalar::Complex(..));
        match dtype {
            DType::Bool => put(&[(re != 0.0 || im != 0.0).into()]),
            DType::Complex64 => put(bytemuck::bytes_of(&[re as f32, im as f32])),
            DType::Complex128 => put(bytemuck::bytes_of(&[re, im])),
            DType::Float16 if !is_complex => put(&half::bits_of(re).to_ne_bytes()),
            DType::Float32 if !is_complex => put(&(re as f32).to_ne_bytes()),
            DType::Float64 if !is_complex => put(&re.to_ne_bytes()),
            _ => {
                let value = self.integer(dtype)?;
                match dtype.size() {
                    1 => put(&[value as u8]),
                    2 => put(&(value as u16).to_ne_bytes()),
                    4 => put(&(value as u32).to_ne_bytes()),
                    _ => put(&(value as u64).to_ne_bytes()),
                }
            }
        }
        Ok(item)
    }

    /// The item of `dtype` that `bytes` start with.
    pub(crate) fn decode(bytes: &[u8], dtype: DType) -> Result<Scalar> {
        fn first<T: bytemuck::Pod>(bytes: &[u8]) -> T {
            bytemuck::pod_read_unaligned(&bytes[..size_of::<T>()])
        }
        Ok(match dtype {
            DType::Bool => Scalar::Bool(bytes[0] != 0),
            DType::Int8 => first::<i8>(bytes).into(),
            DType::Int16 => first::<i16>(bytes).into(),
            DType::Int32 => first::<i32>(bytes).into(),
            DType::Int64 => first::<i64>(bytes).into(),
            DType::UInt8 => bytes[0].into(),
            DType::UInt16 => first::<u16>(bytes).into(),
            DType::UInt32 => first::<u32>(bytes).into(),
            DType::UInt64 => first::<u64>(bytes).into(),
            DType::Float16 => half::value_of(first(bytes)).into(),
            DType::Float32 => first::<f32>(bytes).into(),
            DType::Float64 => first::<f64>(bytes).into(),
            DType::Complex64 => Complex::<f32>::new(first(bytes), first(&bytes[4..])).into(),
            DType::Complex128 => Complex::<f64>::new(first(bytes), first(&bytes[8..])).into(),
            DType::Opaque(_) => return Err(Error::Type(format!("{dtype} is not a number"))),
        })
    }

    /// The nearest number that `dtype` holds, if both are real and `dtype` is floating-point.
    pub(crate) fn rounded_to(self, dtype: DType) -> Scalar {
        match (self, dtype) {
            (Scalar::Complex(..), _) => self,
            (_, DType::Float16) => half::value_of(half::bits_of(self.parts().0)).into(),
            (_, DType::Float32) => (self.parts().0 as f32).into(),
            (_, DType::Float64) => self.parts().0.into(),
            _ => self,
        }
    }

    /// This number, without its fraction, if the integer type `dtype` can hold it.
    fn integer(self, dtype: DType) -> Result<i128> {
        let (range, value) = match (dtype.integer_range(), self) {
            (None, _) | (_, Scalar::Complex(..)) => {
                return Err(Error::Type(format!("cannot convert {self} to {dtype}")));
            }
            (_, Scalar::Float(value)) if value.is_nan() => {
                return Err(Error::Value(format!("cannot convert NaN to {dtype}")));
            }
            (Some(range), Scalar::Bool(value)) => (range, value.into()),
            (Some(range), Scalar::Int(value)) => (range, value),
            (Some(range), Scalar::HugeInt(value) | Scalar::Float(value)) => (range, value as i128),
        };
        if !(range.0..=range.1).contains(&value) {
            return Err(Error::Overflow(format!("{self} is out of bounds for {dtype}")));
        }
        Ok(value)
    }
}

impl std::fmt::Display for Scalar {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Scalar::Bool(value) => write!(f, "{value}"),
            Scalar::Int(value) => write!(f, "{value}"),
            Scalar::HugeInt(value) | Scalar::Float(value) => write!(f, "{value:?}"),
            Scalar::Complex(re, im) => write!(f, "({re}{im:+}j)"),
        }
    }
}

macro_rules! scalars_from {
    ($variant:ident: $($rust:ty),*) => {$(
        impl From<$rust> for Scalar {
            fn from(value: $rust) -> Scalar {
                Scalar::$variant(value.into())
            }
        }
    )*};
}

scalars_from!(Bool: bool);
scalars_from!(Int: i8, i16, i32, i64, u8, u16, u32, u64);
scalars_from!(Float: f32, f64);

impl From<usize> for Scalar {
    fn from(value: usize) -> Scalar {
        Scalar::Int(value as i128)
    }
}

impl From<isize> for Scalar {
    fn from(value: isize) -> Scalar {
        Scalar::Int(value as i128)
    }
}

impl From<half::Half> for Scalar {
    fn from(value: half::Half) -> Scalar {
        f32::from(value).into()
    }
}

impl<T: Into<f64>> From<Complex<T>> for Scalar {
    fn from(value: Complex<T>) -> Scalar {
        Scalar::Complex(value.re.into(), value.im.into())
    }
}
