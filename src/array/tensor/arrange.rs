//! Copies in another arrangement, and indexing with tensors.

use std::borrow::Borrow;

use super::results::{Computed, operations};
use super::{Integer, Number, Operand, Tensor};
use crate::array::{Element, Order, PadMode, Result};

operations! {
    impl<T: Element> {
        /// A copy in C order with no gaps, as a kernel needs what it writes.
        fn to_contiguous() -> Self = lazily(|on, x| on.eval_in(x, Order::C));
        /// A copy with the elements moved along `axis`. Those that leave at one end come in at the
        /// other.
        fn roll(shift: isize, axis: isize) -> Self
            = at_once(|on, x| on.roll(x, &[shift], Some(&[axis])));
        /// The tensor laid out `counts[k]` times along axis `k`.
        fn tile(counts: &[usize]) -> Self = at_once(|on, x| on.tile(x, counts));
        /// Each entry along `axis`, `count` times in a row.
        fn repeat(count: usize, axis: isize) -> Self
            = at_once(|on, x| on.repeat_each(x, count, axis));
        /// The same with a count for each entry. It waits for the device.
        fn repeat_by<U: Integer>(counts: impl Borrow<Tensor<U>>, axis: isize) -> Self
            = at_once(|on, x| on.repeat(x, &counts.borrow().computed()?, axis));
        /// A copy with `widths[k]` more entries before and after axis `k`.
        fn pad(widths: &[[usize; 2]], mode: PadMode) -> Self
            = at_once(|on, x| on.pad(x, widths, mode));
        /// A copy with zeros above the diagonal that is `k` above the main one.
        fn tril(k: isize) -> Self = at_once(|on, x| on.tril(x, k));
        /// A copy with zeros below that diagonal.
        fn triu(k: isize) -> Self = at_once(|on, x| on.triu(x, k));
        /// The entries at `indices` along `axis`. Checking them waits for the device.
        fn select<U: Integer>(axis: isize, indices: impl Borrow<Tensor<U>>) -> Self
            = at_once(|on, x| on.take(x, &indices.borrow().computed()?, Some(axis)));
        /// For each position of `indices`, the element that is there, but at that index on `axis`.
        fn take_along_axis<U: Integer>(axis: isize, indices: impl Borrow<Tensor<U>>) -> Self
            = at_once(|on, x| on.take_along_axis(x, &indices.borrow().computed()?, axis));
        /// The entries where `mask`, which has the shape of the leading axes, is true.
        fn masked(mask: impl Borrow<Tensor<bool>>) -> Self
            = at_once(|on, x| on.mask_select(x, &mask.borrow().computed()?));
        /// For each axis, the indices of the elements that are true, or not zero.
        fn nonzero() -> Vec<Tensor<i64>> = at_once(|on, x| on.nonzero(x));
    }
    impl<T: Number> {
        /// Each entry along `axis` less the one before it, `times` over.
        fn diff(times: usize, axis: isize) -> Self = lazily(|on, x| on.diff(x, axis, times));
    }
}

impl<T: Element> Tensor<T> {
    /// Assigns to the entries that [`select`](Self::select) would read. Where an index repeats, the
    /// last value stays.
    #[track_caller]
    pub fn assign_selected<U: Integer>(
        &mut self,
        axis: isize,
        indices: impl Borrow<Tensor<U>>,
        values: impl Operand<T>,
    ) -> Result<()> {
        let (indices, values) = (indices.borrow().computed()?, Computed::of(&values)?);
        self.executor().scatter(&self.to_array()?, axis, &[&indices], values.input().expr())
    }

    /// Assigns to the entries that [`masked`](Self::masked) would read.
    #[track_caller]
    pub fn assign_masked(
        &mut self,
        mask: impl Borrow<Tensor<bool>>,
        values: impl Operand<T>,
    ) -> Result<()> {
        let (mask, values) = (mask.borrow().computed()?, Computed::of(&values)?);
        self.executor().mask_assign(&self.to_array()?, &mask, values.input().expr())
    }
}
