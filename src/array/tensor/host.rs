//! Brings the elements to the host.

use super::{Subscript, Tensor};
use crate::Pending;
use crate::array::{Element, Result};

impl<T: Element> Tensor<T> {
    /// Computes the elements, waits for them, and downloads them in C order.
    ///
    /// # Errors
    /// The one that the tensor carries, [`Error::OutOfMemory`](crate::Error::OutOfMemory), or
    /// [`Error::CommandFailed`](crate::Error::CommandFailed) if a command that they depend on
    /// failed.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.executor().to_vec(&self.computed()?)
    }

    /// Enqueues what [`to_vec`](Self::to_vec) does, and fails as that does, now or when it is
    /// awaited. This call blocks while any new kernels are compiled.
    #[track_caller]
    pub fn download(&self) -> Result<Pending<Vec<T>>>
    where
        T: 'static,
    {
        let transfer = self.executor().start_download::<T>(&self.computed()?)?;
        Ok(transfer.into_future().then(T::from_stored))
    }

    /// Waits for the only element, as of a total.
    ///
    /// # Errors
    /// As for [`to_vec`](Self::to_vec), and [`Error::Shape`](crate::Error::Shape) if there is not
    /// just one.
    #[track_caller]
    pub fn item(&self) -> Result<T> {
        self.executor().item(&self.computed()?)
    }

    /// Waits for the element at `position`, such as `(2, 3)`. It fails as [`slice`](Self::slice)
    /// and [`item`](Self::item) do.
    #[track_caller]
    pub fn get(&self, position: impl Subscript) -> Result<T> {
        self.slice(position)?.item()
    }
}
