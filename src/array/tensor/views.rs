//! Views: other arrangements of a tensor's elements, made without copying.

use std::borrow::Borrow;
use std::marker::PhantomData;
use std::ops::Deref;

use super::subscript::check_ranges;
use super::{AxisIndex, Dims, Subscript, Tensor};
use crate::array::{Element, Index, LazyArray, Recorder, Result, resolve_axis};

/// Elements of a [`Tensor`], which cannot be written through it. It has all the tensor's other
/// methods, and `clone` copies the elements into a new tensor.
///
/// It borrows nothing: it keeps the memory alive, and sees later writes to it. So a stencil can
/// read what it writes.
///
/// ```
/// use clkeep::array::{Tensor, Workspace};
///
/// let mut x = Tensor::from_slice(&Workspace::preferred()?, &[1.0f32, 2.0, 4.0])?;
/// let n = x.len();
/// x.slice_mut(1..)?.assign(x.slice(..n - 1)?)?;
/// assert_eq!(x.to_vec()?, [1.0, 1.0, 2.0]);
/// # Ok::<(), clkeep::Error>(())
/// ```
pub struct View<T>(Tensor<T>);

impl<T> Deref for View<T> {
    type Target = Tensor<T>;

    fn deref(&self) -> &Tensor<T> {
        &self.0
    }
}

impl<T> Borrow<Tensor<T>> for View<T> {
    fn borrow(&self) -> &Tensor<T> {
        self
    }
}

impl<T> Borrow<Tensor<T>> for &View<T> {
    fn borrow(&self) -> &Tensor<T> {
        self
    }
}

impl<T> AsRef<Recorder> for View<T> {
    fn as_ref(&self) -> &Recorder {
        self.0.as_ref()
    }
}

impl<T: Element> Tensor<T> {
    /// Another arrangement of the same elements.
    fn arranged(&self, view: impl FnOnce(&LazyArray) -> Result<LazyArray>) -> Result<View<T>> {
        let array = Some(view(self.lazy()?)?);
        Ok(View(Self { array, common: self.common.clone(), element: PhantomData }))
    }

    /// The elements that a subscript picks: `1..n`, `(.., 0)`, `(step(.., 2), -1)`.
    ///
    /// # Errors
    /// [`Error::Index`](crate::Error::Index) if a position or a range is out of bounds, or if there
    /// are more of them than axes.
    pub fn slice(&self, subscript: impl Subscript) -> Result<View<T>> {
        self.indexed(&subscript.into_indices())
    }

    fn indexed(&self, indices: &[Index]) -> Result<View<T>> {
        let view = self.arranged(|array| array.index(indices))?;
        check_ranges(indices, self.shape()).map(|()| view)
    }

    /// Like [`slice`](Self::slice), on one axis: a position, which removes the axis, or a range.
    pub fn index_axis(&self, axis: isize, index: impl AxisIndex) -> Result<View<T>> {
        let mut indices = vec![Index::from(..); resolve_axis(axis, self.lazy()?.rank())?];
        indices.push(index.into_index());
        self.indexed(&indices)
    }

    /// A row of a matrix, or of each in a stack.
    pub fn row(&self, index: usize) -> Result<View<T>> {
        self.index_axis(-2, index)
    }

    /// A column of a matrix, or of each in a stack.
    pub fn column(&self, index: usize) -> Result<View<T>> {
        self.index_axis(-1, index)
    }

    /// The diagonal of a matrix, or of each in a stack.
    pub fn diag(&self) -> Result<View<T>> {
        self.arranged(|array| array.diagonal(0, -2, -1))
    }

    /// The axes in reverse order.
    pub fn t(&self) -> View<T> {
        let failed = |error| View(Self::new(self.as_ref(), Err(error)));
        self.arranged(LazyArray::transpose).unwrap_or_else(failed)
    }

    /// The view whose axis `k` is this tensor's axis `axes[k]`.
    pub fn permuted_axes(&self, axes: impl Dims) -> Result<View<T>> {
        self.arranged(|array| array.permute(&axes.extents()))
    }

    /// The view in which two axes have changed places.
    pub fn swapped_axes(&self, a: isize, b: isize) -> Result<View<T>> {
        self.arranged(|array| array.swap_axes(a, b))
    }

    /// One axis backwards.
    pub fn flipped(&self, axis: isize) -> Result<View<T>> {
        self.arranged(|array| array.flip_axes(Some(&[axis])))
    }

    /// A new axis of extent one, which is `axis` of the result.
    pub fn insert_axis(&self, axis: isize) -> Result<View<T>> {
        self.arranged(|array| array.expand_dims(&[axis]))
    }

    /// The view without the axes of extent one.
    pub fn squeeze(&self) -> Result<View<T>> {
        self.arranged(|array| array.squeeze(None))
    }

    /// The elements stretched to `shape`.
    pub fn broadcast(&self, shape: impl Dims) -> Result<View<T>> {
        self.arranged(|array| array.broadcast_to(&shape.extents()))
    }

    /// The elements, in C order, in another shape. They are copied if their strides do not allow
    /// that.
    #[track_caller]
    pub fn reshape(&self, shape: impl Dims) -> Result<View<T>> {
        let reshaped = self.common.recorder.executor().reshape(self.lazy()?, &shape.extents());
        self.arranged(|_| reshaped)
    }

    /// Like [`reshape`](Self::reshape), for a result that can be written.
    #[track_caller]
    pub fn into_shape(self, shape: impl Dims) -> Result<Self> {
        Ok(self.reshape(shape)?.0)
    }

    /// The elements, in C order, along one axis.
    #[track_caller]
    pub fn flatten(&self) -> Result<View<T>> {
        self.reshape(self.len())
    }

    /// Like [`slice`](Self::slice), for a tensor whose writes go to this one.
    pub fn slice_mut(&mut self, subscript: impl Subscript) -> Result<Self> {
        Ok(self.slice(subscript)?.0)
    }

    /// Like [`index_axis`](Self::index_axis), to write.
    pub fn index_axis_mut(&mut self, axis: isize, index: impl AxisIndex) -> Result<Self> {
        Ok(self.index_axis(axis, index)?.0)
    }

    /// Like [`row`](Self::row), to write.
    pub fn row_mut(&mut self, index: usize) -> Result<Self> {
        Ok(self.row(index)?.0)
    }

    /// Like [`column`](Self::column), to write.
    pub fn column_mut(&mut self, index: usize) -> Result<Self> {
        Ok(self.column(index)?.0)
    }

    /// Like [`diag`](Self::diag), to write.
    pub fn diag_mut(&mut self) -> Result<Self> {
        Ok(self.diag()?.0)
    }
}
