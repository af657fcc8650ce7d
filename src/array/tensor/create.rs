//! New tensors.

use bytemuck::Pod;

use super::results::{at_once, with_all};
use super::{Dims, Float, Inexact, Number, Tensor};
use crate::Buf;
use crate::array::{
    Array, Element, Error, GridIndexing, Interval, Layout, Order, Recorder, Result, Scalar,
};

/// The first argument of each, `on`, is a [`Workspace`](crate::array::Workspace), a tensor of one,
/// or a [`Recorder`], which can have any allocator.
impl<T: Element> Tensor<T> {
    /// Uploads `values` as a vector, and waits for that.
    #[track_caller]
    pub fn from_slice(on: &impl AsRef<Recorder>, values: &[T]) -> Result<Self> {
        Self::create(on, |on| on.from_slice(values))
    }

    /// Uploads the rows of a matrix.
    #[track_caller]
    pub fn from_rows<const N: usize>(on: &impl AsRef<Recorder>, rows: &[[T; N]]) -> Result<Self> {
        Self::from_slice(on, rows.as_flattened())?.into_shape([rows.len(), N])
    }

    /// Uploads `values`, which fill `shape` in C order.
    #[track_caller]
    pub fn from_shape_vec(
        on: &impl AsRef<Recorder>,
        shape: impl Dims,
        values: Vec<T>,
    ) -> Result<Self> {
        Self::from_slice(on, &values)?.into_shape(shape)
    }

    /// The elements of `buf` as a vector, with no copy. That is how to [upload](Buf::upload)
    /// without waiting.
    pub fn from_buf(on: &impl AsRef<Recorder>, buf: Buf<T>) -> Result<Self>
    where
        T: Pod,
    {
        let layout = Layout::dense(&[buf.len()], Order::C)?;
        Self::from_array(on, Array::from_memory(buf, T::DTYPE, layout)?)
    }

    /// An array of the engine's, with no copy: the tensor shares the memory with its other views.
    ///
    /// # Errors
    /// [`Error::Type`] if its type is not `T`.
    pub fn from_array(on: &impl AsRef<Recorder>, array: Array) -> Result<Self> {
        if array.dtype() != T::DTYPE {
            let (given, wanted) = (array.dtype(), T::DTYPE);
            return Err(Error::Type(format!("an array of {given} is no tensor of {wanted}")));
        }
        Ok(Self::new(on.as_ref(), Ok(array.into())))
    }

    /// Zeros.
    #[track_caller]
    pub fn zeros(on: &impl AsRef<Recorder>, shape: impl Dims) -> Result<Self> {
        Self::create(on, |on| on.zeros(&shape.extents(), T::DTYPE))
    }

    /// Ones.
    #[track_caller]
    pub fn ones(on: &impl AsRef<Recorder>, shape: impl Dims) -> Result<Self> {
        Self::create(on, |on| on.full(&shape.extents(), 1, T::DTYPE))
    }

    /// `value` everywhere.
    #[track_caller]
    pub fn from_elem(on: &impl AsRef<Recorder>, shape: impl Dims, value: T) -> Result<Self>
    where
        T: Into<Scalar>,
    {
        Self::create(on, |on| on.full(&shape.extents(), value, T::DTYPE))
    }

    /// The identity matrix.
    #[track_caller]
    pub fn eye(on: &impl AsRef<Recorder>, side: usize) -> Result<Self> {
        Self::create(on, |on| on.eye(side, side, 0, T::DTYPE))
    }

    /// Joins tensors along an axis that they have.
    #[track_caller]
    pub fn concatenate(axis: isize, tensors: &[&Self]) -> Result<Self> {
        at_once(first_of(tensors)?, |on| with_all(tensors, |all| on.concatenate(all, Some(axis))))
    }

    /// Joins tensors of one shape along a new axis.
    #[track_caller]
    pub fn stack(axis: isize, tensors: &[&Self]) -> Result<Self> {
        at_once(first_of(tensors)?, |on| with_all(tensors, |all| on.stack(all, axis)))
    }

    /// For each of `vectors`, its coordinate at every point of the grid that they span.
    #[track_caller]
    pub fn meshgrid(vectors: &[&Self], indexing: GridIndexing) -> Result<Vec<Self>> {
        at_once(first_of(vectors)?, |on| with_all(vectors, |all| on.meshgrid(all, indexing)))
    }
}

impl<T: Number + Into<Scalar>> Tensor<T> {
    /// The numbers from `start` up to but not including `end`.
    #[track_caller]
    pub fn range(on: &impl AsRef<Recorder>, start: T, end: T, step: T) -> Result<Self> {
        Self::create(on, |on| on.range(Interval::new(start, end, step), Some(T::DTYPE)))
    }
}

impl<T: Inexact + Into<Scalar>> Tensor<T> {
    /// `len` evenly spaced numbers, of which `end` is the last.
    #[track_caller]
    pub fn linspace(on: &impl AsRef<Recorder>, start: T, end: T, len: usize) -> Result<Self> {
        Self::create(on, |on| on.linspace(start, end, len, true, T::DTYPE))
    }
}

impl<T: Float> Tensor<T> {
    /// The frequency of each entry of the [`fft`](Self::fft) of `len` samples, `spacing` apart.
    #[track_caller]
    pub fn fftfreq(on: &impl AsRef<Recorder>, len: usize, spacing: f64) -> Result<Self> {
        Self::create(on, |on| on.fftfreq(len, spacing, T::DTYPE))
    }

    /// The same for [`rfft`](Self::rfft).
    #[track_caller]
    pub fn rfftfreq(on: &impl AsRef<Recorder>, len: usize, spacing: f64) -> Result<Self> {
        Self::create(on, |on| on.rfftfreq(len, spacing, T::DTYPE))
    }
}

/// Where an operation on all of `tensors` runs.
pub(super) fn first_of<'t, T>(tensors: &[&'t Tensor<T>]) -> Result<&'t Recorder> {
    let none = || Error::Value("the operation needs at least one tensor".into());
    tensors.first().map(|&tensor| tensor.as_ref()).ok_or_else(none)
}
