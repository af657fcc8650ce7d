//! Arguments for a parameter whose type is given as a dtype, with no kernel to ask.

use clkeep::NumberType;
use clkeep::array::DType;
use numpy::PyArrayDescr;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::item::Item;
use super::number::{Number, as_array, number_type};
use super::{Bytes, converted, wrapped_dtype};
use crate::export::Export;
use crate::memory::Held;

/// The type that a parameter takes or points to.
pub(crate) struct DeclaredType {
    dtype: Py<PyArrayDescr>,
    item: Item,
    number: Option<NumberType>,
}

impl DeclaredType {
    pub fn new(dtype: Bound<'_, PyArrayDescr>) -> PyResult<Self> {
        Ok(Self { item: Item::of(&dtype)?, number: number_type(&dtype), dtype: dtype.unbind() })
    }

    /// Whether an array of a type that the engine computes on may be seen as an array of these.
    #[inline]
    pub fn can_view_numbers(&self, dtype: DType) -> bool {
        Item::of_number(dtype).fits(self.item.shape())
    }

    /// The same for any type.
    pub fn can_view(&self, dtype: &Bound<'_, PyArrayDescr>) -> PyResult<bool> {
        Ok(dtype.is(&self.dtype) || Item::of(dtype)?.fits(self.item.shape()))
    }

    /// The type of the NumPy array that `held` wraps, if it does and that does not fit.
    pub fn misfit_in<'py>(
        &self,
        py: Python<'py>,
        held: &Held,
    ) -> PyResult<Option<Bound<'py, PyArrayDescr>>> {
        let Some(dtype) = wrapped_dtype(py, held)? else { return Ok(None) };
        Ok((!self.can_view(&dtype)?).then_some(dtype))
    }

    /// The bytes of `object` as one of these. Their count is checked later.
    #[inline]
    pub fn value(&self, object: &Bound<'_, PyAny>) -> PyResult<Bytes> {
        let py = object.py();
        if let Some(wanted) = self.number
            && let Some(number) = Number::of(object)?
        {
            return number.convert(py, wanted);
        } else if let Some(bytes) = converted(object, self.item.shape())? {
            return Ok(bytes);
        } else if let Ok(bytes) = object.cast::<PyBytes>() {
            return Ok(Bytes::from_slice(bytes.as_bytes()));
        }
        Ok(Export::new(&as_array(object, self.dtype.bind(py))?, false)?.to_bytes())
    }
}
