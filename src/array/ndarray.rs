//! Moving arrays to and from `ndarray`.

use ndarray::{ArrayRef, Dimension};

use super::error::show;
use super::{Array, Element, Error, Executor, Recorder, Result, Tensor};

impl Executor<'_> {
    /// Uploads an `ndarray` array or view, whatever its strides, as an array in C order.
    /// This needs the `ndarray` feature.
    ///
    /// ```
    /// # use clkeep::{Context, MemoryPool, Queue, array::Executor};
    /// # let queue = Queue::new(&Context::preferred()?)?;
    /// # let pool = MemoryPool::for_queue(&queue)?;
    /// use ndarray::{Array2, array};
    ///
    /// let on = Executor::new(&queue, &pool);
    /// let x = on.from_ndarray(&array![[1, 2, 3], [4, 5, 6]].t())?;
    /// let doubled: Array2<i32> = on.to_ndarray(&on.eval(&x + &x)?)?;
    /// assert_eq!(doubled, array![[2, 8], [4, 10], [6, 12]]);
    /// # Ok::<(), clkeep::Error>(())
    /// ```
    #[track_caller]
    pub fn from_ndarray<T: Element, D: Dimension>(&self, host: &ArrayRef<T, D>) -> Result<Array> {
        let flat = match host.as_slice() {
            Some(values) => self.from_slice(values),
            None => self.from_slice(&Vec::from_iter(host.iter().copied())),
        };
        flat?.reshape(host.shape())
    }

    /// Waits for `array` and downloads it. `D` is `IxDyn`, or else has the array's number of axes.
    /// This needs the `ndarray` feature.
    #[track_caller]
    pub fn to_ndarray<T: Element, D: Dimension>(
        &self,
        array: &Array,
    ) -> Result<ndarray::Array<T, D>> {
        let refuse = |cause: String| {
            Error::Shape(format!("cannot read an array of shape {} {cause}", show(array.shape())))
        };
        if let Some(rank) = D::NDIM.filter(|&rank| rank != array.rank()) {
            return Err(refuse(format!("as one with {rank} axes")));
        }
        ndarray::ArrayD::from_shape_vec(array.shape(), self.to_vec(array)?)
            .and_then(ndarray::ArrayD::into_dimensionality)
            .map_err(|cause| refuse(format!("into ndarray: {cause}")))
    }
}

impl<T: Element> Tensor<T> {
    /// Uploads an `ndarray` array or view, whatever its strides. This needs the `ndarray` feature.
    #[track_caller]
    pub fn from_ndarray<D: Dimension>(
        on: &impl AsRef<Recorder>,
        host: &ArrayRef<T, D>,
    ) -> Result<Self> {
        Tensor::create(on, |on| on.from_ndarray(host))
    }

    /// Waits for the elements and downloads them. This needs the `ndarray` feature.
    ///
    /// # Errors
    /// As for [`to_vec`](Self::to_vec), and [`Error::Shape`] if `D` has another number of axes.
    #[track_caller]
    pub fn to_ndarray<D: Dimension>(&self) -> Result<ndarray::Array<T, D>> {
        self.executor().to_ndarray(&self.computed()?)
    }
}
