//! OpenCL's vector types, with the sizes and alignments that they have in a kernel.
//!
//! They are `Pod`, so they can be elements of a [`Buf`](crate::Buf), arguments, and fields of your
//! own structs. Each dereferences to the array of its lanes, and its operators work lane by lane.
//!
//! ```
//! use clkeep::vector::{Float3, Float4};
//!
//! let sum = Float4::new(1.0, 2.0, 3.0, 4.0) + Float4::splat(0.5);
//! assert_eq!(*sum, [1.5, 2.5, 3.5, 4.5]);
//! assert_eq!(size_of::<Float3>(), 16); // three lanes take the room of four
//! ```

use std::any::TypeId;
use std::{array, fmt, ops};

macro_rules! vector {
    ($name:ident $bytes:literal: $scalar:ty, $lanes:literal in $room:literal: $($lane:ident)*) => {
        #[doc = concat!("A vector of ", $lanes, " `", stringify!($scalar), "`.")]
        #[derive(Clone, Copy, Default)]
        #[repr(C, align($bytes))]
        pub struct $name([$scalar; $room]);

        const _: () = assert!(size_of::<$name>() == size_of::<[$scalar; $room]>());
        // SAFETY: it is an array of numbers.
        unsafe impl bytemuck::Zeroable for $name {}
        // SAFETY: as above, and by the assertion its alignment adds no padding.
        unsafe impl bytemuck::Pod for $name {}

        impl $name {
            /// A vector of these lanes.
            #[inline]
            #[allow(clippy::too_many_arguments, reason = "there is one for each lane")]
            pub fn new($($lane: $scalar),*) -> Self {
                [$($lane),*].into()
            }

            /// A vector with `value` in each lane.
            #[inline]
            pub fn splat(value: $scalar) -> Self {
                [value; $lanes].into()
            }
        }

        impl From<[$scalar; $lanes]> for $name {
            #[inline]
            fn from(lanes: [$scalar; $lanes]) -> Self {
                let mut vector = Self::default();
                *vector = lanes;
                vector
            }
        }

        impl From<$name> for [$scalar; $lanes] {
            #[inline]
            fn from(vector: $name) -> Self {
                *vector
            }
        }

        impl ops::Deref for $name {
            type Target = [$scalar; $lanes];

            #[inline]
            fn deref(&self) -> &Self::Target {
                self.0.first_chunk().expect("there is room for the lanes")
            }
        }

        impl ops::DerefMut for $name {
            #[inline]
            fn deref_mut(&mut self) -> &mut Self::Target {
                self.0.first_chunk_mut().expect("there is room for the lanes")
            }
        }

        impl PartialEq for $name {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                **self == **other
            }
        }

        impl fmt::Debug for $name {
            #[inline]
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                (**self).fmt(f)
            }
        }

        vector!(@operators $name: Add add, Sub sub, Mul mul, Div div);
    };
    (@operators $name:ident: $($trait:ident $method:ident),*) => {$(
        impl ops::$trait for $name {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                array::from_fn(|lane| ops::$trait::$method(self[lane], other[lane])).into()
            }
        }
    )*};
}

/// Each row has the vectors of 2, 3, 4, 8 and 16 lanes of a scalar, with their sizes in bytes.
macro_rules! vectors {
    ($($scalar:ty: $v2:ident $b2:literal, $v3:ident $b3:literal, $v4:ident $b4:literal,
       $v8:ident $b8:literal, $v16:ident $b16:literal;)*) => {
        $(
            vector!($v2 $b2: $scalar, 2 in 2: x y);
            vector!($v3 $b3: $scalar, 3 in 4: x y z);
            vector!($v4 $b4: $scalar, 4 in 4: x y z w);
            vector!($v8 $b8: $scalar, 8 in 8: s0 s1 s2 s3 s4 s5 s6 s7);
            vector!($v16 $b16: $scalar, 16 in 16: s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 sa sb sc sd se sf);
        )*

        /// The scalar and the number of lanes of `T`, if it is a vector, or an array that could be
        /// one. An optimised build works this out as it compiles.
        #[inline]
        pub(crate) fn lanes_of<T: 'static>() -> Option<(TypeId, usize)> {
            let id = TypeId::of::<T>();
            $(
                let lanes = match size_of::<T>() / size_of::<$scalar>() {
                    2 if is_either::<$v2, [$scalar; 2]>(id) => 2,
                    4 if id == TypeId::of::<$v3>() => 3,
                    4 if is_either::<$v4, [$scalar; 4]>(id) => 4,
                    8 if is_either::<$v8, [$scalar; 8]>(id) => 8,
                    16 if is_either::<$v16, [$scalar; 16]>(id) => 16,
                    _ => 0,
                };
                if lanes > 0 {
                    return Some((TypeId::of::<$scalar>(), lanes));
                }
            )*
            None
        }
    };
}

#[inline]
fn is_either<A: 'static, B: 'static>(id: TypeId) -> bool {
    id == TypeId::of::<A>() || id == TypeId::of::<B>()
}

vectors! {
    i8: Char2 2, Char3 4, Char4 4, Char8 8, Char16 16;
    u8: Uchar2 2, Uchar3 4, Uchar4 4, Uchar8 8, Uchar16 16;
    i16: Short2 4, Short3 8, Short4 8, Short8 16, Short16 32;
    u16: Ushort2 4, Ushort3 8, Ushort4 8, Ushort8 16, Ushort16 32;
    i32: Int2 8, Int3 16, Int4 16, Int8 32, Int16 64;
    u32: Uint2 8, Uint3 16, Uint4 16, Uint8 32, Uint16 64;
    i64: Long2 16, Long3 32, Long4 32, Long8 64, Long16 128;
    u64: Ulong2 16, Ulong3 32, Ulong4 32, Ulong8 64, Ulong16 128;
    f32: Float2 8, Float3 16, Float4 16, Float8 32, Float16 64;
    f64: Double2 16, Double3 32, Double4 32, Double8 64, Double16 128;
}
