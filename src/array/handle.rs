//! The array itself: memory, an element type and a layout.

use std::fmt::Debug;
use std::ops::Range;

use smallvec::SmallVec;

use super::error::show;
use super::{DType, Error, Layout, Order, Result};
use crate::command::{Flow, Span};
use crate::lifetime::Runs;
use crate::memory::WIDEST_LOAD;
use crate::{Context, Memory};

/// What holds an array's elements: [`Memory`], or the [`Deferred`](super::Deferred) work that will
/// make them.
pub trait Storage: Clone + Debug + PartialEq + sealed::Sealed + 'static {}

pub(super) mod sealed {
    use crate::array::{DType, Layout, Result};

    pub trait Sealed {
        /// Refuses a layout that reaches outside.
        fn check_fit(&self, dtype: DType, layout: &Layout) -> Result<()>;
        /// Whether some device that may compute on it has no double precision.
        fn lacks_fp64(&self) -> bool;
    }
}

impl Storage for Memory {}

impl sealed::Sealed for Memory {
    #[inline]
    fn check_fit(&self, dtype: DType, layout: &Layout) -> Result<()> {
        Array::check_fit(self, dtype, layout)
    }

    fn lacks_fp64(&self) -> bool {
        lacks_fp64(self.context())
    }
}

/// Whether some device of `context` has no double precision.
pub(super) fn lacks_fp64(context: &Context) -> bool {
    context.devices().iter().any(|device| !device.limits().has_fp64)
}

/// An n-dimensional array in device memory.
///
/// Clones and views share the memory. Arrays are made and computed on by an
/// [`Executor`](super::Executor). A [`LazyArray`](super::LazyArray) has the same views.
#[derive(Clone, Debug)]
pub struct Array<M: Storage = Memory> {
    // Every element of `layout` lies inside `memory`; generated kernels rely on it.
    memory: M,
    dtype: DType,
    layout: Layout,
}

impl<M: Storage> Array<M> {
    /// Views `storage` as an array, which must fit inside it.
    #[inline(always)]
    pub fn over(storage: M, dtype: DType, layout: Layout) -> Result<Self> {
        storage.check_fit(dtype, &layout)?;
        Ok(Array { memory: storage, dtype, layout })
    }

    /// Like [`over`](Self::over), for storage that is known to hold `layout`.
    #[inline(always)]
    pub(super) fn within(storage: M, dtype: DType, layout: Layout) -> Self {
        debug_assert!(storage.check_fit(dtype, &layout).is_ok());
        Array { memory: storage, dtype, layout }
    }

    /// The inverse of [`over`](Self::over).
    #[inline]
    pub fn into_parts(self) -> (M, DType, Layout) {
        (self.memory, self.dtype, self.layout)
    }

    /// Another view of the same memory.
    pub fn with_layout(&self, layout: Layout) -> Result<Self> {
        Array::over(self.memory.clone(), self.dtype, layout)
    }

    /// The whole allocation that the elements lie in. A view starts at its
    /// [`byte_span`](Self::byte_span), not at the start of this. To pass an array to a kernel, make
    /// it a [`Tensor`](super::Tensor::from_array).
    pub fn memory(&self) -> &M {
        &self.memory
    }

    /// Whether the two are the same elements in the same arrangement.
    pub fn is_same_view(&self, other: &Self) -> bool {
        self.memory == other.memory && self.dtype == other.dtype && self.layout == other.layout
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Where the elements lie in [`memory`](Self::memory).
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.layout.rank()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.layout.is_empty()
    }

    pub(crate) fn check_one_element(&self) -> Result<()> {
        match self.len() {
            1 => Ok(()),
            _ => Err(Error::Shape(format!(
                "an array of shape {} is not one element",
                show(self.shape())
            ))),
        }
    }

    /// Whether the elements follow one another in C order with no gaps.
    pub fn is_contiguous(&self) -> bool {
        self.layout.is_dense(Order::C)
    }

    /// The bytes of the memory from the lowest element to the end of the highest.
    pub fn byte_span(&self) -> Range<usize> {
        let span = self.layout.span();
        span.start * self.dtype.size()..span.end * self.dtype.size()
    }
}

impl Array {
    /// Views `memory` as an array, which must fit inside it. Its address is a multiple of an item's
    /// size, as that of all memory is but for slices of SVM and buffers in host memory.
    #[inline(always)]
    pub fn from_memory(memory: impl Into<Memory>, dtype: DType, layout: Layout) -> Result<Array> {
        Array::over(memory.into(), dtype, layout)
    }

    /// Fails where [`from_memory`](Self::from_memory) would.
    #[inline]
    pub fn check_fit(memory: &Memory, dtype: DType, layout: &Layout) -> Result<()> {
        let (end, size) = (layout.span().end, dtype.size());
        let fits = memory.is_linear()
            && size > 0
            && end.checked_mul(size).is_some_and(|end| end <= memory.size())
            && (memory.alignment() == WIDEST_LOAD
                || memory.alignment() >= dtype.alignment()
                || end == 0);
        if fits { Ok(()) } else { Err(misfit(memory, dtype, layout)) }
    }

    /// The same elements as their plain bits: see [`DType::bits`].
    pub(crate) fn bits(&self) -> Array {
        Array { dtype: self.dtype.bits(), ..self.clone() }
    }

    /// Whether there may be bytes of no element between the lowest and the highest.
    fn has_gaps(&self) -> bool {
        let axes =
            self.layout.strides().iter().zip(self.shape()).filter(|(_, extent)| **extent > 1);
        let mut axes: SmallVec<[_; 4]> =
            axes.map(|(step, extent)| (step.unsigned_abs(), *extent)).collect();
        axes.sort_unstable();
        let cover = |covered: usize, (step, extent): (usize, usize)| {
            (step == covered).then_some(covered.saturating_mul(extent))
        };
        axes.into_iter().try_fold(1, cover).is_none()
    }

