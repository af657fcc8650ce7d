//! Views that add, remove, reverse or reorder axes. Negative axes count from the end.

use super::error::show;
use super::{
    Array, Error, Index, Layout, Result, Shape, Storage, broadcast_shapes, resolve_axes,
    resolve_axis,
};

impl<M: Storage> Array<M> {
    /// The view with `entry` at each of `axes`, and whole slices at the others of `rank` positions.
    fn index_each(&self, axes: &[usize], rank: usize, entry: Index) -> Result<Self> {
        let entry_at = |axis| if axes.contains(&axis) { entry } else { Index::from(..) };
        self.index(&(0..rank).map(entry_at).collect::<Vec<_>>())
    }

    /// The view without `axes`, which must have extent one. By default, all such axes go.
    pub fn squeeze(&self, axes: Option<&[isize]>) -> Result<Self> {
        let is_single = |axis: &usize| self.shape()[*axis] == 1;
        let axes = match axes {
            Some(axes) => resolve_axes(axes, self.rank())?,
            None => (0..self.rank()).filter(is_single).collect(),
        };
        if let Some(axis) = axes.iter().find(|axis| !is_single(axis)) {
            let shape = show(self.shape());
            return Err(Error::Shape(format!(
                "axis {axis} of shape {shape} does not have extent one"
            )));
        }
        self.index_each(&axes, self.rank(), Index::At(0))
    }

    /// The view with new axes of extent one, at the positions `axes` of the result.
    pub fn expand_dims(&self, axes: &[isize]) -> Result<Self> {
        let rank = self.rank() + axes.len();
        self.index_each(&resolve_axes(axes, rank)?, rank, Index::NewAxis)
    }

    /// This vector as an array of `rank` axes, which broadcasts along all but `axis`.
    pub(crate) fn along_axis(&self, axis: usize, rank: usize) -> Result<Self> {
        let others: Shape = (0..rank).filter(|&other| other != axis).collect();
        self.index_each(&others, rank, Index::NewAxis)
    }

    /// The view with `axes`, by default all of them, backwards.
    pub fn flip_axes(&self, axes: Option<&[isize]>) -> Result<Self> {
        let rank = self.rank();
        let axes = axes.map_or_else(|| Ok((0..rank).collect()), |axes| resolve_axes(axes, rank))?;
        self.index_each(&axes, rank, Index::Slice { start: None, stop: None, step: -1 })
    }

    /// The view with each axis `from[k]` at position `to[k]`, the others staying in order.
    pub fn move_axes(&self, from: &[isize], to: &[isize]) -> Result<Self> {
        let (sources, places) = (resolve_axes(from, self.rank())?, resolve_axes(to, self.rank())?);
        if sources.len() != places.len() {
            let (from, to) = (show(from), show(to));
            return Err(Error::Value(format!("cannot move axes {from} to positions {to}")));
        }
        let mut others = (0..self.rank()).filter(|axis| !sources.contains(axis));
        let axis_at = |place| match places.iter().position(|&taken| taken == place) {
            Some(moved) => Some(sources[moved]),
            None => others.next(),
        };
        self.permute(&(0..self.rank()).filter_map(axis_at).collect::<Shape>())
    }

    /// The view in which axes `a` and `b` have changed places.
    pub fn swap_axes(&self, a: isize, b: isize) -> Result<Self> {
        let mut axes: Shape = (0..self.rank()).collect();
        axes.swap(resolve_axis(a, self.rank())?, resolve_axis(b, self.rank())?);
        self.permute(&axes)
    }

    /// The transposes of a stack of matrices: the last two axes swapped.
    pub fn matrix_transpose(&self) -> Result<Self> {
        if self.rank() < 2 {
            let shape = show(self.shape());
            return Err(Error::Shape(format!("shape {shape} is not that of matrices")));
        }
        self.swap_axes(-1, -2)
    }

    /// The view of the elements whose index along `columns` is `offset` more than along `rows`.
    /// Those two axes go, and the diagonal becomes the last.
    pub fn diagonal(&self, offset: isize, rows: isize, columns: isize) -> Result<Self> {
        let matrices = self.move_axes(&[rows, columns], &[-2, -1])?;
        let (last, skip) =
            (self.rank() - 1, |by: isize, extent| by.max(0).unsigned_abs().min(extent));
        let (height, width) = (matrices.shape()[last - 1], matrices.shape()[last]);
        let (top, left) = (skip(offset.saturating_neg(), height), skip(offset, width));
        let length = (height - top).min(width - left);
        let square =
            matrices.narrow(last - 1, top..top + length)?.narrow(last, left..left + length)?;
        let mut strides = square.layout().strides().to_vec();
        strides[last - 1] = strides[last - 1].wrapping_add(strides[last]);
        self.with_layout(Layout::new(
            &square.shape()[..last],
            &strides[..last],
            square.layout().offset(),
        )?)
    }

    /// A view of each entry along `axis`.
    pub fn unstack(&self, axis: isize) -> Result<Vec<Self>> {
        let entries = self.move_axes(&[axis], &[0])?;
        (0..entries.shape()[0]).map(|at| entries.index(&[Index::At(at as isize)])).collect()
    }

    /// `extents` as a shape for this array's elements. One may be -1, for whatever is left.
    pub fn infer_shape(&self, extents: &[isize]) -> Result<Shape> {
        let refuse = || {
            let (from, to) = (show(self.shape()), show(extents));
            Error::Shape(format!("cannot reshape an array of shape {from} to {to}"))
        };
        let open = extents.iter().position(|&extent| extent == -1);
        let known = |(axis, &extent): (usize, &isize)| {
            if Some(axis) == open { Ok(1) } else { usize::try_from(extent).map_err(|_| refuse()) }
        };
        let mut shape: Shape = extents.iter().enumerate().map(known).collect::<Result<_>>()?;
        if let Some(open) = open {
            let others = shape.iter().fold(1usize, |len, &extent| len.saturating_mul(extent));
            if self.len().checked_rem(others) != Some(0) {
                return Err(refuse());
            }
            shape[open] = self.len() / others;
        }
        Ok(shape)
    }
}

/// Views of `arrays` that are stretched to their common shape.
pub fn broadcast_arrays<M: Storage>(arrays: &[&Array<M>]) -> Result<Vec<Array<M>>> {
    let widen = |shape: Shape, array: &&Array<M>| broadcast_shapes(&shape, array.shape());
    let shape = arrays.iter().try_fold(Shape::new(), widen)?;
    arrays.iter().map(|array| array.broadcast_to(&shape)).collect()
}
