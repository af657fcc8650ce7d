//! The sizes in which a pool keeps blocks.

use crate::error::{Error, Result};

/// Splits each doubling of size into equal classes, sixteen by default.
///
/// A class includes its upper bound, so a power of two wastes nothing and any other size wastes
/// less than a sixteenth of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SizeClasses {
    bits: u32,
}

impl Default for SizeClasses {
    fn default() -> Self {
        Self { bits: 4 }
    }
}

impl SizeClasses {
    /// Two to the power of `bits` classes for each doubling. `bits` is at most 10.
    pub fn new(bits: u32) -> Result<Self> {
        if bits > 10 {
            let cause = format!("{bits} bits of size class are more than 10");
            return Err(Error::refused("pool", opencl_sys::CL_INVALID_VALUE, cause));
        }
        Ok(Self { bits })
    }

    /// The number of the smallest class that holds `size` bytes.
    #[inline]
    pub fn class_of(self, size: usize) -> usize {
        let last_byte = size.saturating_sub(1);
        let shift = (last_byte | 1 << self.bits).ilog2() - self.bits;
        ((shift as usize) << self.bits) + (last_byte >> shift)
    }

    /// The size of a class's blocks, or `usize::MAX` if that overflows.
    #[inline]
    pub fn size_of(self, class: usize) -> usize {
        let shift = (class >> self.bits).saturating_sub(1);
        let steps = class - (shift << self.bits) + 1;
        if shift > steps.leading_zeros() as usize { usize::MAX } else { steps << shift }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::SizeClasses;

    proptest::proptest! {
        #[test]
        fn a_block_fits_and_wastes_under_a_sixteenth(size in 1usize.., shift in 0..usize::BITS) {
            let (classes, size) = (SizeClasses::default(), (size >> shift).max(1));
            let class = classes.class_of(size);
            let block = classes.size_of(class);
            assert!(block >= size && block - size <= size / 16);
            assert_eq!(classes.class_of(block), class);
            assert!(class == 0 || classes.size_of(class - 1) < size);
        }
    }

    #[test]
    fn powers_of_two_are_exact() {
        for classes in (0..=10).map(|bits| SizeClasses::new(bits).unwrap()) {
            for size in (0..usize::BITS).map(|exponent| 1 << exponent) {
                assert_eq!(classes.size_of(classes.class_of(size)), size);
            }
        }
    }
}
