//! Element types and their promotion.

use std::fmt;

use num_complex::{Complex32, Complex64};

use super::{Error, Half, Result};

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are NumPy's")]
pub enum DType {
    /// One byte, zero for false.
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    /// Stored in two bytes on every device. Each operation computes in `Float32` and rounds its
    /// result. On the host it is a [`Half`].
    Float16,
    Float32,
    Float64,
    Complex64,
    Complex128,
    /// Items of this many bytes, such as structs, which can be moved but not computed on.
    Opaque(u32),
}

/// A family of element types, ordered so that each can hold the values of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Kind {
    Bool,
    Unsigned,
    Signed,
    Float,
    Complex,
    Opaque,
}

impl DType {
    /// Every type that can be computed on.
    pub const ALL: [DType; 14] = {
        use DType::*;
        [
            Bool, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16, Float32,
            Float64, Complex64, Complex128,
        ]
    };

    /// The type of this kind with items of `size` bytes, if there is one.
    pub fn of(kind: Kind, size: usize) -> Option<DType> {
        Self::ALL.into_iter().find(|dtype| dtype.kind() == kind && dtype.size() == size)
    }

    /// The size of one item in bytes.
    pub const fn size(self) -> usize {
        use DType::*;
        match self {
            Bool | Int8 | UInt8 => 1,
            Int16 | UInt16 | Float16 => 2,
            Int32 | UInt32 | Float32 => 4,
            Int64 | UInt64 | Float64 | Complex64 => 8,
            Complex128 => 16,
            Opaque(size) => size as usize,
        }
    }

    /// What the address of an item must be a multiple of, for kernels to load it.
    pub(crate) const fn alignment(self) -> usize {
        match self {
            DType::Opaque(size) => 1 << (size | 8).trailing_zeros(),
            _ => self.size(),
        }
    }

    /// The family that this type belongs to.
    pub const fn kind(self) -> Kind {
        use DType::*;
        match self {
            Bool => Kind::Bool,
            Int8 | Int16 | Int32 | Int64 => Kind::Signed,
            UInt8 | UInt16 | UInt32 | UInt64 => Kind::Unsigned,
            Float16 | Float32 | Float64 => Kind::Float,
            Complex64 | Complex128 => Kind::Complex,
            Opaque(_) => Kind::Opaque,
        }
    }

    /// Whether this is a signed or unsigned integer type.
    pub const fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Signed | Kind::Unsigned)
    }

    /// Whether this is a real or complex floating-point type.
    pub const fn is_inexact(self) -> bool {
        matches!(self.kind(), Kind::Float | Kind::Complex)
    }

    /// Whether computing on this type takes a device with double precision.
    pub const fn needs_fp64(self) -> bool {
        matches!(self, DType::Float64 | DType::Complex128)
    }

    /// The type of a complex type's parts; any other type is its own.
    pub const fn real(self) -> DType {
        match self {
            DType::Complex64 => DType::Float32,
            DType::Complex128 => DType::Float64,
            other => other,
        }
    }

    /// The single-precision form of a double-precision type; any other type is its own.
    pub const fn single(self) -> DType {
        match self {
            DType::Float64 => DType::Float32,
            DType::Complex128 => DType::Complex64,
            other => other,
        }
    }

    /// The type that kernels hold this one in, and that its sums and products of many terms have
    /// until they are rounded: `Float32` for `Float16`. Any other type is its own.
    pub const fn computed(self) -> DType {
        match self {
            DType::Float16 => DType::Float32,
            other => other,
        }
    }

    /// The gap between one and the next number, for a type of single or double precision.
    pub(crate) const fn epsilon(self) -> f64 {
        if self.needs_fp64() { f64::EPSILON } else { f32::EPSILON as f64 }
    }

    /// The least and greatest value of an integer type.
    pub fn integer_range(self) -> Option<(i128, i128)> {
        let bits = 8 * self.size();
        match self.kind() {
            Kind::Signed => Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1)),
            Kind::Unsigned => Some((0, (1 << bits) - 1)),
            _ => None,
        }
    }

    /// The type that holds the values of both, by NumPy's rules, which extend the array API's.
    pub fn promote(self, other: DType) -> Result<DType> {
        if self == other {
            return Ok(self);
        }
        let (low, high) = if self.kind() <= other.kind() { (self, other) } else { (other, self) };
        let size = match (low.kind(), high.kind()) {
            (_, Kind::Opaque) => {
                return Err(Error::Type(format!("{self} and {other} have no common type")));
            }
            (Kind::Unsigned, Kind::Signed) => 2 * low.size(),
            (Kind::Unsigned | Kind::Signed, Kind::Float) => (2 * low.size()).min(8),
            (Kind::Unsigned | Kind::Signed, Kind::Complex) => (4 * low.size()).min(16),
            (Kind::Float, Kind::Complex) => 2 * low.size(),
            _ => low.size(),
        };
        // Only uint64 with a signed type asks for a type that does not exist.
        Ok(DType::of(high.kind(), size.max(high.size())).unwrap_or(DType::Float64))
    }

    /// The type that moves this type's bytes unchanged. Kernels that only move data use it, so
    /// that types of one size share them and none needs double precision.
    pub(crate) fn bits(self) -> DType {
        DType::of(Kind::Unsigned, self.size()).unwrap_or(DType::Opaque(self.size() as u32))
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let family = match self.kind() {
            Kind::Bool => return f.write_str("bool"),
            Kind::Unsigned => "uint",
            Kind::Signed => "int",
            Kind::Float => "float",
            Kind::Complex => "complex",
            Kind::Opaque => "void",
        };
        write!(f, "{family}{}", 8 * self.size())
    }
}

/// A Rust type that arrays can hold.
pub trait Element: Copy {
    /// The type of an array of these.
    const DTYPE: DType;
    /// The plain data that stands for a value in device memory.
    type Stored: bytemuck::Pod + Send;
    /// Views values as they are stored.
    fn as_stored(values: &[Self]) -> &[Self::Stored];
    /// Turns what was read from a device into values.
    fn from_stored(stored: Vec<Self::Stored>) -> Vec<Self>;
}

impl Element for bool {
    const DTYPE: DType = DType::Bool;
    type Stored = u8;
    fn as_stored(values: &[bool]) -> &[u8] {
        bytemuck::cast_slice(values)
    }
    fn from_stored(stored: Vec<u8>) -> Vec<bool> {
        stored.into_iter().map(|byte| byte != 0).collect()
    }
}

macro_rules! plain_elements {
    ($($rust:ty => $dtype:ident),*) => {$(
        impl Element for $rust {
            const DTYPE: DType = DType::$dtype;
            type Stored = Self;
            fn as_stored(values: &[Self]) -> &[Self] {
                values
            }
            fn from_stored(stored: Vec<Self>) -> Vec<Self> {
                stored
            }
        }
    )*};
}

plain_elements!(
    i8 => Int8, i16 => Int16, i32 => Int32, i64 => Int64,
    u8 => UInt8, u16 => UInt16, u32 => UInt32, u64 => UInt64,
    Half => Float16, f32 => Float32, f64 => Float64, Complex32 => Complex64, Complex64 => Complex128
);
