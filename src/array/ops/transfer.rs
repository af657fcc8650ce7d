//! Moving arrays between the host and the device.

use crate::array::error::show;
use crate::array::{Array, Element, Error, Executor, Result};

impl Executor<'_> {
    /// Uploads `values` as an array with one axis; [`Array::reshape`] gives it others.
    #[track_caller]
    pub fn from_slice<T: Element>(&self, values: &[T]) -> Result<Array> {
        check_element::<T>()?;
        let stored = T::as_stored(values);
        let array = self.output(&[stored.len()], T::DTYPE)?;
        self.queue().write(array.memory(), 0, stored)?;
        Ok(array)
    }

    /// Waits for `array` and downloads its elements in C order.
    pub fn to_vec<T: Element>(&self, array: &Array) -> Result<Vec<T>> {
        check_element::<T>()?;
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

/// Refuses an [`Element`] that would leave bytes of an array unwritten, or read those beside it.
fn check_element<T: Element>() -> Result<()> {
    if size_of::<T::Stored>() == T::DTYPE.size() {
        return Ok(());
    }
    let (name, size) = (std::any::type_name::<T>(), size_of::<T::Stored>());
    Err(Error::Type(format!(
        "{name} is stored in {size} bytes, which is not the size of {}",
        T::DTYPE
    )))
}
