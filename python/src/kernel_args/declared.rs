//! Arguments for a parameter whose type is given as a dtype, with no kernel to ask.

use clkeep::NumberType;
use clkeep::array::DType;
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::item::Item;
use super::number::{Number, as_array, number_type};
use super::{Bytes, converted, has_rows_of_three, wrapped_array, wrapped_dtype};
use crate::export::Export;
use crate::memory::Held;

/// The type that a parameter takes or points to.
pub(crate) struct DeclaredType {
    dtype: Py<PyArrayDescr>,
    item: Item,
    number: Option<NumberType>,
    /// Whether it is three numbers in the room of four.
    is_padded_triple: bool,
}

impl DeclaredType {
    pub fn new(dtype: Bound<'_, PyArrayDescr>) -> PyResult<Self> {
        let item = Item::of(&dtype)?;
        // The dtypes of `cltypes` give the fourth lane a field.
        let names_padding = dtype.names().is_some_and(|it| it.len() == 4 && it[3] == "padding0");
        let is_padded_triple = names_padding || item.shape().is_padded_triple();
        Ok(Self { item, number: number_type(&dtype), is_padded_triple, dtype: dtype.unbind() })
    }

    /// Whether these have padding that the rows of a device array, or of one that `held` wraps, lack.
    #[inline]
    pub fn lacks_padding(&self, object: &Bound<'_, PyAny>, held: Option<&Held>) -> PyResult<bool> {
        match held {
            _ if !self.is_padded_triple => Ok(false),
            Some(held) => {
                wrapped_array(object.py(), held).map_or(Ok(false), |it| has_rows_of_three(&it))
            }
            None => has_rows_of_three(object),
        }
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
