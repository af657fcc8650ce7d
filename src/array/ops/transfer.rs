//! Moving arrays between the host and the device.

use std::any::TypeId;
use std::hash::Hash;

use crate::Transfer;
use crate::array::{Array, Complex, DType, Element, Error, Executor, Kind, Layout, Order, Result};
use crate::kernel_cache::Key;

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

    /// A read-only array with one axis, which the context keeps under `key`. `make` gives its
    /// values, at least one, and is called only if they are not kept.
    ///
    /// A context keeps 64 MiB of these, and drops them when memory runs out. Keys of different types
    /// never meet, so a type of your own keeps your tables apart from those of other code.
    ///
    /// ```
    /// # let workspace = clkeep::array::Workspace::preferred()?;
    /// # let on = workspace.executor();
    /// #[derive(Hash)]
    /// struct Squares(u32);
    /// let squares = on.constant(&Squares(4), || (0..4u32).map(|n| n * n).collect())?;
    /// assert_eq!(on.to_vec::<u32>(&squares)?, [0, 1, 4, 9]);
    /// # Ok::<(), clkeep::Error>(())
    /// ```
    #[track_caller]
    pub fn constant<K: Hash + 'static, T: Element>(
        &self,
        key: &K,
        make: impl FnOnce() -> Vec<T>,
    ) -> Result<Array> {
        check_element::<T>()?;
        let mut words = Key::default();
        (TypeId::of::<K>(), T::DTYPE, key).hash(&mut words);
        let table = self
            .queue()
            .context()
            .constant_table(words.words(), || T::as_stored(&make()).to_vec())?;
        let layout = Layout::dense(&[table.size() / T::DTYPE.size()], Order::C)?;
        Array::from_memory(table, T::DTYPE, layout)
    }

    /// Waits for `array` and downloads its elements in C order.
    #[track_caller]
    pub fn to_vec<T: Element>(&self, array: &Array) -> Result<Vec<T>> {
        Ok(T::from_stored(self.start_download::<T>(array)?.wait()?))
    }

    /// Enqueues downloading the elements in C order, as they are stored.
    #[track_caller]
    pub(crate) fn start_download<T: Element>(&self, array: &Array) -> Result<Transfer<T::Stored>> {
        crate::profile::note_line();
        check_element::<T>()?;
        if array.dtype() != T::DTYPE {
            return Err(Error::Type(format!(
                "cannot read an array of {} as {}",
                array.dtype(),
                T::DTYPE
            )));
        }
        let dense = self.contiguous(array)?;
        self.queue().command().read(dense.memory(), dense.byte_span().start, dense.len())
    }

    /// Uploads `values` as a vector of the real floating-point type `dtype`.
    #[track_caller]
    pub(crate) fn upload_reals(&self, values: &[f64], dtype: DType) -> Result<Array> {
        if dtype == DType::Float64 {
            return self.from_slice(values);
        }
        let singles: Vec<f32> = values.iter().map(|&value| value as f32).collect();
        self.contiguous_as(&self.from_slice(&singles)?, dtype)
    }

    /// Waits for an array of any real type, and downloads its elements as doubles.
    pub(crate) fn download_reals(&self, array: &Array) -> Result<Vec<f64>> {
        macro_rules! through {
            ($type:ty) => {{
                let values = self.to_vec::<$type>(&self.contiguous_as(array, <$type>::DTYPE)?)?;
                Ok(values.into_iter().map(|value| value as f64).collect())
            }};
        }
        match array.dtype() {
            DType::Float64 => self.to_vec(array),
            DType::UInt64 => through!(u64),
            DType::UInt32 => through!(u32),
            DType::UInt16 => through!(u16),
            DType::UInt8 => through!(u8),
            DType::Int32 => through!(i32),
            dtype if dtype.kind() == Kind::Float => through!(f32),
            _ => through!(i64),
        }
    }

    /// Like [`download_reals`](Self::download_reals), for complex types too.
    pub(crate) fn download_complex(&self, array: &Array) -> Result<Vec<Complex<f64>>> {
        let widen = |it: Complex<f32>| Complex::new(it.re.into(), it.im.into());
        Ok(match array.dtype() {
            DType::Complex64 => self.to_vec(array)?.into_iter().map(widen).collect(),
            DType::Complex128 => self.to_vec(array)?,
            _ => self.download_reals(array)?.into_iter().map(Complex::from).collect(),
        })
    }

    /// Waits for an array of one element and downloads it.
    #[track_caller]
    pub fn item<T: Element>(&self, array: &Array) -> Result<T> {
        array.check_one_element()?;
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
