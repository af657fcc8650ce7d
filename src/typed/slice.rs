//! Ranges of typed memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

use bytemuck::Pod;

use super::Buf;
use crate::error::{Error, Result};
use crate::memory::Memory;

/// Some elements of a [`Buf`], to read, to copy from or to pass to a kernel.
///
/// ```
/// let queue = clkeep::Queue::preferred()?;
/// let x = clkeep::Buf::from_slice(&queue, &[10, 11, 12, 13])?;
/// assert_eq!(x.slice(1..=2)?.to_vec(&queue)?, [11, 12]);
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Slice<'a, T> {
    // Not public, since a caller who passed it on would lose the offset.
    pub(super) memory: &'a Memory,
    /// In elements, as is `len`. They all lie inside the memory.
    start: usize,
    len: usize,
    element: PhantomData<fn() -> T>,
}

/// Some elements of a [`Buf`], which can be written too. Disjoint ones can be mapped at once.
///
/// ```
/// let queue = clkeep::Queue::preferred()?;
/// let mut x = clkeep::Buf::from_slice(&queue, &[1, 2, 3, 4])?;
/// let (mut left, mut right) = x.split_at_mut(2)?;
/// left.map_mut(&queue)?.swap_with_slice(&mut right.map_mut(&queue)?);
/// assert_eq!(x.to_vec(&queue)?, [3, 4, 1, 2]);
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Debug)]
pub struct SliceMut<'a, T: Pod>(pub(super) Slice<'a, T>);

impl<'a, T: Pod> Slice<'a, T> {
    #[inline]
    pub(super) fn whole(buf: &'a Buf<T>) -> Self {
        Self { memory: buf.memory(), start: 0, len: buf.len(), element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// The same elements.
    pub fn as_slice(&self) -> Self {
        *self
    }

    /// Where it lies in its memory.
    #[inline]
    pub(super) fn bytes(&self) -> Range<usize> {
        self.start * size_of::<T>()..(self.start + self.len) * size_of::<T>()
    }

    pub(super) fn narrowed(self, range: impl RangeBounds<usize>) -> Result<Self> {
        // Wide enough for one past `usize::MAX`.
        let start = match range.start_bound() {
            Bound::Included(&at) => at as u128,
            Bound::Excluded(&at) => at as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&at) => at as u128 + 1,
            Bound::Excluded(&at) => at as u128,
            Bound::Unbounded => self.len as u128,
        };
        if start > end || end > self.len as u128 {
            let len = self.len;
            return Err(Error::Index(format!(
                "{start}..{end} is out of bounds for {len} elements"
            )));
        }
        Ok(Self { start: self.start + start as usize, len: (end - start) as usize, ..self })
    }

    /// Refuses `other` elements, which are `what`, unless it has as many.
    pub(super) fn check_len(&self, other: usize, what: &str) -> Result<()> {
        if other == self.len {
            return Ok(());
        }
        Err(Error::Shape(format!("{what} has {other} elements, where {} are needed", self.len)))
    }
}

impl<T: Pod> SliceMut<'_, T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// The same elements, to read.
    pub fn as_slice(&self) -> Slice<'_, T> {
        self.0
    }
}

impl<'a, T: Pod> From<&'a Buf<T>> for Slice<'a, T> {
    fn from(buf: &'a Buf<T>) -> Self {
        buf.as_slice()
    }
}

impl<'a, T: Pod> From<&Slice<'a, T>> for Slice<'a, T> {
    fn from(slice: &Slice<'a, T>) -> Self {
        *slice
    }
}

impl<'a, T: Pod> From<&'a SliceMut<'_, T>> for Slice<'a, T> {
    fn from(slice: &'a SliceMut<'_, T>) -> Self {
        slice.0
    }
}

impl<T> fmt::Debug for Slice<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (range, element) = (self.start..self.start + self.len, std::any::type_name::<T>());
        write!(f, "{range:?} of {element} in {:?}", self.memory)
    }
}
