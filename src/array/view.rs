//! Views: other arrangements of an array's elements, made without copying.

use std::ops::Range;

use super::codegen::walk::Walk;
use super::error::show;
use super::layout::{Shape, Strides, checked_len};
use super::{Array, DType, Error, Kind, Layout, Order, Result, Storage};

/// One entry of a subscript, with Python's meaning. Negative positions count from the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Index {
    /// One position; the axis disappears.
    At(isize),
    /// Every `step`th position from `start` up to `stop`. Bounds are clamped to the axis.
    Slice {
        /// The first position, by default the end that `step` leads away from.
        start: Option<isize>,
        /// The first position left out, by default past the other end.
        stop: Option<isize>,
        /// The distance between positions, which is not zero.
        step: isize,
    },
    /// A new axis of extent one.
    NewAxis,
    /// All axes that no other entry takes.
    Ellipsis,
}

impl From<isize> for Index {
    fn from(position: isize) -> Index {
        Index::At(position)
    }
}

macro_rules! slices_from {
    ($($range:ty, |$it:pat_param| $start:expr, $stop:expr;)*) => {$(
        impl From<$range> for Index {
            fn from($it: $range) -> Index {
                Index::Slice { start: $start, stop: $stop, step: 1 }
            }
        }
    )*};
}

slices_from! {
    Range<isize>, |range| Some(range.start), Some(range.end);
    std::ops::RangeFrom<isize>, |range| Some(range.start), None;
    std::ops::RangeTo<isize>, |range| None, Some(range.end);
    std::ops::RangeFull, |_| None, None;
}

/// The first position and the number of positions that a slice takes from an axis.
fn resolve_slice(
    start: Option<isize>,
    stop: Option<isize>,
    step: isize,
    extent: usize,
) -> (isize, usize) {
    let extent = extent as isize;
    let (low, high) = if step > 0 { (0, extent) } else { (-1, extent - 1) };
    let clamp = |at: isize| (if at < 0 { at + extent } else { at }).clamp(low, high);
    let (first, last) = if step > 0 { (low, high) } else { (high, low) };
    let (start, stop) = (start.map_or(first, clamp), stop.map_or(last, clamp));
    let distance = ((stop - start) * step.signum()).max(0) as usize;
    (start, distance.div_ceil(step.unsigned_abs()))
}

impl<M: Storage> Array<M> {
    fn view(&self, shape: &[usize], strides: &[isize], moved_by: isize) -> Result<Self> {
        let moved_by = if shape.contains(&0) { 0 } else { moved_by };
        let offset = self.layout().offset().wrapping_add_signed(moved_by);
        self.with_layout(Layout::new(shape, strides, offset)?)
    }

    pub(super) fn check_axis(&self, axis: usize, added: usize) -> Result<()> {
        super::resolve_axis(axis.min(isize::MAX as usize) as isize, self.rank() + added).map(drop)
    }

    /// The view that Python writes as `array[subscript]`.
    pub fn index(&self, subscript: &[Index]) -> Result<Self> {
        let takes_axis = |entry: &&Index| matches!(entry, Index::At(_) | Index::Slice { .. });
        let (rank, taken) = (self.rank(), subscript.iter().filter(takes_axis).count());
        if taken > rank {
            return Err(Error::Index(format!(
                "{taken} indices are too many for shape {}",
                show(self.shape())
            )));
        }
        let ellipses = subscript.iter().filter(|&&entry| entry == Index::Ellipsis).count();
        if ellipses > 1 {
            return Err(Error::Index("a subscript can have only one ellipsis".into()));
        }
        let (mut shape, mut strides) = (Shape::new(), Strides::new());
        let (mut axis, mut moved_by) = (0, 0isize);
        let implied = (ellipses == 0).then_some(&Index::Ellipsis);
        for &entry in subscript.iter().chain(implied) {
            let (extents, steps) = (&self.shape()[axis..], &self.layout().strides()[axis..]);
            match entry {
                Index::NewAxis => {
                    shape.push(1);
                    strides.push(0);
                }
                Index::Ellipsis => {
                    shape.extend_from_slice(&extents[..rank - taken]);
                    strides.extend_from_slice(&steps[..rank - taken]);
                    axis += rank - taken;
                }
                Index::At(at) => {
                    let extent = extents[0] as isize;
                    if !(-extent..extent).contains(&at) {
                        return Err(Error::Index(format!(
                            "index {at} is out of bounds for axis {axis} with size {extent}"
                        )));
                    }
                    moved_by = moved_by.wrapping_add(at.rem_euclid(extent).wrapping_mul(steps[0]));
                    axis += 1;
                }
                Index::Slice { step: 0, .. } => {
                    return Err(Error::Value("a slice's step cannot be zero".into()));
                }
                Index::Slice { start, stop, step } => {
                    let (first, count) = resolve_slice(start, stop, step, extents[0]);
                    shape.push(count);
                    strides.push(if count > 1 { steps[0].wrapping_mul(step) } else { steps[0] });
                    moved_by = moved_by.wrapping_add(first.wrapping_mul(steps[0]));
                    axis += 1;
                }
            }
        }
        self.view(&shape, &strides, moved_by)
    }

