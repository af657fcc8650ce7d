//! Moving arrays between the host and the device.

use super::error::show;
use super::{Array, Element, Error, Executor, Result};

impl Executor<'_> {
    /// Uploads `values` as an array with one axis; [`Array::reshape`] gives it others.
    #[track_caller]
    pub fn from_slice<T: Element>(&self, values: &[T]) -> Result<Array> {
        let array = self.output(&[values.len()], T::DTYPE)?;
        self.queue().write(array.memory(), 0, T::as_stored(values))?;
        Ok(array)
    }

    /// Waits for `array` and downloads its elements in C order.
    pub fn to_vec<T: Element>(&self, array: &Array) -> Result<Vec<T>> {
        if array.dtype() != T::DTYPE {
            return Err(Error::Type(format!(
                "cannot read an array of {} as {}",
                array.dtype(),
                T::DTYPE
            )));
        }
        let dense = self.contiguous(array)?;
        let stored = self.queue().read_vec(dense.memory(), dense.byte_span().start, dense.len())?;
        Ok(T::from_stored(stored))
    }

    /// Waits for an array of one element and downloads it.
    pub fn item<T: Element>(&self, array: &Array) -> Result<T> {
        if array.len() != 1 {
            return Err(Error::Shape(format!(
                "an array of shape {} is not one element",
                show(array.shape())
            )));
        }
        Ok(self.to_vec(array)?[0])
    }
}
