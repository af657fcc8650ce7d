//! Moving arrays between the host and the device.

use crate::Transfer;
use crate::array::{Array, Complex, DType, Element, Error, Executor, Kind, Result};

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
pub(super) fn check_element<T: Element>() -> Result<()> {
    if size_of::<T::Stored>() == T::DTYPE.size() {
        return Ok(());
    }
    let (name, size) = (std::any::type_name::<T>(), size_of::<T::Stored>());
    Err(Error::Type(format!(
        "{name} is stored in {size} bytes, which is not the size of {}",
        T::DTYPE
    )))
}