    fn index_axis(&self, axis: usize, entry: Index) -> Result<Self> {
        let mut subscript: smallvec::SmallVec<[_; 4]> = smallvec::smallvec![Index::from(..); axis];
        subscript.push(entry);
        self.index(&subscript)
    }

    /// The positions `range` of one axis.
    pub fn narrow(&self, axis: usize, range: Range<usize>) -> Result<Self> {
        self.check_axis(axis, 0)?;
        let extent = self.shape()[axis];
        if range.start > range.end || range.end > extent {
            return Err(Error::Index(format!(
                "{range:?} is out of bounds for axis {axis} with size {extent}"
            )));
        }
        self.index_axis(axis, (range.start as isize..range.end as isize).into())
    }

    /// The view with one element along those of `axes` that are broadcast.
    pub(crate) fn unrepeated(&self, axes: Range<usize>) -> Result<Self> {
        axes.filter(|&axis| self.layout().strides()[axis] == 0 && self.shape()[axis] > 1)
            .try_fold(self.clone(), |view, axis| view.narrow(axis, 0..1))
    }

    /// One axis backwards.
    pub fn flip(&self, axis: usize) -> Result<Self> {
        self.check_axis(axis, 0)?;
        self.index_axis(axis, Index::Slice { start: None, stop: None, step: -1 })
    }

    /// A new axis of extent one at position `axis`.
    pub fn insert_axis(&self, axis: usize) -> Result<Self> {
        self.check_axis(axis, 1)?;
        self.index_axis(axis, Index::NewAxis)
    }

    /// The view whose axis `k` is this array's axis `axes[k]`.
    pub fn permute(&self, axes: &[usize]) -> Result<Self> {
        if axes.len() != self.rank() || !(0..self.rank()).all(|axis| axes.contains(&axis)) {
            let (axes, shape) = (show(axes), show(self.shape()));
            return Err(Error::Value(format!(
                "{axes} is not an order of the axes of shape {shape}"
            )));
        }
        let shape: Shape = axes.iter().map(|&axis| self.shape()[axis]).collect();
        let strides: Strides = axes.iter().map(|&axis| self.layout().strides()[axis]).collect();
        self.view(&shape, &strides, 0)
    }

    /// Given a number for each axis, the view that has the axes in the order of their numbers. With the
    /// axes of a [`permute`](Self::permute), it undoes that.
    pub(crate) fn sort_axes(&self, numbers: &[usize]) -> Result<Self> {
        let mut axes = Shape::from_iter(0..numbers.len());
        axes.sort_by_key(|&axis| numbers[axis]);
        self.permute(&axes)
    }

    /// The axes in reverse order.
    pub fn transpose(&self) -> Result<Self> {
        self.permute(&(0..self.rank()).rev().collect::<Shape>())
    }

    /// Axis `from` moved to position `to`, the others staying in order.
    pub fn move_axis(&self, from: usize, to: usize) -> Result<Self> {
        self.check_axis(from.max(to), 0)?;
        let mut axes: Shape = (0..self.rank()).filter(|&axis| axis != from).collect();
        axes.insert(to, from);
        self.permute(&axes)
    }

