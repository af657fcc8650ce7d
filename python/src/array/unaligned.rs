//! Arrays whose offset is no whole number of items, as in packed records.
//!
//! A kernel cannot load such items, and the engine cannot describe them. So the layout has the
//! offset rounded down to whole items, and the bytes that are left over are the *misalignment*.
//! Transfers go straight to the bytes, and all else works on an aligned copy.

use clkeep::array::{Array, DType, Executor, Layout, Order, Result};

/// The elements of `place`, each `misalignment` bytes further on.
pub(super) struct Unaligned {
    pub place: Array,
    pub misalignment: usize,
}

impl Unaligned {
    /// The bytes from the lowest element to the end of the highest.
    pub fn span(&self) -> Result<Array> {
        let span = self.place.byte_span();
        self.as_bytes(Layout::new(&[span.len()], &[1], span.start + self.misalignment)?)
    }

    /// The elements' own bytes, along one more axis.
    fn bytes(&self) -> Result<Array> {
        let (layout, size) = (self.place.layout(), self.place.dtype().size());
        let shape = [layout.shape(), &[size]].concat();
        // The stride of an axis with one entry is never used, and may be anything.
        let in_bytes = |stride: &isize| stride.saturating_mul(size as isize);
        let strides: Vec<_> = layout.strides().iter().map(in_bytes).chain([1]).collect();
        self.as_bytes(Layout::new(&shape, &strides, layout.offset() * size + self.misalignment)?)
    }

    fn as_bytes(&self, layout: Layout) -> Result<Array> {
        Array::from_memory(self.place.memory().clone(), DType::UInt8, layout)
    }

    /// A copy with the same strides, in memory of its own.
    pub fn aligned_copy(&self, on: Executor<'_>) -> Result<Array> {
        let layout = self.place.layout();
        let offset = layout.offset() - layout.span().start;
        let (memory, ..) = on.eval_in(&self.span()?, Order::C)?.into_parts();
        let layout = Layout::new(layout.shape(), layout.strides(), offset)?;
        Array::from_memory(memory, self.place.dtype(), layout)
    }

    /// Lets `work` change an aligned copy, and writes its elements back.
    #[cold]
    pub fn change(
        &self,
        on: Executor<'_>,
        work: impl FnOnce(Executor<'_>, &Array) -> Result<()>,
    ) -> Result<()> {
        let copy = self.aligned_copy(on)?;
        work(on, &copy)?;
        self.write_back(on, &copy)
    }

    /// Assigns the elements of an aligned copy to these.
    pub fn write_back(&self, on: Executor<'_>, copy: &Array) -> Result<()> {
        on.assign(&self.bytes()?, &Unaligned { place: copy.clone(), misalignment: 0 }.bytes()?)
    }
}
