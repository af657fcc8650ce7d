//! Which of OpenCL's number types a Rust type is.

use std::any::TypeId;
use std::fmt;

use num_complex::{Complex32, Complex64};

use super::NumberKind::{self, Float, Signed, Unsigned};
use super::{NumberType, TypeLayout};
use crate::half::Half;

impl NumberType {
    /// The type of `T`, if that is a number, a vector, an array that could be a vector, or a
    /// complex number. Of any other type only the size is known.
    #[inline]
    pub(crate) fn of<T: 'static>() -> Option<Self> {
        let id = TypeId::of::<T>();
        if id == TypeId::of::<Complex32>() || id == TypeId::of::<Complex64>() {
            return Some(Self { kind: Float, width: size_of::<T>() / 2, lanes: 2 });
        }
        Self::of_scalar(id).or_else(|| {
            let (scalar, lanes) = crate::vector::lanes_of::<T>()?;
            Some(Self { lanes, ..Self::of_scalar(scalar)? })
        })
    }

    #[inline]
    fn of_scalar(id: TypeId) -> Option<Self> {
        macro_rules! find {
            ($($kind:ident: $($rust:ty)*;)*) => {$($(
                if id == TypeId::of::<$rust>() {
                    return Some(Self { kind: $kind, width: size_of::<$rust>(), lanes: 1 });
                }
            )*)*};
        }
        find! {
            Float: f32 f64 Half;
            Signed: i32 i64 i16 i8 isize;
            Unsigned: u32 u64 u16 u8 usize;
        }
        None
    }

    /// Whether a lane of this type can be read from one of `kind` and `width`, sign aside. The bits
    /// of a `half` may come as a `u16`, since there are no vectors of [`Half`].
    #[inline]
    fn takes_lane(self, kind: NumberKind, width: usize) -> bool {
        let is_half = (self.kind, width, kind) == (Float, 2, Unsigned);
        self.width == width && ((self.kind == Float) == (kind == Float) || is_half)
    }

    /// Why `size` bytes in such lanes are no value of this type, though their size is right.
    #[inline]
    pub(super) fn mismatch(self, size: usize, kind: NumberKind, width: usize) -> Option<String> {
        #[cold]
        fn message(wanted: NumberType, given: NumberType) -> String {
            format!("it takes {wanted}, not {given}")
        }
        (!self.takes_lane(kind, width) && self.size() == size)
            .then(|| message(self, Self { kind, width, lanes: size / width }))
    }
}

/// Its name in OpenCL C.
impl fmt::Display for NumberType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scalar = match (self.kind, self.width) {
            (Float, 2) => "half",
            (Float, 4) => "float",
            (Float, _) => "double",
            (_, 1) => "char",
            (_, 2) => "short",
            (_, 4) => "int",
            _ => "long",
        };
        write!(f, "{}{scalar}", if self.kind == Unsigned { "u" } else { "" })?;
        if self.lanes > 1 { write!(f, "{}", self.lanes) } else { Ok(()) }
    }
}

impl TypeLayout {
    /// Whether `given`, which has this size, has the same scalars in the same places. A union takes
    /// any.
    pub(crate) fn takes(&self, given: NumberType) -> bool {
        let agree =
            |(&(at, own), (given_at, given)): (&(usize, NumberType), (usize, NumberType))| {
                let sign_fits = match own.kind {
                    Signed => given.kind == Signed || !self.knows_signs,
                    Unsigned => given.kind == Unsigned,
                    Float => true,
                };
                at == given_at && own.takes_lane(given.kind, given.width) && sign_fits
            };
        [0, given.lanes].contains(&self.scalars.len())
            && self.scalars.iter().zip(Self::of(given).scalars).all(agree)
    }
}