    /// This array stretched to `shape`. Such a view can be read but not written.
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        self.view(shape, &self.layout().broadcast_strides(shape)?, 0)
    }

    /// The same elements, in C order, in another shape.
    ///
    /// Fails if the strides do not allow it; [`Executor::reshape`](super::Executor::reshape)
    /// copies then.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        self.try_reshape(shape)?.ok_or_else(|| {
            let (from, to) = (show(self.shape()), show(shape));
            Error::Value(format!("this view of shape {from} cannot take shape {to} without a copy"))
        })
    }

    /// Like [`reshape`](Self::reshape), with `None` if the strides do not allow it.
    pub fn try_reshape(&self, shape: &[usize]) -> Result<Option<Self>> {
        if checked_len(shape)? != self.len() {
            let (from, to) = (show(self.shape()), show(shape));
            return Err(Error::Shape(format!("cannot reshape an array of shape {from} to {to}")));
        }
        let mut strides = Layout::dense(shape, Order::C)?.strides;
        if !self.is_contiguous() {
            // Each evenly spaced run of elements must split into whole axes.
            let own = [Strides::from_slice(self.layout().strides())];
            let runs = Walk::over(self.shape(), &own, 0..self.rank());
            let mut runs = runs.shape.iter().copied().zip(runs.strides[0].iter().copied()).rev();
            let (mut left, mut step) = (1, 1);
            for (&extent, stride) in shape.iter().zip(&mut strides).rev() {
                if left == 1 {
                    (left, step) = runs.next().unwrap_or((1, step));
                }
                if left % extent != 0 {
                    return Ok(None);
                }
                *stride = step;
                (left, step) = (left / extent, step * extent as isize);
            }
        }
        self.view(shape, &strides, 0).map(Some)
    }

    /// The real parts of a complex array.
    pub fn real(&self) -> Result<Self> {
        self.part(0)
    }

    /// The imaginary parts of a complex array.
    pub fn imag(&self) -> Result<Self> {
        self.part(1)
    }

    /// The real and the imaginary parts of a complex array, or else the array alone.
    pub(crate) fn parts(&self) -> Result<Vec<Self>> {
        match self.dtype().kind() {
            Kind::Complex => Ok(vec![self.real()?, self.imag()?]),
            _ => Ok(vec![self.clone()]),
        }
    }

    fn part(&self, position: usize) -> Result<Self> {
        let (dtype, layout) = (self.dtype(), self.layout());
        if dtype.kind() != Kind::Complex {
            return Err(Error::Type(format!("{dtype} has no real and imaginary parts to view")));
        }
        // Only an axis that is never stepped along can have a stride that wraps.
        let strides: Strides = layout.strides().iter().map(|step| step.wrapping_mul(2)).collect();
        let parts = Layout::new(self.shape(), &strides, 2 * layout.offset() + position)?;
        Array::over(self.memory().clone(), dtype.real(), parts)
    }

    /// The same bytes as items of `dtype`. If their size differs, the last axis must have no gaps,
    /// and its extent changes.
    pub fn reinterpret(&self, dtype: DType) -> Result<Self> {
        let (old, new) = (self.dtype().size() as isize, dtype.size() as isize);
        let mut layout = self.layout().clone();
        if old != new && new != 0 {
            let refuse = |why: &str| {
                let (from, shape) = (self.dtype(), show(self.shape()));
                Error::Value(format!("cannot view {from} of shape {shape} as {dtype}: {why}"))
            };
            let rescale = |count: isize| {
                let bytes = count.checked_mul(old).filter(|bytes| bytes % new == 0);
                bytes
                    .map(|bytes| bytes / new)
                    .ok_or_else(|| refuse("the bytes do not divide into items"))
            };
            let last =
                self.rank().checked_sub(1).ok_or_else(|| refuse("it has no axis to resize"))?;
            if layout.strides[last] != 1 && layout.shape[last] > 1 && !self.is_empty() {
                return Err(refuse("its last axis has gaps"));
            }
            for (stride, &extent) in layout.strides[..last].iter_mut().zip(self.shape()) {
                let is_stepped_along = extent > 1 && !self.is_empty();
                *stride = match rescale(*stride) {
                    Err(_) if !is_stepped_along => 1,
                    rescaled => rescaled?,
                };
            }
            layout.strides[last] = 1;
            layout.shape[last] = rescale(layout.shape[last] as isize)? as usize;
            layout = Layout::new(
                &layout.shape,
                &layout.strides,
                rescale(layout.offset as isize)? as usize,
            )?;
        }
        Array::over(self.memory().clone(), dtype, layout)
    }
}
