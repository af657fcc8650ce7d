//! Where an array's elements lie in its memory.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::error::show;
use super::{Error, Result};

/// The greatest number of axes.
pub const MAX_RANK: usize = 32;

/// The extent of each axis.
pub type Shape = SmallVec<[usize; 4]>;
/// The step along each axis, in elements.
pub type Strides = SmallVec<[isize; 4]>;

/// The order of a dense array's elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// The last axis varies fastest.
    #[default]
    C,
    /// The first axis varies fastest.
    F,
}

/// A shape, with strides and an offset that count elements. Strides may be zero or negative.
#[derive(Debug, PartialEq, Eq)]
pub struct Layout {
    pub(super) shape: Shape,
    pub(super) strides: Strides,
    pub(super) offset: usize,
}

impl Clone for Layout {
    fn clone(&self) -> Self {
        let (shape, strides) = (Shape::from_slice(&self.shape), Strides::from_slice(&self.strides));
        Layout { shape, strides, offset: self.offset }
    }
}

impl Layout {
    /// A layout with any strides. It must not reach below element zero.
    pub fn new(shape: &[usize], strides: &[isize], offset: usize) -> Result<Layout> {
        let len = checked_len(shape)?;
        let (mut low, mut high) = (offset as i128, offset as i128);
        for (&extent, &stride) in shape.iter().zip(strides) {
            let reach = extent.saturating_sub(1) as i128 * stride as i128;
            *(if reach < 0 { &mut low } else { &mut high }) += reach;
        }
        if shape.len() != strides.len() || (len > 0 && low < 0) || high >= isize::MAX as i128 {
            return Err(Error::Shape(format!(
                "strides {} and offset {offset} do not fit shape {}",
                show(strides),
                show(shape)
            )));
        }
        Ok(Layout {
            shape: Shape::from_slice(shape),
            strides: Strides::from_slice(strides),
            offset,
        })
    }

    /// A layout with no gaps.
    pub fn dense(shape: &[usize], order: Order) -> Result<Layout> {
        match order {
            Order::C => Layout::dense_along(shape, (0..shape.len()).rev()),
            Order::F => Layout::dense_along(shape, 0..shape.len()),
        }
    }

    /// A layout with no gaps whose axes are nested as given, the fastest first.
    pub(crate) fn dense_along(
        shape: &[usize],
        axes: impl Iterator<Item = usize>,
    ) -> Result<Layout> {
        checked_len(shape)?;
        let mut strides: Strides = smallvec![0; shape.len()];
        let mut step = 1;
        for axis in axes {
            strides[axis] = step;
            step *= shape[axis].max(1) as isize;
        }
        Ok(Layout { shape: Shape::from_slice(shape), strides, offset: 0 })
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The step along each axis, in elements.
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// The position of the element whose indices are all zero.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the elements follow one another in `order` with no gaps.
    pub fn is_dense(&self, order: Order) -> bool {
        let mut step = 1;
        let follows = |(&extent, &stride): (&usize, &isize)| {
            let fits = extent == 1 || stride == step;
            step *= extent as isize;
            fits
        };
        let mut axes = self.shape.iter().zip(&self.strides);
        let has_no_gaps = match order {
            Order::C => axes.rev().all(follows),
            Order::F => axes.all(follows),
        };
        has_no_gaps || self.is_empty()
    }

    /// The positions from the lowest element to just past the highest.
    #[inline]
    pub fn span(&self) -> Range<usize> {
        if self.is_empty() {
            return 0..0;
        }
        let mut span = self.offset..self.offset + 1;
        for (&extent, &stride) in self.shape.iter().zip(&self.strides) {
            let reach = (extent - 1) * stride.unsigned_abs();
            if stride < 0 {
                span.start -= reach;
            } else {
                span.end += reach;
            }
        }
        span
    }

    /// Whether some axis repeats one element, as broadcasting does.
    pub fn repeats(&self) -> bool {
        !self.is_empty()
            && self.shape.iter().zip(&self.strides).any(|(&extent, &step)| extent > 1 && step == 0)
    }

    /// Whether two of its elements may be in one place, as those of sliding windows are.
    pub(crate) fn may_overlap_itself(&self) -> bool {
        let axes =
            self.strides.iter().map(|step| step.unsigned_abs()).zip(self.shape.iter().copied());
        let mut axes: Vec<_> = axes.filter(|&(_, extent)| extent > 1).collect();
        axes.sort_unstable();
        let step_past = |reach, (step, extent)| (step > reach).then(|| reach + step * (extent - 1));
        !self.is_empty() && axes.into_iter().try_fold(0_usize, step_past).is_none()
    }

    /// The strides that stretch this layout to `shape`.
    pub fn broadcast_strides(&self, shape: &[usize]) -> Result<Strides> {
        let refuse = || {
            let (from, to) = (show(&self.shape), show(shape));
            Error::Shape(format!("cannot broadcast shape {from} to {to}"))
        };
        let added = shape.len().checked_sub(self.rank()).ok_or_else(refuse)?;
        let mut strides: Strides = smallvec![0; shape.len()];
        for (axis, (&extent, &stride)) in self.shape.iter().zip(&self.strides).enumerate() {
            if extent == shape[added + axis] {
                strides[added + axis] = stride;
            } else if extent != 1 {
                return Err(refuse());
            }
        }
        Ok(strides)
    }
}

/// The number of elements of `shape`, which is refused if it is too large or has too many axes.
pub(crate) fn checked_len(shape: &[usize]) -> Result<usize> {
    if shape.len() > MAX_RANK {
        let rank = shape.len();
        return Err(Error::Shape(format!("an array has at most {MAX_RANK} axes, not {rank}")));
    }
    shape
        .iter()
        .try_fold(1isize, |len, &extent| len.checked_mul(extent.max(1).try_into().ok()?))
        .ok_or_else(|| Error::Shape(format!("shape {} is too large", show(shape))))?;
    Ok(shape.iter().product())
}

/// The shape that `a` and `b` both stretch to.
pub fn broadcast_shapes(a: &[usize], b: &[usize]) -> Result<Shape> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = Shape::from_slice(long);
    for (extent, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *extent == 1 {
            *extent = other;
        } else if other != 1 && other != *extent {
            let (a, b) = (show(a), show(b));
            return Err(Error::Shape(format!("shapes {a} and {b} cannot be broadcast together")));
        }
    }
    Ok(shape)
}

/// The position of `axis` among `rank` axes; negative ones count from the end.
pub fn resolve_axis(axis: isize, rank: usize) -> Result<usize> {
    let position = if axis < 0 { axis + rank as isize } else { axis };
    usize::try_from(position).ok().filter(|&position| position < rank).ok_or_else(|| {
        Error::Axis(format!("axis {axis} is out of bounds for an array of dimension {rank}"))
    })
}

/// The positions of several axes, none of which may be named twice.
pub fn resolve_axes(axes: &[isize], rank: usize) -> Result<Shape> {
    let mut positions = Shape::new();
    for &axis in axes {
        let position = resolve_axis(axis, rank)?;
        if positions.contains(&position) {
            return Err(Error::Value(format!("axis {axis} is repeated in {}", show(axes))));
        }
        positions.push(position);
    }
    Ok(positions)
}
