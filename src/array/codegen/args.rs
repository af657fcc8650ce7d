//! The arguments of a generated kernel.

use smallvec::SmallVec;

use crate::Arg;
use crate::array::codegen::walk::Walk;
use crate::array::{Array, DType, Expr, Result, Scalar};
use crate::command::Span;

/// The width of `idx_t`, the signed type that a kernel counts elements in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum IndexWidth {
    Narrow,
    Wide,
}

impl IndexWidth {
    /// The width for visiting `len` positions of `arrays`. Narrow indices leave room to round up
    /// to whole work-groups and to step once past the end.
    pub fn covering<'a>(len: usize, arrays: impl IntoIterator<Item = &'a Array>) -> IndexWidth {
        let reach = arrays.into_iter().map(|array| array.layout().span().end).fold(len, usize::max);
        if reach <= 1 << 30 { IndexWidth::Narrow } else { IndexWidth::Wide }
    }
}

enum Slot<'a> {
    Read(&'a Array),
    Write(&'a Array),
    Value([u8; 16], usize),
}

/// Arguments in the order of a kernel's parameters.
pub(crate) struct Args<'a> {
    slots: SmallVec<[Slot<'a>; 24]>,
    width: IndexWidth,
}

impl<'a> Args<'a> {
    pub fn new(width: IndexWidth) -> Self {
        Args { slots: SmallVec::new(), width }
    }

    /// Two parameters: `global const T *` and the `idx_t` offset of the first element.
    pub fn read(&mut self, array: &'a Array) -> &mut Self {
        self.push(Slot::Read(array)).index(array.layout().offset())
    }

    /// Two parameters: `global T *` and the `idx_t` offset of the first element.
    pub fn write(&mut self, array: &'a Array) -> &mut Self {
        self.write_from_start(array).index(array.layout().offset())
    }

    /// A `global T *`, for an array at offset zero. The kernel writes every element.
    pub fn write_from_start(&mut self, array: &'a Array) -> &mut Self {
        self.push(Slot::Write(array))
    }

    /// Plain data of at most 16 bytes.
    pub fn value<T: bytemuck::Pod>(&mut self, value: T) -> &mut Self {
        let mut bytes = [0; 16];
        bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        self.push(Slot::Value(bytes, size_of::<T>()))
    }

    /// An `idx_t` count or position.
    pub fn index(&mut self, value: usize) -> &mut Self {
        self.stride(value as isize)
    }

    /// An `idx_t` that may be negative.
    #[inline]
    pub fn stride(&mut self, value: isize) -> &mut Self {
        match self.width {
            IndexWidth::Narrow => self.value(value as i32),
            IndexWidth::Wide => self.value(value as i64),
        }
    }

    /// A number as an item of `dtype`.
    pub fn scalar(&mut self, value: Scalar, dtype: DType) -> Result<&mut Self> {
        Ok(self.push(Slot::Value(value.encode(dtype)?, dtype.size())))
    }

    /// The parameters that `WalkForm::parameters` declares.
    pub fn walk(&mut self, walk: &Walk) -> &mut Self {
        for &extent in &walk.shape[1..] {
            self.index(extent);
        }
        for &stride in walk.strides.iter().flatten() {
            self.stride(stride);
        }
        self
    }

    /// The parameters that `Source::input_parameters` declares.
    pub fn inputs<'e: 'a>(&mut self, expr: &Expr<'e>) -> Result<&mut Self> {
        for array in expr.arrays() {
            self.read(array);
        }
        for (value, dtype) in expr.scalars() {
            self.scalar(value, dtype)?;
        }
        Ok(self)
    }

    /// The bytes that these take in a kernel's parameter block, if that is more than `limit`.
    pub fn size_beyond(&self, limit: usize) -> Option<usize> {
        let place = |end: usize, slot: &Slot| {
            let size = if let Slot::Value(_, size) = slot { *size } else { 8 };
            end.next_multiple_of(size) + size
        };
        let is_many = self.slots.len() * 16 > limit;
        is_many.then(|| self.slots.iter().fold(0, place)).filter(|&bytes| bytes > limit)
    }

    #[inline]
    fn push(&mut self, slot: Slot<'a>) -> &mut Self {
        self.slots.push(slot);
        self
    }

    pub(crate) fn spans(&self) -> Vec<Span> {
        let span = |slot: &Slot| match slot {
            Slot::Read(array) => Some(array.span_read()),
            Slot::Write(array) => Some(array.span_written()),
            Slot::Value(..) => None,
        };
        self.slots.iter().filter_map(span).collect()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Arg<'_>> {
        self.slots.iter().map(|slot| match slot {
            Slot::Read(array) => Arg::Read(array.memory()),
            Slot::Write(array) => Arg::Write(array.memory()),
            Slot::Value(bytes, size) => Arg::Value(&bytes[..*size]),
        })
    }
}