    /// Fails if a command that should have written the elements is known to have failed. It does
    /// not wait.
    pub fn check_computed(&self) -> Result<()> {
        self.memory.check_computed(self.byte_span())
    }

    pub(super) fn span_read(&self) -> Span {
        self.memory
            .span(self.byte_span().start, self.byte_span().len(), Flow::Read)
            .using(self.len().saturating_mul(self.dtype().size()))
    }

    /// The span of a command that may write any of the elements.
    pub(super) fn span_changed(&self) -> Span {
        self.memory
            .span(self.byte_span().start, self.byte_span().len(), Flow::Write)
            .using(self.len().saturating_mul(self.dtype().size()))
    }

    /// The span of a command that writes every element.
    pub(super) fn span_written(&self) -> Span {
        let bytes = self.byte_span();
        if !self.has_gaps() || bytes.is_empty() {
            return self.memory.span(bytes.start, bytes.len(), Flow::Overwrite);
        }
        self.span_changed().overwriting(self.runs([0], self.shape(), self.layout.strides()))
    }

    /// The elements that loops with these extents and strides reach from each of `firsts`, which
    /// count from the first element.
    pub(super) fn runs(
        &self,
        firsts: impl IntoIterator<Item = isize>,
        shape: &[usize],
        strides: &[isize],
    ) -> Runs {
        let (length, base) = (self.dtype.size(), self.memory.offset_in_block());
        let loops = || shape.iter().zip(strides).filter(|&(&count, &step)| count > 1 && step != 0);
        let back: isize = loops().map(|(&count, &step)| (count as isize - 1) * step.min(0)).sum();
        let lowest = |first| self.layout.offset().wrapping_add_signed(first + back);
        Runs {
            starts: firsts.into_iter().map(|first| base + lowest(first) * length).collect(),
            length,
            repeats: loops().map(|(&count, step)| (count, step.unsigned_abs() * length)).collect(),
        }
    }

    /// Whether the two might have an element in common.
    pub fn may_overlap(&self, other: &Array) -> bool {
        if !self.memory.shares_block_with(&other.memory) {
            return false;
        }
        let [a, b] = [self, other].map(|array| {
            let (base, span) = (array.memory.offset_in_block(), array.byte_span());
            base + span.start..base + span.end
        });
        a.start < b.end && b.start < a.end
    }

    /// Like [`may_overlap`](Self::may_overlap), and it also tells views apart that take turns, such
    /// as two columns of a matrix.
    pub(crate) fn may_share_elements(&self, other: &Array) -> bool {
        if !self.may_overlap(other) {
            return false;
        }
        let ([a, b], axes) = ([self, other], self.shape().iter().zip(self.layout.strides()));
        let mut periods = axes
            .filter(|&(&extent, &step)| extent > 1 && step != 0)
            .map(|(_, step)| step.unsigned_abs() * self.dtype.size());
        !periods.any(|period| {
            let [(a_start, a_len), (b_start, b_len)] = [a, b].map(|it| it.bytes_within(period));
            let gap = (b_start + period - a_start) % period;
            a_len <= gap && gap + b_len <= period
        })
    }

    /// Where the elements' bytes start in each `period` bytes of the block, and how far they reach.
    fn bytes_within(&self, period: usize) -> (usize, usize) {
        let (size, axes) = (self.dtype.size(), self.shape().iter().zip(self.layout.strides()));
        let reaches = axes.filter(|(extent, _)| **extent > 1).filter_map(|(extent, step)| {
            let step = step.unsigned_abs() * size;
            (step % period != 0).then_some((extent - 1) * step)
        });
        let start = self.memory.offset_in_block() + self.byte_span().start;
        (start % period, size + reaches.sum::<usize>())
    }

    /// Announces that a kernel of your own will write every element, so that an earlier failure no
    /// longer sticks to them. It refuses an array that cannot be written.
    ///
    /// # Safety
    /// No element is read before it is written.
    pub unsafe fn discard_elements(&self) -> Result<()> {
        self.check_writable()?;
        if !self.has_gaps() {
            self.memory.forget_failures(self.byte_span());
        }
        Ok(())
    }

    /// Refuses an array whose elements cannot each be given a value of their own.
    pub(crate) fn check_writable(&self) -> Result<()> {
        if self.memory.is_read_only() {
            return Err(Error::Value(
                "the array is a constant, or lives in read-only host memory: write to a copy"
                    .into(),
            ));
        } else if self.layout.repeats() {
            return Err(Error::Value("cannot write to a broadcast view".into()));
        }
        Ok(())
    }
}

#[cold]
pub(super) fn too_small(bytes: usize, dtype: DType, layout: &Layout) -> Error {
    Error::Shape(format!(
        "{bytes} bytes cannot hold {dtype} of shape {} with strides {} at offset {} (in items)",
        show(layout.shape()),
        show(layout.strides()),
        layout.offset()
    ))
}

/// Why `memory` cannot hold such an array.
#[cold]
fn misfit(memory: &Memory, dtype: DType, layout: &Layout) -> Error {
    if !memory.is_linear() {
        Error::Type(format!("an array needs a buffer or SVM, not {memory:?}"))
    } else if dtype.size() == 0 {
        Error::Type("an array's items cannot have size zero".into())
    } else if layout.span().end.saturating_mul(dtype.size()) > memory.size() {
        too_small(memory.size(), dtype, layout)
    } else {
        Error::Value(format!(
            "the address of {dtype} must be a multiple of {}, and that of this memory is only one \
             of {}: copy it to aligned memory",
            dtype.alignment(),
            memory.alignment()
        ))
    }
}
